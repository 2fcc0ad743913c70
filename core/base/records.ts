export const isRecord = (value: unknown): value is Readonly<Record<string, unknown>> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** A copy without the keys that are undefined, so that spreading it overrides only what it sets. */
export function compact<T extends object>(record: T): T {
  const set: Partial<T> = {};
  for (const key in record) if (record[key] !== undefined) set[key] = record[key];
  return set as T;
}

/** For a key that a user wrote: assigning to `__proto__` would set the prototype. */
export function setOwn(record: Record<string, unknown>, key: string, value: unknown): void {
  if (key !== "__proto__") record[key] = value;
  else Object.defineProperty(record, key, { value, enumerable: true, writable: true, configurable: true });
}

export const nonEmpty = <T extends object>(collection: T | undefined): T | undefined =>
  collection && (Array.isArray(collection) ? collection : Object.keys(collection)).length > 0 ? collection : undefined;

export const omit = <T>(record: Readonly<Record<string, T>>, keys: readonly string[]): Record<string, T> =>
  Object.fromEntries(Object.entries(record).filter(([key]) => !keys.includes(key)));

/** Undefined where the path leaves the records. */
export function valueAt(value: unknown, ...path: readonly string[]): unknown {
  for (const key of path) value = isRecord(value) ? value[key] : undefined;
  return value;
}

export function textAt(value: unknown, ...path: readonly string[]): string | undefined {
  const found = valueAt(value, ...path);
  return typeof found === "string" ? found : undefined;
}
