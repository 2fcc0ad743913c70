/** What a proxy sees of a connection and of a request on it, and what its parts make of them. */
import type { JsonObject } from "@bufbuild/protobuf";
import type { TypedExtensionConfig } from "../gen/envoy/config/core/v3/core_pb.ts";
import type { Origin, Source } from "../model/origin.ts";
import type { Subject } from "../resolve/attachment.ts";
import type { Mesh } from "../resolve/mesh.ts";
import type { Step, Verdict } from "./types.ts";

export interface Socket {
  readonly address: string;
  readonly port: number;
}

/** Dynamic metadata, by filter name. */
export type Metadata = Readonly<Record<string, JsonObject>>;

export interface Connection {
  /** The caller's address. Behind a tunnel, that of whoever opened it. */
  readonly source: string;
  /** As it was dialled, before any capture. */
  readonly destination: Socket;
  /** What a TLS inspector or this proxy's own handshake read. */
  readonly serverName?: string | undefined;
  /** Present where this proxy ended TLS. `peer` is the SPIFFE id in the caller's certificate, if it showed one. */
  readonly tls?: { readonly peer?: string | undefined } | undefined;
  /** Behind a tunnel it has `io.istio.peer_principal` and the rest of what `connect_terminate` shares. */
  readonly filterState: Readonly<Record<string, string>>;
  readonly metadata: Metadata;
}

/** Values by name in lower case, with `:method`, `:path` (and its query), `:authority` and `:scheme`. It has no prototype's keys: read it with `headerOf`. */
export type Headers = Readonly<Record<string, readonly string[]>>;

/** What travels from hop to hop. */
export interface Message {
  readonly headers: Headers;
  /** Those of a valid token, for as long as the request carries it. */
  readonly claims?: Readonly<Record<string, unknown>> | undefined;
}

/** A request inside one proxy. */
export interface HttpRequest extends Message {
  readonly connection: Connection;
  /** The client's address as the connection manager takes it, from X-Forwarded-For or else from the connection. */
  readonly remoteAddress: string;
  readonly metadata: Metadata;
  readonly filterState: Readonly<Record<string, string>>;
}

/** A step, before it is known where on the path it stands. */
export type Note = Omit<Step, "at" | "hop" | "destination">;

export interface End {
  readonly verdict: Verdict;
  /** Absent where a connection is closed. */
  readonly status?: number;
  readonly location?: string;
}

/** What a filter may ask beyond its own configuration. */
export interface Surroundings {
  /** For attribution only. */
  readonly mesh: Mesh;
  /** The proxy as policies attach to it, with the service whose chain a waypoint has chosen. For attribution only. */
  readonly subject: Subject;
  /** The proxy is connected to this control plane, so what that lacks, such as an issuer's keys, it lacks too. */
  readonly connected?: boolean;
  /** Adds the file and line. It is cached, and may be called freely. */
  locate(origin: Origin): Source;
  /** What this proxy is sent over ECDS under that name. */
  extension(name: string): TypedExtensionConfig | undefined;
}

/** Stands in a header for a value that only the running proxy knows, such as a time. A rule that reads it is undecidable. */
export const UNKNOWABLE = "\u{FFFD}";

export const valuesOf = (headers: Headers, name: string): readonly string[] | undefined =>
  Object.hasOwn(headers, name) ? headers[name] : undefined;

/** Envoy has a slot of its own for each of these, in which it joins the values of a repeated header. */
const JOINED =
  /^(?:accept(?:-encoding)?|access-control-request-.*|authorization|cache-control|cdn-loop|content-(?:type|encoding)|grpc-(?:timeout|accept-encoding)|if-(?:none-)?match|origin|pragma|referer|user-agent|via|x-client-trace-id|x-forwarded-(?:for|host|port|proto|client-cert)|x-request-id)$/;

/** The values that a matcher tries one by one. */
export function linesOf(headers: Headers, name: string): readonly string[] | undefined {
  const key = name.toLowerCase();
  const values = valuesOf(headers, key);
  return values && values.length > 1 && JOINED.test(key) ? [values.join(",")] : values;
}

/** A header's values, joined by commas. */
export const headerOf = (headers: Headers, name: string): string | undefined =>
  valuesOf(headers, name.toLowerCase())?.join(",");

/** With no value, the header is removed. */
export function withHeader(headers: Headers, name: string, ...values: readonly string[]): Headers {
  const key = name.toLowerCase();
  const { [key]: _replaced, ...rest } = headers;
  return values.length > 0 ? { ...rest, [key]: values } : rest;
}

/** A `:path` without its query and fragment. */
export const withoutQuery = (path: string): string => path.split(/[?#]/, 1)[0]!;
