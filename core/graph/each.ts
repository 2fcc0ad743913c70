import { dequal } from "dequal";
import { groupBy } from "../base/order.ts";
import { type Change, Trie } from "../base/trie.ts";
import { type Cell, Computed, Failure, Reader, type Tracker } from "./cell.ts";
import type { Graph } from "./graph.ts";
import type { Pair } from "./pair.ts";

export type Entry<V> = readonly [key: string, value: V];

/** One item's entry under `key` is now `value`. */
interface Edit<V> {
  readonly item: string;
  readonly key: string;
  readonly value: V | undefined;
}
type Merge<V, Out> = (output: Trie<Out>, edits: readonly Edit<V>[]) => Trie<Out>;

function noteEdits<V>(item: string, old: readonly Entry<V>[], entries: readonly Entry<V>[], edits: Edit<V>[]): void {
  const before = old.length > 0 ? new Map(old) : undefined;
  for (const [key, value] of entries) {
    if (!dequal(before?.get(key), value)) edits.push({ item, key, value });
    before?.delete(key);
  }
  for (const key of before?.keys() ?? []) edits.push({ item, key, value: undefined });
}

class Member<V> extends Computed<readonly Entry<V>[]> {
  /** The entries that the output holds for this item. */
  merged: readonly Entry<V>[] = [];
  readonly item: string;

  constructor(tracker: Tracker, item: string, compute: () => readonly Entry<V>[]) {
    super(tracker, compute);
    this.item = item;
  }
}

/** Runs a tracked function for each item of a map, and revisits only the items that a change has reached. */
class Each<Item, V, Out> extends Reader<Trie<Out>> {
  readonly #source: Computed<Trie<Item>>;
  readonly #entriesOf: (item: Item, key: string) => readonly Entry<V>[];
  readonly #merge: Merge<V, Out>;
  readonly #members = new Map<string, Member<V>>();
  /** Members to look at again. A failed one stays here until it succeeds. */
  readonly #pending = new Set<Member<V>>();
  #items: Trie<Item> = Trie.EMPTY;
  #output: Trie<Out> = Trie.EMPTY;

  constructor(
    tracker: Tracker,
    source: () => Trie<Item>,
    entriesOf: (item: Item, key: string) => readonly Entry<V>[],
    merge: Merge<V, Out>,
    home: Map<string, Cell>,
    key: string,
  ) {
    super(tracker, home, key);
    this.#source = new Computed(tracker, source);
    this.#source.readers = this;
    this.#entriesOf = entriesOf;
    this.#merge = merge;
  }

  override mark(state: "suspect" | "stale", source: Cell): void {
    if (source instanceof Member) this.#pending.add(source as Member<V>);
    super.mark(state, source);
  }

  override refresh(): void {
    if (this.state === "fresh") return;
    const edits: Edit<V>[] = [];
    this.#source.refresh();
    const items = this.#source.outcome;
    let failure = items instanceof Failure ? items : undefined;
    if (items instanceof Trie) this.#follow(items, edits);
    for (const member of this.#pending) {
      member.refresh();
      if (member.outcome instanceof Failure) failure ??= member.outcome;
      else this.#take(member, member.outcome ?? [], edits);
    }
    this.#output = this.#merge(this.#output, edits);
    const outcome = failure ?? this.#output;
    this.state = "fresh";
    if (outcome === this.outcome) return;
    this.outcome = outcome;
    this.changed();
  }

