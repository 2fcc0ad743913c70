/** Why nothing allows a request. The verdict is the served bytes' alone: this only puts it in the policy's words. */
import { sortedSet } from "../../base/order.ts";
import type { Alternative, AuthorizationPolicy, Condition, Rule } from "../../model/authorization.ts";
import type { Origin, Source } from "../../model/origin.ts";
import type { Note } from "../connection.ts";
import { tried } from "./logic.ts";
import { attributeName, type Facts, failureOf, fieldOf, listed } from "./wording.ts";

/** How one kind of proxy judges a rule. */
export interface Judge {
  readonly facts: Facts;
  holds(condition: Condition): boolean;
  /** A condition that this proxy cannot test voids an allow rule. */
  isBlindTo(condition: Condition): boolean;
  /** Why not, as in "it tests method, which …". */
  readonly blindness: string;
  locate(origin: Origin): Source;
}

export const policyText = ({ kind, namespace, name }: Origin): string => `${kind} ${namespace}/${name}`;

/** A policy with no rules, or one that stands in for an invalid policy, has no rule to point at. */
export const ruleOrigin = ({ origin, rules, standsIn }: AuthorizationPolicy, index: number): Origin =>
  standsIn || !rules[index]?.callers.length ? origin : { ...origin, field: `spec.rules[${index}]` };

export function ruleText(policy: AuthorizationPolicy, index: number): string {
  const name = policyText(policy.origin);
  return policy.standsIn ? `${name}, which is invalid and fails closed` : `rules[${index}] of ${name}`;
}

/** A rule that denies is enforced without the conditions that its proxy cannot test, and so denies more. */
export const lostText = (lost: readonly Condition[], blindness: string): string =>
  lost.length > 0 ? `, without its test of ${listed(sortedSet(lost.map(attributeName)))}, ${blindness}` : "";

interface Miss {
  readonly condition: Condition;
  /** Which of its side's alternatives has it. */
  readonly entry: number;
  readonly side: keyof typeof SIDES;
}

const SIDES = { from: "source", to: "operation" };

/** One side of a rule, by the alternative that comes closest. */
function closest(alternatives: readonly Alternative<Condition>[], side: Miss["side"], judge: Judge) {
  const unseen: Miss[] = [];
  const judged = alternatives.map(({ allOf }, entry) => {
    const failed: Miss[] = [];
    let held = 0;
    for (const condition of allOf) {
      if (judge.isBlindTo(condition)) unseen.push({ condition, entry, side });
      else if (tried(() => judge.holds(condition)) === false) failed.push({ condition, entry, side });
      else held++;
    }
    return { failed, held, unseen };
  });
  return judged.reduce((a, b) => ((a.failed.length - b.failed.length || b.held - a.held) > 0 ? b : a));
}

const PLACES = new Set<Condition["attribute"]>(["host", "path", "port"]);

function attempt({ callers, operations }: Rule, judge: Judge) {
  const from = closest(callers, "from", judge);
  const to = closest(operations, "to", judge);
  const unseen = [...from.unseen, ...to.unseen].slice(0, 1);
  return {
    misses: [...from.failed, ...to.failed, ...unseen],
    // Of two rules that fail equally, one that is about this destination says more, and then one for this caller.
    elsewhere: to.failed.filter(({ condition }) => PLACES.has(condition.attribute)).length,
    strangers: from.failed.length,
    held: from.held + to.held,
  };
}

type Attempt = ReturnType<typeof attempt>;

const byNearness = (a: Attempt, b: Attempt): number =>
  a.misses.length - b.misses.length || a.elsewhere - b.elsewhere || a.strangers - b.strangers || b.held - a.held;

function nearestOf(policies: readonly AuthorizationPolicy[], judge: Judge): Note["nearest"] {
  let best: (Attempt & { policy: AuthorizationPolicy; index: number }) | undefined;
  for (const policy of policies) {
    for (const [index, rule] of policy.rules.entries()) {
      const own = rule.callers.length > 0 ? attempt(rule, judge) : undefined;
      if (own?.misses[0] && (!best || byNearness(own, best) < 0)) best = { policy, index, ...own };
    }
  }
  if (!best) return undefined;
  const origin = ruleOrigin(best.policy, best.index);
  return {
    source: judge.locate(origin),
    failed: best.misses.map(({ condition }) =>
      judge.isBlindTo(condition)
        ? `the rule allows nothing here: it tests ${attributeName(condition)}, ${judge.blindness}`
        : failureOf(condition, judge.facts),
    ),
    failedAt: best.misses.map(({ condition, side, entry }) =>
      judge.locate({ ...origin, field: `${origin.field}.${fieldOf(condition, `${side}[${entry}].${SIDES[side]}`)}` }),
    ),
  };
}

/** `policies` are the ALLOW policies in force, none of whose rules matched. */
export function nothingAllows(policies: readonly AuthorizationPolicy[], judge: Judge): Omit<Note, "stage"> {
  const nearest = nearestOf(policies, judge);
  const [first] = policies;
  if (!first) return { decision: "no ALLOW rule matches" };
  if (!nearest) {
    const why = first.standsIn ? "is invalid and fails closed" : "allows nothing";
    return {
      decision: `no ALLOW rule matches: ${policyText(first.origin)} ${why}`,
      source: judge.locate(first.origin),
    };
  }
  const names = listed(policies.map(({ origin }) => `${origin.namespace}/${origin.name}`));
  return { decision: `no ALLOW rule matches in AuthorizationPolicy ${names}`, source: nearest.source, nearest };
}
