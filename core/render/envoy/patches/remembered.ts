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
