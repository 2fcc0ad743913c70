import type { Entity } from "./origin.ts";

/** PEM, as it was written. Only what a proxy asks for is ever parsed. */
export interface KeyPair {
  readonly chain: string;
  readonly key: string;
  /** An OCSP response, in base64. */
  readonly staple?: string;
}

/** PEM. */
export interface Roots {
  readonly certificates: string;
  readonly crl?: string;
}

/** What a proxy could use of a Secret, or of a ConfigMap, which has only roots. */
export interface Secret extends Entity {
  readonly keyPair?: KeyPair;
  readonly roots?: Roots;
  /** The text of `.dockerconfigjson`. */
  readonly registryLogins?: string;
  /** Only its name was read, by a tool that serves no proxy. */
  readonly withheld?: boolean;
}

/** What an SDS name stands for. */
export interface Credential {
  readonly scheme: "kubernetes" | "kubernetes-gateway" | "configmap";
  /** Absent, the proxy's own. */
  readonly namespace?: string;
  /** Without the suffix that asks for roots. */
  readonly name: string;
  readonly part: "keyPair" | "roots";
}

export const ROOTS_SUFFIX = "-cacert";

/** The SDS name that a `credentialName` stands for. */
export const sdsName = (credentialName: string): string =>
  /^(?:kubernetes|kubernetes-gateway|configmap|invalid):\/\//.test(credentialName)
    ? credentialName
    : `kubernetes://${credentialName.replace(/^sds:\/\//, "")}`;

/** Undefined for a name that nothing can have. */
export function credentialOf(name: string): Credential | undefined {
  const parts = /^(kubernetes|kubernetes-gateway|configmap):\/\/(?:([^/@]+)\/)?([^/@]+?)(-cacert)?$/.exec(name);
  if (!parts) return undefined;
  const [scheme, namespace] = [parts[1] as Credential["scheme"], parts[2]];
  if (namespace === undefined && scheme !== "kubernetes") return undefined;
  return { scheme, namespace, name: parts[3]!, part: parts[4] || scheme === "configmap" ? "roots" : "keyPair" };
}

/** A service account, in the cluster that vouched for it. */
export interface Account {
  readonly namespace: string;
  readonly serviceAccount: string;
  /** Absent for the mesh's own. */
  readonly cluster?: string;
}

export const accountId = ({ namespace, serviceAccount, cluster = "" }: Account): string =>
  `${namespace}/${serviceAccount}@${cluster}`;

/** Whether an account's cluster lets it list the Secrets of its namespace. */
export interface SecretReview {
  readonly id: string;
  readonly allowed: boolean;
}
