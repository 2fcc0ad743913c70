import { compact, nonEmpty } from "../../base/records.ts";
import type { Http1ProtocolOptionsSchema } from "../../gen/envoy/config/core/v3/core_pb.ts";
import { CorsSchema } from "../../gen/envoy/extensions/filters/http/cors/v3/cors_pb.ts";
import { HTTPFaultSchema } from "../../gen/envoy/extensions/filters/http/fault/v3/fault_pb.ts";
import { FilterConfigSchema as GrpcStatsSchema } from "../../gen/envoy/extensions/filters/http/grpc_stats/v3/grpc_stats_pb.ts";
import { GrpcWebSchema } from "../../gen/envoy/extensions/filters/http/grpc_web/v3/grpc_web_pb.ts";
import { RouterSchema } from "../../gen/envoy/extensions/filters/http/router/v3/router_pb.ts";
import { HttpConnectionManagerSchema } from "../../gen/envoy/extensions/filters/network/http_connection_manager/v3/http_connection_manager_pb.ts";
import { TcpProxySchema } from "../../gen/envoy/extensions/filters/network/tcp_proxy/v3/tcp_proxy_pb.ts";
import { UuidRequestIdConfigSchema } from "../../gen/envoy/extensions/request_id/uuid/v3/uuid_pb.ts";
import type { ListenerOptions } from "../../model/proxy.ts";
import type { Millis } from "../../model/route.ts";
import type { Side as Part } from "../../model/telemetry.ts";
import type { Dialect } from "../../resolve/dialect.ts";
import { type Mesh, meshConfig } from "../../resolve/mesh.ts";
import type { Conduct } from "../../resolve/telemetry.ts";
import type { View } from "../../resolve/view.ts";
import { duration, type Extension, extension, type Init, once, pack } from "../encoding.ts";
import { accessLogs } from "./access-logs.ts";
import { alpnFilters } from "./alpn.ts";
import { type Filter, pluginFilters, type Plugins } from "./extensions/filters.ts";
import { httpMetadataExchange, tcpMetadataExchange, upstreamDiscovery } from "./istio-filters.ts";
import { BLACK_HOLE_CLUSTER } from "./names.ts";
import { CORS_FILTER, FAULT_FILTER } from "./routes.ts";
import {
  connectionFields,
  gatewayFields,
  headerFields,
  type HttpFields,
  preservingCase,
  serverFields,
} from "./telemetry/headers.ts";
import { statsFilters } from "./telemetry/stats.ts";
import { samplingFields } from "./telemetry/tracing.ts";

export type { Filter };

export type Side = "inbound" | "outbound" | "gateway";

interface Instruments extends Conduct {
  readonly plugins?: Plugins;
}

/** What a filter chain needs to know of its proxy. */
export interface ChainOptions
  extends Dialect, Pick<ListenerOptions, "http10" | "idleTimeout">, Readonly<Partial<Record<Part, Instruments>>> {}

const partOf = (side: Side): Part => (side === "inbound" ? "server" : "client");

/** It holds nothing of the other side, so that more proxies share this side's listeners. */
export function chainOptionsOf({ dialect, listeners, telemetry, extensions }: View, side: Side): ChainOptions {
  const part = partOf(side);
  const ids = nonEmpty(extensions?.running[part]);
  const instruments = compact({ ...telemetry[part].conduct, plugins: ids && { ids, loads: extensions!.loads } });
  return { ...dialect, http10: listeners.http10, idleTimeout: listeners.idleTimeout, [part]: instruments };
}

/** Which traffic a chain carries. A chain for every other port has no port. */
export interface ChainPlace {
  readonly side: Side;
  readonly port?: number | undefined;
  /** Whether its clients speak gRPC-Web. */
  readonly grpcWeb?: boolean;
  /** Whether a gateway's TCP chain ends the mesh's mutual TLS, and so hears its clients' metadata. */
  readonly meshTls?: boolean;
  /** Whether a sidecar's chain is behind an HBONE tunnel, whose clients send no metadata. */
  readonly tunnelled?: true | undefined;
  readonly waypoint?: true;
}

