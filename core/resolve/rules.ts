import { bySpecificity, covers } from "../base/hosts.ts";
import { selectorText } from "../base/labels.ts";
import { uniqueBy } from "../base/order.ts";
import { type LocalityPolicy, type Preference, TOPOLOGY } from "../model/locality.ts";
import type { Origin } from "../model/origin.ts";
import type { Service } from "../model/service.ts";
import type { DestinationRule, PortPolicy, Subset, TrafficPolicy, Tunnel } from "../model/traffic-policy.ts";
import type { Caller } from "./caller.ts";
import { atPattern, mayCover } from "./indexes.ts";
import { type Mesh, meshConfig } from "./mesh.ts";
import { namespaceOf } from "./topology.ts";

/** The DestinationRules in force for one service and caller, merged. */
export interface Rules {
  readonly origins: readonly Origin[];
  /** The rule that names the result. */
  readonly cited: Origin | undefined;
  /** Whether they were chosen by a selector of the caller. */
  readonly selective: boolean;
  readonly policy: TrafficPolicy | undefined;
  readonly subsets: readonly Subset[];
  /** What applies where they are silent. */
  readonly defaults: PortPolicy;
  readonly preferred: LocalityPolicy | undefined;
  readonly meshLocality: LocalityPolicy;
}

/**
 * Looks in the caller's namespace, then the service's, then the root, and stops at the first with a rule. There the
 * most specific host wins.
 */
function nearestRules(mesh: Mesh, caller: Caller, service: Service): DestinationRule[] {
  const { rootNamespace, ruleExportTo } = meshConfig(mesh);
  const candidates = mayCover(mesh.destinationRules, atPattern, service.host).filter(
    (rule) =>
      covers(rule.host, service.host) &&
      (rule.callers ? caller.isIn(rule.origin.namespace) && caller.has(rule.callers) : caller.sees(rule, ruleExportTo)),
  );
  // What the root namespace exports is the mesh's fallback, even for callers in that namespace.
  const isPrivate = (rule: DestinationRule) =>
    rule.callers !== undefined || (rule.exportTo ?? ruleExportTo).every((to) => to === "." || to === rootNamespace);
  const tiers: ((namespace: string, rule: DestinationRule) => boolean)[] = [
    (namespace, rule) => (namespace !== rootNamespace || isPrivate(rule)) && caller.isIn(namespace),
    (namespace) => namespace === service.origin.namespace,
    (namespace) => namespace === rootNamespace,
  ];
  for (const inTier of tiers) {
    const found = candidates.filter((rule) => inTier(rule.origin.namespace, rule));
    const [host] = found.map((rule) => rule.host).toSorted(bySpecificity);
    if (host) return found.filter((rule) => rule.host === host);
  }
  return [];
}

/** As in istiod, `exportTo` is compared as it is written: `*` is not more than a name, nor the same as none. */
function joins(rule: DestinationRule, leader: DestinationRule): boolean {
  if (rule.callers) return leader.callers !== undefined && selectorText(rule.callers) === selectorText(leader.callers);
  return leader.exportTo ? leader.exportTo.every((to) => rule.exportTo?.includes(to)) : !rule.exportTo;
}

/**
 * A rule is pooled with older ones that are exported no more widely. Of the pools, the oldest that selects the caller
 * wins, and else the newest.
 */
function winningPool(rules: readonly DestinationRule[]): DestinationRule[] {
  const ordered = rules.toSorted((a, b) => Number(!a.callers) - Number(!b.callers));
  const leaders: DestinationRule[] = [];
  for (const rule of ordered) if (!leaders.some((leader) => joins(rule, leader))) leaders.push(rule);
  const leader = leaders.find((rule) => rule.callers) ?? leaders.at(-1);
  return leader ? ordered.slice(ordered.indexOf(leader)).filter((rule) => joins(rule, leader)) : [];
}

const settingsFor = (policy: TrafficPolicy | undefined, port: number) =>
  policy?.ports.find((settings) => settings.port === port)?.policy;

