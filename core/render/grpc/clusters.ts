import {
  Cluster_DiscoveryType as DiscoveryType,
  Cluster_LbPolicy as LbPolicy,
  ClusterSchema,
} from "../../gen/envoy/config/cluster/v3/cluster_pb.ts";
import { ClusterLoadAssignmentSchema } from "../../gen/envoy/config/endpoint/v3/endpoint_pb.ts";
import { derive } from "../../graph/graph.ts";
import type { Resource } from "../../model/resource.ts";
import type { PortPolicy } from "../../model/traffic-policy.ts";
import type { Mesh } from "../../resolve/mesh.ts";
import { upstreamSecurity } from "../../resolve/upstream-security.ts";
import type { Upstream } from "../../resolve/upstreams.ts";
import { once, piece, resource } from "../encoding.ts";
import { balancingFields, type ClusterFields } from "../envoy/cluster-policy.ts";
import { BLACK_HOLE_CLUSTER, outboundClusterName, statName } from "../envoy/names.ts";
import { clientSocket } from "./tls.ts";

export const FROM_STREAM = { ads: {} };

const listed = (name: string): ClusterFields => ({
  name,
  altStatName: statName(name),
  type: DiscoveryType.EDS,
  edsClusterConfig: { edsConfig: FROM_STREAM, serviceName: name },
});

/** A cluster with no endpoints, where calls fail at once. */
export const blackHole = once(() => {
  const name = BLACK_HOLE_CLUSTER;
  return {
    clusters: resource(name, [piece(ClusterSchema, listed(name))], { needs: [name] }),
    endpoints: resource(name, [piece(ClusterLoadAssignmentSchema, { clusterName: name })]),
  };
});

/** gRPC's own default is round robin. It has no Maglev, so any hash is a ring. */
function balancing({ loadBalancer }: PortPolicy): ClusterFields {
  const chosen = loadBalancer?.balancing;
  if (chosen?.type === "ring-hash") return balancingFields({ balancing: chosen });
  if (chosen?.type === "maglev") return balancingFields({ balancing: { type: "ring-hash" } });
  return chosen?.type === "least-request" ? { lbPolicy: LbPolicy.LEAST_REQUEST } : {};
}

/** Mutual TLS is never automatic, since nothing says whether an application has asked its library for it. */
export const grpcCluster = derive((mesh: Mesh, upstream: Upstream): Resource | undefined => {
  const { policy } = upstream;
  const security = policy.tls ? upstreamSecurity(mesh, upstream, { certificates: "agent" }) : undefined;
  if (security && security.type !== "mesh" && security.type !== "plaintext") return undefined;
  mesh.encoded.clusters++;
  const name = outboundClusterName(upstream);
  const maxRequests = policy.connectionPool?.maxRequests;
  const cluster = piece(ClusterSchema, {
    ...balancing(policy),
    ...listed(name),
    circuitBreakers: maxRequests ? { thresholds: [{ maxRequests }] } : undefined,
    transportSocket: security?.type === "mesh" ? clientSocket(security.serverNames) : undefined,
  });
  return resource(name, [cluster], { needs: [name], origins: [upstream.service.origin, ...upstream.rules] });
});
