/** Finds addresses by the names that a client may ask for. None of this exists until one does. */
import { fromBinary } from "@bufbuild/protobuf";
import { concatBytes } from "@noble/hashes/utils.js";
import { ipText } from "../../base/ip.ts";
import { Trie } from "../../base/trie.ts";
import { AddressSchema } from "../../gen/istio/workload/workload_pb.ts";
import { deriveGroups } from "../../graph/each.ts";
import { derive } from "../../graph/graph.ts";
import type { Layers, Resource } from "../../model/resource.ts";
import type { Mesh } from "../../resolve/mesh.ts";
import { unwrapped } from "./addresses-messages.ts";
import { addressLayers, workloadLayers } from "./addresses.ts";

export interface Aliased extends Resource {
  /** `network/ip`, for each of its addresses. */
  readonly aliases?: readonly string[];
}

interface Found {
  readonly resource: Aliased;
  readonly isService: boolean;
}

// A client's names are filed behind a word, so none can be taken for another kind of key.
const named = (name: string) => `named ${name}`;
const serving = (service: string) => `serving ${service}`;
const runningOn = (node: string) => `on ${node}`;

function keysOf(resource: Resource): [string, Found][] {
  const { workload, service } = fromBinary(AddressSchema, concatBytes(...resource.parts));
  const blocks =
    service?.addresses ?? workload!.addresses.map((address) => ({ ...workload!, address, length: undefined }));
  const aliases = blocks.map(({ network, address, length }) =>
    [network, ipText(address), ...(length === undefined ? [] : [length])].join("/"),
  );
  const keys = [
    // An address that several workloads may share finds none of them.
    ...[resource.name, ...(workload?.networkMode ? [] : aliases)].map(named),
    ...Object.keys(workload?.services ?? {}).map(serving),
    ...(workload?.node ? [runningOn(workload.node)] : []),
  ];
  const found = { resource: { ...resource, aliases }, isService: service !== undefined };
  return keys.map((key) => [key, found]);
}

const index = deriveGroups(
  (mesh: Mesh, cluster: string | undefined, depth: number) => addressLayers(mesh, cluster)[depth]!,
  (_, resource) => keysOf(resource!),
);

const filedUnder = (mesh: Mesh, cluster: string | undefined, key: string): Found[] =>
  addressLayers(mesh, cluster).flatMap((_, depth) => index(mesh, cluster, depth).get(key)?.values() ?? []);

export interface Demand {
  readonly type: "addresses" | "workloads";
  readonly cluster: string | undefined;
}

const inFormFor = ({ type }: Demand, found: readonly Found[]): Aliased[] =>
  found.flatMap(({ resource, isService }) => (type === "addresses" ? resource : isService ? [] : unwrapped(resource)));

/** What answers one name: a workload, or a service with its workloads. */
export const answerTo = derive((mesh: Mesh, demand: Demand, name: string): Aliased[] => {
  const found = filedUnder(mesh, demand.cluster, named(name));
  const members = found.flatMap(({ resource, isService }) =>
    isService ? filedUnder(mesh, demand.cluster, serving(resource.name)) : [],
  );
  return inFormFor(demand, [...found, ...members]);
});

const workloadsOn = derive((mesh: Mesh, demand: Demand, node: string): Aliased[] =>
  inFormFor(demand, filedUnder(mesh, demand.cluster, runningOn(node))),
);

/** All that a client on `node` holds once it has asked for `names`, or for everything. Its node's workloads come unasked. */
export function demandedLayers(
  mesh: Mesh,
  demand: Demand,
  node: string | undefined,
  names?: readonly string[],
): Layers {
  if (!names) return demand.type === "addresses" ? addressLayers(mesh, demand.cluster) : workloadLayers(mesh);
  const resources = [
    ...(node ? workloadsOn(mesh, demand, node) : []),
    ...names.flatMap((name) => answerTo(mesh, demand, name)),
  ];
  return [Trie.of(resources.map((resource) => [resource.name, resource]))];
}