function overlaid(above: TrafficPolicy | undefined, below: TrafficPolicy | undefined): TrafficPolicy | undefined {
  if (!above || !below) return above ?? below;
  const ports = [...above.ports, ...below.ports].map(({ port }) => ({
    port,
    policy: { ...settingsFor(below, port), ...settingsFor(above, port) },
  }));
  return { ...above, all: { ...below.all, ...above.all }, ports };
}

const nearestBy = (...labels: string[]): LocalityPolicy => ({
  type: "failover",
  regions: [],
  priorities: [TOPOLOGY.network, TOPOLOGY.region, TOPOLOGY.zone, ...labels].map((label) => ({ label })),
});

const PREFERRED: Readonly<Record<Preference, LocalityPolicy | undefined>> = {
  zone: nearestBy(),
  node: nearestBy(TOPOLOGY.subzone, TOPOLOGY.node),
  any: undefined,
};

const citation = ({ origin, name }: DestinationRule): Origin =>
  name ? { kind: "DestinationRule", namespace: origin.namespace, name } : origin;

/** The rules of a pool pool their subsets, and the oldest with a policy gives that. */
export function rulesFor(mesh: Mesh, caller: Caller, service: Service): Rules {
  const found = nearestRules(mesh, caller, service);
  const written = winningPool(found.filter((rule) => !rule.underlay));
  const beneath = found.filter((rule) => rule.underlay);
  const all = [...written, ...beneath];
  const named = beneath[0] ?? written[0];
  const { defaultPolicy, locality } = meshConfig(mesh);
  return {
    origins: all.map((rule) => rule.origin),
    cited: named && citation(named),
    selective: all[0]?.callers !== undefined,
    policy: overlaid(written.find((rule) => rule.policy)?.policy, beneath[0]?.policy),
    subsets: uniqueBy(
      all.flatMap((rule) => rule.subsets),
      (subset) => subset.name,
    ),
    defaults: defaultPolicy,
    preferred: PREFERRED[service.preference ?? namespaceOf(mesh, service.origin)?.preference ?? "any"],
    meshLocality: locality,
  };
}

const subsetPolicy = (rules: Rules, subset: string | undefined) =>
  rules.subsets.find(({ name }) => name === subset)?.policy;

/**
 * Settings for a port replace the rest without inheriting, but a subset's keep what no port can set. A subset's other
 * settings override the service's one by one.
 */
function writtenPolicy(rules: Rules, port: number, subset: string | undefined, defaults: PortPolicy): PortPolicy {
  const own = subsetPolicy(rules, subset);
  const inherited = { ...defaults, ...(settingsFor(rules.policy, port) ?? rules.policy?.all) };
  const ofPort = settingsFor(own, port);
  if (!ofPort) return { ...inherited, ...own?.all };
  return { proxyProtocol: inherited.proxyProtocol, retryBudget: inherited.retryBudget, ...ofPort };
}

export const policyFor = (rules: Rules, port: number, subset: string | undefined): PortPolicy =>
  writtenPolicy(rules, port, subset, rules.defaults);

/** A subset does not inherit its host's tunnel. */
export const tunnelFor = (rules: Rules, subset: string | undefined): Tunnel | undefined =>
  (subset === undefined ? rules.policy : subsetPolicy(rules, subset))?.tunnel;

/**
 * Without outlier detection a caller might never leave its failing neighbours, so failover waits for that unless the
 * service itself asks for it. As in istiod, the mesh's default detection counts only for names that the proxy resolves.
 */
export function localityFor(
  rules: Rules,
  port: number,
  subset: string | undefined,
  resolved: boolean,
): LocalityPolicy | undefined {
  const { loadBalancer, outlierDetection } = writtenPolicy(rules, port, subset, resolved ? rules.defaults : {});
  if (!loadBalancer?.locality && rules.preferred) return rules.preferred;
  const policy = loadBalancer?.locality ?? rules.meshLocality;
  return policy.type === "off" || (policy.type === "failover" && !outlierDetection) ? undefined : policy;
}
