import { compact } from "../base/records.ts";
import { DEFAULT_LISTENER_OPTIONS, nodeId, type Proxy } from "../model/proxy.ts";
import { readProxySettings } from "../model/proxy-settings.ts";
import type { Workload } from "../model/workload.ts";
import { isWaypointPod, tunnelOf } from "./ambient/tunnel.ts";
import { looksLikeGateway } from "./gateways/selection.ts";
import { type Mesh, meshConfig } from "./mesh.ts";
import { place } from "./placement.ts";
import { proxyConfigsFor } from "./proxy-configs.ts";

/** The switches among a proxy's variables, by the injector's precedence. */
export function switchesOf(mesh: Mesh, { origin, labels, injection }: Workload) {
  const { wide, own } = proxyConfigsFor(mesh, origin.namespace, labels, origin.cluster);
  const layers = [
    meshConfig(mesh).proxyDefaults,
    ...wide.map(readProxySettings),
    injection?.settings,
    ...own.map(readProxySettings),
  ];
  const last = (name: "capturesDns" | "dualStack") => layers.findLast((layer) => layer?.[name] !== undefined)?.[name];
  return { capturesDns: last("capturesDns"), dualStack: last("dualStack") };
}

/** The proxy that Istio would run for a known workload. */
export function proxyBeside(mesh: Mesh, workload: Workload): Proxy {
  const { addresses, labels, origin } = workload;
  const { namespace, name, cluster } = origin;
  const { role: asked, settings } = workload.injection ?? {};
  const { capturesDns, dualStack } = switchesOf(mesh, workload);
  const overrides = dualStack === undefined ? settings : { ...settings, dualStack };
  const metadata = tunnelOf(mesh, workload) === "native" ? { ENABLE_HBONE: "true" } : undefined;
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
    ...compact({ overrides, metadata, capturesDns: capturesDns || undefined }),
  };
  const role = isWaypointPod(workload)
    ? "waypoint"
    : (asked ?? (looksLikeGateway(mesh, place(mesh, sidecar)) ? "router" : "sidecar"));
  return { ...sidecar, role, id: nodeId({ ...sidecar, role }, mesh.settings.domainSuffix) };
}
