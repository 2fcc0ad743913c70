/** Puts what an RBAC filter has decided in the words of the policies that it was made from. */
import { create } from "@bufbuild/protobuf";
import { PermissionSchema, PrincipalSchema, type RBAC } from "../../gen/envoy/config/rbac/v3/rbac_pb.ts";
import { type Condition, conditionsOf, isOfOperation, ruleOf } from "../../model/authorization.ts";
import { permissions } from "../../render/envoy/authorization/permissions.ts";
import { principals } from "../../render/envoy/authorization/principals.ts";
import { PEER_PRINCIPAL } from "../../render/envoy/hbone/names.ts";
import { grpcRuleName } from "../../render/grpc/servers.ts";
import { attached } from "../../resolve/attachment.ts";
import { needsHttp, withTrustDomains } from "../../resolve/authorization-rules.ts";
import { policyDomains } from "../../resolve/authorization.ts";
import { isBeyondGrpc } from "../../resolve/grpc.ts";
import type { Note } from "../connection.ts";
import { perCondition } from "../rules/alone.ts";
import { type Judge, lostText, nothingAllows, ruleOrigin, ruleText } from "../rules/nearest.ts";
import type { Facts } from "../rules/wording.ts";
import { authorOf, describeFilter } from "./authors.ts";
import type { Station } from "./filter.ts";
import { identifies, permits } from "./rbac-rules.ts";

/** The name of Luff's own filter, under which any RBAC filter also keeps its metadata. */
export const rbacName = ({ headers }: Facts): string => `envoy.filters.${headers ? "http" : "network"}.rbac`;

const RULE_NAME = /^(?:istio-ext-authz-(.*)-)?ns\[([^\]]*)\]-policy\[([^\]]*)\]-rule\[(\d+)\]/;

const isGrpc = ({ subject }: Station) => subject.proxy?.role === "grpc";

const policiesAt = ({ mesh, subject }: Station) => attached(mesh, mesh.authorizationPolicies, subject);

function writtenAs(station: Station, name: string) {
  if (isGrpc(station)) {
    const rules = policiesAt(station).flatMap((policy) => policy.rules.map((_, index) => ({ policy, index })));
    const same = rules.filter(({ policy, index }) => grpcRuleName(policy.origin, index) === name.replace(/\++$/, ""));
    return same.length === 1 ? { ...same[0]!, provider: undefined } : undefined;
  }
  const [, provider, namespace, written, index] = RULE_NAME.exec(name) ?? [];
  const policy = station.mesh.authorizationPolicies.get(`AuthorizationPolicy/${namespace}/${written}`);
  return policy?.rules[Number(index)] && { policy, index: Number(index), provider };
}

/** The conditions that cannot be tested here, and why. */
function limitsOf(station: Station, { headers }: Facts): [isBlindTo: (condition: Condition) => boolean, why: string] {
  if (isGrpc(station)) return [isBeyondGrpc, "which gRPC cannot test"];
  return [(condition) => !headers && needsHttp(condition), "which cannot be seen on a port that is handled as TCP"];
}

/** A rule in the bytes, by the policy that it was written in. `provider` is that of a CUSTOM policy. */
export function describeRule(station: Station, name: string, facts: Facts) {
  const found = writtenAs(station, name);
  if (!found) {
    const { what, ...where } = describeFilter(station, station.name);
    return { provider: undefined, what: `rule ${name} of ${what}`, ...where };
  }
  const { policy, index, provider } = found;
  const [isBlindTo, why] = limitsOf(station, facts);
  const what = ruleText(policy, index) + lostText(conditionsOf(policy.rules[index]!).filter(isBlindTo), why);
  return { provider, what, source: station.locate(ruleOrigin(policy, index)) };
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
  const testOf = alone(policyDomains(station.mesh), Object.hasOwn(facts.filterState, PEER_PRINCIPAL));
  const [isBlindTo, blindness] = limitsOf(station, facts);
  const holds = (condition: Condition) => testOf(condition)(facts);
  return { facts, holds, isBlindTo, blindness, locate: (origin) => station.locate(origin) };
}

/** Why none of these allow rules matches. */
export function unmatched(station: Station, { policies }: RBAC, facts: Facts, dryRun: boolean): Omit<Note, "stage"> {
  const { name } = station;
  const own = policiesAt(station).filter((policy) => policy.action === "allow" && policy.dryRun === dryRun);
  const isLuffs =
    isGrpc(station) || (name === rbacName(facts) && Object.keys(policies).every((it) => RULE_NAME.test(it)));
  if (isLuffs && own.length > 0) return nothingAllows(own, judgeAt(station, facts));
  const { what, ...where } = describeFilter(station, name);
  const isPlugin = (authorOf(station, name)?.kind ?? "EnvoyFilter") !== "EnvoyFilter";
  return { decision: isPlugin ? `${what} cannot be loaded, and fails closed` : `no rule of ${what} matches`, ...where };
}
