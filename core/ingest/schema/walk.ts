/**
 * How mappings and lists are walked. Valibot's own containers try every field of a schema, and have no notion of
 * warnings, misspellings or null as absence. These visit only what is written, once, and leave scalars to valibot.
 */
import * as v from "valibot";
import { isRecord, setOwn } from "../../base/records.ts";
import type { Path } from "../document.ts";
import { advice, errorAt, nearMiss, type Problem, quote, unsupportedAt } from "../problem.ts";
import { MAX_PROBLEMS } from "../text/limits.ts";
import type { Entries, Schema } from "./structure.ts";

type Issue = v.BaseIssue<unknown>;
type Step = string | number;

/** It reaches each schema in the place of valibot's configuration. */
export interface Survey extends v.Config<Issue> {
  /** Those that leave a value readable. The rest are valibot's issues. */
  readonly problems: Problem[];
  readonly path: Step[];
  /** Fields filled from a misspelt one, so that one slip does not also read as a missing field. */
  readonly guessed: Path[];
}

interface Dataset {
  value: unknown;
  typed?: boolean;
  issues?: Issue[];
}

export type Walk = (dataset: Dataset, survey: Survey) => Dataset;

/** What an unknown field gives, unless it is a misspelling, which is always an error. */
export type Strangers = "error" | "warning" | "nothing";

const pathItem = (key: Step): v.UnknownPathItem => ({
  type: "unknown",
  origin: "value",
  input: undefined,
  key,
  value: undefined,
});

/** A schema like `base`, but for how it reads. It is for `check` alone, which passes the survey that a walk needs. */
export const walking = <T>(base: Schema, walk: Walk) => ({ ...base, "~run": walk }) as unknown as Schema<T>;

/** All have one shape from the start, which keeps every read of them quick. */
const datasetOf = (value: unknown): Dataset => ({ value, typed: false, issues: undefined });

/** For a dataset that no schema has read yet. */
export const runOn = (schema: Schema, dataset: Dataset, survey: Survey): Dataset =>
  schema["~run"](dataset as v.UnknownDataset, survey);

export function accepted(dataset: Dataset, value: unknown): Dataset {
  dataset.value = value;
  dataset.typed = true;
  return dataset;
}

export function run(schema: Schema, value: unknown, survey: Survey): Dataset {
  const remarked = schema.remark?.(value);
  if (remarked) survey.problems.push({ ...remarked, path: [...survey.path] });
  return runOn(schema, datasetOf(value), survey);
}

type Test = (value: unknown) => boolean;

/** By a schema's `~run`, which a schema that adds to another replaces. */
const PLAIN = new WeakMap<object, Test>();

/** Says that the schema gives back unchanged whatever passes `test`. Most values are such, and need no walk. */
export function plainIf<T>(test: Test, schema: Schema<T>): Schema<T> {
  PLAIN.set(schema["~run"], test);
  return schema;
}

const NEVER: Test = () => false;

export const plainTestOf = (schema: Schema): Test => (!schema.remark && PLAIN.get(schema["~run"])) || NEVER;

function runAt(step: Step, schema: Schema, value: unknown, survey: Survey): Dataset {
  survey.path.push(step);
  const result = run(schema, value, survey);
  survey.path.pop();
  return result;
}

/** Gives a part's value, and makes its issues those of the whole. */
function taken(whole: Dataset, step: Step, part: Dataset): unknown {
  if (!part.typed) whole.typed = false;
  if (!part.issues) return part.value;
  for (const issue of part.issues) {
    (whole.issues ??= []).push({ ...issue, path: [pathItem(step), ...(issue.path ?? [])] });
  }
  return part.value;
}

/** `typed` says that the value still has its type, so that rules may look at it. */
export function refused(dataset: Dataset, message: string, typed: boolean, field: Path = []): Dataset {
  const [first, ...rest] = field.map(pathItem);
  const path: Issue["path"] = first && [first, ...rest];
  (dataset.issues ??= []).push({ kind: "schema", type: "", input: 0, expected: null, received: "", message, path });
  dataset.typed = typed;
  return dataset;
}

export function describe(value: unknown): string {
  if (typeof value === "string") return quote(value);
  if (typeof value === "number" || typeof value === "boolean") return String(value);
  return value == null ? "empty" : Array.isArray(value) ? "a list" : "a mapping";
}

export const mustBe =
  (what: string) =>
  (issue: { readonly input: unknown }): string =>
    `must be ${what}, not ${describe(issue.input)}`;

