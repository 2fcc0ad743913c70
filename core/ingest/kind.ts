import type { Reader } from "./resource.ts";

export interface Kind {
  /** Newest first. */
  readonly versions: readonly string[];
  /** Absent for a kind that Luff knows of and does not act on. */
  readonly read?: Reader;
  /** For a kind whose absence would widen access: what stands in for an invalid one. */
  readonly fallback?: Reader;
  readonly clusterWide?: boolean;
  /** As kubectl takes it. */
  readonly shortName?: string;
  /** For a kind of which most resources are unrelated to the mesh. */
  readonly concerns?: (name: string, value: unknown) => boolean;
}

/** Names a reader without reading the import, so that the program builds only the schemas of the kinds that it meets. */
export function later(reader: () => Reader): Reader {
  const read: Reader = (value, reading) => reader()(value, reading);
  return Object.defineProperty(read, "schema", { get: () => reader().schema });
}
