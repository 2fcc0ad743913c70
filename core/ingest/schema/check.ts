import * as v from "valibot";
import { isRecord } from "../../base/records.ts";
import type { Path } from "../document.ts";
import { advice, errorAt, nearMiss, type Problem, quote, unsupportedAt } from "../problem.ts";
import type { FieldsLayout, Schema } from "./structure.ts";

interface Survey {
  readonly problems: Problem[];
  readonly path: (string | number)[];
  /** Fields filled from a misspelt one, so that one slip does not also read as a missing field. */
  readonly guessed: Path[];
}

const MAX_REMEMBERED_SLIPS = 256;

function slipFor(layout: FieldsLayout, key: string): string | undefined {
  if (layout.slips.has(key)) return layout.slips.get(key);
  const meant = nearMiss(key, layout.entries.keys());
  if (layout.slips.size < MAX_REMEMBERED_SLIPS && key.length < 64) layout.slips.set(key, meant);
  return meant;
}

function pruneFields(layout: FieldsLayout, value: Readonly<Record<string, unknown>>, survey: Survey): unknown {
  let pruned: Record<string, unknown> | undefined;
  for (const key in value) {
    const schema = layout.entries.get(key);
    const written = value[key];
    if (schema) {
      const kept = written == null ? undefined : pruneAt(key, schema, written, survey);
      if (kept === undefined) delete (pruned ??= { ...value })[key];
      else if (kept !== written) (pruned ??= { ...value })[key] = kept;
      continue;
    }
    const meant = slipFor(layout, key);
    if (meant !== undefined && !Object.hasOwn(value, meant)) {
      const message = `unknown field; did you mean ${quote(meant)}?`;
      survey.problems.push(errorAt([...survey.path, key], message, "unknown-field"));
      survey.guessed.push([...survey.path, meant]);
      (pruned ??= { ...value })[meant] = written;
    } else if (layout.strangers === "error") {
      const message = `unknown field; ${advice(key, [...layout.entries.keys()])}`;
      survey.problems.push(errorAt([...survey.path, key], message, "unknown-field"));
    } else if (layout.strangers === "warning") {
      survey.problems.push(unsupportedAt([...survey.path, key], "Luff does not know this field, so it has no effect"));
    }
  }
  return pruned ?? value;
}

function pruneAt(step: string | number, schema: Schema, value: unknown, survey: Survey): unknown {
  if (!schema.layout && !schema.remark) return value;
  survey.path.push(step);
  const pruned = prune(schema, value, survey);
  survey.path.pop();
  return pruned;
}

/** Drops null fields, as the API server does, and reports what valibot has no notion of. Copies only what it changes. */
function prune({ layout, remark }: Schema, value: unknown, survey: Survey): unknown {
  const remarked = remark?.(value);
  if (remarked) survey.problems.push({ ...remarked, path: [...survey.path] });
  if (!layout) return value;
  if (layout.type === "list") {
    if (!Array.isArray(value)) return value;
    const items = value.map((item, index) => pruneAt(index, layout.item, item, survey));
    return items.every((item, index) => item === value[index]) ? value : items;
  }
  if (!isRecord(value)) return value;
  if (layout.type === "fields") return pruneFields(layout, value, survey);
  if (!layout.item.layout) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, pruneAt(key, layout.item, item, survey)]));
}

/** Adds every problem of `value` to `problems`, and gives the value as typed, unless it cannot be. */
export function check<T>(schema: Schema<T>, value: unknown, problems: Problem[], root: Path = []): T | undefined {
  const survey: Survey = { problems, path: [...root], guessed: [] };
  const result = v.safeParse(schema, prune(schema, value, survey));
  if (result.success) return survey.guessed.length === 0 ? result.output : undefined;
  for (const issue of result.issues) {
    const path = [...root, ...(issue.path ?? []).map(({ key }) => (typeof key === "number" ? key : String(key)))];
    const guessed = survey.guessed.some((field) => field.every((step, index) => step === path[index]));
    if (!guessed) problems.push(errorAt(path, issue.message));
  }
  return undefined;
}