/** The filters that decide who gets in, in their order. Plugins go between them. */
export interface Guards {
  readonly custom?: readonly Extension[];
  readonly jwt?: readonly Extension[];
  readonly rbac?: readonly Extension[];
  /** Those that look up the destination's name, right before the router or the TCP proxy. */
  readonly resolvers?: readonly Extension[];
}

const instrumentsOf = (side: Side, options: ChainOptions): Instruments => options[partOf(side)] ?? {};

/** As in istiod, no network plugin sees what a sidecar sends to an unknown destination. */
function pluginsAt(mesh: Mesh, { side, port }: ChainPlace, options: ChainOptions, layer: "http" | "network") {
  const skipped = layer === "network" && side === "outbound" && port === undefined;
  return pluginFilters(mesh, skipped ? undefined : instrumentsOf(side, options).plugins, {
    side: partOf(side),
    port,
    layer,
  });
}

type Phases = ReturnType<typeof pluginsAt>;

function admission(plugins: Phases, { custom = [], jwt = [], rbac = [] }: Guards): Filter[] {
  return [...custom, ...plugins("authn"), ...jwt, ...plugins("authz"), ...rbac];
}

const guarded = (plugins: Phases, guards: Guards) => [...admission(plugins, guards), ...plugins("stats", "last")];

function stats(mesh: Mesh, { side, waypoint }: ChainPlace, options: ChainOptions): Extension[] {
  const { meters } = instrumentsOf(side, options);
  return meters ? statsFilters(mesh, meters, side === "outbound", waypoint) : [];
}

const exchange = ({ side, meshTls, tunnelled }: ChainPlace, { build }: ChainOptions) =>
  (side === "inbound" && !tunnelled) || meshTls ? tcpMetadataExchange(build) : [];

export type TcpFields = Omit<Init<typeof TcpProxySchema>, "$typeName">;

export const toCluster = (cluster: string, { tcpIdleTimeout }: { tcpIdleTimeout?: Millis } = {}): TcpFields => ({
  statPrefix: cluster,
  cluster,
  idleTimeout: duration(tcpIdleTimeout),
});

const TCP_PROXY = "envoy.filters.network.tcp_proxy";

/** Every network filter of a TCP chain. */
export function tcpFilters(
  mesh: Mesh,
  place: ChainPlace,
  options: ChainOptions,
  guards: Guards,
  fields: TcpFields,
): Filter[] {
  const { side } = place;
  const accessLog = accessLogs(mesh, "tcp", instrumentsOf(side, options).logs);
  return [
    ...exchange(place, options),
    ...guarded(pluginsAt(mesh, place, options, "network"), guards),
    ...stats(mesh, place, options),
    ...(guards.resolvers ?? []),
    extension(TCP_PROXY, TcpProxySchema, { ...fields, accessLog }),
  ];
}

/** Closes every connection, and logs none. */
export const blackHoleFilters = (mesh: Mesh, side: Side, options: ChainOptions): Extension[] => [
  ...exchange({ side }, options),
  ...stats(mesh, { side }, options),
  extension(TCP_PROXY, TcpProxySchema, toCluster(BLACK_HOLE_CLUSTER)),
];

/** For the `accessLog` of a listener. */
export const listenerAccessLogs = (mesh: Mesh, side: Side, options: ChainOptions) =>
  accessLogs(mesh, "listener", instrumentsOf(side, options).logs);

const grpcStats = once(() =>
  extension("envoy.filters.http.grpc_stats", GrpcStatsSchema, { emitFilterState: true, statsForAllMethods: false }),
);
const perRoute = once(() => [extension(FAULT_FILTER, HTTPFaultSchema, {}), extension(CORS_FILTER, CorsSchema, {})]);

