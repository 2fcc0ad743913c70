/** Steps for what a reader would not expect, though no resource decides it. */
import type { Workload } from "../model/workload.ts";
import { hasSidecar } from "../resolve/ambient/tunnel.ts";
import { atHost, inNamespace } from "../resolve/indexes.ts";
import type { Mesh } from "../resolve/mesh.ts";
import { namespaceOf } from "../resolve/topology.ts";
import { serviceBinding } from "../resolve/waypoints/binding.ts";
import type { Station } from "./stations.ts";
import type { Trail } from "./trail.ts";

/** Whether it is taken to have a sidecar that no label asks for, and that a cluster would by default not inject. */
export function isLeftToDefault(mesh: Mesh, workload: Workload): boolean {
  const asks = (labels: Workload["labels"] = {}) =>
    ["istio-injection", "istio.io/rev", "sidecar.istio.io/inject"].some((name) => name in labels);
  const isAsked = asks(workload.labels) || asks(namespaceOf(mesh, workload.origin)?.labels);
  return workload.sidecar === undefined && !isAsked && hasSidecar(mesh, workload);
}

export function noteAssumedSidecar({ mesh, workload, kind, connected }: Station, trail: Trail): void {
  const namespace = kind === "sidecar" && !connected && namespaceOf(mesh, workload.origin);
  if (!namespace || !isLeftToDefault(mesh, workload)) return;
  trail.note("listener", "no label asks for a sidecar here, but one is assumed", namespace.origin);
}

export function noteSkippedWaypoint({ mesh, kind }: Station, host: string, trail: Trail): void {
  if (kind !== "sidecar" && kind !== "gateway") return;
  for (const service of mesh.services.by(atHost).get(host).slice(0, 1)) {
    const { waypoint } = serviceBinding(mesh, service);
    if (!waypoint) continue;
    const skipped = `the waypoint ${waypoint.namespace}/${waypoint.name}`;
    trail.note("cluster", `a ${kind} goes round ${skipped}, so its routes and policies do not apply`);
  }
}

/** For a name that is taken to resolve outside the cluster, and may be a slip for `SERVICE.NAMESPACE`. */
export function doubtAbout(mesh: Mesh, host: string): string | undefined {
  const [name, namespace, ...rest] = host.split(".");
  const isLocal = namespace !== undefined && rest.length === 0 && mesh.services.by(inNamespace).has(namespace);
  return isLocal ? `no Service is named ${name} in ${namespace}, so the name is taken to be an outside one` : undefined;
}
