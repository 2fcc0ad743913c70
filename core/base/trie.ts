import { spread } from "./digest.ts";

/** Sorted by key. */
interface Leaf<V> {
  readonly size: number;
  readonly keys: readonly string[];
  readonly values: readonly V[];
}
interface Branch<V> {
  readonly size: number;
  readonly children: readonly TrieNode<V>[];
}
type TrieNode<V> = Leaf<V> | Branch<V>;

/** A key and its new value. Undefined removes the key. */
export type Change<V> = readonly [key: string, value: V | undefined];

/** A change goes down through several branches, and the first leaves the key's hash with it. */
type Descending<V> = readonly [key: string, value: V | undefined, hash?: number];

const WIDTH = 16;
const LEAF_SIZE = 32;
const MAX_DEPTH = 8;
const NO_ENTRIES: Leaf<never> = { size: 0, keys: [], values: [] };
const NO_BRANCHES: Branch<never> = { size: 0, children: Array.from({ length: WIDTH }, () => NO_ENTRIES) };

const isLeaf = <V>(node: TrieNode<V>): node is Leaf<V> => "keys" in node;

function valueIn<V>({ keys, values }: Leaf<V>, key: string): V | undefined {
  const at = keys.indexOf(key);
  return at < 0 ? undefined : values[at];
}

const slot = (hash: number, depth: number): number => (hash >>> (depth * 4)) & (WIDTH - 1);

/**
 * An immutable map whose versions share structure, so that comparing two costs as much as they differ.
 * Its shape, and so its order, depends on the keys alone and never on how it was built.
 */
export class Trie<V> {
  static readonly EMPTY: Trie<never> = new Trie(NO_ENTRIES);

  // Not a #private field: structural equality has to see it.
  private readonly root: TrieNode<V>;

  private constructor(root: TrieNode<V>) {
    this.root = root;
  }

  static of<V>(entries: Iterable<readonly [string, V]>): Trie<V> {
    return (Trie.EMPTY as Trie<V>).with([...entries]);
  }

  get size(): number {
    return this.root.size;
  }

  get(key: string): V | undefined {
    let node = this.root;
    const hash = isLeaf(node) ? 0 : spread(key);
    for (let depth = 0; !isLeaf(node); depth++) node = node.children[slot(hash, depth)]!;
    return valueIn(node, key);
  }

  /** Applies the changes in order. Returns this same map if they alter nothing. */
  with(changes: readonly Change<V>[]): Trie<V> {
    const root = changes.length > 0 ? update(this.root, changes, 0) : this.root;
    return root === this.root ? this : new Trie(root);
  }

  /** The same keys with other values. `done` remembers what each node became, so a later version costs what differs. */
  map(transform: (value: V) => V, done: WeakMap<object, object>): Trie<V> {
    const root = mapped(this.root, transform, done);
    return root === this.root ? this : new Trie(root);
  }

  /** Sums up the values, a node at a time. `done` remembers each node's sum, so a later version costs what differs. */
  fold<Sum>(leaf: (values: readonly V[]) => Sum, branch: (sums: Sum[]) => Sum, done: WeakMap<object, Sum>): Sum {
    const sumOf = (node: TrieNode<V>): Sum => {
      const sum = done.get(node) ?? (isLeaf(node) ? leaf(node.values) : branch(node.children.map(sumOf)));
      done.set(node, sum);
      return sum;
    };
    return sumOf(this.root);
  }

  forEach(visit: (value: V, key: string) => void): void {
    walk(this.root, visit);
  }

  entries(): [string, V][] {
    const entries: [string, V][] = [];
    this.forEach((value, key) => entries.push([key, value]));
    return entries;
  }

  values(): V[] {
    const values: V[] = [];
    this.forEach((value) => values.push(value));
    return values;
  }

  /** Visits each key whose value is not the identical one in `before`, with its value here. */
  changesSince(before: Trie<V>, visit: (key: string, value: V | undefined) => void): void {
    compare(before.root, this.root, visit);
  }
}

function walk<V>(node: TrieNode<V>, visit: (value: V, key: string) => void): void {
  if (isLeaf(node)) for (let at = 0; at < node.size; at++) visit(node.values[at]!, node.keys[at]!);
  else for (const child of node.children) walk(child, visit);
}

