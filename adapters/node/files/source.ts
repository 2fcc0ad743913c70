import { setTimeout as sleep } from "node:timers/promises";
import { type ControlPlane, type Diagnostic, type Document, formatDiagnostic } from "../../../core/index.ts";
import { InvalidInput } from "../failure.ts";
import { Changes } from "./changes.ts";
import type { Inputs, Reading } from "./input.ts";
import { Losses } from "./losses.ts";
import { InputReader } from "./reader.ts";
import type { Listing } from "./scan.ts";

/** The outcome of one transaction. If it was refused, nothing changed. */
export interface Load {
  readonly accepted: boolean;
  readonly files: number;
  readonly documents: readonly Document[];
  readonly changed: number;
  readonly diagnostics: readonly Diagnostic[];
}

/** Files count as written once they have been still for this long. */
const SETTLE_MS = 50;

/** Files that are never still are read anyway after this long, at a moment when nothing moves. */
const RESTLESS_MS = 5000;

/** Finds what raises no event: network file systems, bind mounts, a link swapped higher up the path. */
const POLL_MS = 1000;

/** Keeps a control plane equal to a set of files. */
export class FileSource {
  readonly #plane: ControlPlane;
  readonly #reader: InputReader;
  readonly #changes = new Changes();
  readonly #losses = new Losses();
  #served: Reading = new Map();
  /** Of the files as last accepted or refused. */
  #judged = "";
  #scanMs = 0;
  #closed = false;

  constructor(plane: ControlPlane, inputs: Inputs) {
    this.#plane = plane;
    this.#reader = new InputReader(inputs);
  }

  /** The first load. Invalid input throws a Failure that lists every error. */
  async load(): Promise<Load> {
    for (;;) {
      const listing = this.#scan();
      const reading = await this.#reader.read(listing);
      if (reading) {
        const load = this.#apply(listing, reading);
        if (load.accepted) return load;
        throw new InvalidInput(load.diagnostics.map(formatDiagnostic).join("\n"));
      }
      await sleep(SETTLE_MS);
    }
  }

  /** Waits for the next change, and applies it. Undefined after `close`. */
  async reload(): Promise<Load | undefined> {
    while (!this.#closed) {
      const listing = await this.#settled();
      if (this.#closed) break;
      this.#changes.watch(listing.places);
      if (listing.fingerprint === this.#judged) {
        this.#losses.forget();
        // In a large tree, both waits grow so that looking stays a small share of the process's time.
        await sleep(this.#scanMs * 4);
        await this.#changes.next(Math.max(POLL_MS, this.#scanMs * 100));
        continue;
      }
      const reading = await this.#reader.read(listing);
      if (!reading) continue;
      const holdMs = this.#losses.remainingMs(this.#served, reading);
      if (holdMs === 0) return this.#apply(listing, reading);
      await this.#changes.next(Math.min(holdMs, POLL_MS));
    }
    return undefined;
  }

  close(): void {
    this.#closed = true;
    this.#changes.close();
  }

  async #settled(): Promise<Listing> {
    const deadline = performance.now() + RESTLESS_MS;
    let listing = this.#scan();
    let previous = this.#judged;
    while (listing.fingerprint !== previous && performance.now() < deadline && !this.#closed) {
      previous = listing.fingerprint;
      await sleep(SETTLE_MS);
      listing = this.#scan();
    }
    return listing;
  }

  #scan(): Listing {
    const start = performance.now();
    const listing = this.#reader.scan();
    this.#scanMs = performance.now() - start;
    return listing;
  }

  /** A file that cannot be parsed refuses the whole, but the rest is still checked so that all errors show at once. */
  #apply(listing: Listing, reading: Reading): Load {
    this.#judged = listing.fingerprint;
    const found = [...reading].flatMap(([path, content]) =>
      content === this.#served.get(path) ? [] : content.diagnostics,
    );
    const isBroken = found.some(({ severity }) => severity === "error");
    const documents = [...reading.values()].flatMap(({ documents }) => documents);
    const result = this.#plane.apply({ put: documents, prune: true, dryRun: isBroken });
    const accepted = result.accepted && !isBroken;
    if (accepted) {
      this.#served = reading;
      this.#losses.forget();
    }
    const diagnostics = [...found, ...result.diagnostics];
    return { accepted, files: reading.size, documents, changed: accepted ? result.changed : 0, diagnostics };
  }
}
