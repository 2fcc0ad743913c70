import { create, fromBinary, type JsonObject, type JsonValue, toBinary } from "@bufbuild/protobuf";
import type { Any } from "@bufbuild/protobuf/wkt";
import { sortedSet } from "../core/base/order.ts";
import {
  DiscoveryRequestSchema,
  DiscoveryResponseSchema,
} from "../core/gen/envoy/service/discovery/v3/discovery_pb.ts";
import type { Client } from "./scenario.ts";

const TYPES = {
  listeners: "envoy.config.listener.v3.Listener",
  routes: "envoy.config.route.v3.RouteConfiguration",
  clusters: "envoy.config.cluster.v3.Cluster",
  endpoints: "envoy.config.endpoint.v3.ClusterLoadAssignment",
  extensions: "envoy.config.core.v3.TypedExtensionConfig",
  names: "istio.networking.nds.v1.NameTable",
};

/** All that one proxy holds. */
export type Config = Record<keyof typeof TYPES, JsonObject[]>;

/** A control plane, as one client sees it. */
export interface Server {
  /** Opens a stream, sends one request, and gives every response. */
  exchange(request: Uint8Array): Promise<Uint8Array[]>;
  decode(resources: readonly Any[]): Promise<JsonObject[]>;
}

/** What `pick` finds in any object within a value. */
function gather(
  value: JsonValue,
  pick: (object: JsonObject, key: string) => JsonValue | undefined,
  key = "",
): string[] {
  if (value === null || typeof value !== "object") return [];
  if (Array.isArray(value)) return value.flatMap((item) => gather(item, pick, key));
  const found = pick(value, key);
  const inner = Object.entries(value).flatMap(([name, item]) => gather(item, pick, name));
  return sortedSet(typeof found === "string" ? [found, ...inner] : inner);
}

/** Asks as the proxy would: for what it is told of, and no more. */
export async function fetchConfig(server: Server, { node, role, listeners: dialled }: Client): Promise<Config> {
  const ask = async (type: keyof Config, resourceNames?: readonly string[]) => {
    if (resourceNames?.length === 0) return [];
    const fields = { node, typeUrl: `type.googleapis.com/${TYPES[type]}`, resourceNames: [...(resourceNames ?? [])] };
    const [response] = await server.exchange(toBinary(DiscoveryRequestSchema, create(DiscoveryRequestSchema, fields)));
    const decoded = await server.decode(response ? fromBinary(DiscoveryResponseSchema, response).resources : []);
    return decoded.map((resource) => Object.fromEntries(Object.entries(resource).filter(([key]) => key !== "@type")));
  };
  const isGrpc = role === "grpc";
  const listeners = await ask("listeners", isGrpc ? dialled : undefined);
  const tables = gather(listeners, (it, key) => key === "rds" && it["routeConfigName"]!);
  const routes = await ask("routes", tables);
  const routed = gather(routes, (it, key) => (key === "clusters" ? it["name"] : it["cluster"]));
  const clusters = await ask("clusters", isGrpc ? routed : undefined);
  const assignments = gather(clusters, (it, key) => key === "edsClusterConfig" && it["serviceName"]!);
  const discovered = gather(listeners, (it) => "configDiscovery" in it && it["name"]!);
  return {
    listeners,
    routes,
    clusters,
    endpoints: await ask("endpoints", assignments),
    extensions: await ask("extensions", discovered),
    names: node.metadata["DNS_CAPTURE"] === "true" ? await ask("names") : [],
  };
}
