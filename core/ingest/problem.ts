import { distance } from "fastest-levenshtein";
import type { Diagnostic } from "../model/origin.ts";
import type { Path } from "./document.ts";

/** A diagnostic that does not yet know its resource or file. */
export interface Problem extends Omit<Diagnostic, "source"> {
  readonly path: Path;
  /** How many lines below the field's own it lies, for a fault in text that the field embeds. */
  readonly linesBelow?: number;
}

export const isError = (problem: Pick<Problem, "severity">): boolean => problem.severity === "error";

export const errorAt = (path: Path, message: string, code = "invalid"): Problem => ({
  severity: "error",
  code,
  message,
  path,
});

export const unsupportedAt = (path: Path, message: string): Problem => ({
  severity: "warning",
  code: "unsupported",
  message,
  path,
});

/** They look like a space, or like nothing, and to YAML they are letters. */
export const FALSE_SPACE = /[\u00a0\u2000-\u200b\u202f\u3000]/;
const FALSE_SPACES = new RegExp(FALSE_SPACE, "g");

const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;

/** Diagnostics go to logs and statuses, so a key that was pasted in the wrong place is not repeated. */
export function quote(text: string): string {
  if (text.includes("PRIVATE KEY-----")) return "a private key";
  return JSON.stringify(text.length > 80 ? `${text.slice(0, 80)}…` : text).replace(FALSE_SPACES, escaped);
}

const letters = (word: string): string => word.split("").toSorted().join("");

/** The name that `word` is a slip for: wrong case, a letter off (two in a long name), or two letters swapped. */
export function nearMiss(word: string, names: Iterable<string>): string | undefined {
  const typed = word.toLowerCase();
  let best: string | undefined;
  let least = 3;
  for (const name of names) {
    if (Math.abs(name.length - word.length) >= least) continue;
    const meant = name.toLowerCase();
    const edits = distance(typed, meant);
    if (edits < least && (edits < 2 || name.length >= 8 || letters(typed) === letters(meant))) {
      best = name;
      least = edits;
    }
  }
  return best;
}

/** The end of a message about a word that is not one of `names`. */
export function advice(word: string, names: readonly string[]): string {
  const meant = nearMiss(word, names);
  return meant === undefined ? `expected one of ${names.join(", ")}` : `did you mean ${quote(meant)}?`;
}

/** An unknown field that istiod passes over, and so is no error. */
export const ignoredFieldAt = (path: Path, meant: string | undefined): Problem => ({
  severity: "warning",
  code: "unknown-field",
  message: `unknown field, which has no effect${meant ? `; did you mean ${quote(meant)}?` : ""}`,
  path,
});

const UNPRINTABLE = /[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu;

/** `FILE:LINE: Kind ns/name: field: why`, on one line, with nothing that a terminal would act on. */
export function formatDiagnostic({ source, message }: Diagnostic): string {
  const place = source.file && source.line ? `${source.file}:${source.line}` : source.file;
  const name = source.namespace && source.name ? `${source.namespace}/${source.name}` : source.name;
  const cluster = source.cluster && `cluster ${source.cluster}`;
  return printable([place, cluster, `${source.kind} ${name}`.trim(), source.field, message].filter(Boolean).join(": "));
}

/** Escapes whatever a terminal would act on. */
export const printable = (text: string): string => text.replace(UNPRINTABLE, escaped);
