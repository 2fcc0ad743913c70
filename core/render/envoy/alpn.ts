/** A sidecar cannot sniff inside TLS, so its caller says by ALPN that a connection is the mesh's, and if it is HTTP. */
import { ConfigSchema as SetFilterStateSchema } from "../../gen/envoy/extensions/filters/http/set_filter_state/v3/set_filter_state_pb.ts";
import {
  FilterConfig_Protocol as Protocol,
  FilterConfigSchema,
} from "../../gen/istio/envoy/config/filter/http/alpn/v2alpha1/alpn_pb.ts";
import type { Dialect } from "../../resolve/dialect.ts";
import { type Extension, extension, once } from "../encoding.ts";

export const ALPN = {
  mesh: "istio",
  peerExchange: "istio-peer-exchange",
  http: ["istio-http/1.0", "istio-http/1.1", "istio-h2"],
} as const;

const offer = (version: "http/1.0" | "http/1.1" | "h2") => [`istio-${version}`, ALPN.mesh, version];

const istioFilter = once(() =>
  extension("istio.alpn", FilterConfigSchema, {
    alpnOverride: [
      { upstreamProtocol: Protocol.HTTP10, alpnOverride: offer("http/1.0") },
      { upstreamProtocol: Protocol.HTTP11, alpnOverride: offer("http/1.1") },
      { upstreamProtocol: Protocol.HTTP2, alpnOverride: offer("h2") },
    ],
  }),
);

/** Upstream Envoy has no `istio.alpn`, but can take a request's ALPN from the metadata of its cluster. */
const upstreamFilter = once(() =>
  extension("luff.alpn", SetFilterStateSchema, {
    onRequestHeaders: [
      {
        objectKey: "envoy.network.application_protocols",
        formatString: { textFormatSource: { inlineString: "%CLUSTER_METADATA(luff:alpn)%" }, omitEmptyValues: true },
        skipIfEmpty: true,
      },
    ],
  }),
);

/** With no real protocol on offer, the server finds the HTTP version from the first bytes, so one value serves all. */
export const UPSTREAM_ALPN_METADATA = { luff: { alpn: `istio-http/1.1,${ALPN.mesh}` } };

export function alpnFilters({ build, certificates }: Pick<Dialect, "build" | "certificates">): Extension[] {
  if (build === "istio") return [istioFilter()];
  return certificates === "none" ? [] : [upstreamFilter()];
}
