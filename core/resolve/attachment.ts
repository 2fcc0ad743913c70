import type { Labels } from "../base/labels.ts";
import { derive } from "../graph/graph.ts";
import type { Table } from "../graph/table.ts";
import { API_GATEWAY, byAge, type Entity, refKey } from "../model/origin.ts";
import type { PolicyTarget } from "../model/target.ts";
import { selecting } from "./indexes.ts";
import { type Mesh, meshConfig } from "./mesh.ts";

/** `selector` is absent if there are targets. Empty, it selects every workload. */
export interface Attachable extends Entity {
  readonly selector?: Labels;
  readonly targets: readonly PolicyTarget[];
}

export interface Subject {
  readonly namespace: string;
  readonly labels: Labels;
}

/** Gateway API has every pod of a Gateway carry this. */
export const GATEWAY_LABEL = "gateway.networking.k8s.io/gateway-name";

const classOf = derive((mesh: Mesh, gateway: string) => mesh.apiGateways.get(gateway)?.className);

const targetKey = (namespace: string, { kind, name }: PolicyTarget) => `${namespace}/${kind}/${name}`;
const byTarget = ({ origin, targets }: Attachable) => targets.map((target) => targetKey(origin.namespace, target));

/** A policy may target a Gateway of its own namespace and, from the root namespace, a class of them. */
function targetsFrom(mesh: Mesh, home: string, { namespace, labels }: Subject): PolicyTarget[] {
  const name = labels[GATEWAY_LABEL];
  if (name === undefined) return [];
  const gateway = refKey({ kind: API_GATEWAY, namespace, name });
  const className = home === meshConfig(mesh).rootNamespace ? classOf(mesh, gateway) : undefined;
  return [
    ...(home === namespace ? [{ kind: "Gateway", name } as const] : []),
    ...(className === undefined ? [] : [{ kind: "GatewayClass", name: className } as const]),
  ];
}

/** The policies of one namespace that attach to a workload, by selector or by target, oldest first. */
export function attachedFrom<T extends Attachable>(mesh: Mesh, table: Table<T>, home: string, subject: Subject): T[] {
  const targeting = targetsFrom(mesh, home, subject).flatMap((it) => table.by(byTarget).get(targetKey(home, it)));
  return [...selecting(table, home, subject.labels), ...new Set(targeting)].toSorted(byAge);
}

/** Those of the workload's own namespace, then the root's. A root selector reaches every namespace. */
export function attached<T extends Attachable>(mesh: Mesh, table: Table<T>, subject: Subject): T[] {
  const homes = new Set([subject.namespace, meshConfig(mesh).rootNamespace]);
  return [...homes].flatMap((home) => attachedFrom(mesh, table, home, subject));
}
