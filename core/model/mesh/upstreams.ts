import type { LabelSelector } from "../../base/labels.ts";
import type { LocalityPolicy } from "../locality.ts";
import type { PortPolicy } from "../traffic-policy.ts";

/** The most that the ServiceEntries of a namespace that every selector selects may be exported to. */
export interface EntryLimit {
  readonly selectors: readonly LabelSelector[];
  readonly reach: "mesh" | "namespace" | "none";
}

export interface UpstreamConfig {
  readonly locality: LocalityPolicy;
  /** For the blocks that a DestinationRule leaves out. */
  readonly defaultPolicy: Pick<PortPolicy, "connectionPool" | "outlierDetection">;
  /** Patterns for the names of clusters' statistics. */
  readonly outboundStatName?: string;
  readonly inboundStatName?: string;
  /** Whether the services under a host pattern are reached only within the caller's cluster. */
  readonly clusterLocal: readonly { readonly host: string; readonly local: boolean }[];
  /** The first that applies decides. Empty only if `serviceEntryVisibility` is absent. */
  readonly entryLimits: readonly EntryLimit[];
  /** Otherwise those limits are for ambient mode alone. */
  readonly limitsSidecars?: boolean;
}

export const UPSTREAM_DEFAULTS: UpstreamConfig = {
  locality: { type: "failover", regions: [], priorities: [] },
  defaultPolicy: {},
  clusterLocal: [],
  entryLimits: [],
};
