/** Envoy's forward proxy, which resolves the name in each request. A cluster and its filters must describe one cache alike. */
import { Cluster_LbPolicy as LbPolicy } from "../../gen/envoy/config/cluster/v3/cluster_pb.ts";
import { ClusterConfigSchema } from "../../gen/envoy/extensions/clusters/dynamic_forward_proxy/v3/cluster_pb.ts";
import type { DnsCacheConfigSchema } from "../../gen/envoy/extensions/common/dynamic_forward_proxy/v3/dns_cache_pb.ts";
import { FilterConfigSchema as HttpFilterSchema } from "../../gen/envoy/extensions/filters/http/dynamic_forward_proxy/v3/dynamic_forward_proxy_pb.ts";
import { FilterConfigSchema as SniFilterSchema } from "../../gen/envoy/extensions/filters/network/sni_dynamic_forward_proxy/v3/sni_dynamic_forward_proxy_pb.ts";
import type { Families } from "../../resolve/dialect.ts";
import { type Extension, extension, type Init } from "../encoding.ts";
import { dnsResolver, lookupFamily } from "./cluster-discovery.ts";
import type { ClusterFields } from "./cluster-policy.ts";
import { socketAddress } from "./names.ts";

type Cache = Init<typeof DnsCacheConfigSchema>;

export const cacheOf = (host: string, families: Families): Cache => ({
  name: `${host}_dfp_dns_cache`,
  dnsLookupFamily: lookupFamily(families),
});

/** For hosts that the mesh does not know. Where the agent answers DNS queries, it is asked. */
export const anyHostCache = (families: Families, capturesDns: boolean | undefined): Cache => ({
  name: "allow_any_dfp_dns_cache",
  maxHosts: 1024,
  dnsLookupFamily: lookupFamily(families),
  typedDnsResolverConfig: capturesDns ? dnsResolver({ resolvers: [socketAddress("127.0.0.1", 15_053)] }) : undefined,
});

/** Unless it is allowed to be `unchecked`, Envoy refuses a cluster that does not check each server against its name. */
export const forwardingFields = (dnsCacheConfig: Cache, unchecked: boolean): ClusterFields => ({
  lbPolicy: LbPolicy.CLUSTER_PROVIDED,
  clusterType: extension("envoy.clusters.dynamic_forward_proxy", ClusterConfigSchema, {
    dnsCacheConfig,
    allowInsecureClusterOptions: unchecked,
  }),
});

const httpFilter = (dnsCacheConfig: Cache): Extension =>
  extension("envoy.filters.http.dynamic_forward_proxy", HttpFilterSchema, { dnsCacheConfig });

export const hostResolvingFilter = (host: string, families: Families): Extension => httpFilter(cacheOf(host, families));

export const anyHostFilter = (families: Families, capturesDns: boolean | undefined): Extension =>
  httpFilter(anyHostCache(families, capturesDns));

export const sniResolvingFilter = (host: string, portValue: number, families: Families): Extension =>
  extension("envoy.extensions.filters.network.sni_dynamic_forward_proxy", SniFilterSchema, {
    dnsCacheConfig: cacheOf(host, families),
    portValue,
  });
