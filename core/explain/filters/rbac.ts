/** The RBAC filter of both layers: enforced rules, dry runs, audits, and the shadow rules that call an authorizer. */
import { create } from "@bufbuild/protobuf";
import {
  PermissionSchema,
  PrincipalSchema,
  type RBAC,
  RBAC_Action as Action,
} from "../../gen/envoy/config/rbac/v3/rbac_pb.ts";
import { type AuthorizationPolicy, type Condition, isOfOperation, ruleOf } from "../../model/authorization.ts";
import { permissions } from "../../render/envoy/authorization/permissions.ts";
import { principals } from "../../render/envoy/authorization/principals.ts";
import { PEER_PRINCIPAL } from "../../render/envoy/hbone/names.ts";
import { attached } from "../../resolve/attachment.ts";
import { needsHttp, withTrustDomains } from "../../resolve/authorization-rules.ts";
import { policyDomains } from "../../resolve/authorization.ts";
import type { Metadata, Note } from "../connection.ts";
import { understood } from "../decoding.ts";
import { conditionsOf, type Judge, nothingAllows, ruleOrigin, ruleText } from "../rules/nearest.ts";
import { perCondition } from "../rules/alone.ts";
import type { Facts } from "../rules/wording.ts";
import { authorOf, describeFilter } from "./authors.ts";
import { type Effect, ending, type Station } from "./filter.ts";
import { identifies, matchingPolicy, permits } from "./rbac-rules.ts";

interface Config {
  readonly rules?: RBAC | undefined;
  readonly shadowRules?: RBAC | undefined;
  readonly shadowRulesStatPrefix: string;
}

const rbacNamespace = ({ headers }: Pick<Facts, "headers">): string =>
  `envoy.filters.${headers ? "http" : "network"}.rbac`;

/** A field of a rule set that a patch may add. */
const AUDIT_LOGGING = 3;

const RULE_NAME = /^(?:istio-ext-authz-(.*)-)?ns\[([^\]]*)\]-policy\[([^\]]*)\]-rule\[(\d+)\]/;

/** A rule in the bytes, by the policy that it was written in. */
export function describeRule(station: Station, name: string, { headers }: Facts) {
  const [, provider, namespace, written, index] = RULE_NAME.exec(name) ?? [];
  const policy = written && station.mesh.authorizationPolicies.get(`AuthorizationPolicy/${namespace}/${written}`);
  if (policy && policy.rules[Number(index)]) {
    const isWidened = !headers && conditionsOf(policy.rules[Number(index)]!).some(needsHttp);
    const caveat = isWidened ? ", less its conditions about requests, as the port is handled as TCP" : "";
    const source = station.locate(ruleOrigin(policy, Number(index)));
    return { provider, what: ruleText(policy, Number(index)) + caveat, source };
  }
  const { what, ...where } = describeFilter(station, station.name);
  return { provider, what: `rule ${name} of ${what}`, ...where };
}

const alone = perCondition((condition, domains: readonly string[], tunnelled: boolean) => {
  if (isOfOperation(condition)) {
    const permission = create(PermissionSchema, permissions([{ allOf: [condition] }])[0]);
    return (facts: Facts) => permits(permission, facts);
  }
  const { callers } = withTrustDomains(ruleOf(condition), domains);
  const principal = create(PrincipalSchema, principals(callers, tunnelled)[0]);
  return (facts: Facts) => identifies(principal, facts);
});

function judgeAt(station: Station, facts: Facts): Judge {
  const [domains, tunnelled] = [policyDomains(station.mesh), Object.hasOwn(facts.filterState, PEER_PRINCIPAL)];
  return {
    facts,
    holds: (condition: Condition) => alone(condition, domains, tunnelled)(facts),
    isBlindTo: (condition) => !facts.headers && needsHttp(condition),
    blindness: "so it allows nothing on a port that is handled as TCP",
    locate: (origin) => station.locate(origin),
  };
}

function unmatched(station: Station, { policies }: RBAC, facts: Facts, dryRun: boolean): Omit<Note, "stage"> {
  const { mesh, subject, name } = station;
  const names = Object.keys(policies);
  const own: AuthorizationPolicy[] = attached(mesh, mesh.authorizationPolicies, subject).filter(
    (policy) => policy.action === "allow" && policy.dryRun === dryRun,
  );
  if (name === rbacNamespace(facts) && own.length > 0 && names.every((each) => RULE_NAME.test(each))) {
    return nothingAllows(own, judgeAt(station, facts));
  }
  const { what, ...where } = describeFilter(station, name);
  const isPlugin = (authorOf(station, name)?.kind ?? "EnvoyFilter") !== "EnvoyFilter";
  return { decision: isPlugin ? `${what} cannot be loaded, and fails closed` : `no rule of ${what} matches`, ...where };
}

/** What one set of rules makes of a request. An audit or a deny that does not match has nothing to say. */
function judged(station: Station, rules: RBAC, facts: Facts, dryRun: boolean) {
  const name = matchingPolicy(rules, facts);
  const allows = rules.action === Action.LOG || (name !== undefined) === (rules.action === Action.ALLOW);
  if (name === undefined) return { allows, said: allows ? undefined : unmatched(station, rules, facts, dryRun) };
  const { provider, what, ...where } = describeRule(station, name, facts);
  const verb = rules.action === Action.LOG ? "audited" : allows ? "allowed" : "denied";
  const why = provider === undefined ? "" : `, as its provider ${provider} is unknown or not the workload's only one`;
  return { allows, name, provider, said: { decision: `${verb} by ${what}${why}`, ...where } };
}

/** What passes is the metadata, in which shadow rules leave their result for a later filter. */
export function rbac(station: Station, config: Config, facts: Facts): Effect<Metadata> {
  const { rules, shadowRules, shadowRulesStatPrefix: prefix } = config;
  const notes: Note[] = [];
  let { metadata } = facts;
  if (shadowRules) {
    const { allows, name, provider, said } = judged(station, understood(shadowRules, [AUDIT_LOGGING]), facts, true);
    const namespace = rbacNamespace(facts);
    const result = {
      [`${prefix}shadow_engine_result`]: allows ? "allowed" : "denied",
      ...(name !== undefined && { [`${prefix}shadow_effective_policy_id`]: name }),
    };
    metadata = { ...metadata, [namespace]: { ...metadata[namespace], ...result } };
    if (said && provider === undefined) {
      notes.push({ stage: "authorization", ...said, decision: `dry run, not enforced: ${said.decision}` });
    }
  }
  if (!rules) return { notes, passed: metadata };
  const { allows, said } = judged(station, understood(rules, [AUDIT_LOGGING]), { ...facts, metadata }, false);
  const note = said ?? (rules.action === Action.DENY ? { decision: "no DENY rule matches" } : undefined);
  if (allows) return { notes: note ? [...notes, { stage: "authorization", ...note }] : notes, passed: metadata };
  const end = { verdict: "denied", ...(facts.headers && { status: 403 }) } as const;
  return ending(end, { stage: "authorization", ...said! }, notes);
}
