/** Which endpoints of a cluster take its traffic, and in what shares. */
import { groupBy } from "../base/order.ts";
import type { Cluster } from "../gen/envoy/config/cluster/v3/cluster_pb.ts";
import { HealthStatus } from "../gen/envoy/config/core/v3/core_pb.ts";
import type {
  ClusterLoadAssignment,
  LbEndpoint,
  LocalityLbEndpoints,
} from "../gen/envoy/config/endpoint/v3/endpoint_pb.ts";

export interface Weighted {
  readonly endpoint: LbEndpoint;
  readonly weight: number;
}

const isHealthy = ({ healthStatus }: LbEndpoint) => healthStatus <= HealthStatus.HEALTHY;

/** Envoy counts a group as whole until fewer than 1 in 1.4 of its endpoints are healthy. */
function healthOf(endpoints: readonly LbEndpoint[]): number {
  return Math.min(100, Math.floor((140 * endpoints.filter(isHealthy).length) / Math.max(1, endpoints.length)));
}

const scaled = (items: readonly Weighted[], to: number): Weighted[] => {
  const total = items.reduce((sum, { weight }) => sum + weight, 0);
  return items.map(({ endpoint, weight }) => ({ endpoint, weight: (weight * to) / total }));
};

const healthyIn = ({ lbEndpoints }: LocalityLbEndpoints): Weighted[] =>
  lbEndpoints.filter(isHealthy).map((endpoint) => ({ endpoint, weight: endpoint.loadBalancingWeight ?? 1 }));

function withinPriority(groups: readonly LocalityLbEndpoints[], byLocality: boolean): Weighted[] {
  const weighed = byLocality && groups.some(({ loadBalancingWeight }) => loadBalancingWeight);
  if (!weighed) return groups.flatMap(healthyIn);
  return groups
    .flatMap((group) => scaled(healthyIn(group), (group.loadBalancingWeight ?? 0) * healthOf(group.lbEndpoints)))
    .filter(({ weight }) => weight > 0);
}

/** A priority takes as much as it is healthy, and the rest spills over to the next. */
export function sharesOf({ commonLbConfig }: Cluster, { endpoints }: ClusterLoadAssignment): Weighted[] {
  const ordered = endpoints.toSorted((a, b) => a.priority - b.priority);
  let left = 100;
  return [...groupBy(ordered, ({ priority }) => priority).values()].flatMap((groups) => {
    const load = Math.min(left, healthOf(groups.flatMap(({ lbEndpoints }) => lbEndpoints)));
    left -= load;
    return load > 0 ? scaled(withinPriority(groups, commonLbConfig?.localityWeightedLbConfig !== undefined), load) : [];
  });
}
