import type { ApiGateway, ApiListener, Flaw, ListenerTls, Reference } from "../../model/gateway-api.ts";
import { type ClientValidation, MESH_SERVER_TLS, type ServerTls } from "../../model/gateway.ts";
import type { ResourceRef } from "../../model/origin.ts";
import { ROOTS_SUFFIX } from "../../model/secret.ts";
import type { Mesh } from "../mesh.ts";
import { credentialFault } from "../secrets.ts";
import { grantFlaw, typeOf } from "./references.ts";

export const sdsNameOf = ({ kind, name, namespace }: Reference, from: ResourceRef): string =>
  `${kind === "ConfigMap" ? "configmap" : "kubernetes-gateway"}://${namespace ?? from.namespace}/${name}`;

export function contentFlaw(mesh: Mesh, sdsName: string, from: ResourceRef, reason: string): Flaw | undefined {
  const fault = credentialFault(mesh, sdsName, from);
  return fault && { reason, message: fault.message, lacksCredential: fault.type === "missing" };
}

/** Manifests seldom come with their credentials. Offline, one that is absent is reported, and taken to exist. */
export const isFatal = (mesh: Mesh, flaw: Flaw | undefined): boolean =>
  flaw !== undefined && !(flaw.lacksCredential && mesh.settings.offline);

export function certificateFlaw(mesh: Mesh, to: Reference, from: ResourceRef, reason: string): Flaw | undefined {
  if (typeOf(to) !== "Secret") return { reason, message: `a certificate must be in a Secret, not ${typeOf(to)}` };
  if (to.name.endsWith(ROOTS_SUFFIX)) {
    return { reason, message: `proxies take a Secret whose name ends in ${ROOTS_SUFFIX} for a CA` };
  }
  return grantFlaw(mesh, to, from) ?? contentFlaw(mesh, sdsNameOf(to, from), from, reason);
}

function authorityFlaw(mesh: Mesh, [to, second]: readonly Reference[], from: ResourceRef): Flaw | undefined {
  const reason = "InvalidCACertificateRef";
  if (!to) return undefined;
  if (second) return { reason, message: "caCertificateRefs can have only one item; put every CA in it" };
  if (typeOf(to) !== "Secret" && typeOf(to) !== "ConfigMap") {
    return {
      reason: "InvalidCACertificateKind",
      message: `a CA must be in a ConfigMap or Secret, not ${typeOf(to)}`,
    };
  }
  return grantFlaw(mesh, to, from) ?? contentFlaw(mesh, sdsNameOf(to, from) + ROOTS_SUFFIX, from, reason);
}

export interface Termination {
  /** Absent if a flaw leaves nothing safe to serve. */
  readonly tls?: ServerTls;
  readonly certificateFlaw?: Flaw;
  readonly authorityFlaw?: Flaw;
}

const MAX_CERTIFICATES = 2;
const INVALID_CERTIFICATE = "InvalidCertificateRef";

function certificatesOf(mesh: Mesh, { certificates }: ListenerTls, owner: ResourceRef) {
  if (certificates.length === 0 || certificates.length > MAX_CERTIFICATES) {
    return { names: [], flaw: { reason: INVALID_CERTIFICATE, message: "certificateRefs must have one or two items" } };
  }
  const flaws = certificates.map((to) => certificateFlaw(mesh, to, owner, INVALID_CERTIFICATE));
  const names = certificates.filter((_, index) => !isFatal(mesh, flaws[index])).map((to) => sdsNameOf(to, owner));
  return { names, flaw: flaws.find(Boolean) };
}

/** How a listener of `owner`, which is `gateway` or one of its ListenerSets, ends TLS. */
export function terminationOf(
  mesh: Mesh,
  { port, tls }: ApiListener & { readonly tls: ListenerTls },
  owner: ResourceRef,
  gateway: ApiGateway,
): Termination {
  const { termination, cipherSuites } = tls;
  if (termination === "ISTIO_MUTUAL") return { tls: MESH_SERVER_TLS };
  if (termination === "ISTIO_SIMPLE") return { tls: { certificates: [{ type: "workload" }] } };

  const { names, flaw } = certificatesOf(mesh, tls, owner);
  if (names.length === 0) return { certificateFlaw: flaw };
  const { authorities = [], insecure = false } =
    gateway.clientValidations.find((it) => (it.port ?? port) === port) ?? {};
  // The Gateway names the CA, so a ListenerSet cannot put one of its own namespace in that place.
  const untrusted = authorityFlaw(mesh, authorities, gateway.origin);
  if (isFatal(mesh, untrusted)) return { certificateFlaw: flaw, authorityFlaw: untrusted };

  const [authority] = authorities;
  const roots = {
    type: "secret",
    name: (authority ? sdsNameOf(authority, gateway.origin) : names[0]) + ROOTS_SUFFIX,
  } as const;
  const clients: ClientValidation | undefined =
    termination === "MUTUAL" || termination === "OPTIONAL_MUTUAL"
      ? { roots, required: termination === "MUTUAL" }
      : authority && { roots, required: !insecure, acceptUntrusted: insecure };
  const certificates = names.map((name) => ({ type: "secret", name }) as const);
  return { tls: { certificates, clients, cipherSuites }, certificateFlaw: flaw ?? untrusted };
}
