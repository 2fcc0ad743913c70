import { groupBy } from "../../base/order.ts";
import { derive } from "../../graph/graph.ts";
import type { Layers } from "../../model/resource.ts";
import type { UnknownTraffic } from "../../model/sidecar.ts";
import type { InboundPort } from "../../resolve/inbound.ts";
import { listenerAt, type Placement, placementsOf } from "../../resolve/listeners.ts";
import type { Mesh } from "../../resolve/mesh.ts";
import type { Dialect } from "../../resolve/dialect.ts";
import type { Inbound } from "../../resolve/sidecars.ts";
import type { View } from "../../resolve/view.ts";
import { fromShares, layerOf, perHost } from "../layers.ts";
import type { Renderer } from "../renderer.ts";
import { fixedClusters, inboundCluster } from "./clusters.ts";
import { type InboundOptions, virtualInbound } from "./inbound-listener.ts";
import { listenerName, routeTableName } from "./names.ts";
import { chainOptionsOf } from "./network-filters.ts";
import { outboundListener, type OutboundOptions, virtualOutbound } from "./outbound-listeners.ts";
import { portTable, sniffedTable, virtualHost, type VirtualHost } from "./route-tables.ts";
import { upstreamLayers } from "./upstream-layers.ts";

const outboundListeners = fromShares<OutboundOptions, readonly Placement[]>(
  (mesh, { claims }, options) =>
    groupBy(
      claims.flatMap((claim) => placementsOf(mesh, claim, options)),
      ({ address, claim }) => listenerName(address, claim.port),
    ),
  (mesh, _name, placements, options) => {
    const plan = listenerAt(placements.flat(), options);
    return plan && outboundListener(mesh, plan, options);
  },
);

const portTables = fromShares<UnknownTraffic, VirtualHost>(
  (mesh, { sites }) => sites.map((site) => [routeTableName(site.port), virtualHost(mesh, site)]),
  portTable,
);

const sniffedTables = perHost<undefined>((mesh, { sites }) =>
  sites.filter((site) => site.sniffed).map((site) => sniffedTable(mesh, { ...site, domains: ["*"] })),
);

const ownClusters = derive((mesh: Mesh, inbound: readonly InboundPort[], dialect: Dialect) =>
  layerOf([...fixedClusters(mesh, dialect), ...inbound.map((port) => inboundCluster(mesh, port, dialect.ipv6))]),
);

const ownListeners = derive((mesh: Mesh, inbound: Inbound, receiving: InboundOptions, sending: OutboundOptions) =>
  layerOf(sending.capture === "none" ? [] : [virtualInbound(mesh, inbound, receiving), virtualOutbound(mesh, sending)]),
);

function listeners(mesh: Mesh, view: View): Layers {
  const { balanceInbound, balanceOutbound, ...rest } = view.listeners;
  const common = { ...rest, ...chainOptionsOf(view) };
  const outbound = { ...common, balance: balanceOutbound, unknownTraffic: view.unknownTraffic };
  return [
    ownListeners(mesh, view.inbound, { ...common, balance: balanceInbound }, outbound),
    ...outboundListeners(mesh, view.scope, outbound),
  ];
}

export const SIDECAR: Renderer = {
  clusters: (mesh, view) => [
    ownClusters(mesh, view.inbound.ports, view.dialect),
    ...upstreamLayers(mesh, "clusters", view),
  ],
  endpoints: (mesh, view) => upstreamLayers(mesh, "endpoints", view),
  listeners,
  routes: (mesh, { scope, unknownTraffic }) => [
    ...portTables(mesh, scope, unknownTraffic),
    ...sniffedTables(mesh, scope, undefined),
  ],
};
