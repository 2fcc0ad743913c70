import type { Arrival, MeshRequest, Verdict } from "../explain/types.ts";
import type { Source } from "../model/origin.ts";

/** What a request comes to, without the steps on the way. */
export interface RequestOutcome {
  readonly verdict: Verdict;
  readonly status?: number;
  readonly location?: string;
  /** Their `workloads` are named by Deployment, so that a replaced pod changes no outcome. */
  readonly destinations: readonly Arrival[];
}

/**
 * The gravest first. `opened`: it gets to where it did not. `uncertain`: it may, since a filter that Luff cannot evaluate
 * decides, or did. `unencrypted`: it loses mutual TLS. `closed`: it no longer gets through.
 */
export const EFFECTS = ["opened", "uncertain", "unencrypted", "closed", "changed"] as const;
export type Effect = (typeof EFFECTS)[number];

/** A place in the old mesh or in the new one. */
export interface Citation {
  readonly side: "old" | "new";
  readonly source: Source;
}

export interface OutcomeChange {
  readonly effect: Effect;
  /** `NAMESPACE/NAME` of workloads, `*` for all of them, `outside`, or `NAMESPACE/sa/ACCOUNT` for one that only a rule names. */
  readonly callers: readonly string[];
  /** The workloads that `*` leaves out. */
  readonly except?: readonly string[];
  /** The gateway through which they enter. */
  readonly via?: string;
  readonly host: string;
  readonly port: number;
  /** Examples, the plainest first. `explain` takes each as it is. */
  readonly requests: readonly MeshRequest[];
  /** How many more were tried, with the same change. */
  readonly moreRequests: number;
  readonly before: RequestOutcome;
  readonly after: RequestOutcome;
  /** Absent where the change comes only of several resources together. */
  readonly cause?: Citation;
}

export interface ResourceChange extends Citation {
  readonly change: "added" | "removed" | "changed";
}

/** Connections that a proxy closes, once its drain time has passed. */
export interface Drain {
  readonly listener: string;
  /** `removed` and `replaced` drain the whole listener. */
  readonly reason: "removed" | "replaced" | "chains";
  /** The names of the only filter chains that drain. */
  readonly chains?: readonly string[];
}

export type PushedType =
  | "listeners"
  | "routes"
  | "clusters"
  | "endpoints"
  | "extensions"
  | "addresses"
  | "authorizations";

/** Proxies that are sent changes to the same resources. */
export interface ProxyChange {
  /** `NAMESPACE/NAME` of each, or `ztunnel` for all of those. */
  readonly proxies: readonly string[];
  /** The names of those added, changed or removed. */
  readonly resources: Readonly<Partial<Record<PushedType, readonly string[]>>>;
  readonly drains: readonly Drain[];
}

/** Something that may change, and that the outcomes do not show. */
export interface Gap {
  readonly code: "limit" | "risk" | "rule" | "unknown" | "extension" | "workload" | "source";
  readonly message: string;
  /** The hosts that it concerns, if only some. */
  readonly hosts?: readonly string[];
}

export interface MeshDiff {
  /** The gravest first. */
  readonly outcomes: readonly OutcomeChange[];
  readonly proxies: readonly ProxyChange[];
  readonly resources: readonly ResourceChange[];
  readonly notCovered: readonly Gap[];
  /** How many requests were put to both meshes, for how many hosts, and how many proxies both have. */
  readonly compared: { readonly requests: number; readonly hosts: number; readonly proxies: number };
}

export interface DiffOptions {
  /** The most requests to put to both meshes. What that leaves out is in `notCovered`. */
  readonly maxRequests?: number;
  readonly onProgress?: (stage: "outcomes" | "proxies", done: number, total: number) => void;
}

export const DEFAULT_MAX_REQUESTS = 200_000;
