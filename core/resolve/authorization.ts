import { groupBy, sortedSet } from "../base/order.ts";
import type { Action, AuthorizationPolicy, Authorizer, Rule } from "../model/authorization.ts";
import type { ResourceRef } from "../model/origin.ts";
import { attached, type Subject } from "./attachment.ts";
import { usableAuthorizer } from "./authorization-providers.ts";
import { forConnections, withTrustDomains } from "./authorization-rules.ts";
import { type Mesh, meshConfig } from "./mesh.ts";

/** The ids of the policies that attach to a workload, sorted. */
export const authorizationFor = (mesh: Mesh, workload: Subject): string[] =>
  sortedSet(attached(mesh, mesh.authorizationPolicies, workload).map(({ id }) => id));

/** What the enforcing proxy can see: requests, or only connections. */
export type Traffic = "http" | "tcp";

/** A rule as it is enforced, and where it was written. */
export interface PlacedRule extends Rule {
  readonly policy: ResourceRef;
  readonly index: number;
}

/** What the rules match goes to the provider's authorizer, or is denied if there is none. */
export interface Delegation {
  readonly provider: string;
  readonly authorizer: Authorizer | undefined;
  readonly rules: readonly PlacedRule[];
}

/** A list is absent where no policy gives one. That differs from empty: an empty list of allow rules lets nothing in. */
export interface Stage {
  readonly action: Exclude<Action, "custom">;
  readonly enforced: readonly PlacedRule[] | undefined;
  readonly dryRun: readonly PlacedRule[] | undefined;
}

/** A request must pass every delegation, and then every stage, in order. */
export interface Enforcement {
  readonly delegations: readonly Delegation[];
  readonly stages: readonly Stage[];
}

/** The mesh's trust domains, in the order that istiod writes a principal's aliases. */
export function policyDomains(mesh: Mesh): string[] {
  const { trustDomain, trustDomainAliases } = meshConfig(mesh);
  return [trustDomain, ...trustDomainAliases];
}

function rulesOf(mesh: Mesh, policies: readonly AuthorizationPolicy[], traffic: Traffic): PlacedRule[] {
  const domains = policyDomains(mesh);
  return policies.flatMap(({ action, origin, rules }) =>
    rules.flatMap((written, index) => {
      const rule = traffic === "tcp" ? forConnections(written, action) : written;
      return rule ? { ...withTrustDomains(rule, domains), policy: origin, index } : [];
    }),
  );
}

function delegationsOf(mesh: Mesh, policies: readonly AuthorizationPolicy[], traffic: Traffic): Delegation[] {
  const byProvider = groupBy(policies, (policy) => policy.provider);
  const providers = sortedSet(policies.flatMap((policy) => policy.provider ?? []));
  return providers.flatMap((provider) => {
    // As in istiod, a workload may have one provider. With several, none is trusted to stand for the others.
    const authorizer = providers.length === 1 ? usableAuthorizer(mesh, provider) : undefined;
    if (traffic === "tcp" && authorizer?.http) return [];
    return { provider, authorizer, rules: rulesOf(mesh, byProvider.get(provider)!, traffic) };
  });
}

export function enforcementOf(mesh: Mesh, ids: readonly string[], traffic: Traffic): Enforcement {
  const policies = ids.flatMap((id) => mesh.authorizationPolicies.get(id) ?? []);
  const rulesWith = (action: Action, dryRun: boolean) => {
    const chosen = policies.filter((policy) => policy.action === action && policy.dryRun === dryRun);
    return chosen.length > 0 ? rulesOf(mesh, chosen, traffic) : undefined;
  };
  return {
    delegations: delegationsOf(mesh, policies, traffic),
    stages: (["audit", "deny", "allow"] as const)
      .map((action) => ({ action, enforced: rulesWith(action, false), dryRun: rulesWith(action, true) }))
      .filter(({ enforced, dryRun }) => enforced ?? dryRun),
  };
}
