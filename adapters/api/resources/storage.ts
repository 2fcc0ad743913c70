import { kindName, KINDS, type ResourceRef } from "../../../core/index.ts";

/** Unlike the mesh, the API spells a kind as its manifest does. */
export interface Ref extends ResourceRef {
  readonly group: string;
}

/**
 * Part of the stored format. No part of a ref has a slash, and keys sort by kind, namespace and name. Only a key in a
 * cluster's share has a fifth part.
 */
export const keyOf = ({ kind, namespace, name, group, cluster }: Ref): string =>
  `${kind}/${namespace}/${name}/${group}${cluster ? `/${cluster}` : ""}`;

export function refOf(key: string): Ref {
  const [kind = "", namespace = "", name = "", group = "", cluster] = key.split("/");
  return { kind, namespace, name, group, ...(cluster && { cluster }) };
}

/** As the control plane names it. */
export function meshRefOf(key: string): ResourceRef {
  const { group, kind, ...rest } = refOf(key);
  return { ...rest, kind: kindName(group, kind) };
}

const API_KINDS = new Map(
  [...KINDS].flatMap(([group, kinds]) => Array.from(kinds.keys(), (kind) => [kindName(group, kind), { group, kind }])),
);

/** For a resource of a kind that the control plane reads. */
export const keyOfMeshRef = (ref: ResourceRef): string => keyOf({ ...ref, ...API_KINDS.get(ref.kind)! });

export const describe = ({ kind, namespace, name, group = "" }: ResourceRef & Partial<Ref>): string =>
  `${kindName(group, kind)} ${namespace ? `${namespace}/` : ""}${name}`;

export interface Row {
  readonly key: string;
  /** Of the mesh, when this row last changed. */
  readonly version: number;
  /** The manifest. */
  readonly json: string;
}

export interface Transaction {
  readonly version: number;
  readonly put: readonly Row[];
  readonly remove: readonly string[];
}

/** Where a mesh's resources are kept. It is synchronous, so nothing can come between a check and its write. */
export interface ResourceStorage {
  /** Zero for a mesh that was never written. */
  readonly version: number;
  /** How many rows there are, and the characters of all their manifests. */
  readonly size: { readonly resources: number; readonly characters: number };
  get(key: string): Row | undefined;
  /** The keys that start with `prefix`, in order of their UTF-16 code units. */
  keys(prefix: string): string[];
  /** All of it or none. No one may be told of it until it would survive a crash. */
  commit(transaction: Transaction): void;
}

export class MemoryStorage implements ResourceStorage {
  version = 0;
  readonly #rows = new Map<string, Row>();
  #characters = 0;

  get size(): ResourceStorage["size"] {
    return { resources: this.#rows.size, characters: this.#characters };
  }

  get(key: string): Row | undefined {
    return this.#rows.get(key);
  }

  keys(prefix: string): string[] {
    return [...this.#rows.keys()].filter((key) => key.startsWith(prefix)).toSorted();
  }

  commit({ version, put, remove }: Transaction): void {
    for (const key of [...remove, ...put.map((row) => row.key)]) {
      this.#characters -= this.#rows.get(key)?.json.length ?? 0;
      this.#rows.delete(key);
    }
    for (const row of put) {
      this.#characters += row.json.length;
      this.#rows.set(row.key, row);
    }
    this.version = version;
  }
}
