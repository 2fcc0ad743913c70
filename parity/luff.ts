import type { Registry } from "@bufbuild/protobuf";
import { ControlPlane, discovers, discoveryOf, type XdsStream } from "../core/index.ts";
import { Decoder } from "./decode.ts";
import { type Config, fetchConfig } from "./fetch.ts";
import { type Manifest, ofKind } from "./manifest.ts";
import type { Client } from "./scenario.ts";

/** A control plane that holds a cluster's objects, as it does when it follows that cluster. */
export function planeOf(objects: readonly Manifest[]): ControlPlane {
  const meshConfig = ofKind(objects, "ConfigMap").find(({ metadata }) => metadata.name === "istio");
  const { discovery } = discoveryOf(meshConfig, "default");
  const labels = new Map(ofKind(objects, "Namespace").map(({ metadata }) => [metadata.name, metadata.labels ?? {}]));
  const admitted = objects.filter(({ kind, metadata }) => {
    const namespace = kind === "Namespace" ? metadata.name : metadata.namespace;
    return !namespace || !discovery || discovers(discovery, namespace, labels.get(namespace));
  });
  const plane = new ControlPlane();
  plane.apply({ put: admitted.map((value) => ({ value, discovered: true })), contain: true });
  return plane;
}

export async function askLuff(plane: ControlPlane, client: Client, schema: Registry): Promise<Config> {
  const decoder = new Decoder(schema);
  const streams: XdsStream[] = [];
  const exchange = async (request: Uint8Array) => {
    const stream = plane.openStream({ protocol: "sotw", wake: () => {}, identities: [client.identity] });
    streams.push(stream);
    stream.receive(request);
    const response = stream.pull();
    return response ? [Buffer.concat(response.parts)] : [];
  };
  try {
    return await fetchConfig({ exchange, decode: async (all) => all.map((any) => decoder.decode(any)) }, client);
  } finally {
    for (const stream of streams) stream.close();
  }
}
