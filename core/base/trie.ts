import { spread } from "./digest.ts";
import { groupBy } from "./order.ts";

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

const WIDTH = 16;
const LEAF_SIZE = 32;
const MAX_DEPTH = 8;
const NO_ENTRIES: Leaf<never> = { size: 0, keys: [], values: [] };
const NO_CHILDREN: readonly TrieNode<never>[] = Array.from({ length: WIDTH }, () => NO_ENTRIES);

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

function leafOf<V>(entries: Map<string, V>): Leaf<V> {
  const keys = [...entries.keys()].toSorted();
  return keys.length > 0 ? { size: keys.length, keys, values: keys.map((key) => entries.get(key)!) } : NO_ENTRIES;
}

function update<V>(node: TrieNode<V>, changes: readonly Change<V>[], depth: number): TrieNode<V> {
  if (!isLeaf(node)) return updateBranch(node, changes, depth);
  if (changes.every(([key, value]) => valueIn(node, key) === value)) return node;
  const entries = flatten(node);
  for (const [key, value] of changes) {
    if (value === undefined) entries.delete(key);
    else entries.set(key, value);
  }
  if (entries.size <= LEAF_SIZE || depth === MAX_DEPTH) return leafOf(entries);
  return updateBranch({ size: 0, children: NO_CHILDREN }, [...entries], depth);
}

function updateBranch<V>(branch: Branch<V>, changes: readonly Change<V>[], depth: number): TrieNode<V> {
  const children = [...branch.children];
  for (const [at, own] of groupBy(changes, ([key]) => slot(spread(key), depth))) {
    children[at] = update(children[at]!, own, depth + 1);
  }
  if (children.every((child, at) => child === branch.children[at])) return branch;
  const next = { size: children.reduce((sum, child) => sum + child.size, 0), children };
  return next.size > LEAF_SIZE ? next : leafOf(flatten(next));
}

function compare<V>(before: TrieNode<V>, after: TrieNode<V>, visit: (key: string, value: V | undefined) => void): void {
  if (before === after) return;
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
