/** How a proxy speaks to a cluster. */
import type { Cluster } from "../gen/envoy/config/cluster/v3/cluster_pb.ts";
import type { HttpConnectionManager } from "../gen/envoy/extensions/filters/network/http_connection_manager/v3/http_connection_manager_pb.ts";
import { HttpProtocolOptionsSchema } from "../gen/envoy/extensions/upstreams/http/v3/http_pb.ts";
import {
  FilterConfig_Protocol,
  FilterConfigSchema,
} from "../gen/istio/envoy/config/filter/http/alpn/v2alpha1/alpn_pb.ts";
import type { Origin } from "../model/origin.ts";
import type { Resource } from "../model/resource.ts";
import { CONNECT_ORIGINATE } from "../render/envoy/hbone/names.ts";
import { headerOf } from "./connection.ts";
import { unpack } from "./decoding.ts";
import type { Attempts } from "./retries.ts";
import { withoutPort } from "./routes.ts";
import { type Content, type Handshake, identityOf } from "./wire.ts";

export interface Forwarding {
  readonly cluster: string;
  readonly content: Content;
  /** The route that chose it. */
  readonly origin?: Origin | undefined;
  /** For a request. */
  readonly manager?: HttpConnectionManager;
  readonly retries?: Omit<Attempts, "endpoints">;
  readonly missingStatus?: number | undefined;
}

export interface Upstream extends Forwarding {
  readonly resource: Resource;
  readonly config: Cluster;
}

const httpOptions = ({ typedExtensionProtocolOptions: options }: Cluster) =>
  unpack(HttpProtocolOptionsSchema, options[HttpProtocolOptionsSchema.typeName]);

/** A request goes on in the version of HTTP that its cluster speaks. */
export function spoken({ config, content, manager }: Upstream): Content {
  if (!manager || content.type !== "http") return content;
  const options = httpOptions(config);
  const http2 = options?.useDownstreamProtocolConfig
    ? content.http2
    : options?.explicitHttpConfig?.http2ProtocolOptions;
  return { ...content, http2: Boolean(http2) };
}

/** A request may choose the server name, and tells the server's sidecar by ALPN that it is HTTP. */
export function forRequest(hello: Handshake, { config, manager }: Upstream, content: Content): Handshake {
  if (!manager || content.type !== "http") return hello;
  const { istio, luff } = config.metadata?.filterMetadata ?? {};
  const filter = manager.httpFilters.map(({ typedConfig }) => unpack(FilterConfigSchema, typedConfig)).find(Boolean);
  const version = content.http2 ? FilterConfig_Protocol.HTTP2 : FilterConfig_Protocol.HTTP11;
  const offered = filter?.alpnOverride.find(({ upstreamProtocol }) => upstreamProtocol === version)?.alpnOverride;
  const stated = typeof luff?.["alpn"] === "string" ? luff["alpn"].split(",") : undefined;
  const named = httpOptions(config)?.upstreamHttpProtocolOptions?.autoSni;
  return {
    ...hello,
    protocols: stated ?? (istio?.["alpn_override"] === "false" ? undefined : offered) ?? hello.protocols,
    serverName: named ? withoutPort(headerOf(content.message.headers, ":authority")!) : hello.serverName,
  };
}

export function securityText(hello: Handshake | undefined, { cluster, content, config }: Upstream): string {
  if (cluster === CONNECT_ORIGINATE) return `opens an HBONE tunnel as ${identityOf(hello!)}`;
  const automatic = config.transportSocketMatches.some(({ match }) => match?.["tlsMode"]);
  const why = automatic ? ", since this endpoint takes no mutual TLS" : "";
  if (!hello) return (content.type === "tls" ? "passes the caller's TLS on as it is" : "sends it in plaintext") + why;
  const identity = identityOf(hello);
  if (identity) return `uses mutual TLS as ${identity}`;
  return `originates ${hello.shows ? "mutual " : ""}TLS${hello.serverName ? ` to ${hello.serverName}` : ""}`;
}
