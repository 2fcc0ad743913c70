/** One input file, from its bytes to its documents. */
import { readFileSync } from "node:fs";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import {
  type Diagnostic,
  type Document,
  manifestsIn,
  type Memo,
  NO_RESOURCE,
  parseMeshConfig,
} from "../../../core/index.ts";
import { reasonOf } from "../failure.ts";
import { type Entry, type Listing, scan, STDIN } from "./scan.ts";

export interface Inputs {
  /** Files, directories (read recursively), or `-` for standard input. */
  readonly paths: readonly string[];
  /** For resources that name none. */
  readonly namespace?: string;
  /** A file that holds a bare MeshConfig. */
  readonly meshConfig?: string;
  readonly memo?: Memo;
}

/** The MeshConfig goes first, so that it is not taken for a manifest when it lies among them. */
export const scanInputs = ({ meshConfig, paths }: Inputs): Listing =>
  scan(meshConfig === undefined ? paths : [meshConfig, ...paths]);

export interface Input {
  readonly path: string;
  /** Undefined if the file cannot be read, and then `reason` says why. */
  readonly text?: string;
  readonly reason?: string;
}

const MAX_FILE_MIB = 128;

export async function readInput({ type, path, stamp, size = 0 }: Entry): Promise<Input> {
  if (type === "unreadable") return { path, reason: stamp };
  if (size > MAX_FILE_MIB * 2 ** 20) return { path, reason: `it is over the limit of ${MAX_FILE_MIB} MiB` };
  try {
    return { path, text: legacyHookDecode(type === "pipe" ? await drained(path) : readFileSync(path)) };
  } catch (error) {
    return { path, reason: reasonOf(error) };
  }
}

async function drained(pipe: string): Promise<Buffer> {
  if (pipe === STDIN) return (await import("node:stream/consumers")).buffer(process.stdin);
  return (await import("node:fs/promises")).readFile(pipe);
}

/** Counts the documents of one file. */
export type Report = (file: string, done: number, total: number) => void;

/** A file with this many documents may be the whole mesh, as `helm template` prints it. */
const MANY_DOCUMENTS = 500;

/** Parses each document when it is asked for, and adds what is wrong with the text to `faults`. */
export function documentsOf(input: Input, inputs: Inputs, faults: Diagnostic[], report?: Report): Iterable<Document> {
  const { path, text, reason } = input;
  const file = path === STDIN ? "<stdin>" : path;
  if (text === undefined) {
    const source = { ...NO_RESOURCE, file };
    faults.push({ severity: "error", code: "unreadable", message: `cannot be read: ${reason}`, source });
    return [];
  }
  const { meshConfig, namespace, memo } = inputs;
  const onProgress = (done: number, total: number) => {
    if (total >= MANY_DOCUMENTS) report?.(file, done, total);
  };
  if (path !== meshConfig) return manifestsIn(text, faults, { file, namespace, memo, onProgress });
  const { documents, diagnostics } = parseMeshConfig(text, { file, memo });
  for (const diagnostic of diagnostics) faults.push(diagnostic);
  return documents;
}

export interface Content {
  /** Undefined if the file cannot be read. */
  readonly text?: string;
  readonly documents: readonly Document[];
  readonly diagnostics: readonly Diagnostic[];
}

export function contentOf(input: Input, inputs: Inputs, report?: Report): Content {
  const diagnostics: Diagnostic[] = [];
  return { text: input.text, documents: [...documentsOf(input, inputs, diagnostics, report)], diagnostics };
}

/** Every input file at one moment, by path. */
export type Reading = ReadonlyMap<string, Content>;
