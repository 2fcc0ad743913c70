import { isRecord } from "../base/records.ts";
import type { Path } from "../ingest/document.ts";
import { errorAt, type Problem } from "../ingest/problem.ts";

type Mapping = Readonly<Record<string, unknown>>;
type Expand = (value: unknown) => unknown;

const asList: Expand = (value) => (value == null || Array.isArray(value) ? value : [value]);

const eachField =
  (expandOf: (key: string) => Expand | undefined): Expand =>
  (value) =>
    isRecord(value)
      ? Object.fromEntries(Object.entries(value).map(([key, item]) => [key, expandOf(key)?.(item) ?? item]))
      : value;

const inFields = (expands: Readonly<Record<string, Expand>>): Expand =>
  eachField((key) => (Object.hasOwn(expands, key) ? expands[key] : undefined));

const expectation = inFields({ verdict: asList, destinations: asList });

const written = inFields({
  from: asList,
  method: asList,
  url: asList,
  headers: eachField(() => asList),
  expect: (value) =>
    expectation(
      typeof value === "number" ? { status: value } : value == null || isRecord(value) ? value : { verdict: value },
    ),
});

/** A list of one may be written as its item, and an expectation as its verdict or status. */
export const inLongForm = inFields({
  defaults: written,
  cases: (value) => (Array.isArray(value) ? value.map(written) : value),
});

function emptyIn(value: unknown, path: Path): Problem[] {
  if (value !== null && typeof value !== "object") return [];
  const entries = value === null ? [] : Object.entries(value);
  if (entries.length === 0) return [errorAt(path, "is empty, so it would check nothing")];
  return entries.flatMap(([key, item]) => emptyIn(item, [...path, Array.isArray(value) ? Number(key) : key]));
}

/** Elsewhere an empty field counts as absent. In an expectation it is a slip of indentation that would let a case pass. */
export const emptyFields = (file: Mapping): Problem[] =>
  (file.cases as readonly Mapping[]).flatMap(({ expect }, index) => emptyIn(expect, ["cases", index, "expect"]));

/** A path into the long form, less the steps that `value` was not written with. */
export function asWritten([step, ...rest]: Path, value: unknown): Path {
  if (step === undefined || typeof value !== "object" || value === null) return [];
  if (typeof step === "number" && !Array.isArray(value)) return asWritten(rest, value);
  return [step, ...asWritten(rest, (value as Mapping)[step])];
}
