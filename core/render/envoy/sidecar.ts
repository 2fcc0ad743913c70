import { groupBy } from "../../base/order.ts";
import { derive } from "../../graph/graph.ts";
import type { Layer, Layers, Resource } from "../../model/resource.ts";
import type { InboundPort } from "../../resolve/inbound.ts";
import {
  listenerAt,
  type Listening,
  listeningOf,
  loopbacks,
  type OutboundListener,
  placementsOf,
  wildcards,
} from "../../resolve/listeners.ts";
import type { Placement } from "../../resolve/outbound-chains.ts";
import { type Mesh, meshConfig } from "../../resolve/mesh.ts";
import { egressOf, type Scope } from "../../resolve/caller.ts";
import type { Families } from "../../resolve/dialect.ts";
import type { Inbound } from "../../resolve/sidecars.ts";
import type { Sender } from "../../resolve/sender.ts";
import type { Site } from "../../resolve/sites.ts";
import type { View } from "../../resolve/view.ts";
import { allOf, fromShares, layerOf, layersFrom, NO_SHARES, perHost, renderedFrom } from "../layers.ts";
import type { Renderer } from "../renderer.ts";
import { anyHostCluster, fixedClusters } from "./clusters.ts";
import { tunnelClusters, tunnelListeners } from "./hbone/index.ts";
import { inboundClusters } from "./inbound-clusters.ts";
import { inboundListeners, type InboundOptions, inboundOptionsOf } from "./inbound-listener.ts";
import { HTTP_PROXY_TABLE, listenerName, routeTableName } from "./names.ts";
import { chainOptionsOf } from "./network-filters.ts";
import { httpProxyListener, outboundListener, type OutboundOptions, virtualOutbound } from "./outbound-listeners.ts";
import {
  portTable,
  type SiteOptions,
  sniffedTable,
  type TableOptions,
  virtualHost,
  type VirtualHost,
} from "./route-tables.ts";
import { upstreamLayers } from "./upstream-layers.ts";

const listenerPlans = fromShares<Listening, readonly Placement[], OutboundListener>(
  (mesh, { claims }, listening) =>
    groupBy(
      claims.flatMap((claim) => placementsOf(mesh, claim, listening)),
      ({ address, claim }) => listenerName(address, claim.port),
    ),
  (_mesh, _name, placements, listening) => listenerAt(allOf(placements).flat(), listening),
);

const outboundListeners = layersFrom(
  renderedFrom<OutboundOptions, Listening, OutboundListener>(listenerPlans, listeningOf, outboundListener),
);

const tablesOf = (sitesOf: (sites: readonly Site[]) => readonly Site[]) =>
  layersFrom(
    fromShares<TableOptions, readonly VirtualHost[], Resource>(
      (mesh, { sites }, { marks, families }) =>
        Array.from(
          groupBy(sitesOf(sites), (site) => site.proxiedBy ?? routeTableName(site.port)),
          ([name, own]) => [name, own.map((site) => virtualHost(mesh, site, { marks, families }))],
        ),
      portTable,
    ),
  );

const portTables = tablesOf((sites) => sites);

const proxyTable = tablesOf((sites) =>
  sites.filter((site) => !site.proxiedBy).map((site) => ({ ...site, proxiedBy: HTTP_PROXY_TABLE })),
);

/** A listener that a setting asks for has its table even where it knows no site. */
const emptyTables = derive((mesh: Mesh, scope: Scope, proxies: boolean, options: TableOptions) => {
  const named = egressOf(mesh, scope).flatMap(({ port }) => (port?.number ? routeTableName(port.number) : []));
  return layerOf(
    [...named, ...(proxies ? [HTTP_PROXY_TABLE] : [])].map((name) => portTable(mesh, name, NO_SHARES, options)),
  );
});

const sniffedTables = perHost<SiteOptions>((mesh, { sites }, options) =>
  sites.filter((site) => site.sniffed).map((site) => sniffedTable(mesh, { ...site, domains: ["*"] }, options)),
);

