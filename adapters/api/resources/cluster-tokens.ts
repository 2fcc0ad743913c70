import { createLocalJWKSet, errors, type JWTPayload, jwtVerify, type JWTVerifyGetKey } from "jose";
import * as v from "valibot";
import { type Principal, Refusal } from "../../../core/index.ts";
import { PUBLIC_KEY_CHECKS } from "../oidc.ts";
import { holderOf, type TokenVerifier, WORKLOAD_AUDIENCE } from "../tokens.ts";
import { Issuer, ISSUER_KIND } from "./issuer.ts";
import type { Registry } from "./registry.ts";
import { keyOf, refOf } from "./storage.ts";

interface Signer {
  readonly cluster: string;
  readonly issuer: string;
  readonly keys: JWTVerifyGetKey;
}

/** Trusts the service-account tokens of synced clusters. Whatever their keys sign, it is a workload's token. */
export class ClusterIssuers {
  readonly #registry: Registry;
  #verifiers: readonly TokenVerifier[] | undefined;

  constructor(registry: Registry) {
    this.#registry = registry;
    registry.listen((keys) => {
      if (keys.some((key) => refOf(key).kind === ISSUER_KIND)) this.#verifiers = undefined;
    });
  }

  /** Put them after the server's own, so that no cluster can answer for an issuer that the operator has named. */
  get verifiers(): readonly TokenVerifier[] {
    return (this.#verifiers ??= this.#load());
  }

  #load(): TokenVerifier[] {
    const { storage } = this.#registry;
    const signers = storage.keys(`${ISSUER_KIND}/`).map((key): Signer => {
      const { issuer, keys } = v.parse(Issuer, JSON.parse(storage.get(key)!.json));
      return { cluster: refOf(key).cluster!, issuer, keys: createLocalJWKSet({ keys }) };
    });
    // Most clusters keep Kubernetes' default issuer, so only the key tells them apart.
    return Array.from(new Set(signers.map(({ issuer }) => issuer)), (issuer) => {
      const candidates = signers.filter((signer) => signer.issuer === issuer);
      return { issuer, verify: (token) => this.#verify(token, candidates) };
    });
  }

  async #verify(token: string, signers: readonly Signer[]): Promise<Principal> {
    let fault: Error = new errors.JWKSNoMatchingKey();
    for (const { cluster, issuer, keys } of signers) {
      try {
        const { payload } = await jwtVerify(token, keys, { ...PUBLIC_KEY_CHECKS, issuer, audience: WORKLOAD_AUDIENCE });
        return this.#principal(payload, cluster);
      } catch (error) {
        // Only a cluster whose key signed the token has anything to say. Another's unusable key must not be in its way.
        const signed = [Refusal, errors.JWTExpired, errors.JWTClaimValidationFailed];
        if (signed.some((type) => error instanceof type)) fault = error as Error;
      }
    }
    throw fault;
  }

  #principal(payload: JWTPayload, cluster: string): Principal {
    const identity = holderOf(payload);
    const { pod } = identity;
    if (pod && this.#uidOf(cluster, identity.namespace, pod.name) !== pod.uid) {
      throw new Refusal("unauthenticated", "the token's pod is deleted, or has yet to be synced");
    }
    return { kind: "workload", identity: { ...identity, cluster } };
  }

  #uidOf(cluster: string, namespace: string, name: string): unknown {
    const row = this.#registry.storage.get(keyOf({ kind: "Pod", group: "", namespace, name, cluster }));
    return row && (JSON.parse(row.json) as { metadata: { uid?: unknown } }).metadata.uid;
  }
}
