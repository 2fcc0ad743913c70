/** Which proxies open and end HBONE tunnels, and to which endpoints. */
import { derive } from "../graph/graph.ts";
import type { Proxy } from "../model/proxy.ts";
import { isAmbient } from "./ambient/mode.ts";
import { isWaypointPod } from "./ambient/tunnel.ts";
import { type EndpointQuery, endpointsOf } from "./endpoints.ts";
import type { Mesh } from "./mesh.ts";

/** A proxy that declines has the clusters of an ambient mesh, but dials each endpoint directly. */
export type Tunnelling = "sends" | "declines";

const isOn = ({ metadata }: Proxy, key: string) => ["true", "1"].includes(metadata?.[key] ?? "");

/** A tunnel takes a certificate at both ends. */
const mayTunnel = (mesh: Mesh, { role, certificates }: Proxy): boolean =>
  (role === "sidecar" || role === "router") && certificates !== "none" && isAmbient(mesh);

export function tunnellingOf(mesh: Mesh, proxy: Proxy): Tunnelling | undefined {
  if (proxy.role === "waypoint") return "sends";
  if (!mayTunnel(mesh, proxy)) return undefined;
  return isOn(proxy, "DISABLE_HBONE_SEND") ? "declines" : "sends";
}

export const endsTunnels = (mesh: Mesh, proxy: Proxy): boolean =>
  proxy.role === "waypoint" || (proxy.role === "sidecar" && isOn(proxy, "ENABLE_HBONE") && mayTunnel(mesh, proxy));

/** As in istiod, a waypoint's own service does not count. */
export const allTakeHbone = derive((mesh: Mesh, query: EndpointQuery): boolean => {
  const endpoints = endpointsOf(mesh, query);
  const isWaypoints = query.services.flatMap((id) => mesh.services.get(id) ?? []).some(isWaypointPod);
  return !isWaypoints && endpoints.length > 0 && endpoints.every((endpoint) => endpoint.hbone);
});
