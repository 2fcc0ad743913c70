import {
  CertificateValidationContext_TrustChainVerification as ChainVerification,
  DownstreamTlsContextSchema,
  TlsParameters_TlsProtocol as TlsProtocol,
} from "../../../gen/envoy/extensions/transport_sockets/tls/v3/tls_pb.ts";
import { compact, nonEmpty } from "../../../base/records.ts";
import { derive } from "../../../graph/graph.ts";
import type { ClientValidation, ServerTls, TlsVersion } from "../../../model/gateway.ts";
import type { Certificates } from "../../../model/proxy.ts";
import type { Dialect, MountedFiles } from "../../../resolve/dialect.ts";
import { type Mesh, meshConfig } from "../../../resolve/mesh.ts";
import { type Extension, extension } from "../../encoding.ts";
import { ALPN } from "../alpn.ts";
import { presenting, type TlsContext, trusting } from "../certificates.ts";
import { SOCKET } from "../tls.ts";

const VERSIONS: Readonly<Record<TlsVersion, TlsProtocol>> = {
  "1.0": TlsProtocol.TLSv1_0,
  "1.1": TlsProtocol.TLSv1_1,
  "1.2": TlsProtocol.TLSv1_2,
  "1.3": TlsProtocol.TLSv1_3,
};

function checking(clients: ClientValidation, source: Certificates): TlsContext {
  const { roots, subjectAltNames = [], pinnedKeys = [], pinnedCertificates = [], revocationFile } = clients;
  const checks = {
    matchSubjectAltNames: subjectAltNames.map((exact) => ({ exact })),
    verifyCertificateSpki: [...pinnedKeys],
    verifyCertificateHash: [...pinnedCertificates],
    crl: revocationFile ? { filename: revocationFile } : undefined,
    trustChainVerification: clients.acceptUntrusted ? ChainVerification.ACCEPT_UNTRUSTED : undefined,
  };
  return trusting(roots, checks, source);
}

function parameters(mesh: Mesh, tls: ServerTls): TlsContext["tlsParams"] {
  if (tls.mesh) return undefined;
  const defaults = meshConfig(mesh).tlsDefaults;
  const list = (own?: readonly string[], otherwise?: readonly string[]) => nonEmpty([...(own ?? otherwise ?? [])]);
  const { minimumVersion = defaults.minimumVersion, maximumVersion } = tls;
  return nonEmpty(
    compact({
      tlsMinimumProtocolVersion: minimumVersion && VERSIONS[minimumVersion],
      tlsMaximumProtocolVersion: maximumVersion && VERSIONS[maximumVersion],
      cipherSuites: list(tls.cipherSuites, defaults.cipherSuites),
      ecdhCurves: list(defaults.ecdhCurves),
    }),
  );
}

/** The mesh's mutual TLS, for a proxy that may have its identity in files. */
function withMountedIdentity(tls: ServerTls, files: MountedFiles | undefined): ServerTls {
  if (!tls.mesh || !files) return tls;
  const { certificate: chain, key, roots: path } = files;
  const clients: ServerTls["clients"] =
    tls.clients && path ? { ...tls.clients, roots: { type: "file", path } } : tls.clients;
  return { ...tls, certificates: [{ type: "files", chain, key }], clients };
}

/** A proxy with no agent has no identity of its own, and Envoy would refuse a listener that asks for it. */
export const canServe = ({ certificates, clients }: ServerTls, source: Certificates): boolean =>
  source !== "none" || ![...certificates, clients?.roots].some((it) => it?.type === "workload");

export const serverSocket = derive(
  (
    mesh: Mesh,
    written: ServerTls,
    layer: "http" | "tcp",
    dialect: Pick<Dialect, "build" | "certificates" | "serverFiles">,
  ): Extension => {
    const tls = withMountedIdentity(written, dialect.serverFiles);
    const exchanges = tls.mesh && layer === "tcp" && dialect.build === "istio";
    return extension(SOCKET, DownstreamTlsContextSchema, {
      requireClientCertificate: tls.clients?.required ?? false,
      commonTlsContext: {
        ...presenting(tls.certificates, dialect.certificates),
        ...(tls.clients && checking(tls.clients, dialect.certificates)),
        tlsParams: parameters(mesh, tls),
        alpnProtocols: [...(exchanges ? [ALPN.peerExchange] : []), "h2", "http/1.1"],
      },
    });
  },
);
