import { Cluster_LbPolicy as LbPolicy, type ClusterSchema } from "../../gen/envoy/config/cluster/v3/cluster_pb.ts";
import { HttpProtocolOptionsSchema } from "../../gen/envoy/extensions/upstreams/http/v3/http_pb.ts";
import type { LocalityPolicy } from "../../model/locality.ts";
import type { MeshConfig } from "../../model/mesh-config.ts";
import type { Protocol } from "../../model/service.ts";
import type {
  ConnectionPool,
  Keepalive,
  LoadBalancer,
  OutlierDetection,
  RetryBudget,
} from "../../model/traffic-policy.ts";
import { duration, type Init, pack } from "../encoding.ts";
import { preservingCase } from "./telemetry/headers.ts";

export type ClusterFields = Omit<Init<typeof ClusterSchema>, "$typeName">;

/** Istio lifts Envoy's circuit breakers unless a rule sets them. */
const UNLIMITED = 2 ** 32 - 1;

const seconds = (millis: number | undefined) => (millis === undefined ? undefined : Math.floor(millis / 1000));

function keepaliveOptions(keepalive: Keepalive | undefined): ClusterFields["upstreamConnectionOptions"] {
  return (
    keepalive && {
      tcpKeepalive: {
        keepaliveProbes: keepalive.probes,
        keepaliveTime: seconds(keepalive.time),
        keepaliveInterval: seconds(keepalive.interval),
      },
    }
  );
}

export function circuitBreakers(pool: ConnectionPool = {}, budget?: RetryBudget): ClusterFields["circuitBreakers"] {
  const thresholds = {
    maxConnections: pool.maxConnections ?? UNLIMITED,
    maxPendingRequests: pool.maxPendingRequests ?? UNLIMITED,
    maxRequests: pool.maxRequests ?? UNLIMITED,
    maxRetries: pool.maxRetries ?? UNLIMITED,
    retryBudget: budget && {
      budgetPercent: { value: budget.percent },
      budgetInterval: duration(budget.interval),
      minRetryConcurrency: budget.minimum,
    },
  };
  return { thresholds: [thresholds] };
}

export function connectionFields(config: MeshConfig, pool: ConnectionPool = {}, budget?: RetryBudget): ClusterFields {
  return {
    connectTimeout: duration(pool.connectTimeout ?? config.connectTimeout),
    circuitBreakers: circuitBreakers(pool, budget),
    upstreamConnectionOptions: keepaliveOptions(
      pool.keepalive ? { ...config.keepalive, ...pool.keepalive } : config.keepalive,
    ),
  };
}

export type HttpVersion = "http1" | "http2" | "client";

/** `upgrade` is whether plain HTTP ports are spoken to in HTTP/2 when the pool does not say. */
export function httpVersion(protocol: Protocol, pool: ConnectionPool | undefined, upgrade: boolean): HttpVersion {
  if (pool?.useClientProtocol || protocol === "auto") return "client";
  if (protocol === "http2" || protocol === "grpc") return "http2";
  return (pool?.upgradeToHttp2 ?? (upgrade && protocol === "http")) ? "http2" : "http1";
}

/** Which of the server name and the expected certificate name come from each request's Host header. */
export interface HostChecks {
  readonly autoSni: boolean;
  readonly autoSanValidation: boolean;
}

export interface HttpDetails {
  readonly checks?: HostChecks;
  readonly keepsHeaderCase?: boolean;
}

/** As in istiod, settings for HTTP/2 apply only where every request is sent in it. */
export function httpFields(version: HttpVersion, pool: ConnectionPool = {}, details: HttpDetails = {}): ClusterFields {
  const { checks, keepsHeaderCase } = details;
  const { maxConcurrentStreams, http2Keepalive: ping } = pool;
  const common = {
    idleTimeout: duration(pool.httpIdleTimeout ?? pool.tcpIdleTimeout),
    maxConnectionDuration: duration(pool.maxConnectionDuration),
    maxRequestsPerConnection: pool.maxRequestsPerConnection,
  };
  const tuned = [...Object.values(common), maxConcurrentStreams, ping].some((value) => value !== undefined);
  if (version === "http1" && !tuned && !checks && !keepsHeaderCase) return {};
  const http1 = { httpProtocolOptions: keepsHeaderCase ? preservingCase() : {} };
  const connectionKeepalive = ping && { interval: duration(ping.interval), timeout: duration(ping.timeout) };
  const http2 = { http2ProtocolOptions: version === "http2" ? { maxConcurrentStreams, connectionKeepalive } : {} };
  const options = pack(HttpProtocolOptionsSchema, {
    upstreamHttpProtocolOptions: checks,
    commonHttpProtocolOptions: tuned ? common : undefined,
    ...(version === "client"
      ? { useDownstreamProtocolConfig: { ...http1, ...http2 } }
      : { explicitHttpConfig: version === "http2" ? http2 : http1 }),
  });
  return { typedExtensionProtocolOptions: { [HttpProtocolOptionsSchema.typeName]: options } };
}

