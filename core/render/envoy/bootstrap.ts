import type { JsonObject } from "@bufbuild/protobuf";
import { canonicalIp } from "../../base/ip.ts";
import type { Labels } from "../../base/labels.ts";
import { nodeId, type Role } from "../../model/proxy.ts";

export interface BootstrapOptions {
  readonly role: Role;
  readonly namespace: string;
  readonly name: string;
  /** The proxy's IP addresses, the primary first. */
  readonly addresses: readonly [string, ...string[]];
  readonly labels: Labels;
  /** More of the node's metadata, such as ENABLE_HBONE. */
  readonly metadata?: Labels | undefined;
  readonly domainSuffix: string;
  /** The control plane's plaintext xDS port, by IP address or DNS name; or the socket paths of `luff agent`. */
  readonly server: { readonly host: string; readonly port: number } | { readonly xds: string; readonly sds: string };
  /** Sent with each xDS stream, for a relay to pass on. */
  readonly token?: string;
  readonly protocol: "delta" | "sotw";
  /** Bound on loopback only: Envoy's admin interface asks for no credential. */
  readonly adminPort: number;
}

const XDS_CLUSTER = "xds-grpc";
const SDS_CLUSTER = "sds-grpc";
const TUNNEL_RESETS = "envoy.reloadable_features.propagate_upstream_rst_through_tunneled_tcp_proxy";
const HTTP_OPTIONS = "envoy.extensions.upstreams.http.v3.HttpProtocolOptions";

/** With a timeout, Envoy would report ready without configuration whenever the control plane is slow. */
const FROM_ADS = { ads: {}, initial_fetch_timeout: "0s", resource_api_version: "V3" };

/** The file that starts an Envoy without pilot-agent. */
export function envoyBootstrap(options: BootstrapOptions): JsonObject {
  return {
    node: bootstrapNode(options),
    admin: { address: socketAddress("127.0.0.1", options.adminPort) },
    // HBONE passes through internal listeners, and a mesh may take it up after the proxy has started.
    bootstrap_extensions: [
      {
        name: "envoy.bootstrap.internal_listener",
        typed_config: {
          "@type": "type.googleapis.com/envoy.extensions.bootstrap.internal_listener.v3.InternalListener",
        },
      },
    ],
    layered_runtime: {
      layers: [
        // Envoy's own limit of 100 refuses regular expressions that work under Istio.
        { name: "mesh", static_layer: { "re2.max_program_size.error_level": 32768 } },
        // With this on, Envoy 1.40 drops a server's last bytes when another Envoy ends their tunnel's stream and resets it.
        { name: "tunnels", static_layer: { [TUNNEL_RESETS]: false } },
        { name: "admin", admin_layer: {} },
      ],
    },
    dynamic_resources: {
      ads_config: {
        api_type: options.protocol === "delta" ? "DELTA_GRPC" : "GRPC",
        transport_api_version: "V3",
        set_node_on_first_message_only: true,
        grpc_services: [xdsService(options)],
      },
      cds_config: FROM_ADS,
      lds_config: FROM_ADS,
    },
    static_resources: { clusters: clusters(options.server) },
  };
}

const xdsService = ({ token }: BootstrapOptions): JsonObject => ({
  envoy_grpc: { cluster_name: XDS_CLUSTER },
  ...(token && { initial_metadata: [{ key: "authorization", value: `Bearer ${token}` }] }),
});

/** There is no ISTIO_VERSION here, since it would claim the filters of Istio's own Envoy build. */
export function bootstrapNode(options: BootstrapOptions) {
  const { role, namespace, name, addresses, labels, domainSuffix, server } = options;
  return {
    id: nodeId({ role, namespace, name, addresses }, domainSuffix),
    cluster: `${labels["app"] ?? name}.${namespace}`,
    metadata: {
      ...options.metadata,
      NAME: name,
      NAMESPACE: namespace,
      INSTANCE_IPS: addresses.join(","),
      LABELS: labels,
      ...(role === "grpc" && { GENERATOR: role }),
      ...("sds" in server && { WORKLOAD_CERTIFICATES: "true" }),
    },
  };
}

function clusters(server: BootstrapOptions["server"]): JsonObject[] {
  if ("sds" in server) {
    return [
      grpcCluster(XDS_CLUSTER, { pipe: { path: server.xds } }),
      grpcCluster(SDS_CLUSTER, { pipe: { path: server.sds } }),
    ];
  }
  const cluster = grpcCluster(XDS_CLUSTER, socketAddress(server.host, server.port));
  return [canonicalIp(server.host) ? cluster : { ...cluster, type: "STRICT_DNS", dns_lookup_family: "V4_PREFERRED" }];
}

function grpcCluster(name: string, address: JsonObject): JsonObject {
  return {
    name,
    type: "STATIC",
    connect_timeout: "5s",
    load_assignment: { cluster_name: name, endpoints: [{ lb_endpoints: [{ endpoint: { address } }] }] },
    typed_extension_protocol_options: {
      [HTTP_OPTIONS]: {
        "@type": `type.googleapis.com/${HTTP_OPTIONS}`,
        // An idle stream to a vanished host looks like a mesh without changes, until a ping goes unanswered.
        explicit_http_config: { http2_protocol_options: { connection_keepalive: { interval: "30s", timeout: "30s" } } },
      },
    },
  };
}

const socketAddress = (address: string, port: number): JsonObject => ({
  socket_address: { address, port_value: port },
});
