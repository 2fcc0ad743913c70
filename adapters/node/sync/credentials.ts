import { type ClusterObject, credentialsNamedBy } from "../../../core/index.ts";
import type { KubeObject } from "../kubernetes/client.ts";

interface Credential extends KubeObject {
  readonly type?: string;
}

const namesOf = ({ kind, metadata: { namespace, name } }: Credential) =>
  [namespace, "*"].map((where) => `${kind}/${where}/${name}`);

/**
 * Chooses which of a cluster's credentials leave it: TLS Secrets, and whatever else some resource names. cert-manager
 * gives the TLS type to `cacerts`, which holds the CA's key, so that one never does.
 */
export class Credentials {
  /** How many resources refer to each name. */
  readonly #references = new Map<string, number>();
  readonly #namedBy = new Map<string, readonly string[]>();

  /** Notes what the resource under `key` now refers to. Returns the names that became, or ceased to be, wanted. */
  note(key: string, resource: ClusterObject | undefined): string[] {
    const [before, after] = [this.#namedBy.get(key) ?? [], resource ? credentialsNamedBy(resource) : []];
    if (after.length > 0) this.#namedBy.set(key, after);
    else this.#namedBy.delete(key);
    return [
      ...after.filter((name) => this.#count(name, 1) === 1),
      ...before.filter((name) => this.#count(name, -1) === 0),
    ];
  }

  wants(credential: Credential): boolean {
    if (credential.kind === "Secret" && credential.metadata.name === "cacerts") return false;
    return credential.type === "kubernetes.io/tls" || namesOf(credential).some((name) => this.#references.has(name));
  }

  #count(name: string, step: number): number {
    const count = (this.#references.get(name) ?? 0) + step;
    if (count > 0) this.#references.set(name, count);
    else this.#references.delete(name);
    return count;
  }
}
