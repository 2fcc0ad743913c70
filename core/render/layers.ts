import { dequal } from "dequal";
import { Trie } from "../base/trie.ts";
import { deriveEach, deriveGroups, type Entry } from "../graph/each.ts";
import { derive } from "../graph/graph.ts";
import type { Layer, Resource } from "../model/resource.ts";
import { anyoneIn, buildsOnAnyone, type Scope } from "../resolve/caller.ts";
import { type Destination, destinations } from "../resolve/destinations.ts";
import type { Mesh } from "../resolve/mesh.ts";

/** The outbound resources of one kind: a scope's own layer, above ANYONE's where it builds on that. It may keep to `names`. */
export type Outbound<Key> = (mesh: Mesh, scope: Scope, key: Key, names?: readonly string[]) => Layer[];

export const layerOf = (resources: readonly Resource[]): Layer => Trie.of(resources.map((it) => [it.name, it]));

/** The entries that turn `shared` into `own`. Null takes one away. */
function overrides<T>(own: readonly Entry<T>[], shared: readonly Entry<T>[]): Entry<T | null>[] {
  const below = new Map(shared);
  const differing = own.filter(([key, value]) => !dequal(below.get(key), value));
  for (const [key] of own) below.delete(key);
  return [...differing, ...Array.from(below.keys(), (key): Entry<null> => [key, null])];
}

const byName = (resources: readonly Resource[]) => resources.map((it): Entry<Resource> => [it.name, it]);

function stacked<Key>(layer: (mesh: Mesh, scope: Scope, key: Key) => Layer): Outbound<Key> {
  const layers = derive((mesh: Mesh, scope: Scope, key: Key) =>
    buildsOnAnyone(scope)
      ? [layer(mesh, scope, key), layer(mesh, anyoneIn(scope.cluster), key)]
      : [layer(mesh, scope, key)],
  );
  return (mesh, scope, key) => layers(mesh, scope, key);
}

/** For resources that each belong to one host. */
export function perHost<Key>(render: (mesh: Mesh, destination: Destination, key: Key) => Resource[]): Outbound<Key> {
  return stacked(
    deriveEach(
      (mesh: Mesh, scope: Scope, _key: Key) => destinations(mesh, scope),
      (mesh, { own, shared }, _host, _scope, key) =>
        overrides(byName(render(mesh, own, key)), shared ? byName(render(mesh, shared, key)) : []),
    ),
  );
}

/** Each host's share of one resource: a scope's own, over ANYONE's where it builds on that. Null takes one away. */
export interface Shares<Share> {
  readonly own: Trie<Share | null>;
  readonly shared: Trie<Share | null>;
}

export const NO_SHARES: Shares<never> = { own: Trie.EMPTY, shared: Trie.EMPTY };

export const present = <Share>(shares: Trie<Share | null>): Share[] => shares.values().filter((it) => it !== null);

export const allOf = <Share>({ own, shared }: Shares<Share>): Share[] =>
  present(shared.size > 0 ? shared.with(own.entries()) : own);

/** What several hosts make together, by name. Null takes away what ANYONE has. */
interface Joint<Key, T> {
  every(this: void, mesh: Mesh, scope: Scope, key: Key): Trie<T | null>;
  named(this: void, mesh: Mesh, name: string, scope: Scope, key: Key): T | null;
}

/**
 * `contribute` gives a host's share of each thing, by name, and `combine` makes one thing from its shares. A scope redoes
 * only those where one of its shares differs.
 */
export function fromShares<Key, Share, T>(
  contribute: (mesh: Mesh, destination: Destination, key: Key) => Iterable<Entry<Share>>,
  combine: (mesh: Mesh, name: string, shares: Shares<Share>, key: Key) => T | undefined,
): Joint<Key, T> {
  const sharesByName = deriveGroups(
    (mesh: Mesh, scope: Scope, _key: Key) => destinations(mesh, scope),
    (mesh, { own, shared }, _host, _scope, key) =>
      overrides([...contribute(mesh, own, key)], shared ? [...contribute(mesh, shared, key)] : []),
  );
  const sharedShares = derive(
    (mesh: Mesh, name: string, cluster: Scope["cluster"], key: Key): Trie<Share | null> =>
      sharesByName(mesh, anyoneIn(cluster), key).get(name) ?? Trie.EMPTY,
  );
  function combined(mesh: Mesh, own: Trie<Share | null>, name: string, scope: Scope, key: Key) {
    const shared = buildsOnAnyone(scope) ? sharedShares(mesh, name, scope.cluster, key) : Trie.EMPTY;
    const withdrawn = own.values().filter((share) => share === null).length;
    const isEmpty = withdrawn === own.size && withdrawn === shared.size;
    return (!isEmpty && combine(mesh, name, { own, shared }, key)) || null;
  }
  const every = deriveEach(sharesByName, (mesh, own, name, scope, key): Entry<T | null>[] => [
    [name, combined(mesh, own, name, scope, key)],
  ]);
  const named: Joint<Key, T>["named"] = derive((mesh: Mesh, name: string, scope: Scope, key: Key): T | null => {
    const own = sharesByName(mesh, scope, key).get(name);
    if (own) return combined(mesh, own, name, scope, key);
    return buildsOnAnyone(scope) ? named(mesh, name, anyoneIn(scope.cluster), key) : null;
  });
  return { every, named };
}

export function layersFrom<Key>({ every, named }: Joint<Key, Resource>): Outbound<Key> {
  const layers = stacked(every);
  return (mesh, scope, key, names) =>
    names ? [layerOf(names.flatMap((name) => named(mesh, name, scope, key) ?? []))] : layers(mesh, scope, key);
}

/** Renders plans that rest on only a part of the key, so that the keys which agree in that part go through the hosts once. */
export function renderedFrom<Key, Part, Plan>(
  plans: Joint<Part, Plan>,
  partOf: (key: Key) => Part,
  render: (mesh: Mesh, plan: Plan, key: Key) => Resource,
): Joint<Key, Resource> {
  return {
    every: deriveEach(
      (mesh: Mesh, scope: Scope, key: Key) => plans.every(mesh, scope, partOf(key)),
      (mesh, plan, name, _scope, key): Entry<Resource | null>[] => [[name, plan && render(mesh, plan, key)]],
    ),
    named(mesh, name, scope, key) {
      const plan = plans.named(mesh, name, scope, partOf(key));
      return plan && render(mesh, plan, key);
    },
  };
}
