import { ApiConfigSource_ApiType as ApiType, ApiVersion } from "../../gen/envoy/config/core/v3/core_pb.ts";
import {
  type CommonTlsContextSchema,
  DownstreamTlsContextSchema,
  TlsParameters_TlsProtocol as TlsProtocol,
  UpstreamTlsContextSchema,
} from "../../gen/envoy/extensions/transport_sockets/tls/v3/tls_pb.ts";
import { derive } from "../../graph/graph.ts";
import type { Build, Certificates } from "../../model/proxy.ts";
import { ROOTS_SUFFIX } from "../../model/secret.ts";
import type { OriginatedTls } from "../../model/traffic-policy.ts";
import type { MountedFiles } from "../../resolve/dialect.ts";
import { type Mesh, meshConfig } from "../../resolve/mesh.ts";
import { trustDomains } from "../../resolve/peers.ts";
import { duration, type Extension, extension, type Init } from "../encoding.ts";
import { ALPN } from "./alpn.ts";
import { presenting, trusting } from "./credentials.ts";

type Context = Omit<Init<typeof CommonTlsContextSchema>, "$typeName">;

export const SOCKET = "envoy.transport_sockets.tls";

const MESH_CIPHERS = [
  "ECDHE-ECDSA-AES256-GCM-SHA384",
  "ECDHE-RSA-AES256-GCM-SHA384",
  "ECDHE-ECDSA-AES128-GCM-SHA256",
  "ECDHE-RSA-AES128-GCM-SHA256",
  "AES256-GCM-SHA384",
  "AES128-GCM-SHA256",
];

/** Where Debian, Ubuntu and Alpine keep the public roots. pilot-agent finds them for itself. */
const SYSTEM_ROOTS = "/etc/ssl/certs/ca-certificates.crt";

/** Envoy offers at most TLS 1.2 as a client unless it is told otherwise. */
const VERSIONS = { tlsMinimumProtocolVersion: TlsProtocol.TLSv1_2, tlsMaximumProtocolVersion: TlsProtocol.TLSv1_3 };

/** A secret from the agent beside the proxy. The proxy waits for its identity, but not for ever for a file. */
export const fromAgent = (name: string, wait = true) => ({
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

const keyPairFiles = (chain = "", key = "") => fromAgent(`file-cert:${chain}~${key}`, false);
const rootsFile = (path: string) => fromAgent(`file-root:${path}`, false);

const meshIdentity = (
  matchSubjectAltNames: ({ exact: string } | { prefix: string })[],
  files?: MountedFiles,
): Context => ({
  tlsCertificateSdsSecretConfigs: [files ? keyPairFiles(files.certificate, files.key) : fromAgent("default")],
  combinedValidationContext: {
    defaultValidationContext: { matchSubjectAltNames },
    validationContextSdsSecretConfig: files?.roots ? rootsFile(files.roots) : fromAgent("ROOTCA"),
  },
});

const anyoneInMesh = (mesh: Mesh) => trustDomains(mesh).map((domain) => ({ prefix: `spiffe://${domain}/` }));
const exactly = (names: readonly string[]) => names.map((exact) => ({ exact }));

/** Ends the mesh's mutual TLS, for any client of this trust domain or its aliases. */
export const meshServerSocket = derive(
  (mesh: Mesh, layer: "http" | "tcp", build: Build, files?: MountedFiles): Extension => {
    const { minimumVersion, cipherSuites = [] } = meshConfig(mesh).meshTls;
    const tlsMinimumProtocolVersion = minimumVersion === "1.3" ? TlsProtocol.TLSv1_3 : TlsProtocol.TLSv1_2;
    return extension(SOCKET, DownstreamTlsContextSchema, {
      requireClientCertificate: true,
      commonTlsContext: {
        ...meshIdentity(anyoneInMesh(mesh), files),
        tlsParams: {
          ...VERSIONS,
          tlsMinimumProtocolVersion,
          cipherSuites: cipherSuites.length > 0 ? [...cipherSuites] : MESH_CIPHERS,
        },
        alpnProtocols: [...(layer === "tcp" && build === "istio" ? [ALPN.peerExchange] : []), "h2", "http/1.1"],
      },
    });
  },
);

/** Where no name is known for the server, it must at least be of the mesh. */
export function meshClientSocket(
  mesh: Mesh,
  sni: string | undefined,
  serverNames: readonly string[],
  http2: boolean,
  build: Build,
): Extension {
  const alpnProtocols = [...(build === "istio" ? [ALPN.peerExchange] : []), ALPN.mesh, ...(http2 ? ["h2"] : [])];
  return extension(SOCKET, UpstreamTlsContextSchema, {
    sni,
    commonTlsContext: {
      ...meshIdentity(serverNames.length > 0 ? exactly(serverNames) : anyoneInMesh(mesh)),
      tlsParams: VERSIONS,
      alpnProtocols,
    },
  });
}

/** pilot-agent watches the files and serves them by name. Any other proxy reads them itself. */
function fileContext(tls: OriginatedTls, serverNames: readonly string[], source: Certificates): Context {
  const { clientCertificate: chain, privateKey: key, caCertificates: roots, caCrl } = tls;
  const checks = { matchSubjectAltNames: exactly(serverNames), crl: caCrl ? { filename: caCrl } : undefined };
  const mutual = tls.mode === "mutual";
  const own: Context =
    source === "pilot-agent"
      ? { tlsCertificateSdsSecretConfigs: mutual ? [keyPairFiles(chain, key)] : [] }
      : { tlsCertificates: mutual ? [{ certificateChain: { filename: chain }, privateKey: { filename: key } }] : [] };
  if (tls.insecureSkipVerify) return own;
  if (source !== "pilot-agent") {
    const filename = roots && roots !== "system" ? roots : SYSTEM_ROOTS;
    return { ...own, validationContext: { ...checks, trustedCa: { filename } } };
  }
  const validationContextSdsSecretConfig = rootsFile(roots ?? "system");
  return { ...own, combinedValidationContext: { defaultValidationContext: checks, validationContextSdsSecretConfig } };
}

/** A Secret's roots are under a name of their own, and so, as istiod spells it, are a ConfigMap's. */
const credentialContext = (name: string, tls: OriginatedTls, serverNames: readonly string[]): Context => ({
  ...(tls.mode === "mutual" && presenting([name])),
  ...(!tls.insecureSkipVerify && trusting(name + ROOTS_SUFFIX, { matchSubjectAltNames: exactly(serverNames) })),
});

export function originatingSocket(
  mesh: Mesh,
  tls: OriginatedTls,
  serverNames: readonly string[],
  http2: boolean,
  source: Certificates,
): Extension {
  const { cipherSuites = [], ecdhCurves = [] } = meshConfig(mesh).tlsDefaults;
  return extension(SOCKET, UpstreamTlsContextSchema, {
    sni: tls.sni,
    commonTlsContext: {
      ...(tls.credentialName
        ? credentialContext(tls.credentialName, tls, serverNames)
        : fileContext(tls, serverNames, source)),
      tlsParams: { ...VERSIONS, cipherSuites: [...cipherSuites], ecdhCurves: [...ecdhCurves] },
      alpnProtocols: http2 ? ["h2"] : [],
    },
  });
}
