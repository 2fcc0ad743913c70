import { setTimeout } from "node:timers/promises";
import type { Logger } from "pino";
import { reasonOf } from "../failure.ts";
import { type Collection, hasStatus, type KubeClient, KubeError, type KubeObject, pathOf, readBody } from "./client.ts";
import { listPages, PAGE } from "./pages.ts";

export interface InformerOptions<Full extends KubeObject, Item> {
  readonly client: KubeClient;
  /** Tried in order, for a kind that clusters serve at different versions. If none is served, there are no objects. */
  readonly collections: readonly Collection[];
  readonly labelSelector?: string;
  readonly fieldSelector?: string;
  /** How often to look for a collection that is not served. Absent, every few seconds. */
  readonly absentPollMs?: number;
  /** A collection that the client may not list counts as one that is not served. */
  readonly optional?: boolean;
  readonly pageSize?: number;
  /** What to hold of an object, if anything. The rest is garbage at once. */
  keep(object: Full, collection: Collection): Item | undefined;
  /** The keys whose item has changed or gone. A whole list is one call, unless `gradual` says otherwise. */
  changed(keys: readonly string[]): void;
  /** The first list is held, and told of, page by page. */
  readonly gradual?: boolean;
  readonly log: Logger;
  readonly signal: AbortSignal;
}

type Event<Full> =
  | { readonly type: "ADDED" | "MODIFIED" | "DELETED" | "BOOKMARK"; readonly object: Full }
  | { readonly type: "ERROR"; readonly object: { readonly code: number; readonly message: string } };

interface Held<Item> {
  readonly version: string | undefined;
  readonly item: Item;
}

interface Position {
  readonly collection: Collection;
  version: string;
  /** The watch has failed, so the server that answers next may have been restored from a backup. */
  isInDoubt?: boolean;
}

export const keyOf = ({ metadata }: KubeObject): string => `${metadata.namespace ?? ""}/${metadata.name}`;

const MAX_BACKOFF_MS = 5000;
const WARN_EVERY_MS = 60_000;

/** A local copy of one collection, by list and watch. While the API server is away it keeps what it has. */
export class Informer<Full extends KubeObject, Item> {
  /** Resolves after the first list. It never rejects, as the informer keeps trying until its signal. */
  readonly synced: Promise<void>;
  readonly #options: InformerOptions<Full, Item>;
  #held = new Map<string, Held<Item>>();
  /** Where the watch resumes. Undefined when a list must come first. */
  #position: Position | undefined;
  #isAbsent = false;
  #hasListed = false;

