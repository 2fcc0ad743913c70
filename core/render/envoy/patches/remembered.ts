import type { Patch } from "../../../model/envoy-filter.ts";

interface Memory<T> {
  next?: WeakMap<object, Memory<T>>;
  known?: { readonly value: T };
}

/**
 * Runs `compute` once for each sequence of objects, told apart by identity, and forgets a result when one of them is
 * collected. The graph cannot do this job: its keys are JSON, and what gets patched is bytes that it already shares.
 */
export function remembered<Keys extends readonly object[], T>(compute: (...keys: Keys) => T): (...keys: Keys) => T {
  const root: Memory<T> = {};
  return (...keys) => {
    let memory = root;
    for (const key of keys) {
      const children = (memory.next ??= new WeakMap());
      let child = children.get(key);
      if (!child) children.set(key, (child = {}));
      memory = child;
    }
    return (memory.known ??= { value: compute(...keys) }).value;
  };
}

/** For a few lists of patches and very many subjects: each list has one table, and a subject costs one entry in it. */
export function rememberedByPatches<Subject extends object, T>(
  compute: (subject: Subject, patches: readonly Patch[]) => T,
): (subject: Subject, patches: readonly Patch[]) => T {
  const withPatches = remembered((...patches: Patch[]) => remembered((subject: Subject) => compute(subject, patches)));
  return (subject, patches) => withPatches(...patches)(subject);
}
