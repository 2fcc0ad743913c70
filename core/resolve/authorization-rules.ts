import { uniqueBy } from "../base/order.ts";
import type { Action, Alternative, CallerCondition, Condition, Pattern, Rule } from "../model/authorization.ts";

const HTTP_ONLY = new Set<Condition["attribute"]>(["host", "method", "path", "header", "claim", "token-principal"]);

export const needsHttp = ({ attribute }: Condition): boolean => HTTP_ONLY.has(attribute);

/** A condition that cannot be checked must let nobody in: an allow rule is dropped, and any other assumes that it holds. */
export function withoutConditions(rule: Rule, action: Action, unchecked: (it: Condition) => boolean): Rule | undefined {
  const { callers, operations } = rule;
  const without = <C extends Condition>({ allOf }: Alternative<C>) => ({ allOf: allOf.filter((it) => !unchecked(it)) });
  if (action !== "allow") return { callers: callers.map(without), operations: operations.map(without) };
  return [...callers, ...operations].some(({ allOf }) => allOf.some(unchecked)) ? undefined : rule;
}

export const forConnections = (rule: Rule, action: Action): Rule | undefined =>
  withoutConditions(rule, action, needsHttp);

const exact = (value: string): Pattern => ({ type: "exact", value });

/** In a principal, this name stands for the mesh's trust domain, whatever that is. */
const OWN_DOMAIN = "cluster.local";

/** Only a principal that is written in full, as `DOMAIN/ns/NAMESPACE/sa/NAME`, has aliases. */
function principalAliases(pattern: Pattern, domains: readonly string[]): Pattern[] {
  if (pattern.type === "present") return [pattern];
  const [, written = "", account] = /^([^/]*)((?:\/[^/]*){4})$/.exec(pattern.value) ?? [];
  if (account === undefined) return [pattern];
  if (pattern.type === "suffix") {
    if (!domains.some((domain) => domain.endsWith(written))) return [pattern];
    const aliases = domains.map((domain) => (domain.endsWith(written) ? pattern : exact(domain + account)));
    return [...new Set(aliases)];
  }
  const isNamed = (domain: string) =>
    written.length > 1 && written.endsWith("*") ? domain.startsWith(written.slice(0, -1)) : domain === written;
  if (written !== OWN_DOMAIN && !domains.some(isNamed)) return [pattern];
  return domains.map((domain) => ({ ...pattern, value: domain + account }));
}

const domainAliases = (pattern: Pattern, domains: readonly string[]): Pattern[] =>
  pattern.type === "exact" && domains.includes(pattern.value) ? domains.map(exact) : [pattern];

/** Makes a rule that names one of the mesh's trust domains name them all. */
export function withTrustDomains(rule: Rule, domains: readonly string[]): Rule {
  const expand = (condition: CallerCondition): CallerCondition => {
    if (condition.attribute !== "principal" && condition.attribute !== "trust-domain") return condition;
    const aliases = condition.attribute === "principal" ? principalAliases : domainAliases;
    const patterns = condition.anyOf.flatMap((pattern) => aliases(pattern, domains));
    return { ...condition, anyOf: uniqueBy(patterns, (pattern) => JSON.stringify(pattern)) };
  };
  return { ...rule, callers: rule.callers.map(({ allOf }) => ({ allOf: allOf.map(expand) })) };
}
