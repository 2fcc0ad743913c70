import {
  CertificateValidationContext_TrustChainVerification as ChainVerification,
  type CommonTlsContextSchema,
  DownstreamTlsContextSchema,
  TlsParameters_TlsProtocol as TlsProtocol,
} from "../../../gen/envoy/extensions/transport_sockets/tls/v3/tls_pb.ts";
import { compact, nonEmpty } from "../../../base/records.ts";
import { derive } from "../../../graph/graph.ts";
import type { ClientValidation, ServerCertificate, ServerTls, TlsVersion } from "../../../model/gateway.ts";
import type { Certificates } from "../../../model/proxy.ts";
import type { Dialect } from "../../../resolve/dialect.ts";
import { type Mesh, meshConfig } from "../../../resolve/mesh.ts";
import { type Extension, extension, type Init } from "../../encoding.ts";
import { ALPN } from "../alpn.ts";
import { overAds } from "../credentials.ts";
import { fromAgent, SOCKET } from "../tls.ts";

type Context = Omit<Init<typeof CommonTlsContextSchema>, "$typeName">;

const VERSIONS: Readonly<Record<TlsVersion, TlsProtocol>> = {
  "1.0": TlsProtocol.TLSv1_0,
  "1.1": TlsProtocol.TLSv1_1,
  "1.2": TlsProtocol.TLSv1_2,
  "1.3": TlsProtocol.TLSv1_3,
};

/** pilot-agent watches files and serves them by name. Any other proxy reads them itself. */
function presenting(certificates: readonly ServerCertificate[], source: Certificates): Context {
  const files = source === "pilot-agent" ? [] : certificates.filter((it) => it.type === "files");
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
      return it.type === "secret" ? overAds(it.name) : fromAgent("default");
    }),
  };
}

function checking(clients: ClientValidation, source: Certificates): Context {
  const { roots, subjectAltNames = [], pinnedKeys = [], pinnedCertificates = [], revocationFile } = clients;
  const checks = {
    matchSubjectAltNames: subjectAltNames.map((exact) => ({ exact })),
    verifyCertificateSpki: [...pinnedKeys],
    verifyCertificateHash: [...pinnedCertificates],
    crl: revocationFile ? { filename: revocationFile } : undefined,
    trustChainVerification: clients.acceptUntrusted ? ChainVerification.ACCEPT_UNTRUSTED : undefined,
  };
  if (roots.type === "file" && source !== "pilot-agent") {
    return { validationContext: { ...checks, trustedCa: { filename: roots.path } } };
  }
  const validationContextSdsSecretConfig =
    roots.type === "file"
      ? fromAgent(`file-root:${roots.path}`, false)
      : roots.type === "secret"
        ? overAds(roots.name)
        : fromAgent("ROOTCA");
  return { combinedValidationContext: { defaultValidationContext: checks, validationContextSdsSecretConfig } };
}

function parameters(mesh: Mesh, tls: ServerTls): Context["tlsParams"] {
  if (tls.mesh) return undefined;
  const defaults = meshConfig(mesh).tlsDefaults;
  const list = (own?: readonly string[], otherwise?: readonly string[]) => nonEmpty([...(own ?? otherwise ?? [])]);
  const { minimumVersion = defaults.minimumVersion, maximumVersion } = tls;
  return nonEmpty(
    compact({
      tlsMinimumProtocolVersion: minimumVersion && VERSIONS[minimumVersion],
      tlsMaximumProtocolVersion: maximumVersion && VERSIONS[maximumVersion],
      cipherSuites: list(tls.cipherSuites, defaults.cipherSuites),
      ecdhCurves: list(tls.ecdhCurves, defaults.ecdhCurves),
    }),
  );
}

/** A proxy with no agent has no identity of its own, and Envoy would refuse a listener that asks for it. */
export const canServe = ({ certificates, clients }: ServerTls, source: Certificates): boolean =>
  source !== "none" || ![...certificates, clients?.roots].some((it) => it?.type === "workload");

export const serverSocket = derive(
  (mesh: Mesh, tls: ServerTls, layer: "http" | "tcp", dialect: Pick<Dialect, "build" | "certificates">): Extension => {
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
