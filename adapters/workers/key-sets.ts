import ipaddr from "ipaddr.js";
import type { KeySets } from "../../core/index.ts";
import { addressFault } from "../api/jwks/addresses.ts";
import type { Fetch } from "../api/jwks/download.ts";
import type { KeyInput } from "../api/jwks/scheduler.ts";

/** A Worker has no address or port of its own. */
const NOWHERE = { addresses: [], ports: new Set<number>() };

/** A Worker cannot see what a name resolves to, so only literal addresses are checked. */
export const guardedFetch: Fetch = async (url, init) => {
  const host = url.hostname.replace(/^\[|\]$/g, "");
  const fault = ipaddr.isValid(host) ? addressFault(host, 0, NOWHERE) : undefined;
  if (fault) throw new Error(`refused to connect to ${fault}`);
  // The runtime's own errors may quote the URL.
  return fetch(url, init).catch(() => Promise.reject(new Error("the connection failed")));
};

/** Passes fetched key sets to the core, and keeps them for followers, which fetch none. */
export class SharedKeySets implements KeyInput {
  /** By source. Only the keys in force: a fetched document may have a megabyte besides, and one call carries them all. */
  readonly documents = new Map<string, string>();
  readonly listeners = new Set<() => void>();
  readonly #keySets: KeySets;

  constructor(keySets: KeySets) {
    this.#keySets = keySets;
  }

  readonly watch: KeySets["watch"] = (wake) => this.#keySets.watch(wake);

  readonly set: KeySets["set"] = (id, document, refuse) => {
    const jwks = this.#keySets.set(id, document, refuse);
    if (typeof jwks === "string") return jwks;
    const inForce = `{"keys":[${jwks.keys.join(",")}]}`;
    if (this.documents.get(id) === inForce) return jwks;
    this.documents.set(id, inForce);
    for (const listener of this.listeners) listener();
    return jwks;
  };

  forget(id: string): void {
    this.#keySets.forget(id);
    this.documents.delete(id);
    for (const listener of this.listeners) listener();
  }
}
