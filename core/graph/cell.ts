import { dequal } from "dequal";
import { type Bag, bagItems, bagWith, bagWithout } from "../base/bag.ts";
import type { Pair } from "./pair.ts";

/** `suspect`: something upstream changed. `stale`: something that this cell itself read changed. */
type State = "fresh" | "suspect" | "stale";

/** A thrown error, kept as a value so that one failure neither corrupts the graph nor reaches other readers. */
export class Failure {
  readonly error: unknown;
  constructor(error: unknown) {
    this.error = error;
  }
}

/** Who is reading, and which cells may have lost their last reader. */
export class Tracker {
  /** While the graph is one of a pair, that takes its reads and holds its values. */
  pair: Pair | undefined;
  #reads: Set<Cell> | undefined;
  readonly #unread: Cell[] = [];

  /** Notes that the running computation depends on `cell`. */
  record(cell: Cell): void {
    if (this.#reads) this.#reads.add(cell);
    if (!cell.readers) this.#unread.push(cell);
  }

  collect<T>(reads: Set<Cell>, compute: () => T): T | Failure {
    const outer = this.#reads;
    this.#reads = reads;
    try {
      return compute();
    } catch (error) {
      return new Failure(error);
    } finally {
      this.#reads = outer;
    }
  }

  unlink(source: Cell, reader: Reader): void {
    source.readers = bagWithout(source.readers, reader);
    if (!source.readers) this.#unread.push(source);
  }

  /** Drops every cell that nothing reads. Waits for the outermost computation, which may yet read them. */
  sweep(): void {
    if (this.#reads) return;
    for (let cell = this.#unread.pop(); cell; cell = this.#unread.pop()) if (!cell.readers) cell.drop();
  }
}

/** Something that can be read. On its own it stands for one key of an input. */
export class Cell {
  readers: Bag<Reader>;
  #home: Map<string, Cell> | undefined;
  readonly #key: string;

  /** `home` is the cache that holds this cell under `key` for as long as it is read. */
  constructor(home?: Map<string, Cell>, key = "") {
    this.#home = home?.set(key, this);
    this.#key = key;
  }

  refresh(): void {}

  drop(): void {
    this.#home?.delete(this.#key);
    this.#home = undefined;
  }

  changed(): void {
    for (const reader of bagItems(this.readers)) reader.mark("stale", this);
  }
}

/** A cell whose value comes from other cells. Changes only mark it: the work waits until it is read. */
export abstract class Reader<T = unknown> extends Cell {
  outcome: T | Failure | undefined;
  protected state: State = "stale";
  protected readonly tracker: Tracker;

  constructor(tracker: Tracker, home?: Map<string, Cell>, key?: string) {
    super(home, key);
    this.tracker = tracker;
  }

  mark(state: Exclude<State, "fresh">, _source: Cell): void {
    const wasFresh = this.state === "fresh";
    if (wasFresh || state === "stale") this.state = state;
    if (wasFresh) this.doubted();
  }

  protected doubted(): void {
    for (const reader of bagItems(this.readers)) reader.mark("suspect", this);
  }

  get(): T {
    this.refresh();
    this.tracker.record(this);
    const outcome = this.outcome;
    this.tracker.sweep();
    if (outcome instanceof Failure) throw outcome.error;
    return outcome as T;
  }
}

const NO_SOURCES: readonly Cell[] = [];

/** The value of a function, with the reads that it made last time. */
export class Computed<T> extends Reader<T> {
  #sources = NO_SOURCES;
  readonly #compute: () => T;

  constructor(tracker: Tracker, compute: () => T, home?: Map<string, Cell>, key?: string) {
    super(tracker, home, key);
    this.#compute = compute;
  }

  override refresh(): void {
    // In the order of reading: once an early source has changed, later ones may no longer be wanted.
    for (let at = 0; this.state === "suspect" && at < this.#sources.length; at++) this.#sources[at]!.refresh();
    if (this.state === "stale") this.#recompute();
    this.state = "fresh";
  }

  protected same(before: T | Failure | undefined, after: T | Failure): boolean {
    return !(after instanceof Failure) && dequal(before, after);
  }

  #recompute(): void {
    const reads = new Set<Cell>();
    const outcome = this.tracker.collect(reads, this.#compute);
    for (const source of this.#sources) if (!reads.has(source)) this.tracker.unlink(source, this);
    for (const source of reads) source.readers = bagWith(source.readers, this);
    this.#sources = [...reads];
    if (this.same(this.outcome, outcome)) return;
    this.outcome = outcome;
    this.changed();
  }

  override drop(): void {
    super.drop();
    for (const source of this.#sources) this.tracker.unlink(source, this);
    this.#sources = NO_SOURCES;
  }
}

/** A root of the graph: it keeps what it reads alive, and calls `wake` when its value may have changed. */
export class Watch<T> extends Computed<T> {
  readonly #wake: () => void;

  constructor(tracker: Tracker, compute: () => T, wake: () => void) {
    super(tracker, compute);
    this.#wake = wake;
  }

  protected override doubted(): void {
    super.doubted();
    this.#wake();
  }

  // What a watch reads has been compared already, once for all who share it.
  protected override same(before: T | Failure | undefined, after: T | Failure): boolean {
    return before === after;
  }

  override drop(): void {}

  stop(): void {
    super.drop();
    this.tracker.sweep();
  }
}
