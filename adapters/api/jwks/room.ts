export interface KeyRoomLimits {
  /** Of all the keys in force, as JSON. */
  readonly characters: number;
  readonly charactersPerNamespace: number;
}

/** Bounds the memory of fetched keys. A namespace gets only a share, so that its issuers cannot shut out the others'. */
export class KeyRoom {
  readonly #limits: KeyRoomLimits;
  /** By source. */
  readonly #held = new Map<string, { readonly namespace: string; readonly size: number }>();
  readonly #byNamespace = new Map<string, number>();
  #total = 0;

  constructor(limits: KeyRoomLimits) {
    this.#limits = limits;
  }

  /** Counts `keys` in place of the source's last ones, or says why not. A set that does not grow always fits. */
  take(id: string, namespace: string, keys: readonly string[]): string | undefined {
    const { characters, charactersPerNamespace } = this.#limits;
    const size = keys.reduce((sum, key) => sum + key.length, 0);
    const growth = size - (this.#held.get(id)?.size ?? 0);
    if (growth > 0 && (this.#byNamespace.get(namespace) ?? 0) + growth > charactersPerNamespace) {
      return `${pastLimit(charactersPerNamespace)} in one namespace`;
    }
    if (this.#total + growth > characters) return pastLimit(characters);
    this.release(id);
    this.#held.set(id, { namespace, size });
    this.#count(namespace, size);
    return undefined;
  }

  release(id: string): void {
    const held = this.#held.get(id);
    if (held) this.#count(held.namespace, -held.size);
    this.#held.delete(id);
  }

  #count(namespace: string, size: number): void {
    const used = (this.#byNamespace.get(namespace) ?? 0) + size;
    if (used > 0) this.#byNamespace.set(namespace, used);
    else this.#byNamespace.delete(namespace);
    this.#total += size;
  }
}

const pastLimit = (limit: number): string => `would pass the limit of ${limit} characters of fetched keys`;