const serving = ({ side, grpcWeb }: ChainPlace, options: ChainOptions): Extension[] => [
  ...(grpcWeb ? [extension("envoy.filters.http.grpc_web", GrpcWebSchema, {})] : []),
  grpcStats(),
  ...(side === "inbound" ? [] : alpnFilters(options)),
  ...perRoute(),
];

const router = ({ side }: ChainPlace, options: ChainOptions): Extension =>
  extension("envoy.filters.http.router", RouterSchema, {
    suppressEnvoyHeaders: instrumentsOf(side, options).headers?.debug === false,
  });

function requestFilters(mesh: Mesh, place: ChainPlace, options: ChainOptions, guards: Guards): Filter[] {
  const { side } = place;
  const { exchangeInMeshOnly } = instrumentsOf(side, options).headers ?? {};
  const peers = side === "inbound" ? side : exchangeInMeshOnly ? "inMeshOnly" : "outbound";
  return [
    ...(place.tunnelled ? [] : httpMetadataExchange[peers](options.build)),
    ...guarded(pluginsAt(mesh, place, options, "http"), guards),
    ...serving(place, options),
    ...stats(mesh, place, options),
    ...(guards.resolvers ?? []),
    router(place, options),
  ];
}

/** `fields` override the defaults, except that protocol options are merged. */
function manager(mesh: Mesh, { side, waypoint }: ChainPlace, options: ChainOptions, fields: HttpFields): Extension {
  const { headers = {}, topology = {}, connections, logs, sampling, sampleByRequestId } = instrumentsOf(side, options);
  const limits = connectionFields(meshConfig(mesh).pathNormalization, {
    idleTimeout: options.idleTimeout,
    ...connections,
  });
  const http1: Omit<Init<typeof Http1ProtocolOptionsSchema>, "$typeName"> = {
    ...(options.http10 && { acceptHttp10: true }),
    ...(headers.preserveCase && preservingCase()),
    ...fields.httpProtocolOptions,
  };
  return extension("envoy.filters.network.http_connection_manager", HttpConnectionManagerSchema, {
    useRemoteAddress: false,
    proxy100Continue: true,
    upgradeConfigs: [{ upgradeType: "websocket" }],
    ...headerFields(headers, side === "outbound" ? "" : "istio-envoy"),
    ...(side === "inbound" && !waypoint && serverFields(headers)),
    ...(side === "gateway" && gatewayFields(topology)),
    ...limits,
    accessLog: accessLogs(mesh, "http", logs),
    tracing: sampling && samplingFields(sampling),
    requestIdExtension: {
      typedConfig: pack(UuidRequestIdConfigSchema, { useRequestIdForTraceSampling: sampleByRequestId ?? true }),
    },
    ...fields,
    httpProtocolOptions: side === "gateway" ? http1 : nonEmpty(http1),
    http2ProtocolOptions: limits.http2ProtocolOptions ?? fields.http2ProtocolOptions,
  });
}

/** Every network filter of an HTTP chain. */
export const httpFilters = (
  mesh: Mesh,
  place: ChainPlace,
  options: ChainOptions,
  guards: Guards,
  fields: HttpFields,
): Filter[] => [
  ...exchange({ ...place, meshTls: false }, options),
  ...guarded(pluginsAt(mesh, place, options, "network"), {}),
  manager(mesh, place, options, { httpFilters: requestFilters(mesh, place, options, guards), ...fields }),
];

/** A waypoint's HTTP chain has no other network filter. As in istiod, its last plugins run later than a sidecar's. */
export function waypointManager(
  mesh: Mesh,
  place: ChainPlace,
  options: ChainOptions,
  guards: Guards,
  fields: HttpFields,
): Extension {
  const plugins = pluginsAt(mesh, place, options, "http");
  const filters = [
    ...admission(plugins, guards),
    ...serving(place, options),
    ...(guards.resolvers ?? []),
    ...plugins("stats", "last"),
    ...upstreamDiscovery(options.build),
    ...stats(mesh, place, options),
    router(place, options),
  ];
  return manager(mesh, place, options, { httpFilters: filters, ...fields });
}
