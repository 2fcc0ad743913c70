import { uniqueBy } from "../base/order.ts";
import { type LocalityPolicy, type Preference, TOPOLOGY } from "../model/locality.ts";
import type { Origin } from "../model/origin.ts";
import type { Service } from "../model/service.ts";
import type { DestinationRule, HashKey, PortPolicy, Subset, TrafficPolicy, Tunnel } from "../model/traffic-policy.ts";
import type { Caller } from "./caller.ts";
import { type Mesh, meshConfig } from "./mesh.ts";
import { nearestRules } from "./rule-pools.ts";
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
  const all = nearestRules(mesh, caller, service.host, service.origin.namespace);
  const written = all.filter((rule) => !rule.underlay);
  const beneath = all.filter((rule) => rule.underlay);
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

/** A panic threshold would spread traffic over unready endpoints. As in istiod, only a rule's own leaves them out. */
export const wantsReadyOnly = (rules: Rules, port: number, subset: string | undefined): boolean =>
  Boolean(writtenPolicy(rules, port, subset, {}).outlierDetection?.minHealthPercent);

/** As in istiod, a route inherits a key that its cluster does not. Envoy asks for it only where the cluster hashes. */
export function hashKeyFor(rules: Rules, port: number, subset: string | undefined): HashKey | undefined {
  return [subsetPolicy(rules, subset), rules.policy]
    .flatMap((policy) => [settingsFor(policy, port), policy?.all])
    .map((policy) => policy?.loadBalancer?.balancing)
    .flatMap((balancing) => (balancing && "key" in balancing && balancing.key) || [])[0];
}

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
