import type { JsonObject } from "@bufbuild/protobuf";
import type { Labels } from "../../base/labels.ts";
import { Cluster_DiscoveryType as DiscoveryType, ClusterSchema } from "../../gen/envoy/config/cluster/v3/cluster_pb.ts";
import { derive } from "../../graph/graph.ts";
import type { Origin } from "../../model/origin.ts";
import type { Resource } from "../../model/resource.ts";
import type { ClientTls } from "../../model/traffic-policy.ts";
import { allTakeHbone } from "../../resolve/hbone.ts";
import { type Mesh, meshConfig } from "../../resolve/mesh.ts";
import type { Sender } from "../../resolve/sender.ts";
import { statedSecurity, type UpstreamSecurity, upstreamSecurity } from "../../resolve/upstream-security.ts";
import { resolutionFor, type ServiceName, type Upstream } from "../../resolve/upstreams.ts";
import { duration, piece, resource, type ResourceDetails } from "../encoding.ts";
import { UPSTREAM_ALPN_METADATA } from "./alpn.ts";
import { discovery, ORIGINAL_DESTINATION } from "./cluster-discovery.ts";
import { type ClusterFields, connectionFields, httpFields, httpVersion, outlierDetection } from "./cluster-policy.ts";
import { hostChecks, socketFields, type Transport } from "./cluster-security.ts";
import { anyHostCache, cacheOf, forwardingFields } from "./dynamic-dns.ts";
import { clusterNameOf } from "./endpoints.ts";
import { tcpMetadataExchange } from "./istio-filters.ts";
import * as names from "./names.ts";
import { statNameOf } from "./stat-names.ts";

export function cluster(mesh: Mesh, name: string, fields: ClusterFields, details?: ResourceDetails): Resource {
  mesh.encoded.clusters++;
  return resource(name, [piece(ClusterSchema, { name, altStatName: names.statName(name), ...fields })], details);
}

/** What Istio's telemetry and `istioctl` read of a cluster. */
export const istioMetadata = (services: readonly ServiceName[] | undefined, rule: Origin | undefined): JsonObject => ({
  ...(rule && names.configPath(rule)),
  ...(services && {
    services: services.map(({ host, name, origin }) => ({ host, name, namespace: origin.namespace })),
  }),
});

function outboundMetadata(
  mesh: Mesh,
  upstream: Upstream,
  security: UpstreamSecurity,
  { build, tunnelling }: Sender,
): ClusterFields["metadata"] {
  const { subset, service, cited, external, resolution, policy, passedThrough } = upstream;
  if (upstream.vip) {
    return { filterMetadata: { istio: { ...istioMetadata([service], cited), subset: names.vipSubset(upstream) } } };
  }
  // With no sidecar to take them off, the headers of metadata exchange would reach the application.
  const unexchanged =
    tunnelling && build === "istio" && !subset && !passedThrough && allTakeHbone(mesh, upstream.endpoints);
  const istio = {
    ...istioMetadata(resolution === "dynamic-dns" ? undefined : [service], cited),
    ...(subset ? { subset } : unexchanged ? { disable_mx: true } : external && { external }),
    ...((policy.tls?.mode === "simple" || policy.tls?.mode === "mutual") && { alpn_override: "false" }),
  };
  const inMesh = security.type === "mesh" || (security.type === "originated" && !("alpn_override" in istio));
  return { filterMetadata: { istio, ...(inMesh && build === "upstream" && UPSTREAM_ALPN_METADATA) } };
}

function tunnelsOf(upstream: Upstream, security: UpstreamSecurity, sender: Sender): Transport["tunnels"] {
  if (upstream.vip) return "waypoint";
  if (!sender.tunnelling || upstream.passedThrough) return undefined;
  // A cluster that keeps its destination has no endpoints to match, so one socket that is not plaintext stands alone.
  const secured = upstream.policy.tls !== undefined || security.type !== "plaintext";
  return secured && resolutionFor(upstream, sender) === "original" ? undefined : "per-endpoint";
}

