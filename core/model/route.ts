import type { Cidr } from "../base/ip.ts";
import type { Labels } from "../base/labels.ts";
import type { Entity, ExportTo, Origin } from "./origin.ts";

/** Every duration in the model is in milliseconds, and may have a fraction. */
export type Millis = number;

export interface TextMatch {
  readonly type: "exact" | "prefix" | "regex";
  readonly value: string;
}

/** `segments` is a prefix that ends where a segment of the path does. Make one with `segmentPrefix`. */
export type PathMatch = TextMatch | { readonly type: "segments"; readonly value: string };

export function segmentPrefix(path: string): PathMatch {
  const value = path.slice(0, path.split("").findLastIndex((character) => character !== "/") + 1);
  if (value === "") return { type: "prefix", value: "/" };
  // Envoy refuses these as prefixes. No request's path is one of them either.
  return { type: value.length < 2 || /[?#]/.test(value) ? "exact" : "segments", value };
}

/** A claim of the request's verified token, or any item of it if it is a list. */
export interface ClaimMatch {
  readonly path: readonly string[];
  /** Absent, any text will do. */
  readonly match?: TextMatch;
  readonly inverted: boolean;
}

/** A header or query parameter. With no `match`, it only has to be present. */
export interface NamedMatch {
  readonly name: string;
  readonly match?: TextMatch;
}

/** Conditions on the calling proxy and the port dialled, which are settled before anything is rendered. */
export interface CallerMatch {
  readonly port?: number;
  readonly sourceLabels?: Labels;
  readonly sourceNamespace?: string;
  /** `mesh`, or `namespace/name` of gateways. Absent, those of the route set apply. */
  readonly gateways?: readonly string[];
}

export interface HttpMatch extends CallerMatch {
  readonly name?: string;
  readonly path?: PathMatch;
  /** Absent where no match was written. */
  readonly ignorePathCase?: boolean;
  /** Sorted by name, in lower case. Method, authority and scheme are here as `:method` and so on. */
  readonly headers: readonly NamedMatch[];
  readonly withoutHeaders: readonly NamedMatch[];
  readonly query: readonly NamedMatch[];
  readonly claims?: readonly ClaimMatch[];
  readonly statPrefix?: string;
  /** Among the matches of route sets that merge, the higher goes first. Compared from left to right. */
  readonly rank?: readonly number[];
}

export const ANY_REQUEST: HttpMatch = { headers: [], withoutHeaders: [], query: [] };

/** Where traffic is sent. With no port, the service's only port is used, else the port dialled. */
export interface Backend {
  readonly host: string;
  readonly subset?: string;
  readonly port?: number;
}

/** Takes its share of the traffic, and fails it. */
export const INVALID_BACKEND: Backend = { host: "" };

/** Pairs are sorted by name. Values are Envoy's format strings. */
export interface HeaderEdits {
  readonly set: readonly (readonly [name: string, value: string])[];
  readonly add: readonly (readonly [name: string, value: string])[];
  readonly remove: readonly string[];
}

export interface HeaderChanges {
  readonly request?: HeaderEdits;
  readonly response?: HeaderEdits;
  /** A Host header that is set, which Envoy takes only as a rewrite. It is never among the request's edits. */
  readonly authority?: string;
}

export interface WeightedBackend extends Backend {
  readonly weight: number;
  readonly headers?: HeaderChanges;
}

/** Replaces the `whole` path, the text that a `prefix` matched, or the matched `segments` with one slash after them. */
export interface PathReplacement {
  readonly type: "whole" | "prefix" | "segments";
  readonly value: string;
}

export type PathRewrite =
  | PathReplacement
  | { readonly type: "regex"; readonly pattern: string; readonly substitution: string };

export interface Retries {
  /** Zero turns retries off. */
  readonly attempts: number;
  readonly perTryTimeout?: Millis;
  /** Envoy's conditions. Absent, together with `statusCodes`, when the resource names none. */
  readonly on?: readonly string[];
  readonly statusCodes?: readonly number[];
  readonly remoteLocalities: boolean;
  /** Absent, they are avoided unless the request is hashed to one. */
  readonly ignorePreviousHosts?: boolean;
  readonly backoff?: Millis;
}

export interface Forward {
  readonly type: "forward";
  /** Never empty. A lone backend takes everything, whatever its weight. */
  readonly backends: readonly WeightedBackend[];
  readonly rewritePath?: PathRewrite;
  readonly rewriteAuthority?: string;
  readonly timeout?: Millis;
  readonly retries?: Retries;
  /** One with no `percent` gets every request. */
  readonly mirrors: readonly { readonly backend: Backend; readonly percent?: number }[];
  /** The answer for a backend that is invalid or unknown. Absent, 503. */
  readonly missingStatus?: 500;
}

export interface Redirect {
  readonly type: "redirect";
  readonly status: 301 | 302 | 303 | 307 | 308;
  readonly scheme?: string;
  readonly authority?: string;
  readonly port?: number | "scheme-default" | "request";
  readonly path?: PathRewrite;
}

export interface Respond {
  readonly type: "respond";
  readonly status: number;
  readonly body?: string | Uint8Array;
}

export interface Fault {
  readonly delay?: { readonly percent: number; readonly duration: Millis };
  /** `grpcStatus` is the numeric code. */
  readonly abort?: { readonly percent: number } & ({ readonly httpStatus: number } | { readonly grpcStatus: number });
}

export interface Cors {
  readonly origins: readonly TextMatch[];
  readonly methods: readonly string[];
  readonly headers: readonly string[];
  readonly exposeHeaders: readonly string[];
  readonly maxAge?: Millis;
  readonly credentials?: boolean;
  readonly forwardUnmatchedPreflights: boolean;
}

export interface HttpRoute {
  readonly origin: Origin;
  readonly name?: string;
  /** Any one suffices. Never empty: a route with no conditions has one match with none. */
  readonly matches: readonly HttpMatch[];
  readonly action: Forward | Redirect | Respond;
  readonly headers?: HeaderChanges;
  readonly fault?: Fault;
  readonly cors?: Cors;
}

/** An empty list asks nothing. Server names are in lower case, and may be wildcards. */
export interface StreamMatch extends CallerMatch {
  readonly subnets: readonly Cidr[];
  readonly serverNames: readonly string[];
}

export const ANY_CONNECTION: StreamMatch = { subnets: [], serverNames: [] };

/** A route for whole connections: TCP, or TLS that the proxy does not end. */
export interface StreamRoute {
  readonly origin: Origin;
  /** Any one suffices. Never empty. */
  readonly matches: readonly StreamMatch[];
  /** With none, the connection is closed. A lone backend takes everything, whatever its weight. */
  readonly backends: readonly WeightedBackend[];
}

/** Ordered routes for some hosts. */
export interface RouteSet<Http = HttpRoute> extends Entity {
  /** Fully qualified and unique. May be wildcards or IP addresses. */
  readonly hosts: readonly string[];
  /** `mesh`, or `namespace/name` of gateways. Never empty. */
  readonly gateways: readonly string[];
  readonly http: readonly Http[];
  readonly tcp: readonly StreamRoute[];
  readonly tls: readonly StreamRoute[];
  readonly exportTo?: ExportTo;
  /**
   * Its routes are pooled with those of the host's other such sets that are known by the same name, and ordered by rank.
   * In the mesh, a pool is one namespace's, serves only the services that it names, and goes first for that namespace.
   */
  readonly merges?: boolean;
  /** The VirtualService that istiod would make of it, which statistics and route metadata name. */
  readonly knownAs?: string;
}

/** Stands for the routes of another set. Those are narrowed to its matches, and take from it what they do not set. */
export interface Delegation extends Omit<HttpRoute, "action"> {
  readonly delegate: { readonly namespace: string; readonly name: string };
  /** It has no backends. */
  readonly action: Forward;
}

/** A set that delegates, or, if it has no hosts, one that can be delegated to. */
export type DelegatingRouteSet = RouteSet<HttpRoute | Delegation>;
