import { canonicalIp, isIpv6 } from "../../base/ip.ts";
import type { Labels } from "../../base/labels.ts";
import { sortedSet } from "../../base/order.ts";
import { nonEmpty } from "../../base/records.ts";
import { HealthStatus } from "../../gen/envoy/config/core/v3/core_pb.ts";
import { ClusterLoadAssignmentSchema } from "../../gen/envoy/config/endpoint/v3/endpoint_pb.ts";
import { derive } from "../../graph/graph.ts";
import { type LocalityPolicy, TOPOLOGY } from "../../model/locality.ts";
import type { Families } from "../../resolve/dialect.ts";
import { type Endpoint, type EndpointQuery, endpointsOf } from "../../resolve/endpoints.ts";
import { type Detour, detourOf, waypointEndpoints } from "../../resolve/ingress-waypoints.ts";
import { groupsOf, priorityLabels } from "../../resolve/locality.ts";
import type { Mesh } from "../../resolve/mesh.ts";
import type { Replicas, Sender } from "../../resolve/sender.ts";
import type { Upstream } from "../../resolve/upstreams.ts";
import { type Init, piece, resource } from "../encoding.ts";
import { tunnelTo } from "./hbone/endpoints.ts";
import { TUNNEL_MATCH } from "./hbone/names.ts";
import { MESH_TLS_MATCH, meshServerName, outboundClusterName, socketAddress } from "./names.ts";

/** What a cluster's endpoints depend on, which is far less than the cluster does. */
export interface Assignment extends Families {
  readonly name: string;
  readonly query: EndpointQuery;
  /** With a panic threshold Envoy would route to unready endpoints, so it is not told of them. */
  readonly readyOnly?: boolean;
  /** A rule says that none is reached over the mesh's TLS. */
  readonly noMeshTls?: boolean;
  /** A gateway that passes TLS on cannot see whose it is, so only a sidecar may be at the other end. */
  readonly meshOnly?: true;
  readonly nodeLocal?: true;
  readonly workloadName?: string;
  readonly locality?: LocalityPolicy;
  readonly vantage?: Labels;
  /** Which endpoints it reaches over HBONE: all that take it, or only those that have no sidecar. */
  readonly tunnels?: "all" | "needed";
  readonly detour?: Detour;
}

export const clusterNameOf = (upstream: Upstream): string =>
  upstream.passedThrough ? meshServerName(upstream) : outboundClusterName(upstream);

export function assignmentOf(upstream: Upstream, { ipv6, dualStack }: Families, vantage?: Labels): Assignment {
  const { policy, readyOnly, locality, nodeLocal } = upstream;
  const reported = nonEmpty(sortedSet([...priorityLabels(locality), ...(nodeLocal ? [TOPOLOGY.node] : [])]));
  return {
    name: clusterNameOf(upstream),
    query: { ...upstream.endpoints, reported },
    ipv6,
    dualStack,
    readyOnly,
    noMeshTls: policy.tls && policy.tls.mode !== "mesh",
    meshOnly: upstream.passedThrough,
    nodeLocal,
    locality,
    vantage,
  };
}

/** For a cluster whose endpoints come over EDS. Envoy takes an internal address in no cluster that resolves names. */
export function discoveredAssignment(mesh: Mesh, upstream: Upstream, sender: Sender, vantage?: Labels): Assignment {
  const direct = assignmentOf(upstream, sender, vantage);
  if (!sender.tunnelling || upstream.passedThrough) return direct;
  const detour = sender.router && detourOf(mesh, upstream);
  if (detour) return { ...direct, detour, locality: undefined };
  return sender.tunnelling === "sends" ? { ...direct, tunnels: upstream.vip ? "all" : "needed" } : direct;
}

export function assignedEndpoints(mesh: Mesh, assignment: Assignment): Endpoint[] {
  const { query, readyOnly, noMeshTls, meshOnly, nodeLocal, workloadName, vantage, detour } = assignment;
  return (detour ? waypointEndpoints(mesh, detour) : endpointsOf(mesh, query)).filter(
    (endpoint) =>
      (endpoint.healthy || !readyOnly) &&
      (!meshOnly || (endpoint.meshTls && !noMeshTls)) &&
      (!nodeLocal || endpoint.labels?.[TOPOLOGY.node] === vantage?.[TOPOLOGY.node]) &&
      (workloadName === undefined || workloadName === endpoint.telemetry[0]),
  );
}

