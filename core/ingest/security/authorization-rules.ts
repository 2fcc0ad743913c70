import * as v from "valibot";
import {
  type Alternative,
  type CallerCondition,
  type Condition,
  isOfOperation,
  type Rule,
} from "../../model/authorization.ts";
import type { Path } from "../document.ts";
import { advice, errorAt, quote } from "../problem.ts";
import type { Reading } from "../resource.ts";
import { anything, textUnless } from "../schema/scalars.ts";
import { atLeastOne, fields, listOf, type Output, required, ruled, type Schema } from "../schema/structure.ts";
import { type Attribute, attributeAt, KEYS, OPERATION_FIELDS, SOURCE_FIELDS } from "./authorization-conditions.ts";

type Attributes = Readonly<Record<string, Attribute>>;
type Lists = Readonly<Record<string, unknown>>;

/** The items are checked once it is known what attribute they are for. */
const valueList = listOf(anything);

const negationOf = (field: string) => `not${field.charAt(0).toUpperCase()}${field.slice(1)}`;

/** An empty one would match everything, which nobody who wrote it meant. */
function listsOf(attributes: Attributes) {
  const names = Object.keys(attributes).flatMap((field) => [field, negationOf(field)]);
  return required(ruled(fields(Object.fromEntries(names.map((name) => [name, valueList]))), atLeastOne(...names)));
}

const conditionKey = textUnless((key) =>
  attributeAt(key) ? undefined : `unknown key ${quote(key)}; ${advice(key, KEYS)}`,
);

/** istiod cannot tell an empty list from none, and a template that had no items to list gives one. */
function alternatives<T>(item: Schema<T>, what: string, max?: number): Schema<T[] | undefined> {
  const list = listOf(item, { max });
  const message = `is empty, so the rule matches every ${what}`;
  return {
    ...v.pipe(
      list,
      v.transform((items) => (items.length > 0 ? items : undefined)),
    ),
    remark: (value) =>
      Array.isArray(value) && value.length === 0
        ? { severity: "warning", code: "no-effect", path: [], message }
        : undefined,
  };
}

const rule = fields({
  from: alternatives(fields({ source: listsOf(SOURCE_FIELDS) }), "caller", 512),
  to: alternatives(fields({ operation: listsOf(OPERATION_FIELDS) }), "operation"),
  when: listOf(
    ruled(
      fields({ key: required(conditionKey), values: valueList, notValues: valueList }),
      atLeastOne("values", "notValues"),
    ),
  ),
});

const MAX_COPIES = 100_000;

/** A proxy is sent each `when` once for every alternative, so a short policy could otherwise grow without bound. */
export const rules = ruled(listOf(rule, { max: 512 }), (written, refuse) => {
  let copies = 0;
  for (const { from = [], to = [], when = [] } of written) {
    const size = when.reduce((sum, { values = [], notValues = [] }) => sum + values.length + notValues.length, 0);
    copies += size * Math.max(from.length, to.length);
  }
  if (copies > MAX_COPIES) refuse(`would repeat over ${MAX_COPIES} values of when; use fewer entries in from and to`);
});

const conditionsOf = (attributes: Attributes, lists: Lists, path: Path, reading: Reading): Condition[] =>
  Object.entries(attributes).flatMap(([field, read]) =>
    [field, negationOf(field)].flatMap((name) => read(lists[name], name !== field, [...path, name], reading)),
  );

const isOfCaller = (condition: Condition): condition is CallerCondition => !isOfOperation(condition);

function sourceConditions(source: Lists, path: Path, reading: Reading): Condition[] {
  const conditions = conditionsOf(SOURCE_FIELDS, source, path, reading);
  const tests = (name: Condition["attribute"]) => conditions.some(({ attribute }) => attribute === name);
  if (tests("service-account") && (tests("principal") || tests("namespace"))) {
    reading.problems.push(errorAt(path, "cannot set serviceAccounts with namespaces or principals"));
  }
  return conditions;
}

/** What `when` asks for is added to every alternative of the side that it is about. */
export function toRule({ from, to, when = [] }: Output<typeof rule>, path: Path, reading: Reading): Rule {
  const always = when.flatMap((entry, index) =>
    conditionsOf({ values: attributeAt(entry.key)! }, entry, [...path, "when", index], reading).map(
      (condition): Condition => ({ ...condition, when: index }),
    ),
  );
  const side = <C extends Condition>(belongs: (it: Condition) => it is C, written: Condition[][] = [[]]) =>
    written.map((own): Alternative<C> => ({ allOf: [...own, ...always].filter(belongs) }));
  return {
    callers: side(
      isOfCaller,
      from?.map(({ source }, index) => sourceConditions(source, [...path, "from", index, "source"], reading)),
    ),
    operations: side(
      isOfOperation,
      to?.map(({ operation }, index) =>
        conditionsOf(OPERATION_FIELDS, operation, [...path, "to", index, "operation"], reading),
      ),
    ),
  };
}
