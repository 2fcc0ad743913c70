import { dequal } from "dequal";
import { NONE } from "../base/shared.ts";
import { Trie } from "../base/trie.ts";
import type { Call, Calls } from "./arguments.ts";
import { Anonymous, type Cell, Computed, Failure, Reader } from "./cell.ts";
import type { Tracker } from "./tracker.ts";

export type Entry<V> = readonly [key: string, value: V];

/** One item's entry under `key` is now `value`. */
export interface Edit<V> {
  readonly item: string;
  readonly key: string;
  readonly value: V | undefined;
}
export type Merge<V, Out> = (output: Trie<Out>, edits: readonly Edit<V>[]) => Trie<Out>;

export function noteEdits<V>(
  item: string,
  old: readonly Entry<V>[],
  entries: readonly Entry<V>[],
  edits: Edit<V>[],
): void {
  const before = old.length > 0 ? new Map(old) : undefined;
  for (const [key, value] of entries) {
    if (!dequal(before?.get(key), value)) edits.push({ item, key, value });
    before?.delete(key);
  }
  if (before) for (const key of before.keys()) edits.push({ item, key, value: undefined });
}

type EntriesOf<Item, V> = (item: Item, key: string) => readonly Entry<V>[];

class Member<Item, V> extends Computed<readonly Entry<V>[]> {
  /** The entries that the output holds for this item. */
  merged: readonly Entry<V>[] = NONE;
  readonly name: string;
  item: Item;
  readonly #entriesOf: EntriesOf<Item, V>;

  constructor(tracker: Tracker, name: string, item: Item, entriesOf: EntriesOf<Item, V>) {
    super(tracker);
    this.name = name;
    this.item = item;
    this.#entriesOf = entriesOf;
  }

  protected compute(): readonly Entry<V>[] {
    const entries = this.#entriesOf(this.item, this.name);
    // A list that grew as it was made has room for 16 more.
    return entries.length > 0 ? entries.slice() : NONE;
  }
}

interface Plan<Item, V, Out> extends Call {
  readonly source: () => Trie<Item>;
  readonly entriesOf: EntriesOf<Item, V>;
  readonly merge: Merge<V, Out>;
}

/** Runs a tracked function for each item of a map, and revisits only the items that a change has reached. */
export class Each<Item, V, Out> extends Reader<Trie<Out>> implements Call {
  readonly args: readonly unknown[];
  readonly key: number;
  /** Until it is dropped. */
  #home: Calls<Each<Item, V, Out>> | undefined;
  readonly #source: Computed<Trie<Item>>;
  readonly #entriesOf: EntriesOf<Item, V>;
  readonly #merge: Merge<V, Out>;
  readonly #members = new Map<string, Member<Item, V>>();
  /** Members to look at again, some of them more than once. A failed one stays here until it succeeds. */
  #pending: Member<Item, V>[] = [];
  /** How many of those it looked at before it paused. */
  #done = 0;
  #items: Trie<Item> = Trie.EMPTY;
  #output: Trie<Out> = Trie.EMPTY;

  constructor(tracker: Tracker, home: Calls<Each<Item, V, Out>>, plan: Plan<Item, V, Out>) {
    super(tracker);
    this.args = plan.args;
    this.key = plan.key;
    this.#home = home;
    this.#source = new Anonymous(tracker, plan.source);
    this.#source.readers = this;
    this.#entriesOf = plan.entriesOf;
    this.#merge = plan.merge;
  }

  override mark(state: "suspect" | "stale", source: Cell): void {
    // A member says `suspect` as it falls into doubt, and `stale` only while it is being looked at.
    if (state === "suspect" && source instanceof Member) this.#pending.push(source as Member<Item, V>);
    super.mark(state, source);
  }

  override refresh(): void {
    if (this.state === "fresh") return;
    const { tracker } = this;
    this.#source.refresh();
    if (tracker.paused) return;
    const items = this.#source.outcome;
    if (items instanceof Trie) this.#follow(items);
    for (; this.#done < this.#pending.length; this.#done++) {
      const member = this.#pending[this.#done]!;
      tracker.paused = tracker.runs >= tracker.limit;
      if (member.readers) member.refresh();
      if (tracker.paused) return;
    }
    // Gathering cannot be cut short, so after much of it the readers go on in another slice.
    tracker.paused = tracker.runs + this.#pending.length > tracker.limit;
    const failure = this.#gather();
    const outcome = items instanceof Failure ? items : (failure ?? this.#output);
    this.state = "fresh";
    if (outcome === this.outcome) return;
    this.outcome = outcome;
    this.changed();
  }

  #follow(items: Trie<Item>): void {
    const before = this.#items;
    this.#items = items;
    items.changesSince(before, (name, item) => {
      const member = this.#members.get(name);
      if (!member) return this.#admit(name, item!);
      if (item === undefined) return this.#dismiss(member);
      member.item = item;
      member.mark("stale", this);
    });
  }

  #admit(name: string, item: Item): void {
    const member = new Member(this.tracker, name, item, this.#entriesOf);
    member.readers = this;
    this.#members.set(name, member);
    this.#pending.push(member);
    this.tracker.members++;
  }

  #dismiss(member: Member<Item, V>): void {
    member.outcome = NONE;
    this.#members.delete(member.name);
    this.#pending.push(member);
    this.tracker.unlink(member, this);
    this.tracker.members--;
  }

  /** Takes what the pending members now give into the output. */
  #gather(): Failure | undefined {
    const edits: Edit<V>[] = [];
    const failed = new Set<Member<Item, V>>();
    let failure: Failure | undefined;
    for (const member of this.#pending) {
      const { outcome = NONE, merged } = member;
      if (outcome instanceof Failure) {
        failure ??= outcome;
        failed.add(member);
      } else if (outcome !== merged) {
        noteEdits(member.name, merged, outcome, edits);
        member.merged = outcome;
      }
    }
    this.#pending = [...failed];
    this.#done = 0;
    if (edits.length > 0) this.#output = this.#merge(this.#output, edits);
    return failure;
  }

  drop(): void {
    this.#home?.delete(this);
    this.#home = undefined;
    this.tracker.unlink(this.#source, this);
    for (const member of this.#members.values()) this.#dismiss(member);
  }
}