  #follow(items: Trie<Item>, edits: Edit<V>[]): void {
    const before = this.#items;
    this.#items = items;
    items.changesSince(before, (key, item) => {
      const member = this.#members.get(key) ?? this.#admit(key);
      if (item !== undefined) return member.mark("stale", this);
      this.#take(member, [], edits);
      this.#members.delete(key);
      this.tracker.unlink(member, this);
    });
  }

  #admit(key: string): Member<V> {
    const member = new Member(this.tracker, key, () => this.#entriesOf(this.#items.get(key)!, key));
    member.readers = this;
    this.#members.set(key, member);
    this.#pending.add(member);
    return member;
  }

  #take(member: Member<V>, entries: readonly Entry<V>[], edits: Edit<V>[]): void {
    this.#pending.delete(member);
    if (entries === member.merged) return;
    noteEdits(member.item, member.merged, entries, edits);
    member.merged = entries;
  }

  override drop(): void {
    super.drop();
    this.tracker.unlink(this.#source, this);
    for (const member of this.#members.values()) this.tracker.unlink(member, this);
    this.#members.clear();
  }
}

/** What `Each` does, for one graph of a pair and then the other, which revisits only the items that may differ there. */
function inTurn<G, Item, V, Out>(
  pair: Pair,
  source: (graph: G) => Trie<Item>,
  entriesOf: (graph: G, item: Item, key: string) => readonly Entry<V>[],
  merge: Merge<V, Out>,
): (graph: G) => Trie<Out> {
  let last = {
    items: Trie.EMPTY as Trie<Item>,
    output: Trie.EMPTY as Trie<Out>,
    merged: new Map<string, readonly Entry<V>[]>(),
    doubtful: new Array<string>(),
  };
  return (graph) => {
    const items = source(graph);
    const pending = new Set(last.doubtful);
    items.changesSince(last.items, (key) => pending.add(key));
    const [merged, doubtful, edits]: [typeof last.merged, string[], Edit<V>[]] = [new Map(), [], []];
    for (const key of pending) {
      const item = items.get(key);
      const { value, differs } = pair.observe(() => (item === undefined ? [] : entriesOf(graph, item, key)));
      if (differs) doubtful.push(key);
      merged.set(key, value);
      noteEdits(key, last.merged.get(key) ?? [], value, edits);
    }
    last = { items, output: merge(last.output, edits), merged, doubtful };
    return last.output;
  };
}

function define<G extends Graph, Args extends unknown[], Item, V, Out>(
  source: (graph: G, ...args: Args) => Trie<Item>,
  entriesOf: (graph: G, item: Item, key: string, ...args: Args) => readonly Entry<V>[],
  merge: Merge<V, Out>,
): (graph: G, ...args: Args) => Trie<Out> {
  const definition = {};
  return (graph, ...args) => {
    const { pair } = graph.tracker;
    if (pair) {
      const entries = (own: G, item: Item, itemKey: string) => entriesOf(own, item, itemKey, ...args);
      let compute: ((own: G) => Trie<Out>) | undefined;
      return pair.value(graph, definition, args, (own) =>
        (compute ??= inTurn(pair, (it: G) => source(it, ...args), entries, merge))(own),
      );
    }
    return graph
      .cell(definition, args, (home, key) => {
        const entries = (item: Item, itemKey: string) => entriesOf(graph, item, itemKey, ...args);
        return new Each(graph.tracker, () => source(graph, ...args), entries, merge, home, key);
      })
      .get();
  };
}

/** A map of every item's entries. No two items may give the same key at the same time. */
export function deriveEach<G extends Graph, Args extends unknown[], Item, V>(
  source: (graph: G, ...args: Args) => Trie<Item>,
  entriesOf: (graph: G, item: Item, key: string, ...args: Args) => readonly Entry<V>[],
): (graph: G, ...args: Args) => Trie<V> {
  return define(source, entriesOf, (output: Trie<V>, edits: readonly Edit<V>[]) => {
    // Removals go first, since a key may pass from one item to another.
    const ordered = edits.toSorted((a, b) => Number(a.value !== undefined) - Number(b.value !== undefined));
    return output.with(ordered.map(({ key, value }) => [key, value]));
  });
}

/** Groups the items' entries by key: for each key, a map from item to value. */
export function deriveGroups<G extends Graph, Args extends unknown[], Item, V>(
  source: (graph: G, ...args: Args) => Trie<Item>,
  entriesOf: (graph: G, item: Item, key: string, ...args: Args) => readonly Entry<V>[],
): (graph: G, ...args: Args) => Trie<Trie<V>> {
  return define(source, entriesOf, (output: Trie<Trie<V>>, edits: readonly Edit<V>[]) =>
    output.with(
      Array.from(
        groupBy(edits, (edit) => edit.key),
        ([key, own]): Change<Trie<V>> => {
          const before: Trie<V> = output.get(key) ?? Trie.EMPTY;
          const group = before.with(own.map(({ item, value }) => [item, value]));
          return [key, group.size > 0 ? group : undefined];
        },
      ),
    ),
  );
}
