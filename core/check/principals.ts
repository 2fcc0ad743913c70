/** Namespaces, service accounts and principals that a rule names, and no workload has. */
import { sortedSet } from "../base/order.ts";
import { parseSpiffeId } from "../identity/spiffe.ts";
import { quote } from "../ingest/problem.ts";
import type { Condition } from "../model/authorization.ts";
import type { Finding, Origin } from "../model/origin.ts";
import { policyDomains } from "../resolve/authorization.ts";
import {
  hasGatewayIn,
  hint,
  info,
  knowsWorkloads,
  once,
  provedIf,
  selected,
  type Survey,
  warning,
  workloads,
} from "./survey.ts";

const namespaces = once((survey) => {
  const { mesh } = survey;
  const inhabited = [...workloads(survey), ...mesh.services.rows()].map(({ origin }) => origin.namespace);
  const names = sortedSet([
    ...mesh.namespaces.rows().map(({ origin }) => origin.name),
    ...inhabited,
    "default",
    mesh.settings.systemNamespace,
  ]);
  return { names, has: new Set(names) };
});

const seriesOf = (name: string) => name.replace(/-[a-z]{1,2}$|-?\d+/g, "");

/** `team-2` is no slip for `team-1`, nor `payments-us` for `payments-eu`. */
function slipHint(name: string, names: readonly string[]): string {
  const advice = hint(name, names);
  return (
    advice &&
    hint(
      name,
      names.filter((it) => seriesOf(it) !== seriesOf(name)),
    )
  );
}

/** Why a namespace, or a pattern of them, is none of the mesh's. */
const strayNamespace = once((survey, glob: string): string | undefined => {
  const { names, has } = namespaces(survey);
  if (!glob.includes("*"))
    return has.has(glob) ? undefined : `there is no namespace ${quote(glob)}${slipHint(glob, names)}`;
  const parts = glob.split("*");
  const fits = (name: string) => name.startsWith(parts[0]!) && name.endsWith(parts.at(-1)!);
  return names.some(fits) ? undefined : `no namespace matches ${quote(glob)}`;
});

function namespaceFindings(survey: Survey, origin: Origin, glob: string): Finding[] {
  const why = strayNamespace(survey, glob);
  const { settings, namespaces: table } = survey.mesh;
  const isProved = (!settings.offline && table.size > 0) || (why?.includes("did you mean") ?? false);
  return why ? [provedIf(isProved, warning("missing-namespace", origin, why))] : [];
}

const accountsIn = once((survey, namespace: string) => {
  const names = sortedSet(selected(survey, namespace, {}).map(({ serviceAccount }) => serviceAccount));
  return { names, has: new Set(names) };
});

function accountFindings(survey: Survey, origin: Origin, namespace: string, name: string): Finding[] {
  if (strayNamespace(survey, namespace)) return namespaceFindings(survey, origin, namespace);
  const { names, has } = accountsIn(survey, namespace);
  if (has.has(name) || !knowsWorkloads(survey, namespace)) return [];
  const advice = slipHint(name, names);
  // A Gateway's proxies have an account that is named after it.
  if (!advice && survey.mesh.settings.offline && (hasGatewayIn(survey, namespace) || name.includes("gateway")))
    return [];
  // A Job's account has no workload for most of the time, so only a likely slip is a warning.
  return [
    (advice ? warning : info)(
      "unknown-principal",
      origin,
      `no workload in ${namespace} has the service account ${quote(name)}${advice}`,
    ),
  ];
}

function principalFindings(survey: Survey, origin: Origin, principal: string): Finding[] {
  // Ingest reports the scheme.
  if (principal.startsWith("spiffe://")) return [];
  const id = parseSpiffeId(`spiffe://${principal}`);
  const isOurs = (domain = "") => domain === "cluster.local" || policyDomains(survey.mesh).includes(domain);
  if (id) return isOurs(id.trustDomain) ? accountFindings(survey, origin, id.namespace, id.serviceAccount) : [];
  // Another trust domain may name its workloads as it likes.
  if (!isOurs(principal.split("/")[0]) && /^[^/]+\.[^/]+\//.test(principal)) return [];
  return [
    warning(
      "unknown-principal",
      origin,
      `${quote(principal)} is not of the form TRUST_DOMAIN/ns/NAMESPACE/sa/ACCOUNT, so no workload has it`,
    ),
  ];
}

export function callerFindings(survey: Survey, origin: Origin, condition: Condition): Finding[] {
  switch (condition.attribute) {
    case "namespace":
      return condition.anyOf.flatMap((glob) => namespaceFindings(survey, origin, glob));
    case "service-account":
      return condition.anyOf.flatMap(({ namespace, name }) => accountFindings(survey, origin, namespace, name));
    case "principal":
      return condition.anyOf.flatMap((it) => (it.type === "exact" ? principalFindings(survey, origin, it.value) : []));
    default:
      return [];
  }
}
