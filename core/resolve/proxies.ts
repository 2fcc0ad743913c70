import { DEFAULT_LISTENER_OPTIONS, nodeId, type Proxy } from "../model/proxy.ts";
import type { Workload } from "../model/workload.ts";
import { isWaypointPod } from "./ambient/tunnel.ts";
import { looksLikeGateway } from "./gateways/selection.ts";
import type { Mesh } from "./mesh.ts";
import { place } from "./placement.ts";

/** The proxy that Istio would run for a known workload. */
export function proxyBeside(mesh: Mesh, workload: Workload): Proxy {
  const { addresses, labels, origin } = workload;
  const { namespace, name, cluster } = origin;
  const sidecar: Proxy = {
    id: "",
    role: "sidecar",
    namespace,
    name,
    addresses,
    labels,
    staticLabels: {},
    cluster,
    build: "istio",
    certificates: "pilot-agent",
    listeners: DEFAULT_LISTENER_OPTIONS,
  };
  const role = isWaypointPod(workload)
    ? "waypoint"
    : looksLikeGateway(mesh, place(mesh, sidecar))
      ? "router"
      : "sidecar";
  return { ...sidecar, role, id: nodeId({ ...sidecar, role }, mesh.settings.domainSuffix) };
}
