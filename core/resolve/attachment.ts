import type { Labels } from "../base/labels.ts";
import type { Table } from "../graph/table.ts";
import { byAge, type Entity } from "../model/origin.ts";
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

const targetKey = (namespace: string, { kind, name }: PolicyTarget) => `${namespace}/${kind}/${name}`;
const byTarget = ({ origin, targets }: Attachable) => targets.map((target) => targetKey(origin.namespace, target));

/** A policy may target a Gateway of its own namespace. */
function targetsFrom(home: string, { namespace, labels }: Subject): PolicyTarget[] {
  const name = labels[GATEWAY_LABEL];
  return name !== undefined && home === namespace ? [{ kind: "Gateway", name }] : [];
}

/** The policies of one namespace that attach to a workload, by selector or by target, oldest first. */
export function attachedFrom<T extends Attachable>(mesh: Mesh, table: Table<T>, home: string, subject: Subject): T[] {
  const targeting = targetsFrom(home, subject).flatMap((it) => table.by(byTarget).get(targetKey(home, it)));
  return [...selecting(table, home, subject.labels), ...new Set(targeting)].toSorted(byAge);
}

/** Those of the workload's own namespace, then the root's. A root selector reaches every namespace. */
export function attached<T extends Attachable>(mesh: Mesh, table: Table<T>, subject: Subject): T[] {
  const homes = new Set([subject.namespace, meshConfig(mesh).rootNamespace]);
  return [...homes].flatMap((home) => attachedFrom(mesh, table, home, subject));
}
