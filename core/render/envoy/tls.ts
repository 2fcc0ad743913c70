import {
  DownstreamTlsContextSchema,
  TlsParameters_TlsProtocol as TlsProtocol,
  UpstreamTlsContextSchema,
} from "../../gen/envoy/extensions/transport_sockets/tls/v3/tls_pb.ts";
import { derive } from "../../graph/graph.ts";
import type { CertificateSource, RootsSource } from "../../model/gateway.ts";
import type { Build, Certificates } from "../../model/proxy.ts";
import { ROOTS_SUFFIX } from "../../model/secret.ts";
import type { OriginatedTls } from "../../model/traffic-policy.ts";
import type { MountedFiles } from "../../resolve/dialect.ts";
import { type Mesh, meshConfig } from "../../resolve/mesh.ts";
import { trustDomains } from "../../resolve/peers.ts";
import { type Extension, extension } from "../encoding.ts";
import { ALPN } from "./alpn.ts";
import { presenting, type TlsContext, trusting } from "./certificates.ts";

export const SOCKET = "envoy.transport_sockets.tls";

const MESH_CIPHERS = [
  "ECDHE-ECDSA-AES256-GCM-SHA384",
  "ECDHE-RSA-AES256-GCM-SHA384",
  "ECDHE-ECDSA-AES128-GCM-SHA256",
  "ECDHE-RSA-AES128-GCM-SHA256",
  "AES256-GCM-SHA384",
  "AES128-GCM-SHA256",
];

/** Envoy offers at most TLS 1.2 as a client unless it is told otherwise. */
const VERSIONS = { tlsMinimumProtocolVersion: TlsProtocol.TLSv1_2, tlsMaximumProtocolVersion: TlsProtocol.TLSv1_3 };

export function meshIdentity(checks: Parameters<typeof trusting>[1], files?: MountedFiles): TlsContext {
  const own: CertificateSource = files
    ? { type: "files", chain: files.certificate, key: files.key }
    : { type: "workload" };
  const roots: RootsSource = files?.roots ? { type: "file", path: files.roots } : { type: "workload" };
  return { ...presenting([own], "pilot-agent"), ...trusting(roots, checks, "pilot-agent") };
}

export const anyoneInMesh = (mesh: Mesh) => trustDomains(mesh).map((domain) => ({ prefix: `spiffe://${domain}/` }));
const exactly = (names: readonly string[]) => names.map((exact) => ({ exact }));

/** Ends the mesh's mutual TLS, for any client of this trust domain or its aliases. */
export const meshServerSocket = derive(
  (mesh: Mesh, layer: "http" | "tcp", build: Build, files?: MountedFiles): Extension => {
    const { minimumVersion, cipherSuites = [] } = meshConfig(mesh).meshTls;
    const tlsMinimumProtocolVersion = minimumVersion === "1.3" ? TlsProtocol.TLSv1_3 : TlsProtocol.TLSv1_2;
    return extension(SOCKET, DownstreamTlsContextSchema, {
      requireClientCertificate: true,
      commonTlsContext: {
        ...meshIdentity({ matchSubjectAltNames: anyoneInMesh(mesh) }, files),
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

/** Where no name is known for the server, as for the gateway of another trust domain, the roots alone vouch for it. */
export function meshClientSocket(
  sni: string | undefined,
  serverNames: readonly string[],
  http2: boolean,
  build: Build,
): Extension {
  const alpnProtocols = [...(build === "istio" ? [ALPN.peerExchange] : []), ALPN.mesh, ...(http2 ? ["h2"] : [])];
  return extension(SOCKET, UpstreamTlsContextSchema, {
    sni,
    commonTlsContext: {
      ...meshIdentity({ matchSubjectAltNames: exactly(serverNames) }),
      tlsParams: VERSIONS,
      alpnProtocols,
    },
  });
}

/** A Secret's roots are under a name of their own, and so, as istiod spells it, are a ConfigMap's. */
function originatingContext(tls: OriginatedTls, serverNames: readonly string[], agent: Certificates): TlsContext {
  const {
    credentialName: name,
    clientCertificate: chain = "",
    privateKey: key = "",
    caCertificates: path = "system",
    caCrl,
  } = tls;
  const own: CertificateSource = name ? { type: "secret", name } : { type: "files", chain, key };
  const roots: RootsSource = name ? { type: "secret", name: name + ROOTS_SUFFIX } : { type: "file", path };
  const checks = { matchSubjectAltNames: exactly(serverNames), crl: caCrl ? { filename: caCrl } : undefined };
  return {
    ...(tls.mode === "mutual" && presenting([own], agent)),
    ...(tls.insecureSkipVerify ? !name && { validationContext: {} } : trusting(roots, checks, agent)),
  };
}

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
      ...originatingContext(tls, serverNames, source),
      tlsParams: { ...VERSIONS, cipherSuites: [...cipherSuites], ecdhCurves: [...ecdhCurves] },
      alpnProtocols: http2 ? ["h2"] : [],
    },
  });
}
