import { dequal } from "dequal";
import type { Settings } from "../model/facts.ts";
import type { Document } from "./document.ts";
import { ingest, type Ingested } from "./index.ts";

/** Lets two versions of a mesh parse and check only once the documents that they share. */
export class Memo {
  /** By their text, the values of the documents that parsed without a remark. */
  readonly values = new Map<string, unknown>();
  readonly #ingested = new Map<unknown, { readonly context: unknown; readonly result: Ingested }>();

  /** A result with diagnostics is not shared, since those name a file and a line. */
  ingest(document: Document, settings: Settings): Ingested | undefined {
    const { value, namespace, cluster, bareMeshConfig, discovered, withheld } = document;
    const context = [settings, namespace, cluster, bareMeshConfig, discovered, withheld];
    const known = this.#ingested.get(value);
    if (known && dequal(known.context, context)) return known.result;
    const result = ingest(document, settings);
    if (result?.diagnostics.length === 0) this.#ingested.set(value, { context, result });
    return result;
  }
}