  constructor(options: InformerOptions<Full, Item>) {
    this.#options = options;
    this.synced = new Promise((resolve) => void this.#run(resolve));
  }

  get(key: string): Item | undefined {
    return this.#held.get(key)?.item;
  }

  /** The one that is served, if any is. */
  get collection(): Collection | undefined {
    return this.#position?.collection;
  }

  keys(): IterableIterator<string> {
    return this.#held.keys();
  }

  async #run(synced: () => void): Promise<void> {
    const { signal, log, collections, absentPollMs } = this.#options;
    let lastWarned = -Infinity;
    for (let failures = 0; !signal.aborted; failures++) {
      const started = Date.now();
      let pause: number | undefined;
      try {
        if (!this.#position) await this.#list();
        synced();
        if (this.#position) await this.#watch(this.#position);
        else pause = absentPollMs;
      } catch (error) {
        if (signal.aborted) return;
        // Gone: compacted past our version. 504: the server has yet to reach it, as after a restore. 404: its CRD left.
        const lost = [404, 410, 504].some((status) => hasStatus(error, status));
        if (lost) this.#position = undefined;
        else if (this.#position) this.#position.isInDoubt = true;
        const warns = !lost && Date.now() - lastWarned > WARN_EVERY_MS;
        if (warns) lastWarned = Date.now();
        log[warns ? "warn" : "debug"]({ resource: collections[0]?.plural, reason: reasonOf(error) }, "watch failed");
      }
      if (Date.now() - started > MAX_BACKOFF_MS) failures = 0;
      const wait = (pause ?? Math.min(100 * 2 ** failures, MAX_BACKOFF_MS)) * (0.5 + Math.random() / 2);
      await setTimeout(wait, undefined, { signal }).catch(() => {});
    }
  }

  async #list(sure = false): Promise<void> {
    const before = this.#held;
    const after: typeof before = new Map();
    const { client, collections, optional } = this.#options;
    for (const collection of collections) {
      if (this.#isAbsent && !optional && !(await client.serves(collection))) continue;
      const version = await this.#readPages(collection, after).catch((error: unknown) => {
        if (!hasStatus(error, 404) && !(optional && hasStatus(error, 403))) throw error;
        after.clear();
      });
      if (version === undefined) continue;
      this.#position = { collection, version };
      break;
    }
    if (!this.#position && before.size > 0 && !sure) {
      // A server that is starting may not serve a CRD yet. Only a ready one's word that it is gone removes its objects.
      (await client.open("/readyz", { signal: this.#options.signal })).resume();
      return this.#list(true);
    }
    this.#held = after;
    this.#isAbsent = !this.#position;
    this.#hasListed = true;
    const keys = [...before.keys()].filter((key) => !after.has(key));
    for (const [key, held] of after) if (before.get(key) !== held) keys.push(key);
    if (keys.length > 0) this.#options.changed(keys);
  }

  /** With no resource version, the list is current: it cannot take this copy back in time. */
  async #readPages(collection: Collection, into: Map<string, Held<Item>>): Promise<string> {
    const { client, labelSelector, fieldSelector, signal, gradual, pageSize = PAGE } = this.#options;
    const query = { limit: `${pageSize}`, labelSelector, fieldSelector };
    return listPages<Full>(client, collection, { query, signal }, (objects, isLast) => {
      for (const object of objects) this.#hold(object, collection, into);
      if (!gradual || isLast || this.#hasListed) return;
      const keys = objects.map(keyOf).filter((key) => into.has(key));
      for (const key of keys) this.#held.set(key, into.get(key)!);
      this.#options.changed(keys);
    });
  }

  /** An object that cannot be read stays as it was last seen, and holds up no other. */
  #hold(object: Full, collection: Collection, into: Map<string, Held<Item>>): void {
    const [key, version] = [keyOf(object), object.metadata.resourceVersion];
    let held = this.#held.get(key);
    try {
      if (!held || held.version !== version) {
        const item = this.#options.keep(object, collection);
        held = item === undefined ? undefined : { version, item };
      }
    } catch (error) {
      const about = { resource: collection.plural, object: key, reason: reasonOf(error) };
      this.#options.log.error(about, "cannot read an object");
    }
    if (held) into.set(key, held);
    else into.delete(key);
  }

  /** A server that has not reached a version says so to a list, with 504. A watch would wait in silence, and miss changes. */
  async #confirm(position: Position): Promise<void> {
    const { client, fieldSelector, signal } = this.#options;
    // RBAC may allow only the name that the field selector has.
    const query = {
      limit: "1",
      resourceVersion: position.version,
      resourceVersionMatch: "NotOlderThan",
      fieldSelector,
    };
    await client.call(pathOf(position.collection), { query, metadataOnly: true, signal });
    position.isInDoubt = false;
  }

  async #watch(position: Position): Promise<void> {
    if (position.isInDoubt) await this.#confirm(position);
    const { client, labelSelector, fieldSelector, signal } = this.#options;
    const seconds = 300 + Math.floor(Math.random() * 300);
    const query = {
      watch: "true",
      allowWatchBookmarks: "true",
      resourceVersion: position.version,
      timeoutSeconds: `${seconds}`,
      labelSelector,
      fieldSelector,
    };
    const input = await client.open(pathOf(position.collection), { query, signal, timeoutMs: (seconds + 30) * 1000 });
    let unfinished = "";
    await readBody(input.setEncoding("utf8"), (text: string) => {
      const lines = text.split("\n");
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop()!;
      for (const line of lines) this.#hear(JSON.parse(line) as Event<Full>, position);
    });
  }

  #hear(event: Event<Full>, position: Position): void {
    if (event.type === "ERROR") throw new KubeError(event.object.code, event.object.message);
    const { type, object } = event;
    const key = keyOf(object);
    const before = this.#held.get(key);
    if (type === "DELETED") this.#held.delete(key);
    else if (type !== "BOOKMARK") this.#hold(object, position.collection, this.#held);
    position.version = object.metadata.resourceVersion ?? position.version;
    if (this.#held.get(key) !== before) this.#options.changed([key]);
  }
}
