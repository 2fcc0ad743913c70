/** How a caller ranks the endpoints of an upstream by where they run. */
import type { Labels } from "../base/labels.ts";
import { compareText, groupBy, sortedSet } from "../base/order.ts";
import {
  type Distribution,
  type Failover,
  LOCALITY_LABELS,
  type LocalityPolicy,
  type Priority,
  TOPOLOGY,
} from "../model/locality.ts";
import type { Locality } from "../model/workload.ts";
import type { Endpoint } from "./endpoints.ts";

/** Endpoints that one caller treats alike. */
export interface Group {
  readonly locality: Locality;
  readonly endpoints: readonly Endpoint[];
  /** From 0, without gaps. A caller turns to the next only as these fail. */
  readonly priority: number;
  /** Its share among the groups of its priority. */
  readonly weight: number;
}

const failoverOf = (policy: LocalityPolicy | undefined): Failover | undefined =>
  policy?.type === "failover" || (policy?.type === "zone-aware" && policy.enabled) ? policy : undefined;

/** The labels that `policy` needs of each endpoint, besides its locality. */
export const priorityLabels = (policy: LocalityPolicy | undefined): string[] =>
  failoverOf(policy)?.priorities.map(({ label }) => label) ?? [];

/** The labels that `policy` needs of the caller. */
export function labelsWeighedBy(policy: LocalityPolicy): string[] {
  const failover = failoverOf(policy);
  if (!failover && policy.type !== "distribute") return [];
  const compared = failover?.priorities.filter(({ value }) => value === undefined) ?? [];
  return sortedSet([...LOCALITY_LABELS, ...compared.map(({ label }) => label)]);
}

const valueOf = (labels: Labels = {}, name: string) => (Object.hasOwn(labels, name) ? labels[name] : "");

/** A network that comes first does not end the comparison: the rest still order the other networks' endpoints. */
function labelDistance(priorities: readonly Priority[], vantage: Labels, endpoint: Endpoint): number {
  const differs = priorities.map(
    ({ label, value }) => (value ?? valueOf(vantage, label)) !== valueOf(endpoint.labels, label),
  );
  const abroad = priorities[0]?.label === TOPOLOGY.network && differs[0];
  const first = differs.indexOf(true, abroad ? 1 : 0);
  return (abroad ? priorities.length : 0) + (first < 0 ? 0 : priorities.length - first);
}

const LOCALITY_STEPS = 5;

function localityDistance(policy: Failover & LocalityPolicy, here: readonly string[], locality: Locality): number {
  const aware = policy.type === "zone-aware";
  if (!aware && policy.priorities.length > 0 && policy.regions.length === 0) return 0;
  const there = locality.split("/");
  const parting = here.findIndex((part, depth) => part !== (there[depth] ?? ""));
  if (parting !== 0) return aware || parting < 0 ? 0 : 3 - parting;
  return policy.regions.find(({ from }) => from === here[0])?.to === there[0] ? 3 : 4;
}

const isWithin = (pattern: string, parts: readonly string[]): boolean =>
  pattern.split("/", 3).every((part, depth) => part === "*" || part === parts[depth]);

const totalWeight = (items: readonly { readonly weight: number }[]) => items.reduce((sum, it) => sum + it.weight, 0);

/** Localities under one pattern divide its share by their own weights. One under none is left without endpoints. */
function distributed(groups: readonly Group[], { to }: Distribution): Group[] {
  const patternOf = (group: Group) => Object.keys(to).find((pattern) => isWithin(pattern, group.locality.split("/")));
  const sharing = groupBy(groups, patternOf);
  return groups.map((group) => {
    const pattern = patternOf(group);
    if (pattern === undefined) return { ...group, endpoints: [] };
    return { ...group, weight: Math.ceil((group.weight * to[pattern]!) / totalWeight(sharing.get(pattern)!)) };
  });
}

/** The most that Envoy takes. */
const LAST_PRIORITY = 128;

export function groupsOf(endpoints: readonly Endpoint[], policy?: LocalityPolicy, vantage: Labels = {}): Group[] {
  const here = LOCALITY_LABELS.map((label) => vantage[label] ?? "");
  const distanceOf = (endpoint: Endpoint) =>
    policy && "regions" in policy && failoverOf(policy)
      ? labelDistance(policy.priorities, vantage, endpoint) * LOCALITY_STEPS +
        localityDistance(policy, here, endpoint.locality)
      : 0;
  const groups = [...groupBy(endpoints, distanceOf)]
    .toSorted(([a], [b]) => a - b)
    .flatMap(([, equals], rank) =>
      Array.from(
        groupBy(equals, (endpoint) => endpoint.locality),
        ([locality, members]): Group => ({
          locality,
          endpoints: members,
          priority: Math.min(rank, LAST_PRIORITY),
          weight: totalWeight(members),
        }),
      ),
    )
    .toSorted((a, b) => compareText(a.locality, b.locality));
  const distribution = policy?.type === "distribute" && policy.distributions.find(({ from }) => isWithin(from, here));
  return distribution ? distributed(groups, distribution) : groups;
}
