/** Which endpoints of a service a ztunnel chooses among. */
import * as api from "../../gen/istio/workload/workload_pb.ts";
import { endpointsOf, type Held, serviceKey, type Ztunnel } from "./holdings.ts";

export interface Candidate {
  readonly workload: Held<api.Workload>;
  readonly port: number;
}

const { REGION, ZONE, SUBZONE, NODE, CLUSTER, NETWORK } = api.LoadBalancing_Scope;

function placeIn(scope: api.LoadBalancing_Scope, { locality, node, clusterId, network }: api.Workload): string {
  const places: Partial<Record<api.LoadBalancing_Scope, string>> = {
    [REGION]: locality?.region,
    [ZONE]: locality?.zone,
    [SUBZONE]: locality?.subzone,
    [NODE]: node,
    [CLUSTER]: clusterId,
    [NETWORK]: network,
  };
  return places[scope] ?? "";
}

/** Those that share the longest run of the service's scopes with the caller. A strict service demands them all. */
function nearest(candidates: Candidate[], balancing: api.LoadBalancing | undefined, caller: api.Workload): Candidate[] {
  if (!balancing?.mode) return candidates;
  const { routingPreference: scopes, mode } = balancing;
  const ranks = candidates.map(({ workload }) => {
    const differing = scopes.findIndex((scope) => placeIn(scope, workload) !== placeIn(scope, caller));
    return differing < 0 ? scopes.length : differing;
  });
  const wanted = mode === api.LoadBalancing_Mode.STRICT ? scopes.length : ranks.reduce((a, b) => Math.max(a, b), 0);
  return candidates.filter((_, at) => ranks[at] === wanted);
}

/** A waypoint that takes connections from its own ztunnel need not list the port. */
export function candidatesOf(
  ztunnel: Ztunnel,
  caller: api.Workload,
  service: api.Service,
  port: number,
  isWaypoint = false,
): Candidate[] {
  const listed = service.ports.find(({ servicePort }) => servicePort === port);
  const takesAll = service.loadBalancing?.healthPolicy === api.LoadBalancing_HealthPolicy.ALLOW_ALL;
  const usable = endpointsOf(ztunnel, service).flatMap((workload): Candidate[] => {
    if (!takesAll && workload.status !== api.WorkloadStatus.HEALTHY) return [];
    const own = workload.services[serviceKey(service)]!.ports.find(({ servicePort }) => servicePort === port);
    const target =
      (listed && (own?.targetPort || listed.targetPort)) || (isWaypoint && workload.applicationTunnel && port);
    return target ? [{ workload, port: target }] : [];
  });
  return nearest(usable, service.loadBalancing, caller);
}
