/** Lays the status that the mesh works out over the one that a cluster holds. */
import { dequal } from "dequal";
import { AMBIENT_CONDITIONS, type AmbientStatus } from "../model/ambient-status.ts";
import {
  type AncestorStatus,
  type GatewayApiStatus,
  OWN_CONTROLLERS,
  type ParentStatus,
  type StatusCondition,
} from "../model/gateway-api-status.ts";
import type { IngressStatus } from "../model/ingress.ts";
import { API_GATEWAY } from "../model/origin.ts";
import { cutMessage, withCondition, withoutCondition } from "./conditions.ts";
import { type ClusterObject, fieldOf, listAt } from "./objects.ts";

export type Status = GatewayApiStatus["status"] | IngressStatus | AmbientStatus;

/** The kinds whose whole status is Luff's to work out. */
export const STATUS_KINDS: ReadonlySet<string> = new Set([
  API_GATEWAY,
  ..."GatewayClass ListenerSet HTTPRoute GRPCRoute TLSRoute TCPRoute BackendTLSPolicy Ingress".split(" "),
]);

/** Those, and the kinds of which it works out some conditions. */
export const hasOwnStatus = (kind: string): boolean => STATUS_KINDS.has(kind) || AMBIENT_CONDITIONS.has(kind);

/** As the CRDs have them. */
const MOST = { parents: 32, ancestors: 16, conditions: 8 };

/** A type with a domain is another controller's. */
function withConditions(old: unknown, wanted: readonly StatusCondition[], now: string): unknown[] {
  const before = listAt(old, "conditions");
  const own = wanted.map((condition) => {
    const same = before.find(
      (it) => fieldOf(it, "type") === condition.type && fieldOf(it, "status") === condition.status,
    );
    const lastTransitionTime = fieldOf(same, "lastTransitionTime") ?? now;
    return { ...condition, message: cutMessage(condition.message), lastTransitionTime };
  });
  const others = before.filter((it) => String(fieldOf(it, "type")).includes("/"));
  return inPlace(before, [...own, ...others].slice(0, MOST.conditions), (it) => fieldOf(it, "type"));
}

/** What was there keeps its order, so that two controllers never reorder each other's entries. */
function inPlace(before: readonly unknown[], next: readonly unknown[], keyOf: (entry: unknown) => unknown): unknown[] {
  const keys = before.map(keyOf);
  const rank = (entry: unknown) => (keys.includes(keyOf(entry)) ? keys.indexOf(keyOf(entry)) : keys.length);
  return next.toSorted((a, b) => rank(a) - rank(b));
}

function attachmentKey(entry: unknown): string {
  const ref = fieldOf(entry, "parentRef") ?? fieldOf(entry, "ancestorRef");
  const parts = ["namespace", "name", "sectionName", "port"].map((field) => fieldOf(ref, field));
  return JSON.stringify([fieldOf(entry, "controllerName"), fieldOf(ref, "kind") ?? "Gateway", ...parts]);
}

function withAttachments(
  old: unknown,
  field: "parents" | "ancestors",
  wanted: readonly (ParentStatus | AncestorStatus)[],
  now: string,
): unknown[] {
  const before = listAt(old, field);
  const others = before.filter((it) => !OWN_CONTROLLERS.some((name) => name === fieldOf(it, "controllerName")));
  const own = wanted.map((entry) => {
    const same = before.find((it) => attachmentKey(it) === attachmentKey(entry));
    return { ...entry, conditions: withConditions(same, entry.conditions, now) };
  });
  return inPlace(before, [...others, ...own].slice(0, MOST[field]), attachmentKey);
}

function fieldsOf(old: unknown, wanted: Exclude<Status, AmbientStatus>, now: string): object {
  if ("loadBalancer" in wanted) return wanted;
  const { conditions, listeners, parents, ancestors } = wanted;
  const listenerNamed = (name: string) => listAt(old, "listeners").find((it) => fieldOf(it, "name") === name);
  return {
    ...wanted,
    conditions: conditions && withConditions(old, conditions, now),
    listeners: listeners?.map((it) => ({
      ...it,
      conditions: withConditions(listenerNamed(it.name), it.conditions, now),
    })),
    parents: parents && withAttachments(old, "parents", parents, now),
    ancestors: ancestors && withAttachments(old, "ancestors", ancestors, now),
  };
}

function ambientPatch(object: ClusterObject, wanted: AmbientStatus, now: string): object | undefined {
  const observedGeneration = object.metadata.generation;
  let patch: { conditions: unknown[] } | undefined;
  for (const type of wanted.owned) {
    const current = patch ? { ...object, status: patch } : object;
    const own = wanted.conditions.find((it) => it.type === type);
    const conditions = own
      ? withCondition(current, { ...own, observedGeneration }, now)
      : withoutCondition(current, type);
    if (conditions) patch = { conditions };
  }
  return patch;
}

/** A merge patch for the object's status, or undefined if it already says that. */
export function statusPatch(object: ClusterObject, wanted: Status, now: string): object | undefined {
  if ("owned" in wanted) return ambientPatch(object, wanted, now);
  const { status } = object;
  const fields = JSON.parse(JSON.stringify(fieldsOf(status, wanted, now))) as Record<string, unknown>;
  const differs = Object.entries(fields).some(
    ([field, value]) => !dequal(fieldOf(status, field) ?? (Array.isArray(value) ? [] : {}), value),
  );
  if (!differs) return undefined;
  return "loadBalancer" in wanted ? { loadBalancer: { ingress: wanted.loadBalancer.ingress ?? null } } : fields;
}
