import type { JsonObject } from "@bufbuild/protobuf";
import { Code, ConnectError } from "@connectrpc/connect";
import {
  type Census,
  type ControlPlane,
  type Diagnostic,
  type Document,
  formatDiagnostic,
  hasOwnStatus,
  shownStatus,
} from "../../../core/index.ts";
import type { Density } from "./density.ts";
import { meshIsFull, shareLimits } from "./headroom.ts";
import { appliedOver, documentOf, duplicateFaults, nameFaults, readable, refIn, rowsOf } from "./manifests.ts";
import {
  describe,
  keyOf,
  keyOfMeshRef,
  meshRefOf,
  type Ref,
  refOf,
  type ResourceStorage,
  type Row,
  type Transaction,
} from "./storage.ts";
import { keepTrustDomain } from "./trust-domain.ts";

export interface Limits {
  /** The body of one request. */
  readonly requestBytes: number;
  /** One manifest, as JSON in UTF-8. */
  readonly resourceBytes: number;
  readonly resources: number;
  /** All manifests together, as JSON. */
  readonly meshCharacters: number;
  /** Absent, a request is limited only by its size. */
  readonly density?: Density;
  /** Absent, resources may multiply out to any size. */
  readonly census?: Census;
}

export interface RegistryOptions {
  readonly plane: ControlPlane;
  readonly storage: ResourceStorage;
  readonly limits: Limits;
}

export interface Conditions {
  readonly dryRun: boolean;
  readonly ifVersion: number | undefined;
}

export interface Written {
  readonly version: number;
  readonly changes: readonly {
    readonly ref: Ref;
    readonly action: "created" | "configured" | "unchanged" | "deleted";
  }[];
}

/** Called with the keys of each transaction, once it is in force. */
export type Listener = (keys: readonly string[]) => void;

/** Keeps a message within what a gRPC trailer can carry back. */
const MAX_FAULTS = 100;

const isExcess = ({ code, source }: Diagnostic): boolean => code === "limit" && !source.kind;

function refusal(diagnostics: readonly Diagnostic[]): ConnectError | undefined {
  const errors = diagnostics.filter(({ severity }) => severity === "error");
  if (errors.length === 0) return undefined;
  const more = errors.length > MAX_FAULTS ? [`and ${errors.length - MAX_FAULTS} more`] : [];
  const code = errors.every((error) => error.code === "limit") ? Code.ResourceExhausted : Code.InvalidArgument;
  return new ConnectError([...errors.slice(0, MAX_FAULTS).map(formatDiagnostic), ...more].join("\n"), code);
}

/** A mesh's stored resources, kept equal to what its control plane serves. Nothing is served before it is stored. */
export class Registry {
  readonly storage: ResourceStorage;
  readonly limits: Limits;
  readonly #plane: ControlPlane;
  readonly #listeners = new Set<Listener>();

  constructor({ plane, storage, limits }: RegistryOptions) {
    this.#plane = plane;
    this.storage = storage;
    this.limits = limits;
  }

  /** Puts what is stored in force. A resource that this release finds invalid is contained, and the rest is served. */
  load(): readonly Diagnostic[] {
    const { storage } = this;
    function* documents(): Generator<Document> {
      for (const key of storage.keys("")) yield documentOf(storage.get(key)!);
    }
    return this.#plane.apply({ put: documents(), prune: true, contain: true }).diagnostics;
  }

