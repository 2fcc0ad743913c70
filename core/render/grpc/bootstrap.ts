import type { JsonObject } from "@bufbuild/protobuf";
import { bracketed } from "../../base/ip.ts";
import { bootstrapNode, type BootstrapOptions } from "../envoy/bootstrap.ts";
import { SERVER_PREFIX } from "./servers.ts";
import { PROVIDER } from "./tls.ts";

/** Where an agent keeps a workload's key, certificate chain and roots. */
export interface CertificateFiles {
  readonly key: string;
  readonly chain: string;
  readonly roots: string;
}

/** The file that `GRPC_XDS_BOOTSTRAP` names. Without certificates, gRPC refuses whatever asks for mutual TLS. */
export function grpcBootstrap(options: BootstrapOptions, files?: CertificateFiles): JsonObject {
  const { server } = options;
  const uri = "xds" in server ? `unix://${server.xds}` : `${bracketed(server.host)}:${server.port}`;
  const watched = files && {
    private_key_file: files.key,
    certificate_file: files.chain,
    ca_certificate_file: files.roots,
    refresh_interval: "10s",
  };
  return {
    xds_servers: [{ server_uri: uri, channel_creds: [{ type: "insecure" }], server_features: ["xds_v3"] }],
    // The Node library demands a locality. An empty one leaves it to the registry.
    node: { ...bootstrapNode(options), locality: {} },
    server_listener_resource_name_template: `${SERVER_PREFIX}%s`,
    ...(watched && { certificate_providers: { [PROVIDER]: { plugin_name: "file_watcher", config: watched } } }),
  };
}
