import type { Trie } from "../base/trie.ts";
import type { Origin } from "./origin.ts";

/** One xDS resource, encoded once and shared by every stream that carries it. */
export interface Resource {
  readonly name: string;
  /** A hash of the content. */
  readonly version: string;
  /** Joined, they are the message. Resources share parts, so these are never modified. */
  readonly parts: readonly Uint8Array[];
  readonly size: number;
  /** What a client asks for by name once it has this: a cluster's endpoints, a listener's route tables. */
  readonly needs: readonly string[];
  readonly origins: readonly Origin[];
}

/** Resources by name. Null hides that name in the layers below. */
export type Layer = Trie<Resource | null>;

/** What one proxy sees of one type: its own layers first, then those that it shares with more and more others. */
export type Layers = readonly Layer[];

export function findResource(layers: Layers, name: string): Resource | undefined {
  for (const layer of layers) {
    const found = layer.get(name);
    if (found !== undefined) return found ?? undefined;
  }
  return undefined;
}

export function allResources(layers: Layers): Resource[] {
  const resources: Resource[] = [];
  const above = new Set<string>();
  // One layer holds nearly every name, so the few below it ask it, rather than have it list them all.
  const most = Math.max(...layers.map(({ size }) => size));
  const largest = layers.findIndex(({ size }) => size === most);
  layers.forEach((layer, depth) =>
    layer.forEach((resource, name) => {
      const isHidden = above.has(name) || (depth > largest && layers[largest]!.get(name) !== undefined);
      if (resource && !isHidden) resources.push(resource);
      if (depth !== largest) above.add(name);
    }),
  );
  return resources;
}

/** In the order that a stream sends them. */
export const RESOURCE_TYPES = [
  "clusters",
  "endpoints",
  "listeners",
  "routes",
  "secrets",
  "extensions",
  "names",
  "authorizations",
  "addresses",
  "workloads",
] as const;
export type ResourceType = (typeof RESOURCE_TYPES)[number];

/** These are the same for the whole fleet. `workloads` are those of `addresses` in the form that Envoy asks for. */
export type AmbientType = "authorizations" | "addresses" | "workloads";

export const perType = <T>(value: T): Record<ResourceType, T> =>
  Object.fromEntries(RESOURCE_TYPES.map((type) => [type, value])) as Record<ResourceType, T>;

/** What a proxy holds, but for its secrets. `extensions` are ECDS resources, and `names` is the DNS name table. */
export type Snapshot = Readonly<Record<Exclude<ResourceType, "secrets" | AmbientType>, readonly Resource[]>>;
