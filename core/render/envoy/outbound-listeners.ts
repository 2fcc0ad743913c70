import { TrafficDirection } from "../../gen/envoy/config/core/v3/core_pb.ts";
import { ListenerSchema } from "../../gen/envoy/config/listener/v3/listener_pb.ts";
import { derive } from "../../graph/graph.ts";
import type { Resource } from "../../model/resource.ts";
import type { UnknownTraffic } from "../../model/sidecar.ts";
import { anyAddress, type Listening, type OutboundChain, type OutboundListener } from "../../resolve/listeners.ts";
import { type Mesh, meshConfig } from "../../resolve/mesh.ts";
import { duration, piece, resource } from "../encoding.ts";
import {
  ACCEPTING,
  balanced,
  type Chain,
  httpInspector,
  inspecting,
  plaintextHttp,
  tlsInspector,
} from "./listener-parts.ts";
import * as names from "./names.ts";
import {
  blackHoleFilters,
  type ChainOptions,
  httpFilters,
  listenerAccessLogs,
  tcpFilters,
  toCluster,
} from "./network-filters.ts";

export interface OutboundOptions extends Listening, ChainOptions {
  readonly unknownTraffic: UnknownTraffic;
  readonly balance: boolean;
}

function unknownTrafficFilters(mesh: Mesh, options: OutboundOptions) {
  const { unknownTraffic, idleTimeout } = options;
  const cluster = unknownTraffic === "allow" ? names.PASSTHROUGH_CLUSTER : names.BLACK_HOLE_CLUSTER;
  return tcpFilters(mesh, { side: "outbound" }, options, {}, toCluster(cluster, { tcpIdleTimeout: idleTimeout }));
}

const nameOf = ({ address, port }: OutboundListener) => names.listenerName(address, port);

function filterChain(mesh: Mesh, plan: OutboundListener, chain: OutboundChain, options: OutboundOptions): Chain {
  const place = { side: "outbound", port: plan.port } as const;
  if (chain.type === "http") {
    const statPrefix = names.statName(`outbound_${nameOf(plan)}`);
    const rds = { configSource: names.FROM_ADS, routeConfigName: names.routeTableName(plan.port, chain.host) };
    return {
      filterChainMatch: chain.sniffed ? plaintextHttp(options.http10) : undefined,
      filters: httpFilters(mesh, place, options, {}, { statPrefix, rds }),
    };
  }
  const { block, serverNames, settings } = chain;
  const prefixRanges = block ? [{ addressPrefix: block.address, prefixLen: block.prefixLength }] : [];
  const tcpIdleTimeout = settings.tcpIdleTimeout ?? options.idleTimeout;
  return {
    filterChainMatch:
      block || serverNames.length > 0 ? { prefixRanges, serverNames: serverNames.toSorted() } : undefined,
    filters: tcpFilters(
      mesh,
      place,
      options,
      {},
      toCluster(names.outboundClusterName(chain.target), { ...settings, tcpIdleTimeout }),
    ),
  };
}

export const outboundListener = derive((mesh: Mesh, plan: OutboundListener, options: OutboundOptions): Resource => {
  mesh.encoded.listeners++;
  const config = meshConfig(mesh);
  const chains: Chain[] = plan.chains.map((chain) => ({
    ...filterChain(mesh, plan, chain, options),
    transportSocketConnectTimeout: duration(15_000),
  }));
  const specific = chains.filter((chain) => chain.filterChainMatch);
  const fallback = chains.find((chain) => !chain.filterChainMatch) ?? {
    name: "PassthroughFilterChain",
    filterChainMatch: {},
    filters: unknownTrafficFilters(mesh, options),
  };
  const sniffs = plan.chains.some((chain) => chain.type === "http" && chain.sniffed);
  const readsNames = plan.chains.some((chain) => chain.type === "tcp" && chain.serverNames.length > 0);
  const listener = piece(ListenerSchema, {
    name: nameOf(plan),
    address: names.socketAddress(plan.address, plan.port),
    trafficDirection: TrafficDirection.OUTBOUND,
    ...(plan.binds ? ACCEPTING : { bindToPort: false }),
    ...balanced(options.balance),
    ...inspecting(sniffs ? config.protocolDetectionTimeout : 0),
    listenerFilters: [...(readsNames ? [tlsInspector()] : []), ...(sniffs ? [httpInspector()] : [])],
    ...(specific.length > 0 ? { filterChains: specific, defaultFilterChain: fallback } : { filterChains: [fallback] }),
  });
  const needs = plan.chains.flatMap((chain) =>
    chain.type === "http" ? names.routeTableName(plan.port, chain.host) : [],
  );
  return resource(nameOf(plan), [listener], { needs, origins: plan.origins });
});

/** Receives all captured traffic, and hands each connection to the listener for its original destination. */
export const virtualOutbound = derive((mesh: Mesh, options: OutboundOptions): Resource => {
  mesh.encoded.listeners++;
  const config = meshConfig(mesh);
  const name = "virtualOutbound";
  const listener = piece(ListenerSchema, {
    name,
    address: names.socketAddress(anyAddress(options.ipv6), config.outboundPort),
    trafficDirection: TrafficDirection.OUTBOUND,
    useOriginalDst: true,
    transparent: options.capture === "tproxy" || undefined,
    ...ACCEPTING,
    accessLog: listenerAccessLogs(mesh, "outbound", options),
    filterChains: [
      {
        // Passing on a connection made to this very port would loop.
        name: `${name}-blackhole`,
        filterChainMatch: { destinationPort: config.outboundPort },
        filters: blackHoleFilters(mesh, "outbound", options),
      },
      { name: `${name}-catchall-tcp`, filters: unknownTrafficFilters(mesh, options) },
    ],
  });
  return resource(name, [listener]);
});