  /** `faults` are those of the documents' text, so that a refusal lists them with the rest. */
  apply(
    documents: readonly Document[],
    prune: boolean,
    conditions: Conditions,
    faults: readonly Diagnostic[] = [],
  ): Written & { diagnostics: readonly Diagnostic[]; skipped: number } {
    this.#checkVersion(conditions);
    const most = Math.max(this.limits.meshCharacters, this.storage.size.characters);
    let characters = 0;
    const rows = rowsOf(documents, (key, json) => {
      if (json !== this.storage.get(key)?.json) this.#checkSize(key, json);
      within((characters += json.length), most, "characters of manifests in the mesh");
    });
    const remove = prune ? this.storage.keys("").filter((key) => !rows.has(key) && !refOf(key).cluster) : [];
    const checked = this.#plane.apply({
      put: documents,
      remove: remove.map(meshRefOf),
      dryRun: true,
      limits: this.limits.census,
    });
    const diagnostics = [...faults, ...checked.diagnostics];
    const all = [...diagnostics, ...nameFaults(documents, diagnostics), ...duplicateFaults(documents, diagnostics)];
    const refused = refusal(all);
    if (refused)
      throw checked.diagnostics.some(isExcess) && refused.code === Code.ResourceExhausted
        ? this.#full(refused.rawMessage)
        : refused;
    if (prune && rows.size === 0) {
      throw new ConnectError("there is no resource to apply, so pruning would delete the mesh", Code.InvalidArgument);
    }
    return {
      ...this.#write(rows, remove, conditions),
      diagnostics,
      skipped: documents.filter((document) => !refIn(document)).length,
    };
  }

  /** A cluster's resources exist whatever Luff thinks of them, so no fault of their own refuses them. */
  sync(rows: ReadonlyMap<string, string>, removed: readonly string[]): readonly Diagnostic[] {
    const remove = [...new Set(removed)].filter((key) => !rows.has(key) && this.storage.get(key));
    keepTrustDomain(this.storage, rows, remove);
    const limits = shareLimits(this.limits);
    const put = Array.from(rows, ([key, json]) => documentOf({ key, json }));
    const change = { put, remove: remove.map(meshRefOf), contain: true, dryRun: true, limits: limits.census };
    const { diagnostics } = this.#plane.apply(change);
    const excess = diagnostics.find(isExcess);
    if (excess) throw this.#full(formatDiagnostic(excess));
    this.#write(rows, remove, { dryRun: false, ifVersion: undefined }, limits);
    return diagnostics;
  }

  delete(refs: readonly Ref[], ignoreMissing: boolean, conditions: Conditions): Written {
    this.#checkVersion(conditions);
    const keys = refs.flatMap((ref) => (ignoreMissing ? this.#find(ref) : this.get(ref))?.key ?? []);
    return this.#write(new Map(), [...new Set(keys)], conditions);
  }

  get(ref: Ref): Row {
    const row = this.#find(ref);
    if (row) return row;
    throw new ConnectError(`${describe(ref)} does not exist`, Code.NotFound);
  }

  /** As a reader sees them: without what is secret, and with the status that the mesh now gives each. */
  manifestsOf(rows: readonly Row[]): JsonObject[] {
    const statuses = this.#plane.watchStatuses(() => {});
    try {
      return rows.map((row) => {
        const ref = meshRefOf(row.key);
        const manifest = readable(row);
        const status = hasOwnStatus(ref.kind) ? shownStatus(manifest["status"], statuses.get(ref)) : undefined;
        return status ? { ...manifest, status: JSON.parse(JSON.stringify(status)) as JsonObject } : manifest;
      });
    } finally {
      statuses.stop();
    }
  }

  /** Returns the function that ends it. */
  listen(listener: Listener): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** As `listen`, and the keys include those of resources whose status a transaction has changed. */
  listenWithStatus(listener: Listener): () => void {
    const statuses = this.#plane.watchStatuses(() => {});
    statuses.changes();
    const stop = this.listen((keys) => listener([...keys, ...statuses.changes().map(keyOfMeshRef)]));
    return () => {
      stop();
      statuses.stop();
    };
  }

  get isWatched(): boolean {
    return this.#listeners.size > 0;
  }

  /** Records, as the whole mesh, documents that something else has put in force. */
  mirror(documents: readonly Document[]): void {
    const { storage } = this;
    const version = storage.version + 1;
    const rows = rowsOf(documents);
    const put = [...rows].flatMap(([key, json]) => (storage.get(key)?.json === json ? [] : { key, version, json }));
    const transaction = { version, put, remove: storage.keys("").filter((key) => !rows.has(key)) };
    if (put.length + transaction.remove.length === 0) return;
    storage.commit(transaction);
    this.#announce(transaction);
  }

  /** Stores a transaction that was checked elsewhere, and serves it. */
  commit(transaction: Transaction): void {
    const { put, remove } = transaction;
    this.storage.commit(transaction);
    // From the stored text, so that what is served now is what a restart would serve.
    this.#plane.apply({ put: put.map(documentOf), remove: remove.map(meshRefOf), contain: true });
    this.#announce(transaction);
  }

  #announce({ put, remove }: Transaction): void {
    const keys = [...put.map(({ key }) => key), ...remove];
    for (const listener of this.#listeners) listener(keys);
  }

  #find(ref: Ref): Row | undefined {
    const inAnyGroup = () =>
      this.storage
        .keys(keyOf({ ...ref, cluster: "" }))
        .filter((key) => refOf(key).cluster === (ref.cluster || undefined));
    const keys = ref.group ? [keyOf(ref)] : inAnyGroup();
    if (keys.length <= 1) return keys[0] === undefined ? undefined : this.storage.get(keys[0]);
    const groups = keys.map((key) => refOf(key).group).join(" and ");
    throw new ConnectError(`${describe(ref)} exists in ${groups}; name the group`, Code.InvalidArgument);
  }

  #checkVersion({ ifVersion }: Conditions): void {
    const { version } = this.storage;
    if (ifVersion === undefined || ifVersion === version) return;
    throw new ConnectError(`the mesh is at version ${version}, not ${ifVersion}`, Code.Aborted);
  }

  #checkSize(key: string, json: string): void {
    within(new TextEncoder().encode(json).length, this.limits.resourceBytes, `bytes in ${describe(refOf(key))}`);
  }

  #full(message: string): ConnectError {
    return meshIsFull(message, this.storage, this.limits);
  }

  /** A mesh that is past a limit may still shrink. */
  #checkRoom(after: number, before: number, limit: number, what: string): void {
    if (after > limit && after > before) throw this.#full(pastLimit(after, limit, what));
  }

  #write(
    rows: ReadonlyMap<string, string>,
    remove: readonly string[],
    { dryRun }: Conditions,
    limits = this.limits,
  ): Written {
    const { storage } = this;
    const version = storage.version + 1;
    let { resources, characters } = storage.size;
    const put: Row[] = [];
    const changes: Written["changes"][number][] = [];
    for (const [key, applied] of rows) {
      const stored = storage.get(key);
      const before = stored?.json;
      const json = appliedOver(stored, applied);
      changes.push({ ref: refOf(key), action: before === json ? "unchanged" : before ? "configured" : "created" });
      if (before === json) continue;
      this.#checkSize(key, json);
      put.push({ key, version, json });
      resources += before ? 0 : 1;
      characters += json.length - (before?.length ?? 0);
    }
    for (const key of remove) {
      changes.push({ ref: refOf(key), action: "deleted" });
      resources--;
      characters -= storage.get(key)!.json.length;
    }
    this.#checkRoom(resources, storage.size.resources, limits.resources, "resources in the mesh");
    this.#checkRoom(characters, storage.size.characters, limits.meshCharacters, "characters of manifests in the mesh");
    if (!dryRun && put.length + remove.length > 0) this.commit({ version, put, remove });
    return { version: storage.version, changes };
  }
}

const pastLimit = (after: number, limit: number, what: string): string =>
  `there would be ${after} ${what}, and the limit is ${limit}`;

function within(after: number, limit: number, what: string): void {
  if (after > limit) throw new ConnectError(pastLimit(after, limit, what), Code.ResourceExhausted);
}
