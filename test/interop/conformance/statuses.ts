import { expect } from "vitest";
import type { Cluster } from "./cluster.ts";

const attachments = (status) => status?.parents ?? status?.ancestors ?? [];

function holds(entry, fact: string) {
  const [name, expected] = fact === "ok" ? [] : fact.split("=");
  if (!name) return ["Accepted", "Programmed", "ResolvedRefs"].forEach((type) => holds(entry, `${type}=True`));
  const condition = entry.conditions?.find(({ type }) => type === name);
  const values = {
    routes: entry.attachedRoutes,
    sets: entry.attachedListenerSets ?? 0,
    listeners: entry.listeners?.map((it) => it.name).toSorted(),
    parents: attachments(entry).map((it) => it.parentRef?.name),
    address: entry.addresses?.map(({ value }) => value),
    kinds: entry.supportedKinds?.map(({ kind }) => kind),
  };
  const actual =
    name in values ? values[name] : `${condition?.status}${expected.includes(":") ? `:${condition?.reason}` : ""}`;
  // As in the suite, a listener may support more kinds than are named, and a Gateway's address may be any.
  if (name === "kinds" && expected) expect(actual, fact).toContain(expected);
  else if (expected === "*") expect(actual?.length, fact).toBeGreaterThan(0);
  else expect(`${actual}`, `${fact}: ${condition?.message ?? ""}`).toBe(expected);
}

/** `KIND/NAME[#LISTENER|@PARENT] FACT...`. A bare `#` is every listener. */
export function expectStatus(cluster: Cluster, step: string) {
  const [subject, ...facts] = step.split(" ");
  const [, kind, name, mark, part] = /^(\w+)\/([^#@]+)([#@]?)(.*)$/.exec(subject);
  const status = cluster.statusOf(cluster.find(kind, name)) ?? {};
  const parents = attachments(status).filter((it) => !part || (it.parentRef ?? it.ancestorRef).name === part);
  const isOwn = !mark && (status?.conditions || facts[0].startsWith("parents="));
  const entries =
    mark === "#" ? status.listeners.filter((it) => !part || it.name === part) : isOwn ? [status] : parents;
  expect(entries.length, `${subject} has a status`).toBeGreaterThan(0);
  for (const entry of entries) for (const fact of facts) holds(entry, fact);
}

/** What holds of every resource: its conditions are of its generation, and unless `steps` name it, a route is whole. */
export function expectUsualStatuses(cluster: Cluster, steps: readonly unknown[]) {
  for (const object of cluster.objects.filter(({ apiVersion }) => apiVersion.startsWith("gateway.networking"))) {
    const status = cluster.statusOf(object);
    const subject = `${object.kind}/${object.metadata.name}`;
    const entries = [status ?? {}, ...(status?.listeners ?? []), ...attachments(status)];
    for (const condition of entries.flatMap((it) => it.conditions ?? [])) {
      expect(condition.observedGeneration, subject).toBe(object.metadata.generation);
    }
    const isNamed = steps.some((step) => typeof step === "string" && step.split(/[ @]/)[0] === subject);
    if (object.kind.endsWith("Route") && !isNamed) expectStatus(cluster, `${subject} Accepted=True ResolvedRefs=True`);
  }
}
