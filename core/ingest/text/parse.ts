import { isRecord } from "../../base/records.ts";
import { type Diagnostic, NO_RESOURCE } from "../../model/origin.ts";
import type { Document, Passage } from "../document.ts";
import { errorAt, isError, type Problem } from "../problem.ts";
import { type AliasBudget, excessIn, MAX_DOCUMENT_SIZE, TOO_LARGE } from "./limits.ts";
import { splitDocuments, splitJsonObjects } from "./split.ts";
import { readYaml } from "./yaml.ts";

export interface Parsed {
  readonly documents: Document[];
  readonly diagnostics: Diagnostic[];
}

interface ParseOptions {
  readonly file?: string;
  readonly namespace?: string;
  readonly aliases?: AliasBudget;
  /** Called before each YAML document is parsed. */
  readonly onProgress?: (done: number, total: number) => void;
  /** Spares parsing again a document whose text it has seen. */
  readonly memo?: { readonly values: Map<string, unknown> };
}

function readJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** What is not JSON goes to the YAML parser, which either reads it or names the line at fault. */
function* documentsIn(text: string, faults: Diagnostic[], options: ParseOptions): Generator<Document> {
  const { file, namespace, aliases, memo, onProgress } = options;
  const report = (passage: Passage, { severity, code, message, linesBelow = 0 }: Problem): void => {
    faults.push({ severity, code, message, source: { ...NO_RESOURCE, file, line: passage.line + linesBelow } });
  };
  const valueOf = (passage: Passage, json: unknown): unknown => {
    const remarks = faults.length;
    const value =
      memo?.values.get(passage.text) ?? json ?? readYaml(passage.text, (problem) => report(passage, problem), aliases);
    if (faults.length === remarks) memo?.values.set(passage.text, value);
    return value;
  };
  const excess = excessIn([text]);
  if (excess) return report({ text, line: 1 }, errorAt([], excess, "limit"));
  const passages = splitDocuments(text);
  for (let done = 0; done < passages.length; done++) {
    onProgress?.(done, passages.length);
    const whole = passages[done]!;
    if (whole.text.length > MAX_DOCUMENT_SIZE) {
      report(whole, errorAt([], TOO_LARGE, "limit"));
      continue;
    }
    const objects = splitJsonObjects(whole);
    const values = objects.map((object) => readJson(object.text));
    const parts = values.some(Boolean) ? objects : [whole];
    for (let at = 0; at < parts.length; at++) {
      const passage = parts[at]!;
      const value = valueOf(passage, passage === whole ? undefined : values[at]);
      if (value != null) yield { value, file, namespace, passage };
    }
  }
}

/** The API server leaves the kind and version out of the items of a typed list, such as a PodList. */
function unlist(document: Document): Document[] {
  const { value: list, within = [] } = document;
  if (!isRecord(list) || typeof list.kind !== "string" || !list.kind.endsWith("List")) return [document];
  if (!Array.isArray(list.items)) return list.items === null ? [] : [document];
  const kind = list.kind.slice(0, -"List".length);
  return list.items.flatMap((item: unknown, index) => {
    const untyped = kind !== "" && isRecord(item) && item.kind == null && item.apiVersion == null;
    const value = untyped ? { ...item, apiVersion: list.apiVersion, kind } : item;
    return unlist({ ...document, value, within: [...within, "items", index] });
  });
}

/** As `parseManifests`, a document at a time. The diagnostics are added to `faults`. */
export function* manifestsIn(text: string, faults: Diagnostic[], options: ParseOptions = {}): Generator<Document> {
  for (const document of documentsIn(text, faults, options)) yield* unlist(document);
}

/** Reads YAML or JSON as kubectl does. The diagnostics are about the text alone: resources are checked later. */
export function parseManifests(text: string, options: ParseOptions = {}): Parsed {
  const diagnostics: Diagnostic[] = [];
  return { documents: [...manifestsIn(text, diagnostics, options)], diagnostics };
}

/** Reads a file that holds one MeshConfig. An empty file stands for the defaults. */
export function parseMeshConfig(text: string, options: Omit<ParseOptions, "namespace"> = {}): Parsed {
  const { file } = options;
  const diagnostics: Diagnostic[] = [];
  const [first = { value: {}, file }, second] = Array.from(documentsIn(text, diagnostics, options));
  if (second) {
    const source = { ...NO_RESOURCE, file, line: second.passage?.line };
    diagnostics.push({ severity: "error", code: "invalid", message: "a MeshConfig file holds one document", source });
  }
  return { documents: diagnostics.some(isError) ? [] : [{ ...first, bareMeshConfig: true }], diagnostics };
}
