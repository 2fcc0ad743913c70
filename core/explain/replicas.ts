/** Replicas are sent the same configuration, so one of them answers for all. */
import { groupBy } from "../base/order.ts";
import type { AuthorizationPolicy } from "../model/authorization.ts";
import type { Workload } from "../model/workload.ts";
import { cached } from "./decoding.ts";
import { workloadAt } from "./directory.ts";
import type { Choice } from "./passage.ts";
import { nameOf, type Stations } from "./stations.ts";

export interface Replicas<T> {
  readonly choice: T;
  readonly weight: number;
  readonly names: readonly string[];
}

function asksForAddress({ rules }: AuthorizationPolicy): string[] {
  const conditions = rules.flatMap(({ operations }) => operations.flatMap(({ allOf }) => allOf));
  return conditions.some(({ attribute }) => attribute === "destination-ip") ? [""] : [];
}

const likenessOf = cached((workload: Workload) => {
  const { origin, labels, serviceAccount, ports, sidecar, tunnel, type, workloadName, injection } = workload;
  const place = [origin.namespace, origin.cluster, type, workloadName];
  return JSON.stringify([place, labels, serviceAccount, ports, sidecar, tunnel, injection]);
});

export function replicasAmong<T extends Choice>(
  stations: Stations,
  choices: readonly T[],
  cluster: string | undefined,
): Replicas<T>[] {
  const { mesh } = stations;
  const byAddress = mesh.authorizationPolicies.by(asksForAddress).keys().size > 0;
  const variants = [...new Set(choices.map(({ variant }) => variant))];
  const placed = choices.map((choice) => ({ choice, workload: workloadAt(mesh, choice.socket.address, cluster) }));
  const groups = groupBy(placed, ({ choice: { socket, variant }, workload }) => {
    const who = workload && !byAddress ? likenessOf(workload) + stations.buildOf(workload) : socket.address;
    return `${socket.port} ${variants.indexOf(variant)} ${who}`;
  });
  return Array.from(groups.values(), (alike) => ({
    choice: alike[0].choice,
    weight: alike.reduce((sum, { choice }) => sum + choice.weight, 0),
    names: alike.flatMap(({ workload }) => (workload ? nameOf(workload) : [])),
  }));
}
