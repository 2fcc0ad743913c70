import { compact } from "../../base/records.ts";
import type { ConnectionPool } from "../../model/traffic-policy.ts";
import {
  count,
  duration,
  durationOrZero,
  durationThatIs,
  flag,
  MAX_UINT32,
  meaning,
  orUnset,
  uint32,
} from "../schema/scalars.ts";
import { atLeastOne, fields, type Output, required, ruled } from "../schema/structure.ts";

const limit = orUnset(count);

/** Envoy takes these as a 32-bit count of seconds. */
const keepalivePeriod = durationThatIs(
  'a duration of 1ms or more in whole milliseconds, such as "75s"',
  (millis) => millis >= 1 && Number.isInteger(millis) && millis / 1000 <= MAX_UINT32,
);

export const tcpKeepalive = fields({ probes: orUnset(uint32), time: keepalivePeriod, interval: keepalivePeriod });

const tcp = fields({
  maxConnections: limit,
  connectTimeout: duration,
  tcpKeepalive,
  maxConnectionDuration: duration,
  idleTimeout: durationOrZero,
});

const http = ruled(
  fields({
    http1MaxPendingRequests: limit,
    http2MaxRequests: limit,
    maxRequestsPerConnection: limit,
    maxRetries: limit,
    maxConcurrentStreams: limit,
    idleTimeout: duration,
    h2UpgradePolicy: meaning({ DEFAULT: undefined, DO_NOT_UPGRADE: false, UPGRADE: true }),
    useClientProtocol: flag,
    http2KeepAlive: fields({ interval: required(duration), timeout: required(duration) }),
  }),
  ({ h2UpgradePolicy: upgrade, useClientProtocol }, refuse) => {
    if (upgrade && useClientProtocol) refuse("cannot be true when h2UpgradePolicy is UPGRADE", "useClientProtocol");
  },
);

export const connectionPool = ruled(fields({ tcp, http }), atLeastOne("tcp", "http"));

export const toConnectionPool = ({ tcp = {}, http = {} }: Output<typeof connectionPool>): ConnectionPool =>
  compact({
    maxConnections: tcp.maxConnections,
    connectTimeout: tcp.connectTimeout,
    keepalive: tcp.tcpKeepalive && compact(tcp.tcpKeepalive),
    maxConnectionDuration: tcp.maxConnectionDuration,
    tcpIdleTimeout: tcp.idleTimeout,
    maxPendingRequests: http.http1MaxPendingRequests,
    maxRequests: http.http2MaxRequests,
    maxRequestsPerConnection: http.maxRequestsPerConnection,
    maxRetries: http.maxRetries,
    httpIdleTimeout: http.idleTimeout,
    maxConcurrentStreams: http.maxConcurrentStreams,
    upgradeToHttp2: http.h2UpgradePolicy,
    useClientProtocol: http.useClientProtocol,
    http2Keepalive: http.http2KeepAlive,
  });
