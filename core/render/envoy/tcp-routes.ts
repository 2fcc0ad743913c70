import { bracketed } from "../../base/ip.ts";
import { MongoProxySchema } from "../../gen/envoy/extensions/filters/network/mongo_proxy/v3/mongo_proxy_pb.ts";
import type { Millis } from "../../model/route.ts";
import type { ServicePort } from "../../model/service.ts";
import type { TcpForward } from "../../resolve/streams.ts";
import { duration, type Extension, extension } from "../encoding.ts";
import { BLACK_HOLE_CLUSTER, outboundClusterName } from "./names.ts";
import type { TcpFields } from "./network-filters.ts";
import { statNameOf } from "./stat-names.ts";

function destination({ backends, knownAs, statName }: TcpForward): TcpFields {
  const [first] = backends;
  if (first?.weight === undefined) {
    const cluster = first ? outboundClusterName(first) : BLACK_HOLE_CLUSTER;
    return { statPrefix: statName ? statNameOf(...statName) : cluster, cluster };
  }
  const clusters = backends.map((backend) => ({ name: outboundClusterName(backend), weight: backend.weight }));
  return { statPrefix: `${knownAs?.name}.${knownAs?.namespace}`, weightedClusters: { clusters } };
}

export function tcpProxyFields(forward: TcpForward, proxyIdleTimeout?: Millis): TcpFields {
  const { tcpIdleTimeout = proxyIdleTimeout, maxConnectionDuration, hashSourceIp, tunnel } = forward.settings;
  return {
    ...destination(forward),
    idleTimeout: duration(tcpIdleTimeout),
    maxDownstreamConnectionDuration: duration(maxConnectionDuration),
    hashPolicy: hashSourceIp ? [{ sourceIp: {} }] : [],
    tunnelingConfig: tunnel && { hostname: `${bracketed(tunnel.host)}:${tunnel.port}`, usePost: tunnel.post },
  };
}

/** What reads a connection's protocol for statistics, right before it is proxied. */
export const protocolFilters = (variant: ServicePort["variant"], { statPrefix }: TcpFields): Extension[] =>
  variant === "mongo" ? [extension("envoy.filters.network.mongo_proxy", MongoProxySchema, { statPrefix })] : [];
