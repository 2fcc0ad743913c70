import { create, fromBinary, type JsonObject, type JsonValue, toBinary } from "@bufbuild/protobuf";
import type { Any } from "@bufbuild/protobuf/wkt";
import { sortedSet } from "../core/base/order.ts";
import {
  DeltaDiscoveryRequestSchema,
  DeltaDiscoveryResponseSchema,
  DiscoveryRequestSchema,
  DiscoveryResponseSchema,
} from "../core/gen/envoy/service/discovery/v3/discovery_pb.ts";
import type { XdsProtocol } from "../core/xds/types.ts";
import type { Client } from "./scenario.ts";

const TYPES = {
  listeners: "envoy.config.listener.v3.Listener",
  routes: "envoy.config.route.v3.RouteConfiguration",
  clusters: "envoy.config.cluster.v3.Cluster",
  endpoints: "envoy.config.endpoint.v3.ClusterLoadAssignment",
  extensions: "envoy.config.core.v3.TypedExtensionConfig",
  names: "istio.networking.nds.v1.NameTable",
};

const AMBIENT_TYPES = {
  addresses: "istio.workload.Address",
  authorizations: "istio.security.Authorization",
  workloads: "istio.workload.Workload",
};

/** All that one proxy holds, by type. */
export type Config = Record<string, JsonObject[]>;

/** A control plane, as one client sees it. */
export interface Server {
  /** Opens a stream, sends these requests, and gives every response. */
  exchange(protocol: XdsProtocol, requests: readonly Uint8Array[]): Promise<Uint8Array[]>;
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

const untyped = (resource: JsonObject) =>
  Object.fromEntries(Object.entries(resource).filter(([key]) => key !== "@type"));

type AmbientType = keyof typeof AMBIENT_TYPES;

const urlOf = (type: AmbientType) => `type.googleapis.com/${AMBIENT_TYPES[type]}`;

/** This is how ztunnel subscribes to nothing. */
const NOTHING = { resourceNamesSubscribe: ["*"], resourceNamesUnsubscribe: ["*"] };

/**
 * All on one stream. Each resource has its name on the wire as `resourceName`, and a name that the server says it
 * lacks is `removed`.
 */
async function fetchAmbient(
  server: Server,
  { node, onDemand }: Client,
  types: readonly AmbientType[],
): Promise<Config> {
  const requests = [
    ...types.map((type) => ({ node, typeUrl: urlOf(type), ...(type === "addresses" && onDemand && NOTHING) })),
    ...(onDemand ?? []).map((name) => ({ typeUrl: urlOf("addresses"), resourceNamesSubscribe: [name] })),
  ].map((request) => toBinary(DeltaDiscoveryRequestSchema, create(DeltaDiscoveryRequestSchema, request)));
  const held = new Map(types.map((type) => [urlOf(type), new Map<string, JsonObject>()]));
  for (const response of await server.exchange("delta", requests)) {
    const { typeUrl, resources, removedResources } = fromBinary(DeltaDiscoveryResponseSchema, response);
    const named = held.get(typeUrl)!;
    const decoded = await server.decode(resources.map(({ resource }) => resource!));
    resources.forEach(({ name }, at) => named.set(name, { resourceName: name, ...untyped(decoded[at]!) }));
    for (const name of removedResources) named.set(name, { resourceName: name, removed: true });
  }
  return Object.fromEntries(types.map((type) => [type, [...held.get(urlOf(type))!.values()]]));
}

/** Asks as the proxy would: for what it is told of, and no more. */
export async function fetchConfig(server: Server, client: Client): Promise<Config> {
  const { node, role, listeners: dialled, workloads } = client;
  if (role === "ztunnel") return fetchAmbient(server, client, ["addresses", "authorizations"]);
  const ask = async (type: keyof typeof TYPES, resourceNames?: readonly string[]) => {
    if (resourceNames?.length === 0) return [];
    const fields = { node, typeUrl: `type.googleapis.com/${TYPES[type]}`, resourceNames: [...(resourceNames ?? [])] };
    const [response] = await server.exchange("sotw", [
      toBinary(DiscoveryRequestSchema, create(DiscoveryRequestSchema, fields)),
    ]);
    const decoded = await server.decode(response ? fromBinary(DiscoveryResponseSchema, response).resources : []);
    return decoded.map(untyped);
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
    ...(workloads && (await fetchAmbient(server, client, ["workloads"]))),
  };
}