/** Envoy refuses weights whose sum passes 32 bits. */
function withinBounds(endpoints: readonly Endpoint[]): readonly Endpoint[] {
  const scale = (2 ** 32 - 1 - endpoints.length) / endpoints.reduce((sum, endpoint) => sum + endpoint.weight, 0);
  return scale >= 1 ? endpoints : endpoints.map((it) => ({ ...it, weight: Math.ceil(it.weight * scale) }));
}

const firstAddress = ({ addresses }: Endpoint, { ipv6 }: Families) =>
  addresses.find((it) => isIpv6(it) === ipv6) ?? addresses[0]!;

function tunnelOf(endpoint: Endpoint, assignment: Assignment) {
  const { tunnels, detour } = assignment;
  const address = firstAddress(endpoint, assignment);
  const chosen = endpoint.hbone && (tunnels === "all" || (tunnels === "needed" && !endpoint.sidecar));
  return (detour ?? chosen) && canonicalIp(address) ? tunnelTo(address, endpoint.port, detour) : undefined;
}

/** A dual-stack proxy tries the first, and the others if that is slow to answer. */
function addressesOf(endpoint: Endpoint, families: Families) {
  const { addresses, port } = endpoint;
  const first = firstAddress(endpoint, families);
  const path = /^unix:\/\/(.*)/.exec(first)?.[1];
  const others = families.dualStack ? addresses.filter((it) => it !== first) : [];
  return {
    address: path ? { pipe: { path } } : socketAddress(first, port),
    additionalAddresses: others.map((it) => ({ address: socketAddress(it, port) })),
  };
}

function lbEndpoint(endpoint: Endpoint, assignment: Assignment) {
  const tunnel = tunnelOf(endpoint, assignment);
  // A waypoint's own clusters have one socket.
  const match =
    tunnel && assignment.tunnels !== "all" ? TUNNEL_MATCH : endpoint.meshTls && !assignment.noMeshTls && MESH_TLS_MATCH;
  return {
    endpoint: tunnel?.endpoint ?? addressesOf(endpoint, assignment),
    healthStatus: endpoint.healthy ? HealthStatus.HEALTHY : HealthStatus.UNHEALTHY,
    metadata: {
      filterMetadata: {
        ...tunnel?.metadata,
        ...(match && { "envoy.transport_socket_match": match }),
        istio: { workload: endpoint.telemetry.join(";") },
      },
    },
    loadBalancingWeight: endpoint.weight,
  };
}

export function loadAssignment(
  assignment: Assignment,
  endpoints: readonly Endpoint[],
): Init<typeof ClusterLoadAssignmentSchema> {
  return {
    clusterName: assignment.name,
    endpoints: groupsOf(withinBounds(endpoints), assignment.locality, assignment.vantage).map((group) => {
      const [region, zone, subZone] = group.locality.split("/");
      return {
        locality: { region, zone, subZone },
        lbEndpoints: group.endpoints.map((endpoint) => lbEndpoint(endpoint, assignment)),
        loadBalancingWeight: group.weight,
        priority: group.priority,
      };
    }),
  };
}

const encodedAssignment = derive((mesh: Mesh, assignment: Assignment) => {
  mesh.encoded.endpoints++;
  return piece(ClusterLoadAssignmentSchema, loadAssignment(assignment, assignedEndpoints(mesh, assignment)));
});

/** A changed cluster waits for its endpoints again, even across a reconnect, so their version covers the cluster's. */
export const endpointsResource = derive((mesh: Mesh, assignment: Assignment, clusterVersion?: string) =>
  resource(assignment.name, [encodedAssignment(mesh, assignment)], { follows: clusterVersion }),
);

/** The cluster of this name is in pilot-agent's bootstrap. */
export const replicasAssignment = (replicas: Replicas, { ipv6, dualStack }: Families): Assignment => ({
  name: "local_cluster",
  ...replicas,
  ipv6,
  dualStack,
});
