/** The value under `key`, which is made and kept if there is none. */
export function remembered<K, V>(values: Map<K, V>, key: K, make: () => V): V {
  const known = values.get(key);
  if (known !== undefined || values.has(key)) return known as V;
  const made = make();
  values.set(key, made);
  return made;
}
