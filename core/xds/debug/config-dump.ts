import type { JsonObject } from "@bufbuild/protobuf";
import { compareText } from "../../base/order.ts";
import type { AmbientType, Resource, ResourceType } from "../../model/resource.ts";
import { resourceToJson } from "../../render/snapshot.ts";
import { TYPE_URLS } from "../types.ts";
import { type Connection, resourcesOf } from "./connection.ts";
import { redact } from "./redaction.ts";

type Dumped = Exclude<ResourceType, "secrets" | "names" | AmbientType>;
type Entry = (resource: Resource, packed: JsonObject) => JsonObject;

/** Each type's message in Envoy's admin API, the field that lists its resources, and one entry of that list. */
const SECTIONS: Readonly<Record<Dumped, readonly [message: string, list: string, entry: Entry]>> = {
  clusters: ["Clusters", "dynamicActiveClusters", ({ version }, cluster) => ({ versionInfo: version, cluster })],
  endpoints: [
    "Endpoints",
    "dynamicEndpointConfigs",
    ({ version }, endpointConfig) => ({ versionInfo: version, endpointConfig }),
  ],
  listeners: [
    "Listeners",
    "dynamicListeners",
    ({ name, version }, listener) => ({ name, activeState: { versionInfo: version, listener } }),
  ],
  routes: ["Routes", "dynamicRouteConfigs", ({ version }, routeConfig) => ({ versionInfo: version, routeConfig })],
  extensions: ["Ecds", "ecdsFilters", ({ version }, ecdsFilter) => ({ versionInfo: version, ecdsFilter })],
};

const sorted = (connection: Connection, type: ResourceType) =>
  resourcesOf(connection, type).toSorted((a, b) => compareText(a.name, b.name));

const packed = (type: ResourceType, resource: Resource): JsonObject => ({
  "@type": TYPE_URLS[type],
  ...(redact(resourceToJson(type, resource)) as JsonObject),
});

/** The resources themselves, each as an `Any` in JSON. */
export const packedResources = (connection: Connection, types: readonly ResourceType[]): JsonObject[] =>
  types.flatMap((type) => sorted(connection, type).map((resource) => packed(type, resource)));

/** The sections of Envoy's own config dump, each as an `Any` in JSON. */
export function dumpSections(connection: Connection, withEndpoints: boolean): JsonObject[] {
  const types = (Object.keys(SECTIONS) as Dumped[]).filter((type) => withEndpoints || type !== "endpoints");
  return types.map((type) => {
    const [message, list, entry] = SECTIONS[type];
    return {
      "@type": `type.googleapis.com/envoy.admin.v3.${message}ConfigDump`,
      [list]: sorted(connection, type).map((resource) => entry(resource, packed(type, resource))),
    };
  });
}
