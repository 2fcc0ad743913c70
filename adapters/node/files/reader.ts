import { type Content, contentOf, type Inputs, readInput, type Reading, scanInputs } from "./input.ts";
import type { Entry, Listing } from "./scan.ts";

interface Cached {
  readonly content: Content;
  /** Of the file that `content` is known to have come from. */
  stamp?: string;
}

/** Reads the inputs again and again. A file whose text is unchanged keeps its Content object. */
export class InputReader {
  readonly #inputs: Inputs;
  #cache = new Map<string, Cached>();

  constructor(inputs: Inputs) {
    this.#inputs = inputs;
  }

  scan(): Listing {
    return scanInputs(this.#inputs);
  }

  /** Undefined if anything moved between `listing` and the end of the read. */
  async read(listing: Listing): Promise<Reading | undefined> {
    const cache = new Map<string, Cached>();
    for (const entry of listing.entries) {
      const cached = this.#cache.get(entry.path);
      const isCurrent = cached !== undefined && (entry.type === "pipe" || cached.stamp === entry.stamp);
      cache.set(entry.path, isCurrent ? cached : { content: await this.#load(entry, cached?.content) });
    }
    this.#cache = cache;
    if (this.scan().fingerprint !== listing.fingerprint) return undefined;
    for (const { path, stamp } of listing.entries) {
      const cached = cache.get(path);
      if (cached?.content.text !== undefined) cached.stamp = stamp;
    }
    return new Map(Array.from(cache, ([path, { content }]) => [path, content]));
  }

  async #load(entry: Entry, previous: Content | undefined): Promise<Content> {
    const input = await readInput(entry);
    return previous && input.text !== undefined && input.text === previous.text
      ? previous
      : contentOf(input, this.#inputs);
  }
}