export function balancingFields({ balancing, warmup }: LoadBalancer = {}): ClusterFields {
  const slowStart = warmup && {
    slowStartConfig: {
      slowStartWindow: duration(warmup.duration),
      // Older Envoys demand a runtime key. This one is istiod's, which no one would set by accident.
      aggression: warmup.aggression === undefined ? undefined : { defaultValue: warmup.aggression, runtimeKey: "(" },
      minWeightPercent: warmup.minimumPercent === undefined ? undefined : { value: warmup.minimumPercent },
    },
  };
  switch (balancing?.type) {
    case "round-robin":
      return { lbPolicy: LbPolicy.ROUND_ROBIN, roundRobinLbConfig: slowStart };
    case "random":
      return { lbPolicy: LbPolicy.RANDOM };
    case "ring-hash":
      return {
        lbPolicy: LbPolicy.RING_HASH,
        ringHashLbConfig: balancing.minimumRingSize
          ? { minimumRingSize: BigInt(balancing.minimumRingSize) }
          : undefined,
      };
    case "maglev":
      return {
        lbPolicy: LbPolicy.MAGLEV,
        maglevLbConfig: balancing.tableSize ? { tableSize: BigInt(balancing.tableSize) } : undefined,
      };
    default:
      return { lbPolicy: LbPolicy.LEAST_REQUEST, leastRequestLbConfig: slowStart };
  }
}

/** Weighing localities skews the choice of endpoint, so it is only for a policy that says more than "nearest". */
export function commonBalancing(
  locality?: LocalityPolicy,
  outlier?: OutlierDetection,
): ClusterFields["commonLbConfig"] {
  const healthyPanicThreshold = { value: outlier?.minHealthPercent ?? 0 };
  if (locality?.type === "zone-aware") {
    const { enabled, minClusterSize: size } = locality;
    const minClusterSize = size === undefined ? undefined : BigInt(size);
    return { healthyPanicThreshold, zoneAwareLbConfig: { routingEnabled: enabled ? undefined : {}, minClusterSize } };
  }
  const weighed =
    locality?.type === "distribute" ||
    (locality?.type === "failover" && locality.regions.length + locality.priorities.length > 0);
  return { healthyPanicThreshold, localityWeightedLbConfig: weighed ? {} : undefined };
}

const enforced = (threshold: number | undefined) => (threshold === undefined ? undefined : threshold > 0 ? 100 : 0);

export function outlierDetection(outlier: OutlierDetection): ClusterFields["outlierDetection"] {
  const local = outlier.splitLocalErrors ? outlier.consecutiveLocalFailures || undefined : undefined;
  return {
    consecutive5xx: outlier.consecutive5xx,
    enforcingConsecutive5xx: enforced(outlier.consecutive5xx),
    consecutiveGatewayFailure: outlier.consecutiveGatewayErrors,
    enforcingConsecutiveGatewayFailure: enforced(outlier.consecutiveGatewayErrors),
    splitExternalLocalOriginErrors: outlier.splitLocalErrors,
    consecutiveLocalOriginFailure: local,
    enforcingConsecutiveLocalOriginFailure: enforced(local),
    // Istio's API has no success-rate detection, which Envoy would otherwise turn on.
    enforcingSuccessRate: 0,
    enforcingLocalOriginSuccessRate: outlier.splitLocalErrors ? 0 : undefined,
    interval: duration(outlier.interval),
    baseEjectionTime: duration(outlier.baseEjectionTime),
    maxEjectionPercent: outlier.maxEjectionPercent || undefined,
  };
}
