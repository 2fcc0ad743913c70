import { derive } from "../../../graph/graph.ts";
import type { Entryway } from "../../../resolve/gateways/attachments.ts";
import { type Binder, socketsAt } from "../../../resolve/gateways/ports.ts";
import { wildcards } from "../../../resolve/listeners.ts";
import type { Mesh } from "../../../resolve/mesh.ts";
import type { View } from "../../../resolve/view.ts";
import type { Renderer } from "../../renderer.ts";
import { tunnelClusters, tunnelListeners } from "../hbone/index.ts";
import { chainOptionsOf } from "../network-filters.ts";
import { upstreamLayers } from "../upstream-layers.ts";
import { gatewayListeners } from "./listeners.ts";
import { gatewayTables } from "./route-tables.ts";

export function entrywayOf({ gateway, dialect, listeners: { unprivileged, reservedPorts }, scope }: View): Entryway {
  return { binder: { ...gateway!.router, wildcards: wildcards(dialect), unprivileged, reservedPorts }, scope };
}

export const passesMeshTls = derive((mesh: Mesh, binder: Binder) =>
  socketsAt(mesh, binder).sockets.some(({ seats }) => seats.some(({ server }) => server.type === "auto-passthrough")),
);

const upstreams = (part: "clusters" | "endpoints") => (mesh: Mesh, view: View) =>
  upstreamLayers(mesh, part, view, passesMeshTls(mesh, entrywayOf(view).binder));

export const GATEWAY: Renderer = {
  clusters: (mesh, view) => [tunnelClusters(mesh, view), ...upstreams("clusters")(mesh, view)],
  endpoints: upstreams("endpoints"),
  listeners(mesh, view) {
    const chains = { filters: chainOptionsOf(view, "gateway"), policies: view.gateway!.policies };
    const { topology, connections } = view.telemetry.client.conduct;
    const servers = gatewayListeners(mesh, entrywayOf(view), {
      chains,
      proxyProtocol: topology?.proxyProtocol,
      bufferLimit: connections?.bufferLimit,
      balance: view.listeners.balanceOutbound,
    });
    return [tunnelListeners(mesh, view), ...servers];
  },
  routes(mesh, view) {
    const { attemptCount, forwardedHost } = view.telemetry.client.conduct.headers ?? {};
    return gatewayTables(mesh, entrywayOf(view), { attemptCount, forwardedHost });
  },
};
