import type { Labels } from "../base/labels.ts";
import type { LocalityPolicy } from "./locality.ts";
import type { Entity, ExportTo } from "./origin.ts";
import type { Millis } from "./route.ts";

export type HashKey =
  | { readonly type: "header" | "query"; readonly name: string }
  | { readonly type: "source-ip" }
  | {
      readonly type: "cookie";
      readonly name: string;
      readonly path?: string;
      readonly ttl?: Millis;
      readonly attributes: readonly { readonly name: string; readonly value: string }[];
    };

export type Balancing =
  | { readonly type: "least-request" | "round-robin" | "random" | "passthrough" }
  | { readonly type: "ring-hash"; readonly key?: HashKey; readonly minimumRingSize?: number }
  | { readonly type: "maglev"; readonly key?: HashKey; readonly tableSize?: number };

export interface LoadBalancer {
  /** Absent, the mesh's default applies. */
  readonly balancing?: Balancing;
  readonly warmup?: { readonly duration: Millis; readonly minimumPercent?: number; readonly aggression?: number };
  /** Absent, the service's preference applies, and then the mesh's setting. */
  readonly locality?: LocalityPolicy;
}

export interface Keepalive {
  readonly probes?: number;
  readonly time?: Millis;
  readonly interval?: Millis;
}

/** A count that the resource leaves at zero is absent here. */
export interface ConnectionPool {
  readonly maxConnections?: number;
  readonly connectTimeout?: Millis;
  readonly keepalive?: Keepalive;
  readonly maxConnectionDuration?: Millis;
  readonly tcpIdleTimeout?: Millis;
  readonly maxPendingRequests?: number;
  readonly maxRequests?: number;
  readonly maxRequestsPerConnection?: number;
  readonly maxRetries?: number;
  readonly httpIdleTimeout?: Millis;
  readonly maxConcurrentStreams?: number;
  /** Absent, the mesh's setting applies. */
  readonly upgradeToHttp2?: boolean;
  readonly useClientProtocol?: boolean;
  readonly http2Keepalive?: { readonly interval: Millis; readonly timeout: Millis };
}

/** Limits retries to a share of the active requests. It takes the place of `maxRetries`. */
export interface RetryBudget {
  readonly percent: number;
  readonly minimum: number;
  readonly interval?: Millis;
}

/** The host is an HTTP proxy, through which TCP connections go on to this target. */
export interface Tunnel {
  readonly host: string;
  readonly port: number;
  /** By POST instead of CONNECT. */
  readonly post: boolean;
}

export interface OutlierDetection {
  /** Zero turns that detector off; absent leaves Envoy's default. */
  readonly consecutive5xx?: number;
  readonly consecutiveGatewayErrors?: number;
  readonly consecutiveLocalFailures?: number;
  readonly splitLocalErrors: boolean;
  readonly interval?: Millis;
  readonly baseEjectionTime?: Millis;
  readonly maxEjectionPercent?: number;
  readonly minHealthPercent?: number;
}

interface TlsTarget {
  readonly sni?: string;
  /** The server must show one of them. */
  readonly subjectAltNames: readonly string[];
}

/** TLS with certificates that are not the mesh's. Paths are on the proxy's host. */
export interface OriginatedTls extends TlsTarget {
  readonly mode: "simple" | "mutual";
  /** Absent, the system's roots are trusted. */
  readonly caCertificates?: string;
  readonly caCrl?: string;
  readonly clientCertificate?: string;
  readonly privateKey?: string;
  /** A Secret, or roots alone as `configmap://namespace/name`. It takes the place of the files. */
  readonly credentialName?: string;
  readonly insecureSkipVerify: boolean;
}

export type ClientTls =
  | OriginatedTls
  | (TlsTarget & { readonly mode: "disable" })
  | (TlsTarget & { readonly mode: "mesh" });

/** Keys that a resource leaves unset are absent, not undefined, so that spreading one over another overrides. */
export interface PortPolicy {
  readonly loadBalancer?: LoadBalancer;
  readonly connectionPool?: ConnectionPool;
  readonly outlierDetection?: OutlierDetection;
  /** Absent, mutual TLS is used wherever the other end accepts it. */
  readonly tls?: ClientTls;
  readonly proxyProtocol?: "v1" | "v2";
  readonly retryBudget?: RetryBudget;
}

export interface TrafficPolicy {
  readonly all: PortPolicy;
  readonly ports: readonly { readonly port: number; readonly policy: PortPolicy }[];
  readonly tunnel?: Tunnel;
}

export interface Subset {
  readonly name: string;
  readonly labels: Labels;
  readonly policy?: TrafficPolicy;
}

/** How to reach a host once a route has chosen it: a DestinationRule. */
export interface DestinationRule extends Entity {
  /** Fully qualified. May be a wildcard. */
  readonly host: string;
  readonly policy?: TrafficPolicy;
  readonly subsets: readonly Subset[];
  /** Limits the rule to these callers, in its own namespace. Never empty. */
  readonly callers?: Labels;
  readonly exportTo?: ExportTo;
  /** It only fills the gaps of the other rules for its host and namespace, whatever their ages. */
  readonly underlay?: true;
  /** The name that clusters cite it by, where it stands for a resource of another kind. */
  readonly name?: string;
}

/** At every level: its own, its ports' and its subsets'. */
export const portPoliciesOf = ({ policy, subsets }: DestinationRule): PortPolicy[] =>
  [policy, ...subsets.map((subset) => subset.policy)].flatMap((each) =>
    each ? [each.all, ...each.ports.map((port) => port.policy)] : [],
  );
