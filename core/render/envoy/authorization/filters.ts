import { qualifiedName } from "../../../model/origin.ts";
import { RBAC_Action as Verdict, type RBACSchema } from "../../../gen/envoy/config/rbac/v3/rbac_pb.ts";
import { RBACSchema as HttpRbacSchema } from "../../../gen/envoy/extensions/filters/http/rbac/v3/rbac_pb.ts";
import { RBACSchema as TcpRbacSchema } from "../../../gen/envoy/extensions/filters/network/rbac/v3/rbac_pb.ts";
import { derive } from "../../../graph/graph.ts";
import {
  type Delegation,
  enforcementOf,
  type PlacedRule,
  type Stage,
  type Traffic,
} from "../../../resolve/authorization.ts";
import type { Mesh } from "../../../resolve/mesh.ts";
import { type Extension, extension, type Init } from "../../encoding.ts";
import { extAuthz, TCP_STAT_PREFIX } from "./ext-authz.ts";
import { metadataAt, textValue } from "./patterns.ts";
import { permissions } from "./permissions.ts";
import { principals } from "./principals.ts";

type RuleSet = Init<typeof RBACSchema>;

const RBAC_FILTER = { http: "envoy.filters.http.rbac", tcp: "envoy.filters.network.rbac" };
const VERDICTS = { allow: Verdict.ALLOW, deny: Verdict.DENY, audit: Verdict.LOG };

/** Where rules are enforced. */
interface Gate {
  readonly traffic: Traffic;
  readonly tunnelled: boolean;
}

/** Access logs and `istioctl` read the policy out of these names. */
function ruleSet(gate: Gate, action: Verdict, rules: readonly PlacedRule[], before = "", after = ""): RuleSet {
  const entries = rules.map(
    ({ policy, index, callers, operations }) =>
      [
        `${before}ns[${policy.namespace}]-policy[${qualifiedName(policy)}]-rule[${index}]${after}`,
        { permissions: permissions(operations), principals: principals(callers, gate.tunnelled) },
      ] as const,
  );
  return { action, policies: Object.fromEntries(entries) };
}

function rbac({ traffic }: Gate, config: { rules?: RuleSet; shadowRules?: RuleSet; shadowRulesStatPrefix?: string }) {
  return traffic === "http"
    ? extension(RBAC_FILTER.http, HttpRbacSchema, config)
    : extension(RBAC_FILTER.tcp, TcpRbacSchema, { ...config, statPrefix: TCP_STAT_PREFIX });
}

const stageFilter = ({ action, enforced, dryRun }: Stage, gate: Gate): Extension =>
  rbac(gate, {
    rules: enforced && ruleSet(gate, VERDICTS[action], enforced),
    shadowRules: dryRun && ruleSet(gate, VERDICTS[action], dryRun),
    // With nothing to try, istiod still names the statistics, and always after allow.
    shadowRulesStatPrefix: `istio_dry_run_${dryRun ? action : "allow"}_`,
  });

/** Shadow rules enforce nothing. They record the name of the rule that matched, which switches the check on. */
function delegationFilters({ provider, authorizer, rules }: Delegation, gate: Gate): Extension[] {
  const { traffic } = gate;
  const mark = `istio-ext-authz-${provider}`;
  if (!authorizer) {
    return [rbac(gate, { rules: ruleSet(gate, Verdict.DENY, rules, `${mark}-`, "-deny-due-to-bad-CUSTOM-action") })];
  }
  const shadowRulesStatPrefix = "istio_ext_authz_";
  const matchedRule = `${shadowRulesStatPrefix}shadow_effective_policy_id`;
  const marked = metadataAt(RBAC_FILTER[traffic], [matchedRule], textValue({ type: "prefix", value: mark }));
  return [
    rbac(gate, { shadowRules: ruleSet(gate, Verdict.DENY, rules, `${mark}-`), shadowRulesStatPrefix }),
    extAuthz(authorizer, traffic, marked),
  ];
}

/** `custom` goes before the filter that verifies tokens, and `rbac` after it. */
export const authorizationFilters = derive(
  (
    mesh: Mesh,
    policies: readonly string[],
    layer: Traffic,
    tunnelled?: true,
  ): { custom: Extension[]; rbac: Extension[] } => {
    const { delegations, stages } = enforcementOf(mesh, policies, layer);
    const gate = { traffic: layer, tunnelled: tunnelled ?? false };
    return {
      custom: delegations.flatMap((delegation) => delegationFilters(delegation, gate)),
      rbac: stages.map((stage) => stageFilter(stage, gate)),
    };
  },
);
