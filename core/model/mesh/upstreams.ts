import type { LocalityPolicy } from "../locality.ts";
import type { PortPolicy } from "../traffic-policy.ts";

export interface UpstreamConfig {
  readonly locality: LocalityPolicy;
  /** For the blocks that a DestinationRule leaves out. */
  readonly defaultPolicy: Pick<PortPolicy, "connectionPool" | "outlierDetection">;
  /** Patterns for the names of clusters' statistics. */
  readonly outboundStatName?: string;
  readonly inboundStatName?: string;
  /** Whether the services under a host pattern are reached only within the caller's cluster. */
  readonly clusterLocal: readonly { readonly host: string; readonly local: boolean }[];
}

export const UPSTREAM_DEFAULTS: UpstreamConfig = {
  locality: { type: "failover", regions: [], priorities: [] },
  defaultPolicy: {},
  clusterLocal: [],
};