/** `vantage` is only for a cluster that lists its own endpoints, and orders them by where its caller is. */
export const outboundCluster = derive(
  (mesh: Mesh, upstream: Upstream, sender: Sender, vantage?: Labels): Resource | undefined => {
    const { protocol, policy, passedThrough, vip } = upstream;
    const dynamic = upstream.resolution === "dynamic-dns";
    const security = upstreamSecurity(mesh, upstream, sender, names.meshServerName(upstream));
    if (security.type === "unreachable") return undefined;
    const config = meshConfig(mesh);
    const { connectionPool: pool, outlierDetection: outlier } = policy;
    // A gateway offers HTTP/2 to every client, so their choice says nothing of what the server speaks.
    const version = httpVersion(sender.router && protocol === "auto" ? "tcp" : protocol, pool, config.upgradeToHttp2);
    const checks = hostChecks(security, dynamic);
    const keepsHeaderCase = sender.keepsHeaderCase && (protocol === "http" || protocol === "auto");
    const http = httpFields(version, pool, { checks, keepsHeaderCase });
    const unchecked = "typedExtensionProtocolOptions" in http && !(checks?.autoSni && checks.autoSanValidation);
    const source = dynamic
      ? forwardingFields(cacheOf(upstream.host, sender), unchecked)
      : discovery(mesh, upstream, sender, vantage);
    if (!source) return undefined;
    const transport = {
      security,
      http2: version === "http2",
      meshName: dynamic ? undefined : names.meshServerName(upstream),
      proxyProtocol: passedThrough ? undefined : policy.proxyProtocol,
      tunnels: tunnelsOf(upstream, security, sender),
    };
    const statName = !dynamic && !vip && config.outboundStatName && statNameOf(config.outboundStatName, upstream);
    const fields: ClusterFields = {
      ...source,
      ...socketFields(mesh, transport, sender),
      ...connectionFields(config, pool, policy.retryBudget),
      ...http,
      ...(statName && { altStatName: names.statName(statName) }),
      outlierDetection: outlier && outlierDetection(outlier),
      filters: vip ? [] : tcpMetadataExchange(sender.build),
      metadata: outboundMetadata(mesh, upstream, security, sender),
    };
    const name = clusterNameOf(upstream);
    const needs = source.edsClusterConfig ? [name] : [];
    return cluster(mesh, name, fields, { needs, origins: [upstream.service.origin, ...upstream.rules] });
  },
);

export const blackHoleCluster = derive((mesh: Mesh): Resource => {
  const connectTimeout = duration(meshConfig(mesh).connectTimeout);
  return cluster(mesh, names.BLACK_HOLE_CLUSTER, { type: DiscoveryType.STATIC, connectTimeout });
});

export const IDLE_FIVE_MINUTES = { httpIdleTimeout: 300_000 };

/** For connections that go where they were dialled, as they came. */
export function passthroughFields(mesh: Mesh, { keepsHeaderCase }: Sender): ClusterFields {
  const config = meshConfig(mesh);
  return {
    ...ORIGINAL_DESTINATION,
    ...connectionFields(config, config.defaultPolicy.connectionPool),
    ...httpFields("client", IDLE_FIVE_MINUTES, { keepsHeaderCase }),
  };
}

/** The outbound clusters that every sidecar has. */
export const fixedClusters = derive((mesh: Mesh, sender: Sender): Resource[] => [
  blackHoleCluster(mesh),
  cluster(mesh, names.PASSTHROUGH_CLUSTER, {
    ...passthroughFields(mesh, sender),
    filters: tcpMetadataExchange(sender.build),
  }),
]);

/** Takes HTTP requests for hosts that the mesh does not know, and resolves each by its name. */
export const anyHostCluster = derive(
  (mesh: Mesh, sender: Sender, capturesDns: boolean | undefined, tls: ClientTls | undefined): Resource | undefined => {
    const stated = tls ?? { mode: "disable", subjectAltNames: [] };
    const security = statedSecurity(stated, { selective: undefined, external: true }, sender, () => []);
    if (security.type === "unreachable") return undefined;
    const checks = hostChecks(security, true);
    return cluster(mesh, names.ANY_HOST_CLUSTER, {
      ...forwardingFields(anyHostCache(sender, capturesDns), !(checks?.autoSni && checks.autoSanValidation)),
      ...socketFields(mesh, { security, http2: false }, sender),
      ...connectionFields(meshConfig(mesh)),
      ...httpFields("client", IDLE_FIVE_MINUTES, { checks, keepsHeaderCase: sender.keepsHeaderCase }),
      filters: tcpMetadataExchange(sender.build),
    });
  },
);