export const ownClusters = derive((mesh: Mesh, inbound: readonly InboundPort[], sender: Sender) =>
  layerOf([...fixedClusters(mesh, sender), ...inboundClusters(mesh, inbound, sender)]),
);

const resolvingCluster = derive((mesh: Mesh, sender: Sender, capturesDns: boolean | undefined) => {
  const cluster = anyHostCluster(mesh, sender, capturesDns, meshConfig(mesh).unknownTrafficTls);
  return layerOf(cluster ? [cluster] : []);
});

/** Envoy refuses two listeners at one address. One for both families is named after IPv4 alone, so it can hide a clash. */
function displaced({ ports }: Inbound, proxyPort: number | undefined, families: Families): string[] {
  const pairs = [wildcards(families), loopbacks(families)];
  const { twin } = loopbacks(families);
  return [
    ...ports.flatMap(({ port, ingress }) =>
      pairs
        .filter((pair) => ingress?.binds && pair.twin === ingress.address)
        .map(({ address }) => listenerName(address, port)),
    ),
    ...(proxyPort && twin ? [listenerName(twin, proxyPort)] : []),
  ];
}

const ownListeners = derive(
  (
    mesh: Mesh,
    inbound: Inbound,
    proxyPort: number | undefined,
    receiving: InboundOptions,
    sending: OutboundOptions,
  ): Layer => {
    const own: Layer = layerOf([
      ...inboundListeners(mesh, inbound, receiving),
      ...(sending.capture === "none" ? [] : [virtualOutbound(mesh, sending)]),
      ...(proxyPort ? [httpProxyListener(mesh, proxyPort, sending)] : []),
    ]);
    return own.with(displaced(inbound, proxyPort, sending).map((name) => [name, null]));
  },
);

function outboundOptionsOf(view: View): OutboundOptions {
  const { scope, unknownTraffic } = view;
  const { balanceInbound: _inbound, balanceOutbound, ...common } = view.listeners;
  const capturesDns = unknownTraffic === "resolve" ? scope.capturesDns : undefined;
  return {
    ...common,
    ...chainOptionsOf(view, "outbound"),
    balance: balanceOutbound,
    unknownTraffic,
    capturesDns,
  };
}

/** The layers above those of other services. */
const localListeners = (mesh: Mesh, view: View): Layers => [
  tunnelListeners(mesh, view),
  ownListeners(mesh, view.inbound, view.httpProxyPort, inboundOptionsOf(view), outboundOptionsOf(view)),
];

/** Likewise. */
export const localClusters = (mesh: Mesh, view: View): Layers => [
  tunnelClusters(mesh, view),
  ownClusters(mesh, view.inbound.ports, view.sender),
  ...(view.unknownTraffic === "resolve" ? [resolvingCluster(mesh, view.sender, view.scope.capturesDns)] : []),
];

function routes(
  mesh: Mesh,
  { scope, unknownTraffic, httpProxyPort, telemetry, dialect }: View,
  names?: readonly string[],
): Layers {
  const { attemptCount, forwardedHost } = telemetry.client.conduct.headers ?? {};
  const families = { ipv6: dialect.ipv6, dualStack: dialect.dualStack };
  const ofSites = { marks: { attemptCount, forwardedHost }, families };
  const options = { ...ofSites, unknown: unknownTraffic };
  return [
    ...(httpProxyPort ? proxyTable(mesh, scope, options, names) : []),
    ...portTables(mesh, scope, options, names),
    ...sniffedTables(mesh, scope, ofSites),
    ...(httpProxyPort || scope.sidecar ? [emptyTables(mesh, scope, Boolean(httpProxyPort), options)] : []),
  ];
}

export const SIDECAR: Renderer = {
  clusters: (mesh, view) => [...localClusters(mesh, view), ...upstreamLayers(mesh, "clusters", view)],
  endpoints: (mesh, view) => upstreamLayers(mesh, "endpoints", view),
  listeners: (mesh, view, names) => [
    ...localListeners(mesh, view),
    ...outboundListeners(mesh, view.scope, outboundOptionsOf(view), names),
  ],
  routes,
};
