/** Where either end of a TLS connection gets its certificates and its roots. */
import { ApiConfigSource_ApiType as ApiType, ApiVersion } from "../../gen/envoy/config/core/v3/core_pb.ts";
import type {
  CertificateValidationContextSchema,
  CommonTlsContextSchema,
} from "../../gen/envoy/extensions/transport_sockets/tls/v3/tls_pb.ts";
import type { CertificateSource, RootsSource } from "../../model/gateway.ts";
import type { Certificates } from "../../model/proxy.ts";
import { duration, type Init } from "../encoding.ts";
import { overAds } from "./credentials.ts";

export type TlsContext = Omit<Init<typeof CommonTlsContextSchema>, "$typeName">;
type Checks = Omit<Init<typeof CertificateValidationContextSchema>, "$typeName">;

/** Where Debian, Ubuntu and Alpine keep the public roots. pilot-agent finds them for itself. */
const SYSTEM_ROOTS = "/etc/ssl/certs/ca-certificates.crt";

/** A secret from the agent beside the proxy. The proxy waits for its identity, but not for ever for a file. */
const fromAgent = (name: string, wait: boolean) => ({
  name,
  sdsConfig: {
    apiConfigSource: {
      apiType: ApiType.GRPC,
      transportApiVersion: ApiVersion.V3,
      grpcServices: [{ envoyGrpc: { clusterName: "sds-grpc" } }],
      setNodeOnFirstMessageOnly: true,
    },
    initialFetchTimeout: wait ? duration(0) : undefined,
    resourceApiVersion: ApiVersion.V3,
  },
});

/** pilot-agent watches files and serves them by name. Any other proxy reads them itself. */
export function presenting(certificates: readonly CertificateSource[], agent: Certificates): TlsContext {
  const files = agent === "pilot-agent" ? [] : certificates.filter((it) => it.type === "files");
  if (files.length > 0) {
    return {
      tlsCertificates: files.map(({ chain, key }) => ({
        certificateChain: { filename: chain },
        privateKey: { filename: key },
      })),
    };
  }
  return {
    tlsCertificateSdsSecretConfigs: certificates.map((it) => {
      if (it.type === "files") return fromAgent(`file-cert:${it.chain}~${it.key}`, false);
      return it.type === "secret" ? overAds(it.name) : fromAgent("default", true);
    }),
  };
}

function rootsConfig(roots: RootsSource) {
  if (roots.type === "file") return fromAgent(`file-root:${roots.path}`, false);
  return roots.type === "secret" ? overAds(roots.name) : fromAgent("ROOTCA", true);
}

/** The path `system` stands for the public roots. */
export function trusting(roots: RootsSource, checks: Checks, agent: Certificates): TlsContext {
  if (roots.type === "file" && agent !== "pilot-agent") {
    const filename = roots.path === "system" ? SYSTEM_ROOTS : roots.path;
    return { validationContext: { ...checks, trustedCa: { filename } } };
  }
  const validationContextSdsSecretConfig = rootsConfig(roots);
  return { combinedValidationContext: { defaultValidationContext: checks, validationContextSdsSecretConfig } };
}
