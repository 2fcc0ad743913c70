/** What changes, and lies on the way of no request that is tried. */
import { dequal } from "dequal";
import { sortedSet } from "../base/order.ts";
import type { Atlas, Guards } from "./atlas.ts";
import { conditionsOf } from "./clauses.ts";
import { calls, type Member } from "./members.ts";
import type { Survey } from "./plans.ts";
import { formatOrigin, listed } from "./wording.ts";

function noteResources({ mesh }: Atlas, { gaps, isChanged }: Survey): void {
  for (const { origin } of [...mesh.envoyFilters.rows(), ...mesh.trafficExtensions.rows()].filter(isChanged)) {
    gaps.add(
      "extension",
      `${formatOrigin(origin)} applies to the requests that are tried, but none is derived from it.`,
    );
  }
  for (const { origin, servers } of mesh.gateways.rows().filter(isChanged)) {
    if (!servers.some(({ type }) => type === "auto-passthrough")) continue;
    gaps.add("rule", `${formatOrigin(origin)} passes on other clusters' connections, which are not tried.`);
  }
}

function notePorts(atlas: Atlas, { gaps, isChanged }: Survey): void {
  for (const member of [...atlas.members.values()].filter(calls)) {
    const [{ authorization }] = atlas.siteAt(member).guards as [Guards];
    for (const policy of authorization.filter(isChanged)) {
      const ports = conditionsOf(policy).flatMap((it) => (it.attribute === "port" ? it.anyOf : []));
      for (const port of ports.filter((it) => !member.served.some(({ target }) => target === it))) {
        const message = `${formatOrigin(policy.origin)} names port ${port}, which is not tried where no service targets it.`;
        for (const { service } of member.served) gaps.add("rule", message, service.host);
      }
    }
  }
}

function policiesAt(atlas: Atlas, member: Member): unknown {
  const { guards, rows } = atlas.siteAt(member);
  return [guards, rows.filter(({ origin }) => origin.kind === "PeerAuthentication")];
}

function noteWorkloads({ atlases: [old, next], gaps }: Survey): void {
  const members = [...next.members.values()].filter(calls);
  const note = (message: string, some: readonly Member[]) => {
    if (some.length > 0) gaps.add("workload", `${message}: ${listed(sortedSet(some.map(({ label }) => label)))}.`);
  };
  const known = new Set(Array.from(old.members.values(), ({ label }) => label));
  note(
    "New workloads are tried as callers only of the hosts that change",
    members.filter(({ label }) => !known.has(label)),
  );
  note(
    "Policies change for workloads that no service leads to, and so no request",
    members.filter((member) => {
      const before = old.members.get(member.name);
      return before && member.served.length === 0 && !dequal(policiesAt(old, before), policiesAt(next, member));
    }),
  );
}

export function noteBlindSpots(survey: Survey): void {
  for (const atlas of survey.atlases) {
    noteResources(atlas, survey);
    notePorts(atlas, survey);
  }
  noteWorkloads(survey);
}
