/** A rule in the form that ztunnel evaluates: every clause must hold, by any of its matches, with all of its tests. */
import { groupBy } from "../../base/order.ts";
import type { Action, Alternative, Condition, Pattern, Rule } from "../../model/authorization.ts";
import { withTrustDomains } from "../authorization-rules.ts";

const CHECKED = [
  "principal",
  "trust-domain",
  "namespace",
  "service-account",
  "source-ip",
  "destination-ip",
  "port",
] as const;

type Checked = Extract<Condition, { attribute: (typeof CHECKED)[number] }>;
export type Unchecked = Exclude<Condition, Checked>;

/** No two tests of a match that are not negated have one attribute. */
export type ConnectionTest = Exclude<Checked, { attribute: "trust-domain" }>;

/** Its matches. Unlike an alternative, a match with no tests never holds. */
export type Clause<Test = ConnectionTest> = readonly (readonly Test[])[];

export const isChecked = (condition: Condition): condition is Checked =>
  CHECKED.some((attribute) => attribute === condition.attribute);

function sideClause(side: readonly Alternative<Condition>[]): Clause<Condition>[] {
  const matches = side.map(({ allOf }) => allOf.filter(({ when }) => when === undefined));
  return matches.some((tests) => tests.length === 0) ? [] : [matches];
}

/** As the rule was written: `to`, `from`, and then each entry of `when`. */
export function clausesOf({ callers, operations }: Rule): Clause<Condition>[] {
  const common = [callers[0], operations[0]].flatMap((it) => it?.allOf.filter(({ when }) => when !== undefined) ?? []);
  const entries = groupBy(
    common.toSorted((a, b) => a.when! - b.when!),
    ({ when }) => when,
  );
  return [...sideClause(operations), ...sideClause(callers), ...Array.from(entries.values(), (tests) => [tests])];
}

function fits(pattern: Pattern, text: string): boolean {
  if (pattern.type === "present") return true;
  if (pattern.type === "exact") return text === pattern.value;
  return pattern.type === "prefix" ? text.startsWith(pattern.value) : text.endsWith(pattern.value);
}

const principalIn = (domains: readonly string[], negated: boolean): ConnectionTest[] =>
  domains.length > 0
    ? [{ attribute: "principal", anyOf: domains.map((it) => ({ type: "prefix", value: `${it}/` })), negated }]
    : [];

/**
 * ztunnel has no test of a trust domain, and takes no certificate from outside the mesh's. So the test rules out
 * those of the mesh's domains that fail it, which unlike requiring one can stand beside any other test of principals.
 */
function withoutDomainTests(tests: readonly Checked[], domains: readonly string[]): ConnectionTest[] {
  const namesPrincipals = tests.some(({ attribute, negated }) => attribute === "principal" && !negated);
  return tests.flatMap((test) => {
    if (test.attribute !== "trust-domain") return test;
    const failing = domains.filter((domain) => test.anyOf.some((pattern) => fits(pattern, domain)) === test.negated);
    if (!test.negated) return [...principalIn(namesPrincipals ? [] : domains, false), ...principalIn(failing, true)];
    // A test that rules out nobody must still be there, or its match could be empty.
    return failing.length > 0 ? principalIn(failing, true) : principalIn([""], true);
  });
}

/**
 * Undefined if the rule matches nothing. As in istiod, an allow rule with a test that ztunnel cannot make is dropped,
 * and a deny rule loses just that test, even if this leaves a match that never holds.
 */
export function forZtunnel(rule: Rule, action: Action, domains: readonly string[]): Clause[] | undefined {
  if (rule.callers.length === 0) return undefined;
  const clauses = clausesOf(withTrustDomains(rule, domains));
  if (action === "allow" && !clauses.flat(2).every(isChecked)) return undefined;
  return clauses.map((matches) => matches.map((tests) => withoutDomainTests(tests.filter(isChecked), domains)));
}
