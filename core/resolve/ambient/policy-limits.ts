/** What ztunnel does with an AuthorizationPolicy that asks more than it can check. */
import { type AuthorizationPolicy, type Condition, type Rule, toPattern } from "../../model/authorization.ts";
import { reachesZtunnel } from "./policies.ts";
import { type Clause, clausesOf, isChecked, type Unchecked } from "./policy-rules.ts";

export interface Shortfall {
  readonly field: string;
  readonly message: string;
}

const NOUNS: Readonly<Record<Unchecked["attribute"], string>> = {
  host: "hosts",
  method: "methods",
  path: "paths",
  header: "headers",
  claim: "a token's claims",
  "token-principal": "request principals",
  "remote-ip": "remote addresses",
  "server-name": "the TLS server name",
  "filter-metadata": "a filter's metadata",
};

export const USE_A_WAYPOINT = "to enforce it, attach it to a waypoint with targetRefs";

function denialOutcome(clauses: readonly Clause<Condition>[]): string {
  const isEmptied = (tests: readonly Condition[]) => !tests.some(isChecked);
  if (clauses.some((matches) => matches.every(isEmptied))) return "this rule denies nothing";
  const wider = "denies every connection that passes its other tests";
  if (!clauses.some((matches) => matches.some(isEmptied))) return `this rule ${wider}`;
  return `an entry of from or to that tests nothing else denies nothing, and the rest of this rule ${wider}`;
}

function ruleShortfalls(rule: Rule, isAllow: boolean): string[] {
  const clauses = clausesOf(rule);
  const tests = clauses.flat(2);
  const nouns = new Set(tests.flatMap((test) => (isChecked(test) ? [] : NOUNS[test.attribute])));
  const outcome = isAllow ? "this rule allows nothing" : denialOutcome(clauses);
  const globs = tests
    .flatMap((test) => (test.attribute === "namespace" ? test.anyOf : []))
    .filter((glob) => {
      const pattern = toPattern(glob);
      return pattern.type !== "present" && pattern.value.includes("*");
    });
  return [
    ...(nouns.size > 0 ? [`ztunnel cannot check ${[...nouns].join(" or ")}, so ${outcome}; ${USE_A_WAYPOINT}`] : []),
    ...globs.map((glob) => `ztunnel takes one "*", first or last, so ${JSON.stringify(glob)} matches no namespace`),
  ];
}

/** None for a policy with targets, which is not meant for ztunnel. */
export function shortfallsOf({ action, dryRun, selector, emptySelector, rules }: AuthorizationPolicy): Shortfall[] {
  if (!selector) return [];
  if (dryRun) return [{ field: "metadata.annotations", message: "ztunnel is sent no dry run, so it reports nothing" }];
  if (action === "custom" || action === "audit") {
    const outcome = action === "custom" ? "lets connections in without asking the provider" : "audits nothing";
    const message = `ztunnel has no ${action.toUpperCase()} action, and ${outcome}; ${USE_A_WAYPOINT}`;
    return [{ field: "spec.action", message }];
  }
  if (emptySelector === "bare") {
    const message = "is empty, so ztunnel applies the policy to nothing; leave it out to select every workload";
    return [{ field: "spec.selector", message }];
  }
  return rules.flatMap((rule, index) =>
    ruleShortfalls(rule, action === "allow").map((message) => ({ field: `spec.rules[${index}]`, message })),
  );
}

export interface Acceptance {
  readonly holds: boolean;
  readonly reason: "Accepted" | "UnsupportedValue";
  readonly message: string;
}

/** The `ZtunnelAccepted` condition, which a policy with targets does not have. */
export function ztunnelAcceptance(policy: AuthorizationPolicy): Acceptance | undefined {
  if (!policy.selector) return undefined;
  const [first, ...others] = shortfallsOf(policy);
  if (!first) return { holds: true, reason: "Accepted", message: "attached to ztunnel" };
  // A condition's message is limited in length, and diagnostics list them all.
  const more = others.length > 0 ? ` (and ${others.length} more)` : "";
  const message = `${first.field}: ${first.message}${more}`;
  return { holds: reachesZtunnel(policy) && policy.emptySelector !== "bare", reason: "UnsupportedValue", message };
}
