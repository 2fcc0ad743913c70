import { DEFAULT_LISTENER_OPTIONS, nodeId, type Proxy } from "../model/proxy.ts";
import type { Workload } from "../model/workload.ts";
import type { Mesh } from "./mesh.ts";

/** The proxy that Istio would run for a known workload. */
export function proxyBeside(mesh: Mesh, workload: Workload): Proxy {
  const { addresses, labels, origin } = workload;
  const { namespace, name, cluster } = origin;
  const role = "sidecar";
  return {
    id: nodeId({ role, namespace, name, addresses }, mesh.settings.domainSuffix),
    role,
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
}
