interface Known<T> {
  result: { readonly value: T } | undefined;
  next: WeakMap<object, Known<T>> | undefined;
}

/**
 * Computes once for all who pass the same objects, which are told apart by identity and must not change. A result is held
 * only for as long as every one of its arguments is.
 */
export function shared<Args extends readonly object[], T>(compute: (...args: Args) => T): (...args: Args) => T {
  const root: Known<T> = { result: undefined, next: undefined };
  return (...args) => {
    let known = root;
    for (let at = 0; at < args.length; at++) {
      const below = (known.next ??= new WeakMap());
      let next = below.get(args[at]!);
      if (!next) below.set(args[at]!, (next = { result: undefined, next: undefined }));
      known = next;
    }
    return (known.result ??= { value: compute(...args) }).value;
  };
}

/** For an empty list that may become such an argument. */
export const NONE: readonly never[] = [];

export const setOf = shared((names: readonly string[]): ReadonlySet<string> => new Set(names));
