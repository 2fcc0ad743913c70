import type { JsonObject } from "@bufbuild/protobuf";
import {
  Cluster_DiscoveryType as DiscoveryType,
  Cluster_DnsLookupFamily as DnsLookupFamily,
  Cluster_LbPolicy as LbPolicy,
  ClusterSchema,
} from "../../gen/envoy/config/cluster/v3/cluster_pb.ts";
import { CaresDnsResolverConfigSchema } from "../../gen/envoy/extensions/network/dns_resolver/cares/v3/cares_pb.ts";
import { derive } from "../../graph/graph.ts";
import type { Origin } from "../../model/origin.ts";
import type { Resource } from "../../model/resource.ts";
import type { InboundPort } from "../../resolve/inbound.ts";
import { type Mesh, meshConfig } from "../../resolve/mesh.ts";
import { upstreamSecurity } from "../../resolve/upstream-security.ts";
import type { ServiceName, Upstream } from "../../resolve/upstreams.ts";
import type { Dialect } from "../../resolve/dialect.ts";
import { duration, extension, piece, resource, type ResourceDetails } from "../encoding.ts";
import { UPSTREAM_ALPN_METADATA } from "./alpn.ts";
import {
  balancingFields,
  type ClusterFields,
  connectionFields,
  httpFields,
  httpVersion,
  outlierDetection,
} from "./cluster-policy.ts";
import { hostChecks, socketFields } from "./cluster-security.ts";
import { assignedEndpoints, assignmentOf, loadAssignment } from "./endpoints.ts";
import { tcpMetadataExchange } from "./istio-filters.ts";
import * as names from "./names.ts";

function cluster(mesh: Mesh, name: string, fields: ClusterFields, details?: ResourceDetails): Resource {
  mesh.encoded.clusters++;
  return resource(name, [piece(ClusterSchema, { name, altStatName: names.statName(name), ...fields })], details);
}

const ORIGINAL_DESTINATION = { type: DiscoveryType.ORIGINAL_DST, lbPolicy: LbPolicy.CLUSTER_PROVIDED };

function metadata(services: readonly ServiceName[], [rule]: readonly Origin[], more: JsonObject = {}) {
  const listed = services.map(({ host, name, origin }) => ({ host, name, namespace: origin.namespace }));
  return { filterMetadata: { istio: { ...(rule && names.configPath(rule)), services: listed, ...more } } };
}

/** Undefined where Envoy would have no name to resolve, which it refuses. */
function dnsDiscovery(mesh: Mesh, upstream: Upstream, ipv6: boolean): ClusterFields | undefined {
  const assignment = assignmentOf(upstream, ipv6);
  const all = assignedEndpoints(mesh, assignment);
  if (all.length === 0) return undefined;
  const logical = upstream.resolution === "logical-dns";
  return {
    type: logical ? DiscoveryType.LOGICAL_DNS : DiscoveryType.STRICT_DNS,
    loadAssignment: loadAssignment(assignment, logical ? all.slice(0, 1) : all),
    dnsLookupFamily: ipv6 ? DnsLookupFamily.V6_ONLY : DnsLookupFamily.V4_ONLY,
    dnsRefreshRate: duration(meshConfig(mesh).dnsRefreshRate),
    dnsJitter: duration(100),
    respectDnsTtl: true,
    typedDnsResolverConfig: extension("envoy.network.dns_resolver.cares", CaresDnsResolverConfigSchema, {
      udpMaxQueries: 100,
    }),
  };
}

function discovery(mesh: Mesh, upstream: Upstream, ipv6: boolean): ClusterFields | undefined {
  const { resolution, portOverride, policy } = upstream;
  if (resolution === "original") {
    const originalDstLbConfig = portOverride ? { upstreamPortOverride: portOverride } : undefined;
    return { ...ORIGINAL_DESTINATION, originalDstLbConfig };
  }
  const serviceName = names.outboundClusterName(upstream);
  const source =
    resolution === "endpoints"
      ? { type: DiscoveryType.EDS, edsClusterConfig: { edsConfig: names.FROM_ADS, serviceName } }
      : dnsDiscovery(mesh, upstream, ipv6);
  return source && { ...source, ...balancingFields(policy.loadBalancer) };
}

