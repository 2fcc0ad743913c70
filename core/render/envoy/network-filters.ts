import { CorsSchema } from "../../gen/envoy/extensions/filters/http/cors/v3/cors_pb.ts";
import { HTTPFaultSchema } from "../../gen/envoy/extensions/filters/http/fault/v3/fault_pb.ts";
import { FilterConfigSchema as GrpcStatsSchema } from "../../gen/envoy/extensions/filters/http/grpc_stats/v3/grpc_stats_pb.ts";
import { RouterSchema } from "../../gen/envoy/extensions/filters/http/router/v3/router_pb.ts";
import {
  HttpConnectionManager_PathWithEscapedSlashesAction as EscapedSlashes,
  HttpConnectionManagerSchema,
} from "../../gen/envoy/extensions/filters/network/http_connection_manager/v3/http_connection_manager_pb.ts";
import { TcpProxySchema } from "../../gen/envoy/extensions/filters/network/tcp_proxy/v3/tcp_proxy_pb.ts";
import { type Mesh, meshConfig } from "../../resolve/mesh.ts";
import type { View } from "../../resolve/view.ts";
import type { ListenerOptions } from "../../model/proxy.ts";
import type { TcpSettings } from "../../resolve/claims.ts";
import type { Dialect } from "../../resolve/dialect.ts";
import { duration, type Extension, extension, type Init, once } from "../encoding.ts";
import { accessLogs, listenerLogs } from "./access-logs.ts";
import { alpnFilters } from "./alpn.ts";
import { httpMetadataExchange, tcpMetadataExchange } from "./istio-filters.ts";
import { BLACK_HOLE_CLUSTER } from "./names.ts";
import { CORS_FILTER, FAULT_FILTER } from "./routes.ts";

/** What a filter chain needs to know of its proxy. */
export interface ChainOptions
  extends Dialect, Pick<ListenerOptions, "http10" | "idleTimeout">, Pick<View, "telemetry" | "extensions"> {}

export const chainOptionsOf = ({ dialect, listeners, telemetry, extensions }: View): ChainOptions => ({
  ...dialect,
  http10: listeners.http10,
  idleTimeout: listeners.idleTimeout,
  telemetry,
  extensions,
});

export type Side = "inbound" | "outbound" | "gateway";

/** Which traffic a chain carries. A chain for every other port has no port. */
export interface ChainPlace {
  readonly side: Side;
  readonly port?: number | undefined;
}

/** The filters that decide who gets in, in their order. Plugins go between them. */
export interface Guards {
  readonly custom?: readonly Extension[];
  readonly jwt?: readonly Extension[];
  readonly rbac?: readonly Extension[];
}

export type TcpFields = Omit<Init<typeof TcpProxySchema>, "$typeName">;

export const toCluster = (cluster: string, settings: TcpSettings = {}): TcpFields => ({
  statPrefix: cluster,
  cluster,
  idleTimeout: duration(settings.tcpIdleTimeout),
  maxDownstreamConnectionDuration: duration(settings.maxConnectionDuration),
  hashPolicy: settings.hashSourceIp ? [{ sourceIp: {} }] : [],
});

const TCP_PROXY = "envoy.filters.network.tcp_proxy";

/** Every network filter of a TCP chain. */
export function tcpFilters(
  mesh: Mesh,
  { side }: ChainPlace,
  options: ChainOptions,
  guards: Guards,
  fields: TcpFields,
): Extension[] {
  const { custom = [], rbac = [] } = guards;
  const proxy = extension(TCP_PROXY, TcpProxySchema, { ...fields, accessLog: accessLogs(meshConfig(mesh)) });
  return [...(side === "inbound" ? tcpMetadataExchange(options.build) : []), ...custom, ...rbac, proxy];
}

/** Closes every connection, and logs none. */
export function blackHoleFilters(_mesh: Mesh, side: Side, options: ChainOptions): Extension[] {
  const proxy = extension(TCP_PROXY, TcpProxySchema, toCluster(BLACK_HOLE_CLUSTER));
  return [...(side === "inbound" ? tcpMetadataExchange(options.build) : []), proxy];
}

/** For the `accessLog` of a listener. */
export const listenerAccessLogs = (mesh: Mesh, _side: Side, _options: ChainOptions) => listenerLogs(meshConfig(mesh));

const grpcStats = once(() =>
  extension("envoy.filters.http.grpc_stats", GrpcStatsSchema, { emitFilterState: true, statsForAllMethods: false }),
);
const routing = once(() => [
  extension(FAULT_FILTER, HTTPFaultSchema, {}),
  extension(CORS_FILTER, CorsSchema, {}),
  extension("envoy.filters.http.router", RouterSchema, {}),
]);

/** Every network filter of an HTTP chain. */
export function httpFilters(
  mesh: Mesh,
  { side }: ChainPlace,
  options: ChainOptions,
  { custom = [], jwt = [], rbac = [] }: Guards,
  fields: Omit<Init<typeof HttpConnectionManagerSchema>, "$typeName">,
): Extension[] {
  const config = meshConfig(mesh);
  const { build, http10, idleTimeout } = options;
  const direction = side === "inbound" ? side : "outbound";
  const alpn = direction === "outbound" ? alpnFilters(options) : [];
  const paths = config.pathNormalization;
  const manager = extension("envoy.filters.network.http_connection_manager", HttpConnectionManagerSchema, {
    httpFilters: [
      ...httpMetadataExchange[direction](build),
      ...custom,
      ...jwt,
      ...rbac,
      grpcStats(),
      ...alpn,
      ...routing(),
    ],
    httpProtocolOptions: http10 ? { acceptHttp10: true } : undefined,
    commonHttpProtocolOptions: idleTimeout === undefined ? undefined : { idleTimeout: duration(idleTimeout) },
    streamIdleTimeout: duration(0),
    useRemoteAddress: false,
    proxy100Continue: true,
    upgradeConfigs: [{ upgradeType: "websocket" }],
    normalizePath: paths !== "none",
    mergeSlashes: paths === "merge-slashes" || paths === "decode-and-merge-slashes",
    pathWithEscapedSlashesAction:
      paths === "decode-and-merge-slashes" ? EscapedSlashes.UNESCAPE_AND_FORWARD : EscapedSlashes.KEEP_UNCHANGED,
    accessLog: accessLogs(config),
    ...fields,
  });
  return [...(side === "inbound" ? tcpMetadataExchange(build) : []), manager];
}
