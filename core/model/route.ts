import type { Labels } from "../base/labels.ts";
import type { Entity, ExportTo, Origin } from "./origin.ts";

/** Every duration in the model is in milliseconds, and may have a fraction. */
export type Millis = number;

export interface TextMatch {
  readonly type: "exact" | "prefix" | "regex";
  readonly value: string;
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
  readonly path?: TextMatch;
  readonly ignorePathCase: boolean;
  /** Sorted by name, in lower case. Method, authority and scheme are here as `:method` and so on. */
  readonly headers: readonly NamedMatch[];
  readonly withoutHeaders: readonly NamedMatch[];
  readonly query: readonly NamedMatch[];
  readonly statPrefix?: string;
}

/** Where traffic is sent. With no port, the service's only port is used, else the port dialled. */
export interface Backend {
  readonly host: string;
  readonly subset?: string;
  readonly port?: number;
}

/** Pairs are sorted by name. */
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

export type PathRewrite =
  | { readonly type: "prefix"; readonly value: string }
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
  readonly mirrors: readonly { readonly backend: Backend; readonly percent: number }[];
}

export interface Redirect {
  readonly type: "redirect";
  readonly status: 301 | 302 | 303 | 307 | 308;
  readonly scheme?: string;
  readonly authority?: string;
  readonly port?: number | "scheme-default" | "request";
  readonly path?: { readonly type: "whole" | "prefix"; readonly value: string };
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

/** Ordered routes for some hosts: a VirtualService. */
export interface RouteSet extends Entity {
  /** Fully qualified and unique. May be wildcards or IP addresses. */
  readonly hosts: readonly string[];
  /** `mesh`, or `namespace/name` of gateways. Never empty. */
  readonly gateways: readonly string[];
  readonly http: readonly HttpRoute[];
  readonly exportTo?: ExportTo;
}

export type DelegatingRouteSet = Entity;
