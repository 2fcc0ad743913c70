import { type Cell, Computed, Tracker, Watch } from "./cell.ts";

/** Holds the derived values that are in use. Definitions are module constants, shared by every graph. */
export class Graph {
  readonly tracker = new Tracker();
  readonly #caches = new Map<object, Map<string, Cell>>();

  /** The cell of `definition` for these arguments. The key is the arguments themselves, so it is never incomplete. */
  cell<C extends Cell>(
    definition: object,
    args: readonly unknown[],
    make: (home: Map<string, Cell>, key: string) => C,
  ): C {
    let cache = this.#caches.get(definition);
    if (!cache) this.#caches.set(definition, (cache = new Map<string, Cell>()));
    const key = JSON.stringify(args);
    return (cache.get(key) as C | undefined) ?? make(cache, key);
  }

  watch<T>(compute: () => T, wake: () => void): Watch<T> {
    return new Watch(this.tracker, compute, wake);
  }

  /** Computes once. Values are shared for the length of the call, and kept after it only if something watches them. */
  read<T>(compute: () => T): T {
    return new Computed(this.tracker, compute).get();
  }

  /** How many derived values are held. */
  get size(): number {
    return [...this.#caches.values()].reduce((sum, cache) => sum + cache.size, 0);
  }
}

/**
 * Makes a function incremental. It runs once for each distinct set of arguments, which must be JSON data, and again
 * only when something that it read has changed. A result equal to the last one goes no further.
 */
export function derive<G extends Graph, Args extends unknown[], T>(
  compute: (graph: G, ...args: Args) => T,
): (graph: G, ...args: Args) => T {
  return (graph, ...args) =>
    graph.tracker.pair
      ? graph.tracker.pair.value(graph, compute, args, (own) => compute(own, ...args))
      : graph
          .cell(compute, args, (home, key) => new Computed(graph.tracker, () => compute(graph, ...args), home, key))
          .get();
}
