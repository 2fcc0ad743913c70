/**
 * A manifest with holes. `fill` makes objects of it for `luff install`, and `scripts/deploy` writes it out as a Helm
 * template, so each function here has the name, the order of arguments and the meaning of one of Helm's.
 */
import { compareText } from "../../base/order.ts";
import { isRecord } from "../../base/records.ts";
import { writeYaml } from "../../ingest/text/write.ts";

export type Form =
  /** From Helm's root object, such as `Values.image`, or from the item of the nearest `each`. */
  | { readonly type: "path"; readonly path: readonly string[] }
  | { readonly type: "call"; readonly name: keyof typeof FUNCTIONS; readonly args: readonly unknown[] }
  | { readonly type: "named"; readonly name: string; readonly body: unknown }
  /** A field, list item or object that is there only if the test holds. */
  | { readonly type: "when"; readonly test: Hole; readonly body: unknown }
  /** A list item or object for each item of a list. */
  | { readonly type: "each"; readonly list: Hole; readonly body: unknown };

/** A class, so that no plain data can be taken for one. */
export class Hole {
  readonly form: Form;

  constructor(form: Form) {
    this.form = form;
  }
}

type Mapping = Readonly<Record<string, unknown>>;

/** As in Go's templates, an empty list or mapping is false. */
const holds = (it: unknown): boolean => (typeof it === "object" && it ? Object.keys(it).length > 0 : Boolean(it));

/** Mappings merge, and anything else replaces. As in Helm's values, a null removes its key, unless kept for later. */
export function overlaid(base: unknown, top: unknown, keepsNulls = false): unknown {
  if (!isRecord(top)) return top;
  const merged = new Map(Object.entries(isRecord(base) ? base : {}));
  for (const [key, item] of Object.entries(top)) {
    if (item === null && !keepsNulls) merged.delete(key);
    else merged.set(key, overlaid(merged.get(key), item, keepsNulls));
  }
  return Object.fromEntries(merged);
}

const inKeyOrder = (_: string, it: unknown): unknown =>
  isRecord(it) ? Object.fromEntries(Object.entries(it).toSorted(([a], [b]) => compareText(a, b))) : it;

const FUNCTIONS = {
  print: (...parts: string[]) => parts.join(""),
  eq: (a: unknown, b: unknown) => a === b,
  gt: (a: number, b: number) => a > b,
  int: (it: number) => it,
  not: (it: unknown) => !holds(it),
  and: (a: unknown, b: unknown) => (holds(a) ? b : a),
  or: (a: unknown, b: unknown) => (holds(a) ? a : b),
  ternary: (yes: unknown, no: unknown, test: boolean) => (test ? yes : no),
  has: (item: unknown, list: readonly unknown[]) => list.includes(item),
  without: (list: readonly unknown[], item: unknown) => list.filter((it) => it !== item),
  keys: (mapping: Mapping) => Object.keys(mapping),
  sortAlpha: (list: readonly string[]) => list.toSorted(),
  get: (mapping: Mapping, key: string) => mapping[key],
  hasKey: (mapping: Mapping, key: string) => Object.hasOwn(mapping, key),
  kindIs: (kind: "string", it: unknown) => typeof it === kind,
  deepCopy: (it: unknown) => it,
  mergeOverwrite: (...layers: Mapping[]) => layers.reduce<unknown>((base, top) => overlaid(base, top), {}),
  toJson: (it: unknown) => JSON.stringify(it, inKeyOrder),
  toPrettyJson: (it: unknown) => JSON.stringify(it, inKeyOrder, 2),
  toYaml: (it: unknown) => writeYaml(it, { sortKeys: true }).replace(/\n$/, ""),
};

export const call = (name: keyof typeof FUNCTIONS, ...args: unknown[]): Hole => new Hole({ type: "call", name, args });
export const at = (path: string): Hole => new Hole({ type: "path", path: path.split(".") });
export const value = (path: string): Hole => at(`Values.${path}`);
export const named = (name: string, body: unknown): Hole => new Hole({ type: "named", name, body });
export const when = (test: Hole, body: unknown): Hole => new Hole({ type: "when", test, body });
export const ifSet = (hole: Hole): Hole => when(hole, hole);
export const choose = (test: Hole, yes: unknown, no: unknown): Hole => call("ternary", yes, no, test);

export const ITEM = "item";

export const each = (list: Hole, body: (item: Hole) => unknown): Hole =>
  new Hole({ type: "each", list, body: body(at(ITEM)) });

export function text(literals: TemplateStringsArray, ...holes: (Hole | string)[]): Hole {
  const parts = literals.flatMap((literal, index) => [literal, holes[index] ?? ""]);
  return call("print", ...parts.filter((part) => part !== ""));
}

const isValue = (layer: Hole | Mapping): boolean => layer instanceof Hole && layer.form.type === "path";

/** Later layers win. Helm merges in place, so it is given copies of the values. */
export const merged = (...layers: (Hole | Mapping)[]): Hole =>
  call("mergeOverwrite", ...layers.map((it) => (isValue(it) ? call("deepCopy", call("or", it, {})) : it)));

/** What a part of a template gives: one value, or for `when` and `each` any number. */
function expand(part: unknown, scope: Mapping): unknown[] {
  if (Array.isArray(part)) return [part.flatMap((item) => expand(item, scope))];
  if (!isRecord(part)) return [part];
  if (!(part instanceof Hole)) {
    const entries = Object.entries(part).flatMap(([key, item]) => expand(item, scope).map((it) => [key, it]));
    return [Object.fromEntries(entries)];
  }
  const { form } = part;
  switch (form.type) {
    case "path":
      return [form.path.reduce<unknown>((parent, key) => (isRecord(parent) ? parent[key] : undefined), scope)];
    case "call":
      return [Reflect.apply(FUNCTIONS[form.name], undefined, fill(form.args, scope) as unknown[])];
    case "named":
      return expand(form.body, scope);
    case "when":
      return holds(fill(form.test, scope)) ? expand(form.body, scope) : [];
    case "each":
      return (fill(form.list, scope) as unknown[]).flatMap((item) => expand(form.body, { ...scope, [ITEM]: item }));
  }
}

export const fill = (template: unknown, scope: Mapping): unknown => expand(template, scope)[0];
