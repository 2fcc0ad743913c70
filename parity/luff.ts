import { create, createRegistry, fromBinary, type Registry, toBinary } from "@bufbuild/protobuf";
import {
  DeltaDiscoveryRequestSchema,
  DeltaDiscoveryResponseSchema,
} from "../core/gen/envoy/service/discovery/v3/discovery_pb.ts";
import { ControlPlane, discovers, discoveryOf, type XdsStream } from "../core/index.ts";
import { EXTENSION_FILES, RESOURCE_SCHEMAS } from "../core/render/envoy/schemas.ts";
import { wideRegistry } from "../core/wide/schema.ts";
import { Decoder } from "./decode.ts";
import { diffConfigs } from "./diff.ts";
import { type Config, fetchConfig, type Server } from "./fetch.ts";
import { type Manifest, ofKind } from "./manifest.ts";
import type { Client } from "./scenario.ts";

/** For when there is no istiod to ask for its schema. */
export const OWN_SCHEMA = wideRegistry(createRegistry(...EXTENSION_FILES, ...Object.values(RESOURCE_SCHEMAS)));

/** A control plane that holds a cluster's objects, as it does when it follows that cluster. */
export function planeOf(objects: readonly Manifest[], ambient = false): ControlPlane {
  const meshConfig = ofKind(objects, "ConfigMap").find(({ metadata }) => metadata.name === "istio");
  const { discovery } = discoveryOf(meshConfig, "default");
  const labels = new Map(ofKind(objects, "Namespace").map(({ metadata }) => [metadata.name, metadata.labels ?? {}]));
  const admitted = objects.filter(({ kind, metadata }) => {
    const namespace = kind === "Namespace" ? metadata.name : metadata.namespace;
    return !namespace || !discovery || discovers(discovery, namespace, labels.get(namespace));
  });
  const plane = new ControlPlane({ ambient });
  plane.apply({ put: admitted.map((value) => ({ value, discovered: true })), contain: true });
  return plane;
}

function acknowledgement(response: Uint8Array): Uint8Array {
  const { typeUrl, nonce: responseNonce } = fromBinary(DeltaDiscoveryResponseSchema, response);
  return toBinary(DeltaDiscoveryRequestSchema, create(DeltaDiscoveryRequestSchema, { typeUrl, responseNonce }));
}

export async function askLuff(plane: ControlPlane, client: Client, schema: Registry): Promise<Config> {
  const decoder = new Decoder(schema);
  const streams: XdsStream[] = [];
  const exchange: Server["exchange"] = async (protocol, requests) => {
    const stream = plane.openStream({ protocol, wake: () => {}, identities: [client.identity] });
    streams.push(stream);
    const responses: Uint8Array[] = [];
    for (const request of requests) {
      stream.receive(request);
      for (let response = stream.pull(); response; response = stream.pull()) {
        responses.push(Buffer.concat(response.parts));
        // Luff holds a workload back until its policies are acknowledged.
        if (protocol === "delta") stream.receive(acknowledgement(responses.at(-1)!));
      }
    }
    return responses;
  };
  try {
    return await fetchConfig({ exchange, decode: async (all) => all.map((any) => decoder.decode(any)) }, client);
  } finally {
    for (const stream of streams) stream.close();
  }
}

/** The paths at which two of Luff's control planes answer these clients differently. */
export async function disagreements(
  one: ControlPlane,
  other: ControlPlane,
  clients: readonly Client[],
): Promise<string[]> {
  const found = clients.map(async (client) => {
    const differences = diffConfigs(await askLuff(one, client, OWN_SCHEMA), await askLuff(other, client, OWN_SCHEMA));
    return differences.map(({ path }) => `${client.name} ${path}`);
  });
  return (await Promise.all(found)).flat();
}
