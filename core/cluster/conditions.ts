import { isError } from "../ingest/problem.ts";
import type { Diagnostic } from "../model/origin.ts";
import { type ClusterObject, fieldOf, listAt } from "./objects.ts";

export interface Condition {
  readonly type: string;
  readonly status: "True" | "False";
  readonly reason?: string;
  readonly message?: string;
  readonly observedGeneration?: number;
}

const MAX_LISTED = 10;
const MAX_MESSAGE = 4096;

export const cutMessage = (message: string): string => message.slice(0, MAX_MESSAGE).replace(/[\ud800-\udbff]$/, "");

const conditionsOf = (object: ClusterObject) => listAt(object.status, "conditions");

/** The object's conditions with `condition` among them, or undefined if they already say that. */
export function withCondition(object: ClusterObject, condition: Condition, now: string): unknown[] | undefined {
  const wanted = { ...condition, message: condition.message && cutMessage(condition.message) };
  const all = conditionsOf(object);
  const old = all.find((it) => fieldOf(it, "type") === wanted.type);
  // When istiod rewrites a status, it drops empty strings and turns numbers into strings.
  const agrees = ([key, value = ""]: [string, unknown]) => [value, String(value)].includes(fieldOf(old, key) ?? "");
  if (Object.entries(wanted).every(agrees)) return undefined;
  const since = fieldOf(old, "status") === wanted.status ? fieldOf(old, "lastTransitionTime") : undefined;
  const next = { ...wanted, lastTransitionTime: since ?? now };
  return old ? all.map((it) => (it === old ? next : it)) : [...all, next];
}

/** The object's other conditions, or undefined if it has none of that type. */
export function withoutCondition(object: ClusterObject, type: string): unknown[] | undefined {
  const all = conditionsOf(object);
  const others = all.filter((it) => fieldOf(it, "type") !== type);
  return others.length < all.length ? others : undefined;
}

function verdict(diagnostics: readonly Diagnostic[]): Pick<Condition, "status" | "reason"> {
  if (diagnostics.some(isError)) return { status: "False", reason: "Invalid" };
  if (diagnostics.some(({ code, source }) => code === "unsupported" && source.field === undefined)) {
    return { status: "False", reason: "Unsupported" };
  }
  const warned = diagnostics.some(({ severity }) => severity === "warning");
  return { status: "True", reason: warned ? "AcceptedWithWarnings" : "Accepted" };
}

/** Each revision has a type of its own, since two that disagreed would overwrite each other for ever. */
export function acceptance(object: ClusterObject, diagnostics: readonly Diagnostic[], revision: string): Condition {
  const lines = diagnostics
    .toSorted((a, b) => Number(isError(b)) - Number(isError(a)))
    .map(({ severity, source, message }) => [severity, source.field, message].filter(Boolean).join(": "));
  const rest = lines.length > MAX_LISTED ? [`and ${lines.length - MAX_LISTED} more`] : [];
  return {
    type: revision === "default" ? "LuffAccepted" : `LuffAccepted-${revision}`,
    ...verdict(diagnostics),
    message: [...lines.slice(0, MAX_LISTED), ...rest].join("\n") || undefined,
    observedGeneration: object.metadata.generation,
  };
}
