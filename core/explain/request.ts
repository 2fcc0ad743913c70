/** Checks a request as its user wrote it, and makes what a client would send. */
import { bracketed, canonicalIp } from "../base/ip.ts";
import { isRecord } from "../base/records.ts";
import { type Headers, valuesOf, withHeader } from "./connection.ts";
import { withStandIn } from "./filters/tokens.ts";
import { type MeshRequest, RequestError } from "./types.ts";
import type { Content } from "./wire.ts";

export interface Call {
  /** In lower case, or a canonical IP address. */
  readonly host: string;
  readonly port: number;
  readonly content: Content;
  readonly address: string | undefined;
  readonly sourceAddress: string | undefined;
}

interface Scheme {
  readonly port?: number;
  readonly tls?: true;
  readonly speaks?: "http" | "h2c" | "grpc";
}

const SCHEMES = new Map<string, Scheme>([
  ["http", { port: 80, speaks: "http" }],
  ["https", { port: 443, speaks: "http", tls: true }],
  ["h2c", { port: 80, speaks: "h2c" }],
  ["grpc", { port: 80, speaks: "grpc" }],
  ["grpcs", { port: 443, speaks: "grpc", tls: true }],
  ["tcp", {}],
  ["tls", { tls: true }],
]);

/** Envoy's own limit on a request's headers. */
const MAX_BYTES = 60 * 1024;
const MAX_HEADERS = 100;
const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;
const URL_PARTS = /^(?:([a-z][a-z\d]*):\/\/)?(\[[^\]]*\]|[^/?#:]*)(?::([^/?#]*))?([/?][^#]*)?(?:#.*)?$/is;

function refuse(message: string): never {
  throw new RequestError(message);
}

const quoted = (text: string) => JSON.stringify(text.length > 100 ? `${text.slice(0, 100)}…` : text);

function hostOf(written: string, url: string): string {
  const address = canonicalIp(written.replace(/^\[(.*)\]$/, "$1"));
  if (address) return address;
  const valid =
    written.length <= 254 &&
    written
      .replace(/\.$/, "")
      .split(".")
      .every((label) => /^[\w-]+$/.test(label));
  return valid ? written.toLowerCase() : refuse(`the URL ${quoted(url)} has no valid host`);
}

/** As clients do, it escapes what may not stand in a request line, and leaves the rest as it is. */
const escaped = (path: string) => path.replaceAll(/[^!-~]+/g, (run) => encodeURI(run.replaceAll(/\p{Cs}/gu, "\uFFFD")));

function writtenHeaders(written: MeshRequest["headers"] = {}): Headers {
  if (!isRecord(written)) refuse("headers must be a map of names to values");
  const pairs = Object.entries(written).flatMap(([name, values]) => [values].flat().map((it) => [name, it] as const));
  if (pairs.length > MAX_HEADERS) refuse(`a request may have at most ${MAX_HEADERS} headers`);
  let headers: Headers = {};
  for (const [name, value] of pairs) {
    const key = name.toLowerCase() === ":authority" ? "host" : name.toLowerCase();
    if (!TOKEN.test(key)) refuse(`${quoted(name)} is not the name of a header`);
    if (typeof value !== "string" || /[\0\r\n]/.test(value)) refuse(`the header ${key} must be one line of text`);
    headers = withHeader(headers, key, ...(valuesOf(headers, key) ?? []), value.trim());
  }
  if (pairs.reduce((sum, [name, value]) => sum + name.length + value.length, 0) > MAX_BYTES) {
    refuse(`a request's headers may have at most ${MAX_BYTES} bytes`);
  }
  return headers;
}

function requestContent(request: MeshRequest, { speaks, tls }: Scheme, authority: string, path: string): Content {
  const { method = speaks === "grpc" ? "POST" : "GET", claims } = request;
  if (!TOKEN.test(method) || method.length > 100) refuse(`${quoted(method)} is not an HTTP method`);
  if (method === "CONNECT") refuse("CONNECT opens a tunnel; ask for tcp://host:port instead");
  if (claims !== undefined && !isRecord(claims)) refuse("claims must be a JSON object");
  if (claims && JSON.stringify(claims).length > MAX_BYTES) refuse(`claims may have at most ${MAX_BYTES} bytes`);
  const written = writtenHeaders(request.headers);
  const [host = authority, another] = valuesOf(written, "host") ?? [];
  if (another !== undefined) refuse("a request has one Host header");
  const headers = {
    ...(speaks === "grpc" && { "content-type": ["application/grpc"], te: ["trailers"] }),
    ...withHeader(written, "host"),
    ":method": [method.toUpperCase()],
    ":scheme": [tls ? "https" : "http"],
    ":authority": [host],
    ":path": [escaped(path.startsWith("/") ? path : `/${path}`)],
  };
  return { type: "http", message: { headers: withStandIn(headers, claims), claims }, http2: speaks !== "http" };
}

function connectionContent({ method, headers, claims }: MeshRequest, path: string): Content {
  const asksMore =
    method !== undefined || claims !== undefined || Object.keys(headers ?? {}).length > 0 || path.length > 1;
  return asksMore ? refuse("a connection has no method, path, headers or claims; use http://") : { type: "opaque" };
}

const addressIn = (text: string | undefined) =>
  text === undefined ? undefined : (canonicalIp(text) ?? refuse(`${quoted(text)} is not an IP address`));

export function callOf(request: MeshRequest): Call {
  if (!isRecord(request as unknown)) refuse("a request must be an object with from and url");
  for (const key of ["from", "url", "via", "serviceAccount", "method", "address", "sourceAddress"] as const) {
    const optional = key !== "from" && key !== "url" && request[key] === undefined;
    if (typeof request[key] !== "string" && !optional) refuse(`${key} must be text`);
  }
  const url = request.url.trim();
  if (url.length > MAX_BYTES) refuse(`a URL may have at most ${MAX_BYTES} bytes`);
  if (/^(?:\w+:\/\/)?[^/?#]*@/.test(url)) refuse("a URL cannot have a user or password; give an Authorization header");
  const [, name = "http", written = "", digits, path = ""] = URL_PARTS.exec(url) ?? [];
  const known = [...SCHEMES.keys()].join(", ");
  const scheme = SCHEMES.get(name.toLowerCase()) ?? refuse(`the scheme ${quoted(name)} is not one of ${known}`);
  const host = hostOf(written, url);
  const port = digits ? Number(/^\d+$/.exec(digits)) : (scheme.port ?? refuse(`${name}:// needs a port`));
  if (port < 1 || port > 65_535) refuse(`the URL ${quoted(url)} has no valid port`);
  const literal = canonicalIp(host) !== undefined;
  const authority = (literal ? bracketed(host) : written) + (port === scheme.port ? "" : `:${port}`);
  const inner = scheme.speaks ? requestContent(request, scheme, authority, path) : connectionContent(request, path);
  const handshake = {
    serverName: literal ? undefined : host.replace(/\.$/, ""),
    protocols: inner.type === "http" ? [inner.http2 ? "h2" : "http/1.1"] : [],
    shows: undefined,
    trusts: "anything",
    expects: [],
  } as const;
  return {
    host,
    port,
    content: scheme.tls ? { type: "tls", handshake, inner } : inner,
    address: addressIn(request.address),
    sourceAddress: addressIn(request.sourceAddress),
  };
}
