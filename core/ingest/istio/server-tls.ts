import { compact, nonEmpty } from "../../base/records.ts";
import {
  type ClientValidation,
  MESH_SERVER_TLS,
  type CertificateSource,
  type RootsSource,
  type ServerTls,
} from "../../model/gateway.ts";
import { ROOTS_SUFFIX, sdsName } from "../../model/secret.ts";
import { flag, keyFile, meaning, oneOf, text, textThatIs } from "../schema/scalars.ts";
import { fields, listOf, type Output, type Rule, ruled, unsupported } from "../schema/structure.ts";
import { CIPHER_SUITES, external } from "./tls.ts";

/** Names the proxy's own identity in place of a secret. */
const BUILT_IN = "builtin://";

const version = meaning({ TLS_AUTO: undefined, TLSV1_0: "1.0", TLSV1_1: "1.1", TLSV1_2: "1.2", TLSV1_3: "1.3" });

/** BoringSSL also takes `[A|B]`, for suites that it prefers equally. */
export const isCipher = (name: string) =>
  (/^\[(.+)\]$/.exec(name)?.[1]?.split("|") ?? [name]).every((suite) => CIPHER_SUITES.some((it) => it === suite));

/** istiod too only warns of a name that Envoy would refuse. */
const cipherSuite = unsupported(text, {
  when: (name) => typeof name === "string" && !isCipher(name),
  effect: "it is left out",
});

const certificate = fields({
  serverCertificate: text,
  privateKey: keyFile,
  caCertificates: unsupported(text, { effect: "clients are checked against tls.caCertificates, as in istiod" }),
});

const shape = fields({
  mode: oneOf("PASSTHROUGH", "SIMPLE", "MUTUAL", "AUTO_PASSTHROUGH", "ISTIO_MUTUAL", "OPTIONAL_MUTUAL"),
  httpsRedirect: flag,
  serverCertificate: text,
  privateKey: keyFile,
  caCertificates: text,
  caCrl: text,
  credentialName: external(text),
  credentialNames: listOf(external(textThatIs("the name of a secret", Boolean)), { min: 1, max: 2 }),
  caCertCredentialName: text,
  tlsCertificates: listOf(certificate, { min: 1, max: 2 }),
  subjectAltNames: listOf(text),
  verifyCertificateSpki: listOf(textThatIs("a SHA-256 hash in base 64", (hash) => /^[a-z\d+/]{43}=$/i.test(hash))),
  verifyCertificateHash: listOf(
    textThatIs("a SHA-256 hash in hex", (hash) => /^(?:[a-f\d]{64}|[a-f\d]{2}(?::[a-f\d]{2}){31})$/i.test(hash)),
  ),
  insecureSkipVerify: flag,
  minProtocolVersion: version,
  maxProtocolVersion: version,
  cipherSuites: listOf(cipherSuite),
  ecdhCurves: unsupported(listOf(text), { effect: "the mesh's tlsDefaults choose the curves, as in istiod" }),
});

export type ServerTlsSpec = Output<typeof shape>;

/** Passthrough is protobuf's first value, and so what a block with no mode means. */
export const passesThrough = ({ mode = "PASSTHROUGH" }: ServerTlsSpec): boolean => mode.endsWith("PASSTHROUGH");

const credentialsOf = ({ credentialName, credentialNames }: ServerTlsSpec) =>
  credentialNames ?? (credentialName ? [credentialName] : []);

const checksClients = ({ mode }: ServerTlsSpec) => mode === "MUTUAL" || mode === "OPTIONAL_MUTUAL";

const oneSource: Rule<ServerTlsSpec> = (tls, refuse) => {
  const sources = ["credentialName", "credentialNames", "tlsCertificates"] as const;
  if (tls.mode === "ISTIO_MUTUAL") {
    for (const field of [...sources, "serverCertificate", "privateKey", "caCertificates"] as const) {
      if (tls[field]) refuse("cannot be set with mode ISTIO_MUTUAL, which uses the proxy's own identity", field);
    }
    return;
  }
  const [first, ...others] = [
    ...(tls.serverCertificate && tls.privateKey ? ["serverCertificate"] : []),
    ...sources.filter((field) => tls[field]),
  ];
  for (const field of others) refuse(`cannot be set together with ${first}`, field);
};

const wholeFiles: Rule<ServerTlsSpec> = (tls, refuse) => {
  if (tls.mode === "ISTIO_MUTUAL" || passesThrough(tls) || credentialsOf(tls).length > 0) return;
  const needed = `is required for mode ${tls.mode} without credentialName`;
  if (checksClients(tls) && !tls.caCertificates) refuse(needed, "caCertificates");
  if (tls.caCrl && !checksClients(tls)) refuse("cannot be set with mode SIMPLE, which checks no client", "caCrl");
  (tls.tlsCertificates ?? [tls]).forEach((files, index) => {
    const place = tls.tlsCertificates ? ["tlsCertificates", index] : [];
    for (const file of ["serverCertificate", "privateKey"] as const) if (!files[file]) refuse(needed, ...place, file);
  });
};

export const serverTls = ruled(shape, oneSource, wholeFiles);

const served = (name: string, suffix = "") =>
  name.startsWith(BUILT_IN)
    ? ({ type: "workload" } as const)
    : ({ type: "secret", name: sdsName(name + suffix) } as const);

function certificatesOf(tls: ServerTlsSpec): CertificateSource[] {
  const names = credentialsOf(tls);
  if (names.length > 0) return names.map((name) => served(name));
  return (tls.tlsCertificates ?? [tls]).map(({ serverCertificate = "", privateKey = "" }) => ({
    type: "files",
    chain: serverCertificate,
    key: privateKey,
  }));
}

function rootsOf(tls: ServerTlsSpec): RootsSource {
  const [first] = credentialsOf(tls);
  if (tls.mode === "ISTIO_MUTUAL") return { type: "workload" };
  if (first === undefined) return { type: "file", path: tls.caCertificates! };
  return tls.caCertCredentialName ? served(tls.caCertCredentialName) : served(first, ROOTS_SUFFIX);
}

const clientsOf = (tls: ServerTlsSpec): ClientValidation =>
  compact({
    roots: rootsOf(tls),
    required: tls.mode !== "OPTIONAL_MUTUAL",
    acceptUntrusted: tls.insecureSkipVerify || undefined,
    subjectAltNames: nonEmpty(tls.subjectAltNames?.filter(Boolean)),
    pinnedKeys: nonEmpty(tls.verifyCertificateSpki),
    pinnedCertificates: nonEmpty(tls.verifyCertificateHash),
    revocationFile: (credentialsOf(tls).length === 0 && tls.caCrl) || undefined,
  });

/** Undefined for a block that ends no TLS. */
export function toServerTls(tls: ServerTlsSpec): ServerTls | undefined {
  if (passesThrough(tls)) return undefined;
  if (tls.mode === "ISTIO_MUTUAL") return { ...MESH_SERVER_TLS, clients: clientsOf(tls) };
  return compact({
    certificates: certificatesOf(tls),
    clients: checksClients(tls) ? clientsOf(tls) : undefined,
    minimumVersion: tls.minProtocolVersion,
    maximumVersion: tls.maxProtocolVersion,
    cipherSuites: nonEmpty([...new Set(tls.cipherSuites)].filter(isCipher)),
  });
}
