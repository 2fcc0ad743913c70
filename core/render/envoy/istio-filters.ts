import type { JsonObject } from "@bufbuild/protobuf";
import { TypedStructSchema } from "../../gen/udpa/type/v1/typed_struct_pb.ts";
import type { Build } from "../../model/proxy.ts";
import { type Extension, extension, once } from "../encoding.ts";

/** Filters that only Istio's Envoy has. For any other build each is simply absent. */
function istioOnly(name: string, type: string, value: JsonObject): (build: Build) => Extension[] {
  const filter = once(() => extension(name, TypedStructSchema, { typeUrl: `type.googleapis.com/${type}`, value }));
  return (build) => (build === "istio" ? [filter()] : []);
}

const httpExchange = (peer: "upstream" | "downstream", propagation: JsonObject = {}) =>
  istioOnly("istio.metadata_exchange", "io.istio.http.peer_metadata.Config", {
    [`${peer}_discovery`]: [{ istio_headers: {} }, { workload_discovery: {} }],
    [`${peer}_propagation`]: [{ istio_headers: propagation }],
  });

export const httpMetadataExchange = {
  inbound: httpExchange("downstream"),
  outbound: httpExchange("upstream"),
  inMeshOnly: httpExchange("upstream", { skip_external_clusters: true }),
};

export const tcpMetadataExchange = istioOnly(
  "istio.metadata_exchange",
  "envoy.tcp.metadataexchange.config.MetadataExchange",
  { enable_discovery: true, protocol: "istio-peer-exchange" },
);

/** Looks up a tunnel's caller by its address, for the telemetry of the connection inside. */
export const tunnelPeerMetadata = istioOnly("waypoint_downstream_peer_metadata", "io.istio.http.peer_metadata.Config", {
  downstream_discovery: [{ workload_discovery: {} }],
  shared_with_upstream: true,
});

export const upstreamDiscovery = istioOnly("waypoint_upstream_peer_metadata", "io.istio.http.peer_metadata.Config", {
  upstream_discovery: [{ workload_discovery: {} }],
});
