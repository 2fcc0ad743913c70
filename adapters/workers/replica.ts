import type { ControlPlane, Document } from "../../core/index.ts";
import { documentOf } from "../api/resources/manifests.ts";
import { meshRefOf, type Row } from "../api/resources/storage.ts";
import type { Update } from "./feed.ts";

/** Brings a control plane to each version that a feed completes, and never to anything in between. */
export class Replica {
  /** Undefined until the current feed has given everything once. */
  version: number | undefined;
  readonly #plane: ControlPlane;
  /** Undefined for a removal. */
  readonly #rows = new Map<string, Row | undefined>();
  #keySets: ReadonlyMap<string, string> = new Map();
  #nextKeySets: ReadonlyMap<string, string> | undefined;
  #midTransaction = true;

  constructor(plane: ControlPlane) {
    this.#plane = plane;
  }

  /** The next feed starts from nothing. What is in force stays until that feed has caught up. */
  restart(): void {
    this.version = undefined;
    this.#rows.clear();
    this.#midTransaction = true;
  }

  take({ page, keySets }: Update): void {
    this.#nextKeySets = keySets ?? this.#nextKeySets;
    if (page) {
      for (const row of page.rows) this.#rows.set(row.key, row);
      for (const key of page.removed) this.#rows.set(key, undefined);
      this.#midTransaction = !page.complete;
      if (page.complete) this.#applyRows(page.version);
    }
    if (!this.#midTransaction && this.#nextKeySets) this.#applyKeySets(this.#nextKeySets);
  }

  #applyRows(version: number): void {
    const rows = this.#rows;
    function* put(): Generator<Document> {
      for (const row of rows.values()) if (row) yield documentOf(row);
    }
    const remove = [...rows.keys()].filter((key) => !rows.get(key)).map(meshRefOf);
    this.#plane.apply({ put: put(), remove, prune: this.version === undefined, contain: true });
    rows.clear();
    this.version = version;
  }

  #applyKeySets(next: ReadonlyMap<string, string>): void {
    const { keySets } = this.#plane;
    for (const id of this.#keySets.keys()) if (!next.has(id)) keySets.forget(id);
    for (const [id, document] of next) if (this.#keySets.get(id) !== document) keySets.set(id, document);
    this.#keySets = next;
    this.#nextKeySets = undefined;
  }
}