export const isNot = (what: string, dataset: Dataset) =>
  refused(dataset, mustBe(what)({ input: dataset.value }), false);

/** A required field may still have a default. */
const missing = (schema: Schema, survey: Survey): Dataset =>
  schema.type === "optional"
    ? runOn(schema, datasetOf(undefined), survey)
    : refused(datasetOf(undefined), "is required", false);

const MAX_REMEMBERED_SLIPS = 256;

/** A field that is null counts as absent, as it does to the API server. The output's fields are in the schema's order. */
export function fieldsWalk(entries: Entries, strangers: Strangers): Walk {
  const names = Object.keys(entries);
  const fields = names.map((name, index) => {
    const schema = entries[name]!;
    return { name, index, schema, isRequired: "required" in schema, isPlain: plainTestOf(schema) };
  });
  const byName = new Map(fields.map((field) => [field.name, field]));
  /** Every Pod has the same few dozen unknown keys. */
  const slips = new Map<string, string | undefined>();

  /** Reports an unknown key, and gives the field that it is a slip for. */
  function stranger(key: string, mapping: object, { problems, path, guessed }: Survey) {
    const meant = slips.has(key) ? slips.get(key) : nearMiss(key, names);
    if (slips.size < MAX_REMEMBERED_SLIPS && key.length < 64) slips.set(key, meant);
    if (meant !== undefined && !Object.hasOwn(mapping, meant)) {
      problems.push(errorAt([...path, key], `unknown field; did you mean ${quote(meant)}?`, "unknown-field"));
      guessed.push([...path, meant]);
      return byName.get(meant);
    }
    if (strangers === "error") {
      problems.push(errorAt([...path, key], `unknown field; ${advice(key, names)}`, "unknown-field"));
    } else if (strangers === "warning") {
      problems.push(unsupportedAt([...path, key], "Luff does not know this field, so it has no effect"));
    }
    return undefined;
  }

  return (dataset, survey) => {
    const mapping = dataset.value;
    if (!isRecord(mapping)) return isNot("a mapping", dataset);
    const parts: (Dataset | undefined)[] = Array(fields.length);
    for (const key in mapping) {
      const field = byName.get(key) ?? stranger(key, mapping, survey);
      const written = mapping[key];
      if (!field || written == null) continue;
      parts[field.index] = field.isPlain(written)
        ? accepted(datasetOf(written), written)
        : runAt(field.name, field.schema, written, survey);
    }
    const output: Record<string, unknown> = {};
    accepted(dataset, output);
    for (let index = 0; index < fields.length; index++) {
      const field = fields[index]!;
      const part = parts[index] ?? (field.isRequired && missing(field.schema, survey));
      if (part) output[field.name] = taken(dataset, field.name, part);
    }
    return dataset;
  };
}

/** A collection with more issues than are ever reported is read no further, and no rule may look at it. */
function givesUp(whole: Dataset): boolean {
  if (!whole.issues || whole.issues.length <= MAX_PROBLEMS) return false;
  whole.typed = false;
  return true;
}

export const listWalk =
  (item: Schema, min: number, max: number): Walk =>
  (dataset, survey) => {
    const list = dataset.value;
    if (!Array.isArray(list)) return isNot("a list", dataset);
    dataset.typed = true;
    dataset.value = list.map((written, index) =>
      givesUp(dataset) ? undefined : taken(dataset, index, runAt(index, item, written, survey)),
    );
    if (dataset.typed && list.length < min) refused(dataset, "must not be empty", true);
    if (dataset.typed && list.length > max) refused(dataset, `must have at most ${max} items`, true);
    return dataset;
  };

export function mapWalk(key: Schema<string>, item: Schema, max: number): Walk {
  const [isPlainKey, isPlainItem] = [plainTestOf(key), plainTestOf(item)];
  return (dataset, survey) => {
    const mapping = dataset.value;
    if (!isRecord(mapping)) return isNot("a mapping", dataset);
    dataset.typed = true;
    const names = Object.keys(mapping);
    const output: Record<string, unknown> = {};
    for (const written of names) {
      if (givesUp(dataset)) break;
      const name = isPlainKey(written) ? written : (taken(dataset, written, run(key, written, survey)) as string);
      const given = mapping[written];
      const value = isPlainItem(given) ? given : taken(dataset, written, runAt(written, item, given, survey));
      setOwn(output, name, value);
    }
    if (dataset.typed && names.length > max) refused(dataset, `must have at most ${max} entries`, true);
    dataset.value = output;
    if (dataset.issues) dataset.typed = false;
    return dataset;
  };
}
