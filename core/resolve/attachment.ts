import type { Labels } from "../base/labels.ts";
import type { Table } from "../graph/table.ts";
import { GATEWAY_LABEL } from "../model/markers.ts";
import { byAge, type Entity, type ResourceRef } from "../model/origin.ts";
import type { Role } from "../model/proxy.ts";
import type { PolicyTarget } from "../model/target.ts";
import { inNamespace, selecting } from "./indexes.ts";
import { type Mesh, meshConfig } from "./mesh.ts";

/** `selector` is absent if there are targets. Empty, it selects every workload. */
export interface Attachable extends Entity {
  readonly selector?: Labels;
  readonly targets: readonly PolicyTarget[];
}

export interface Subject {
  readonly namespace: string;
  readonly labels: Labels;
  readonly proxy?: { readonly role: Role };
  /** The Service or ServiceEntry that a waypoint stands for, in one of its chains. */
  readonly service?: ResourceRef | undefined;
}

export const WAYPOINT_CLASS = { kind: "GatewayClass", name: "istio-waypoint" };

const targetKey = (namespace: string, { kind, name }: Pick<ResourceRef, "kind" | "name">) =>
  `${namespace}/${kind}/${name}`;
const byTarget = ({ origin, targets }: Attachable) => targets.map((target) => targetKey(origin.namespace, target));

/** As in istiod, a waypoint that is no Gateway's pod can be reached only by selectors. */
const isTargetedOnly = ({ proxy, labels }: Subject) => proxy?.role === "waypoint" && GATEWAY_LABEL in labels;

/** A policy may target a Gateway or a service of its own namespace, and one in the root's the class of waypoints. */
function targetsFrom(mesh: Mesh, home: string, subject: Subject) {
  const { namespace, labels, service } = subject;
  const name = labels[GATEWAY_LABEL];
  return [
    ...(isTargetedOnly(subject) && home === meshConfig(mesh).rootNamespace ? [WAYPOINT_CLASS] : []),
    ...(name !== undefined && home === namespace ? [{ kind: "Gateway", name }] : []),
    ...(home === service?.namespace ? [service] : []),
  ];
}

/** The policies of one namespace that name a workload or its service as a target. */
export function targetingFrom<T extends Attachable>(mesh: Mesh, table: Table<T>, home: string, subject: Subject): T[] {
  const rows = targetsFrom(mesh, home, subject).flatMap((it) => table.by(byTarget).get(targetKey(home, it)));
  return [...new Set(rows)].toSorted(byAge);
}

/** The policies of one namespace that attach to a workload, by selector or by target, oldest first. */
export function attachedFrom<T extends Attachable>(mesh: Mesh, table: Table<T>, home: string, subject: Subject): T[] {
  // Most namespaces have none of most kinds.
  if (!table.by(inNamespace).has(home)) return [];
  const selectors = isTargetedOnly(subject) ? [] : selecting(table, home, subject.labels);
  return [...selectors, ...targetingFrom(mesh, table, home, subject)].toSorted(byAge);
}

/** Those of the workload's own namespace, then the root's, then its service's. A root selector reaches every namespace. */
export function attached<T extends Attachable>(mesh: Mesh, table: Table<T>, subject: Subject): T[] {
  const { namespace, service } = subject;
  const root = meshConfig(mesh).rootNamespace;
  const own = attachedFrom(mesh, table, namespace, subject);
  const wide = namespace === root ? own : own.concat(attachedFrom(mesh, table, root, subject));
  const isAbroad = service && service.namespace !== namespace && service.namespace !== root;
  return isAbroad ? wide.concat(targetingFrom(mesh, table, service.namespace, subject)) : wide;
}
