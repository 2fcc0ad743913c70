import { RpcTarget } from "cloudflare:workers";
import { ANY, type Page, watchPages } from "../api/resources/pages.ts";
import type { Registry } from "../api/resources/registry.ts";
import type { SharedKeySets } from "./key-sets.ts";

export interface Update {
  readonly page?: Page;
  /** Every key set, by source, if any has changed. It holds from the next complete page, or now if none is open. */
  readonly keySets?: ReadonlyMap<string, string>;
}

/** An empty update at least this often shows a follower that the mesh's object is still there. */
export const HEARTBEAT_MS = 15_000;

/** What one follower has yet to learn. It holds only keys until the follower asks. */
export class Feed extends RpcTarget {
  readonly #ended = new AbortController();
  readonly #pages: AsyncGenerator<Page>;
  readonly #keySets: SharedKeySets;
  #reading = false;
  #page: Page | undefined;
  #keysChanged = true;
  #wake: (() => void) | undefined;

  constructor(registry: Registry, keySets: SharedKeySets) {
    super();
    this.#pages = watchPages(registry, ANY, this.#ended.signal);
    this.#keySets = keySets;
    keySets.listeners.add(this.#onKeys);
  }

  /** For one caller at a time. */
  async next(): Promise<Update> {
    if (!this.#page) {
      await new Promise<void>((resolve) => {
        const timer = setTimeout(resolve, this.#keysChanged ? 0 : HEARTBEAT_MS);
        this.#wake = () => {
          clearTimeout(timer);
          resolve();
        };
        if (!this.#reading) void this.#read();
      });
    }
    const update = { page: this.#page, keySets: this.#keysChanged ? this.#keySets.documents : undefined };
    this.#page = undefined;
    this.#keysChanged = false;
    return update;
  }

  /** The runtime calls this when the follower lets go, or is gone. */
  [Symbol.dispose](): void {
    this.#ended.abort();
    this.#keySets.listeners.delete(this.#onKeys);
    this.#wake?.();
  }

  readonly #onKeys = (): void => {
    this.#keysChanged = true;
    this.#wake?.();
  };

  async #read(): Promise<void> {
    this.#reading = true;
    const next = await this.#pages.next();
    this.#reading = false;
    if (next.done) return;
    this.#page = next.value;
    this.#wake?.();
  }
}
