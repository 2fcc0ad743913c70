import { MANAGED } from "../../model/gateway-deployment.ts";
import { offersTunnel, type Tunnel, type Workload } from "../../model/workload.ts";
import type { Mesh } from "../mesh.ts";
import { namespaceOf } from "../topology.ts";
import { DATAPLANE_MODE, isAmbient } from "./mode.ts";

export { DATAPLANE_MODE, MANAGED };

const choosesAmbient = (mesh: Mesh, { labels, origin }: Workload): boolean =>
  (labels[DATAPLANE_MODE] ?? namespaceOf(mesh, origin)?.labels[DATAPLANE_MODE]) === "ambient";

/** Where the manifest does not say, the workload has a sidecar unless it or its namespace opts out or is ambient. */
export function hasSidecar(mesh: Mesh, workload: Workload): boolean {
  if (workload.sidecar !== undefined) return workload.sidecar;
  const injection = namespaceOf(mesh, workload.origin)?.labels["istio-injection"];
  if (injection === "disabled") return false;
  if (workload.labels["sidecar.istio.io/inject"] === "true" || injection === "enabled") return true;
  return !choosesAmbient(mesh, workload);
}

const awaitsSidecar = ({ sidecar, labels, injection }: Workload): boolean =>
  sidecar === undefined && !injection?.role && !labels["istio"]?.includes("gress") && !labels[MANAGED];

/**
 * Neither the CNI agent nor the injector has seen a manifest. So offline a pod is captured wherever the agent would
 * capture it, and a sidecar takes HBONE in an ambient mesh, as Istio's ambient profile has it.
 */
export function tunnelOf(mesh: Mesh, workload: Workload): Tunnel | undefined {
  const { tunnel, type, hostNetwork } = workload;
  if (tunnel || !mesh.settings.offline || hostNetwork || (type !== "pod" && type !== "template")) return tunnel;
  if (hasSidecar(mesh, workload)) return awaitsSidecar(workload) && isAmbient(mesh) ? "native" : undefined;
  return choosesAmbient(mesh, workload) ? "captured" : undefined;
}

export const isWaypointPod = ({ labels }: Pick<Workload, "labels">): boolean =>
  labels[MANAGED] === "istio.io-mesh-controller";

/** For an Envoy that calls it. A waypoint's pod takes HBONE, and a ServiceEntry's endpoint may say so for itself. */
export const takesHbone = (mesh: Mesh, workload: Workload): boolean =>
  tunnelOf(mesh, workload) !== undefined || offersTunnel(workload.labels) || isWaypointPod(workload);
