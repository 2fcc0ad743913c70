import { dequal } from "dequal";
import { compareText } from "./base/order.ts";
import { type Document, ingest, locate, notesOf, type Place, placeOf } from "./ingest/index.ts";
import type { Memo } from "./ingest/memo.ts";
import { Edits } from "./model/edits.ts";
import type { Facts } from "./model/facts.ts";
import type { Notes } from "./model/notes.ts";
import { type Diagnostic, type Finding, NO_RESOURCE, refKey, type ResourceRef } from "./model/origin.ts";
import { type Census, censusOf } from "./resolve/census.ts";
import type { Mesh } from "./resolve/mesh.ts";
import { replaceFacts } from "./rows.ts";
import { Translator } from "./translator.ts";

export interface Change {
  /** Resources to create or replace. Passing again a `Document` that is in force costs nothing. */
  readonly put?: Iterable<Document>;
  readonly remove?: Iterable<ResourceRef>;
  /** Removes every resource that is not in `put`. */
  readonly prune?: boolean;
  /** Reports what would happen, and changes nothing. */
  readonly dryRun?: boolean;
  /**
   * For resources that are already stored somewhere: an invalid one is reported and left out, and the rest is accepted.
   * An invalid security policy is not left out but closes what it selects.
   */
  readonly contain?: boolean;
  /** Refuses a change that takes the mesh past one of these, or further past it. Checking costs a pass over the mesh. */
  readonly limits?: Census;
  /** Shared with another control plane, it spares checking again the documents that both are given. */
  readonly memo?: Memo;
}

export interface Outcome {
  /** If false, some diagnostic is an error and nothing has changed. */
  readonly accepted: boolean;
  /** How many resources were created, removed, or changed in something that Luff reads. */
  readonly changed: number;
  readonly diagnostics: readonly Diagnostic[];
}

interface Stored {
  readonly key: string;
  readonly ref: ResourceRef;
  /** Where it was written. The document itself is not kept, since it is far larger than its facts. */
  readonly place: Place;
  readonly facts: Facts;
  readonly valid: boolean;
  readonly diagnostics: readonly Diagnostic[] | undefined;
  readonly notes: Notes | undefined;
}

const isError = ({ severity }: Diagnostic) => severity === "error";

const factsOf = ({ facts }: Stored) => facts;

function duplicate(first: Stored, second: Stored): Diagnostic {
  const { file, line } = locate(first.place, first.ref);
  const where = file === undefined ? "" : ` at ${file}${line === undefined ? "" : `:${line}`}`;
  const message = `is also defined${where}, with different content; keep one of the two`;
  return { severity: "error", code: "duplicate", message, source: locate(second.place, second.ref) };
}

/** The accepted resources. A change is checked whole before any of it reaches the mesh's tables. */
export class Store {
  readonly edits = new Edits();
  readonly #mesh: Mesh;
  readonly #translator: Translator;
  readonly #byKey = new Map<string, Stored>();
  /** Null for a document of a kind that has nothing to do with a mesh. */
  readonly #byDocument = new WeakMap<Document, Stored | null>();

  constructor(mesh: Mesh) {
    this.#mesh = mesh;
    this.#translator = new Translator(mesh);
  }

