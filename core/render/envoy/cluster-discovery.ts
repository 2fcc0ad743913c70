import type { Labels } from "../../base/labels.ts";
import {
  Cluster_DiscoveryType as DiscoveryType,
  Cluster_DnsLookupFamily as DnsLookupFamily,
  Cluster_LbPolicy as LbPolicy,
} from "../../gen/envoy/config/cluster/v3/cluster_pb.ts";
import { CaresDnsResolverConfigSchema } from "../../gen/envoy/extensions/network/dns_resolver/cares/v3/cares_pb.ts";
import type { Families } from "../../resolve/dialect.ts";
import { type Mesh, meshConfig } from "../../resolve/mesh.ts";
import type { Sender } from "../../resolve/sender.ts";
import { resolutionFor, type Upstream } from "../../resolve/upstreams.ts";
import { duration, extension, type Init } from "../encoding.ts";
import { balancingFields, type ClusterFields, commonBalancing } from "./cluster-policy.ts";
import { assignedEndpoints, assignmentOf, clusterNameOf, loadAssignment } from "./endpoints.ts";
import { FROM_ADS } from "./names.ts";

export const ORIGINAL_DESTINATION = { type: DiscoveryType.ORIGINAL_DST, lbPolicy: LbPolicy.CLUSTER_PROVIDED };

export const lookupFamily = ({ ipv6, dualStack }: Families): DnsLookupFamily =>
  dualStack ? DnsLookupFamily.ALL : ipv6 ? DnsLookupFamily.V6_ONLY : DnsLookupFamily.V4_ONLY;

export const dnsResolver = (settings: Init<typeof CaresDnsResolverConfigSchema>) =>
  extension("envoy.network.dns_resolver.cares", CaresDnsResolverConfigSchema, settings);

/** Undefined where Envoy would have no name to resolve, which it refuses. */
function byName(mesh: Mesh, upstream: Upstream, families: Families, vantage?: Labels): ClusterFields | undefined {
  const assignment = assignmentOf(upstream, families, vantage);
  const all = assignedEndpoints(mesh, assignment);
  if (all.length === 0) return undefined;
  const logical = upstream.resolution === "logical-dns";
  return {
    type: logical ? DiscoveryType.LOGICAL_DNS : DiscoveryType.STRICT_DNS,
    // A logical cluster must have exactly one endpoint, wherever its caller is.
    loadAssignment: logical
      ? loadAssignment({ ...assignment, locality: undefined }, all.slice(0, 1))
      : loadAssignment(assignment, all),
    dnsLookupFamily: upstream.racesAddresses ? DnsLookupFamily.ALL : lookupFamily(families),
    dnsRefreshRate: duration(meshConfig(mesh).dnsRefreshRate),
    dnsJitter: duration(100),
    respectDnsTtl: true,
    typedDnsResolverConfig: dnsResolver({ udpMaxQueries: 100 }),
  };
}

/** How a cluster finds its endpoints, and chooses among them. */
export function discovery(mesh: Mesh, upstream: Upstream, sender: Sender, vantage?: Labels): ClusterFields | undefined {
  const { portOverride, policy, locality } = upstream;
  const resolution = resolutionFor(upstream, sender);
  const commonLbConfig = commonBalancing(locality, policy.outlierDetection);
  if (resolution === "original") {
    const originalDstLbConfig = portOverride ? { upstreamPortOverride: portOverride } : undefined;
    return { ...ORIGINAL_DESTINATION, originalDstLbConfig, commonLbConfig };
  }
  const source =
    resolution === "endpoints"
      ? { type: DiscoveryType.EDS, edsClusterConfig: { edsConfig: FROM_ADS, serviceName: clusterNameOf(upstream) } }
      : byName(mesh, upstream, sender, vantage);
  return source && { ...source, ...balancingFields(policy.loadBalancer), commonLbConfig };
}