function mapped<V>(node: TrieNode<V>, transform: (value: V) => V, done: WeakMap<object, object>): TrieNode<V> {
  const known = done.get(node) as TrieNode<V> | undefined;
  if (known) return known;
  let next = node;
  if (isLeaf(node)) {
    const values = node.values.map(transform);
    if (values.some((value, at) => value !== node.values[at])) next = { ...node, values };
  } else {
    const children = node.children.map((child) => mapped(child, transform, done));
    if (children.some((child, at) => child !== node.children[at])) next = { ...node, children };
  }
  done.set(node, next);
  return next;
}

function flatten<V>(node: TrieNode<V>): Map<string, V> {
  const entries = new Map<string, V>();
  walk(node, (value, key) => entries.set(key, value));
  return entries;
}

const entriesIn = <V>(node: TrieNode<V>): Descending<V>[] => {
  const entries: Change<V>[] = [];
  walk(node, (value, key) => entries.push([key, value]));
  return entries;
};

/** The leaf with a few changes made, however many keys that leaves it. */
function edited<V>(leaf: Leaf<V>, changes: readonly Descending<V>[]): Leaf<V> {
  const [keys, values] = [leaf.keys.slice(), leaf.values.slice()];
  for (const [key, value] of changes) {
    let at = keys.length;
    while (at > 0 && keys[at - 1]! >= key) at--;
    const found = at < keys.length && keys[at] === key;
    if (value === undefined) {
      if (found) for (const list of [keys, values]) list.splice(at, 1);
      continue;
    }
    for (let to = keys.length; !found && to > at; to--) {
      keys[to] = keys[to - 1]!;
      values[to] = values[to - 1]!;
    }
    keys[at] = key;
    values[at] = value;
  }
  if (keys.length === leaf.size && keys.every((key, at) => key === leaf.keys[at] && values[at] === leaf.values[at])) {
    return leaf;
  }
  // Copies have no room to spare.
  return keys.length > 0 ? { size: keys.length, keys: keys.slice(), values: values.slice() } : NO_ENTRIES;
}

function update<V>(node: TrieNode<V>, changes: readonly Descending<V>[], depth: number): TrieNode<V> {
  if (!isLeaf(node)) return updateBranch(node, changes, depth);
  if (depth === MAX_DEPTH) return edited(node, changes);
  if (changes.length <= LEAF_SIZE) {
    const leaf = edited(node, changes);
    return leaf.size <= LEAF_SIZE ? leaf : updateBranch(NO_BRANCHES, entriesIn(leaf), depth);
  }
  if (changes.every(([key, value]) => valueIn(node, key) === value)) return node;
  return updateBranch(NO_BRANCHES, entriesIn(node).concat(changes), depth);
}

function updateBranch<V>(branch: Branch<V>, changes: readonly Descending<V>[], depth: number): TrieNode<V> {
  const shares: (Descending<V>[] | undefined)[] = branch.children.map(() => undefined);
  for (const change of changes) {
    const hashed = change.length > 2 ? change : ([change[0], change[1], spread(change[0])] as const);
    (shares[slot(hashed[2]!, depth)] ??= []).push(hashed);
  }
  const children = branch.children.map((child, at) => (shares[at] ? update(child, shares[at], depth + 1) : child));
  const next = { size: children.reduce((sum, child) => sum + child.size, 0), children };
  if (next.size <= LEAF_SIZE) return edited(NO_ENTRIES, entriesIn(next));
  return children.every((child, at) => child === branch.children[at]) ? branch : next;
}

function compare<V>(before: TrieNode<V>, after: TrieNode<V>, visit: (key: string, value: V | undefined) => void): void {
  if (before === after) return;
  if (before.size === 0) return walk(after, (value, key) => visit(key, value));
  if (!isLeaf(before) && !isLeaf(after)) {
    for (let at = 0; at < WIDTH; at++) compare(before.children[at]!, after.children[at]!, visit);
    return;
  }
  if (
    isLeaf(before) &&
    isLeaf(after) &&
    before.size === after.size &&
    after.keys.every((key, at) => key === before.keys[at])
  ) {
    for (let at = 0; at < after.size; at++)
      if (before.values[at] !== after.values[at]) visit(after.keys[at]!, after.values[at]);
    return;
  }
  const old = flatten(before);
  const now = flatten(after);
  for (const [key, value] of now) if (old.get(key) !== value) visit(key, value);
  for (const key of old.keys()) if (!now.has(key)) visit(key, undefined);
}
