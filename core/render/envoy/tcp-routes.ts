import { bracketed } from "../../base/ip.ts";
import type { Millis } from "../../model/route.ts";
import type { TcpForward } from "../../resolve/streams.ts";
import { duration } from "../encoding.ts";
import { BLACK_HOLE_CLUSTER, outboundClusterName } from "./names.ts";
import type { TcpFields } from "./network-filters.ts";

function destination({ backends, knownAs }: TcpForward): TcpFields {
  const [first] = backends;
  if (first?.weight === undefined) {
    const cluster = first ? outboundClusterName(first) : BLACK_HOLE_CLUSTER;
    return { statPrefix: cluster, cluster };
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
