import type { Source } from "../model/origin.ts";

/** One request, or one connection. It is JSON data, so the same value goes over the API and into a test file. */
export interface MeshRequest {
  /** `NAMESPACE/NAME` of a workload, or `outside` for a plaintext client that is not in the mesh. */
  readonly from: string;
  /** `NAMESPACE/NAME` of the gateway workload through which an outside client enters. */
  readonly via?: string;
  /** `http://`, `https://`, `h2c://` or `grpc://` for a request; `tcp://host:port` or `tls://host:port` for a connection. */
  readonly url: string;
  /** `GET` by default, and `POST` for gRPC. */
  readonly method?: string;
  readonly headers?: Readonly<Record<string, string | readonly string[]>>;
  /** Stands for a valid JWT with these claims. */
  readonly claims?: Readonly<Record<string, unknown>>;
  /** The address that the client dials, where the mesh's own names do not give it. */
  readonly address?: string;
  /** With it, `from` is not looked up: the client is a workload of that namespace, with no labels, that runs as this. */
  readonly serviceAccount?: string;
  /** The client's address, in place of its workload's or a made-up one. */
  readonly sourceAddress?: string;
}

export const VERDICTS = [
  "allowed",
  "denied",
  "redirected",
  "responded",
  "no-route",
  "unreachable",
  "passthrough",
  "mixed",
  "unknown",
] as const;
export type Verdict = (typeof VERDICTS)[number];

/** What stands at one hop of a path. */
export type Hop = "client" | "sidecar" | "gateway" | "ztunnel" | "waypoint" | "server";

export type Stage = "listener" | "chain" | "route" | "rewrite" | "cluster" | "tls" | "jwt" | "authorization" | "filter";

/** One decision on the way. */
export interface Step {
  /** `NAMESPACE/NAME` of the workload that decides, or for which a ztunnel does. */
  readonly at: string;
  readonly hop: Hop;
  readonly stage: Stage;
  readonly decision: string;
  /** Absent where a default decides. */
  readonly source?: Source;
  /** The index in `destinations`, for a step after the path has forked. */
  readonly destination?: number;
  /** The path ends here, with this verdict. */
  readonly verdict?: Verdict;
  /** For a denial because nothing allows the request: the rule that came closest. */
  readonly nearest?: NearestRule;
}

export interface NearestRule {
  readonly source: Source;
  /** Each of its conditions that failed, such as `method is POST, not one of GET, HEAD`. */
  readonly failed: readonly string[];
  /** Where each of those is written. */
  readonly failedAt?: readonly Source[];
}

/** Where a share of such requests goes, and what happens to it there. */
export interface Arrival {
  readonly host: string;
  readonly port: number;
  readonly subset?: string;
  /** A percentage. */
  readonly weight: number;
  /** Whether every link between two workloads of the mesh on this path has mutual TLS. */
  readonly mtls: boolean;
  readonly verdict: Verdict;
  readonly status?: number;
  /** `NAMESPACE/NAME` of the workloads that take it. */
  readonly workloads?: readonly string[];
  /** The port, Host header and path that reach the application. */
  readonly targetPort?: number;
  readonly authority?: string;
  readonly path?: string;
  /** Where a redirect points. */
  readonly location?: string;
}

export interface Explanation {
  readonly verdict: Verdict;
  /** Present where a proxy answers. */
  readonly status?: number;
  /** Where a redirect points. */
  readonly location?: string;
  readonly destinations: readonly Arrival[];
  readonly steps: readonly Step[];
}

/** Explains many requests, and renders and decodes each resource once for all of them. It follows changes to the mesh. */
export interface Explainer {
  /** Throws a `RequestError` if the request is malformed, or names a workload that the mesh lacks. */
  explain(request: MeshRequest): Explanation;
  /** Frees what it has rendered. */
  close(): void;
}

export class RequestError extends Error {}
