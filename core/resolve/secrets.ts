import { derive } from "../graph/graph.ts";
import { checkKeyPair, checkRoots } from "../identity/credentials.ts";
import { refKey, type ResourceRef } from "../model/origin.ts";
import { type Credential, credentialOf, type KeyPair, type Roots, ROOTS_SUFFIX, type Secret } from "../model/secret.ts";
import type { Mesh } from "./mesh.ts";

/** Who names a Secret. One of its own cluster comes before the mesh's own, and no other cluster's counts. */
export type Asker = Pick<ResourceRef, "namespace" | "cluster">;

export interface CredentialFault {
  readonly type: "missing" | "malformed";
  /** It names the Secret or ConfigMap, and quotes nothing of it. */
  readonly message: string;
}

function secretNamed(mesh: Mesh, kind: string, name: string, { namespace, cluster }: Asker): Secret | undefined {
  const ref = { kind, namespace, name };
  return (cluster && mesh.secrets.get(refKey({ ...ref, cluster }))) || mesh.secrets.get(refKey(ref));
}

const kindOf = ({ scheme }: Credential) => (scheme === "configmap" ? "ConfigMap" : "Secret");

/** Roots come from the Secret with the suffix if there is one, and else from the one without. */
export function sourceOf(mesh: Mesh, credential: Credential, asker: Asker): Secret | undefined {
  const { name, part, namespace = asker.namespace } = credential;
  const kind = kindOf(credential);
  const named = (whole: string) => secretNamed(mesh, kind, whole, { namespace, cluster: asker.cluster });
  const found = (kind === "Secret" && part === "roots" && named(name + ROOTS_SUFFIX)) || named(name);
  if (found || !mesh.settings.unlistedKinds?.includes(kind)) return found;
  const origin = { kind, namespace, name };
  return { id: refKey(origin), origin, created: 0, withheld: true };
}

export const NEEDS = { keyPair: "tls.crt and tls.key", roots: "ca.crt" };

/** What a proxy is sent of a row of `secrets`, or why it is sent nothing. */
export const usablePart = derive((mesh: Mesh, id: string, part: Credential["part"]): KeyPair | Roots | string => {
  const { keyPair, roots } = mesh.secrets.get(id) ?? {};
  const checked = part === "keyPair" ? keyPair && checkKeyPair(keyPair) : roots && checkRoots(roots);
  return checked ?? `it has no ${NEEDS[part]}`;
});

/** Why nothing can be sent under an SDS name, whoever may read it. */
export function credentialFault(mesh: Mesh, sdsName: string, asker: Asker): CredentialFault | undefined {
  const credential = credentialOf(sdsName);
  if (!credential) return { type: "missing", message: `${JSON.stringify(sdsName)} names no Secret or ConfigMap` };
  const { name, part, namespace = asker.namespace } = credential;
  const source = sourceOf(mesh, credential, asker);
  const subject = `${kindOf(credential)} ${namespace}/${source?.origin.name ?? name}`;
  if (!source) return { type: "missing", message: `${subject} does not exist, or has no ${NEEDS[part]}` };
  if (source.withheld) return undefined;
  const usable = usablePart(mesh, source.id, part);
  return typeof usable === "string"
    ? { type: "malformed", message: `${subject} cannot be used: ${usable}` }
    : undefined;
}

/** The `.dockerconfigjson` of an image pull Secret. */
export const registryLogins = (mesh: Mesh, name: string, asker: Asker): string | undefined =>
  secretNamed(mesh, "Secret", name, asker)?.registryLogins;
