import { readFileSync } from "node:fs";
import { join } from "node:path";
import { dequal } from "dequal";
import { load } from "js-yaml";
import * as v from "valibot";
import { REPOSITORY } from "../test/interop/harness/peers.ts";
import type { Difference } from "./diff.ts";

const PLACE = {
  /** A whole path, in which `*` stands for any text. */
  at: v.string(),
  /** Each side's value, or `absent`. A string may hold `*` too. Left out, any value. */
  istiod: v.optional(v.unknown()),
  luff: v.optional(v.unknown()),
};

export const KnownSchema = v.strictObject({ reason: v.string(), ...PLACE });
export type Known = v.InferOutput<typeof KnownSchema>;

/** A difference may change a destination, TLS or a verdict only for one of these faults, or one that istio/istio has a report of. */
const EFFECTS = {
  none: "None",
  refused: "Envoy refuses istiod's",
  unchecked: "istiod skips a certificate check",
  specified: "Gateway API requires it",
  unenforced: "istiod's rule never matches",
  broken: "Traffic fails under istiod",
};

const effect = v.union([
  v.pipe(
    v.picklist(Object.keys(EFFECTS) as (keyof typeof EFFECTS)[]),
    v.transform((name) => EFFECTS[name]),
  ),
  v.pipe(
    v.number(),
    v.integer(),
    v.transform((report) => `istio/istio#${report}`),
  ),
]);

export const ReasonsSchema = v.record(
  v.string(),
  v.strictObject({
    case: v.string(),
    istiod: v.string(),
    luff: v.string(),
    effect,
    everywhere: v.optional(v.array(v.strictObject(PLACE)), []),
  }),
);

/** Every deliberate difference, by the name that scenarios cite. */
export const REASONS = v.parse(
  ReasonsSchema,
  load(readFileSync(join(REPOSITORY, "test/parity/differences.yaml"), "utf8")),
);

export const GENERAL: readonly Known[] = Object.entries(REASONS).flatMap(([reason, { everywhere }]) =>
  everywhere.map((place) => ({ reason, ...place })),
);

/** Each reason as a row of the table in docs/compatibility.md. */
export const reasonRows = (): string[] =>
  Object.entries(REASONS).map(([name, it]) => {
    const code = it.effect === EFFECTS.none ? "No effect" : `\`move-${name}\``;
    return `| ${it.case} | ${it.istiod} | ${it.luff} | ${it.effect} | ${code} |`;
  });

const literal = (text: string) => text.replaceAll(/[^\w ]/g, "\\$&");
const globs = (pattern: string, text: string) =>
  new RegExp(`^${pattern.split("*").map(literal).join(".*")}$`).test(text);

function fits(expected: unknown, actual: unknown = "absent"): boolean {
  if (typeof expected === "string" && typeof actual === "string") return globs(expected, actual);
  return expected === undefined || dequal(expected, actual);
}

export const explains = (known: Known, { path, left, right }: Difference): boolean =>
  fits(known.istiod, left) && fits(known.luff, right) && globs(known.at, path);