  apply({ put = [], remove = [], prune = false, dryRun = false, contain = false, limits, memo }: Change): Outcome {
    const diagnostics: Diagnostic[] = [];
    const next = this.#read(put, diagnostics, contain, memo);
    if (!contain && diagnostics.some(isError)) return { accepted: false, changed: 0, diagnostics };

    const named = prune ? [...this.#byKey.keys()] : Array.from(remove, refKey);
    const leaving = new Set(named.filter((key) => !next.has(key)));
    const excess = limits && this.#excess(limits, leaving, next);
    if (excess) return { accepted: false, changed: 0, diagnostics: [...diagnostics, excess] };
    const [before, after]: [Stored[], Stored[]] = [[], []];
    for (const key of leaving) if (this.#byKey.has(key)) before.push(this.#byKey.get(key)!);
    const changed = before.map(({ ref }) => ref);
    for (const stored of next.values()) {
      const old = this.#byKey.get(stored.key);
      if (old === stored) continue;
      if (old) before.push(old);
      after.push(stored);
      if (!old || !dequal(old.facts, stored.facts)) changed.push(stored.ref);
    }
    if (!dryRun) {
      this.#commit(before, after);
      // Only now, since the streams that this has woken have noted the count from before it.
      this.edits.add(changed);
    }
    return { accepted: true, changed: changed.length, diagnostics };
  }

  diagnostics(): Diagnostic[] {
    return [...this.#byKey.values()]
      .filter(({ diagnostics }) => diagnostics)
      .toSorted((a, b) => compareText(a.key, b.key))
      .flatMap(({ diagnostics }) => diagnostics!);
  }

  /** By `refKey`. */
  get resources(): ReadonlyMap<string, Pick<Stored, "ref" | "facts" | "place">> {
    return this.#byKey;
  }

  /** The resources that are invalid or have notes, by `refKey`. */
  dossiers(): Map<string, Pick<Stored, "ref" | "valid" | "notes">> {
    const dossiers = new Map<string, Stored>();
    for (const stored of this.#byKey.values()) if (!stored.valid || stored.notes) dossiers.set(stored.key, stored);
    return dossiers;
  }

  located({ origin, ...rest }: Finding): Diagnostic {
    const stored = this.#byKey.get(refKey(origin));
    return { ...rest, source: stored ? locate(stored.place, origin) : origin };
  }

  #excess(limits: Census, leaving: ReadonlySet<string>, next: ReadonlyMap<string, Stored>): Diagnostic | undefined {
    const count = (resources: readonly Stored[]) => censusOf(resources.map(factsOf));
    const present = [...this.#byKey.values()];
    const after = count([...present.filter(({ key }) => !leaving.has(key) && !next.has(key)), ...next.values()]);
    const what = (Object.keys(limits) as (keyof Census)[]).find(
      (name) => after[name] > limits[name] && after[name] > count(present)[name],
    );
    if (!what) return undefined;
    const message = `the mesh would have up to ${after[what]} ${what}, and the limit is ${limits[what]}`;
    return { severity: "error", code: "limit", message, source: { ...NO_RESOURCE } };
  }

  #read(documents: Iterable<Document>, diagnostics: Diagnostic[], contain: boolean, memo?: Memo): Map<string, Stored> {
    const next = new Map<string, Stored>();
    for (const document of documents) {
      const known = this.#byDocument.get(document);
      if (known === null) continue;
      const inForce = known && this.#byKey.get(known.key) === known && (known.valid || contain);
      const stored = inForce ? known : this.#ingest(document, diagnostics, memo);
      if (stored !== known) this.#byDocument.set(document, stored);
      if (!stored || !(stored.valid || contain)) continue;
      const twin = next.get(stored.key);
      if (!twin) next.set(stored.key, stored);
      else if (!dequal(twin.facts, stored.facts)) diagnostics.push(duplicate(twin, stored));
    }
    return next;
  }

  #ingest(document: Document, diagnostics: Diagnostic[], memo: Memo | undefined): Stored | null {
    const result = memo ? memo.ingest(document, this.#mesh.settings) : ingest(document, this.#mesh.settings);
    if (!result) return null;
    for (const diagnostic of result.diagnostics) diagnostics.push(diagnostic);
    const { key, ref, facts, fallback = facts } = result;
    const valid = !result.diagnostics.some(isError);
    return {
      key,
      ref,
      place: placeOf(document),
      facts: fallback,
      valid,
      diagnostics: result.diagnostics.length > 0 ? result.diagnostics : undefined,
      notes: notesOf(document.value, ref),
    };
  }

  /** A fault in a translation must not leave part of a change in force. */
  #commit(before: readonly Stored[], after: readonly Stored[]): void {
    try {
      this.#replace(before, after);
    } catch (error) {
      this.#replace(after, before);
      throw error;
    }
  }

  #replace(before: readonly Stored[], after: readonly Stored[]): void {
    for (const stored of after) this.#byKey.set(stored.key, stored);
    for (const stored of before) if (this.#byKey.get(stored.key) === stored) this.#byKey.delete(stored.key);
    replaceFacts(this.#mesh, before.map(factsOf), after.map(factsOf));
    this.#translator.settle();
  }
}