export const outboundCluster = derive((mesh: Mesh, upstream: Upstream, dialect: Dialect): Resource | undefined => {
  const source = discovery(mesh, upstream, dialect.ipv6);
  const security = upstreamSecurity(mesh, upstream, dialect.certificates !== "none");
  if (!source || security.type === "unreachable") return undefined;
  const config = meshConfig(mesh);
  const name = names.outboundClusterName(upstream);
  const { subset, service, rules } = upstream;
  const { connectionPool: pool, outlierDetection: outlier } = upstream.policy;
  const version = httpVersion(upstream.protocol, pool, config.upgradeToHttp2);
  const { filterMetadata } = metadata([service], rules, {
    ...(subset ? { subset } : upstream.external && { external: true }),
    ...(security.type === "originated" && { alpn_override: "false" }),
  });
  const ownAlpn = security.type === "mesh" && dialect.build === "upstream";
  const fields: ClusterFields = {
    ...source,
    ...socketFields(mesh, upstream, security, version === "http2", dialect),
    ...connectionFields(config, pool),
    ...httpFields(version, pool, hostChecks(security)),
    outlierDetection: outlier && outlierDetection(outlier),
    commonLbConfig: { healthyPanicThreshold: { value: outlier?.minHealthPercent ?? 0 } },
    filters: tcpMetadataExchange(dialect.build),
    metadata: { filterMetadata: { ...filterMetadata, ...(ownAlpn && UPSTREAM_ALPN_METADATA) } },
  };
  const needs = upstream.resolution === "endpoints" ? [name] : [];
  return cluster(mesh, name, fields, { needs, origins: [service.origin, ...rules] });
});

/** Capture rules let traffic from this source address through to the application. */
const fromSidecar = (ipv6: boolean): ClusterFields => ({
  upstreamBindConfig: { sourceAddress: { address: ipv6 ? "::6" : "127.0.0.6", portValue: 0 } },
});

/** The longest that Envoy takes. A workload's own address never goes away, so neither should its connections. */
const NEVER = { seconds: 9_223_372_035n };

export const inboundCluster = derive((mesh: Mesh, port: InboundPort, ipv6: boolean): Resource => {
  const { connectionPool: pool, services, rules } = port;
  const fields: ClusterFields = {
    ...ORIGINAL_DESTINATION,
    ...fromSidecar(ipv6),
    ...connectionFields(meshConfig(mesh), pool),
    // An upgrade is between sidecars: the application is spoken to as its port declares.
    ...httpFields(httpVersion(port.protocol, { useClientProtocol: pool?.useClientProtocol }, false), pool),
    cleanupInterval: NEVER,
    commonLbConfig: {},
    metadata: metadata(services, rules),
  };
  const origins = [...services.map((service) => service.origin), ...rules];
  return cluster(mesh, names.inboundClusterName(port.port), fields, { origins });
});

/** The clusters that every sidecar has. */
export const fixedClusters = derive((mesh: Mesh, { build, ipv6 }: Dialect): Resource[] => {
  const config = meshConfig(mesh);
  const passthrough = {
    ...ORIGINAL_DESTINATION,
    ...connectionFields(config),
    ...httpFields("client", { httpIdleTimeout: 300_000 }),
  };
  const blackHole = { type: DiscoveryType.STATIC, connectTimeout: duration(config.connectTimeout) };
  return [
    cluster(mesh, names.BLACK_HOLE_CLUSTER, blackHole),
    cluster(mesh, names.PASSTHROUGH_CLUSTER, { ...passthrough, filters: tcpMetadataExchange(build) }),
    cluster(mesh, names.INBOUND_PASSTHROUGH_CLUSTER, { ...passthrough, ...fromSidecar(ipv6) }),
  ];
});
