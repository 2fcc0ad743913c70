/**
 * Most upstreams look the same from everywhere. The rest are kept in layers of their own, by how much they ask of a
 * caller's place, so that a proxy on a new node redoes only what depends on nodes.
 */
import { dequal } from "dequal";
import type { Labels } from "../../base/labels.ts";
import { groupBy } from "../../base/order.ts";
import { Trie } from "../../base/trie.ts";
import { deriveEach, deriveGroups, type Entry } from "../../graph/each.ts";
import { derive } from "../../graph/graph.ts";
import { LOCALITY_LABELS, TOPOLOGY } from "../../model/locality.ts";
import type { Layer, Layers, Resource } from "../../model/resource.ts";
import { anyoneIn, buildsOnAnyone, type Scope } from "../../resolve/caller.ts";
import { destinationIn, destinations, type ScopedDestination } from "../../resolve/destinations.ts";
import { resolvesNames } from "../../resolve/endpoints.ts";
import type { Mesh } from "../../resolve/mesh.ts";
import type { Sender, SenderView } from "../../resolve/sender.ts";
import { isPassable, labelsAskedBy, type Upstream } from "../../resolve/upstreams.ts";
import type { View } from "../../resolve/view.ts";
import { layerOf } from "../layers.ts";
import { blackHoleCluster, outboundCluster } from "./clusters.ts";
import { clusterNameOf, discoveredAssignment, endpointsResource, replicasAssignment } from "./endpoints.ts";

type Part = "clusters" | "endpoints";

/** `twins` asks for the clusters that AUTO_PASSTHROUGH picks by server name, in place of the usual ones. */
interface Key {
  readonly part: Part;
  readonly sender: Sender;
  readonly twins?: true;
}

const only = (labels: Labels, wanted: (name: string) => boolean): Labels =>
  Object.fromEntries(Object.entries(labels).filter(([name]) => wanted(name)));

/** Which of a caller's labels each layer may depend on, the widest sharing first. */
const REACHES = {
  zone: (name: string) => name === TOPOLOGY.network || LOCALITY_LABELS.includes(name),
  labels: (name: string) => name !== TOPOLOGY.node,
  node: () => true,
} as const;

type Reach = keyof typeof REACHES;
const EVERY_REACH = Object.keys(REACHES) as Reach[];

function reachOf(upstream: Upstream | undefined, part: Part): Reach | undefined {
  if (!upstream || resolvesNames(upstream.resolution) !== (part === "clusters")) return undefined;
  const asked = labelsAskedBy(upstream);
  return asked.length > 0 ? EVERY_REACH.find((reach) => asked.every(REACHES[reach])) : undefined;
}

export function renderUpstream(
  mesh: Mesh,
  upstream: Upstream,
  { part, sender }: Key,
  vantage?: Labels,
): Resource | undefined {
  const asked = labelsAskedBy(upstream);
  const narrow = vantage && reachOf(upstream, part) && only(vantage, (name) => asked.includes(name));
  if (part === "clusters") return outboundCluster(mesh, upstream, sender, narrow);
  const cluster = resolvesNames(upstream.resolution) ? undefined : outboundCluster(mesh, upstream, sender, undefined);
  if (!cluster?.needs.length) return undefined;
  return endpointsResource(mesh, discoveredAssignment(mesh, upstream, sender, narrow), cluster.version);
}

/** An upstream that a scope has and ANYONE has otherwise, or the name of one that it lacks. */
type Difference = readonly [name: string, upstream: Upstream | undefined];

function differences({ own, shared }: ScopedDestination, twins: boolean | undefined): Difference[] {
  const named = (upstreams: readonly Upstream[] = []) => {
    const wanted = twins
      ? upstreams.filter(isPassable).map((it): Upstream => ({ ...it, passedThrough: true }))
      : upstreams;
    return new Map(wanted.map((upstream) => [clusterNameOf(upstream), upstream]));
  };
  const [above, below] = [named(own.upstreams), named(shared?.upstreams)];
  return [...new Set([...above.keys(), ...below.keys()])]
    .filter((name) => !dequal(above.get(name), below.get(name)))
    .map((name) => [name, above.get(name)]);
}

function entries(mesh: Mesh, scope: Scope, all: readonly Difference[], key: Key, vantage?: Labels) {
  return all.flatMap(([name, upstream]): Entry<Resource | null>[] => {
    const resource = upstream && renderUpstream(mesh, upstream, key, vantage);
    return resource || buildsOnAnyone(scope) ? [[name, resource ?? null]] : [];
  });
}

const commonLayer = deriveEach(
  (mesh: Mesh, scope: Scope, _key: Key) => destinations(mesh, scope),
  (mesh, destination, _host, scope, key) => {
    const common = differences(destination, key.twins).filter(([, upstream]) => !reachOf(upstream, key.part));
    return entries(mesh, scope, common, key);
  },
);

const PARTS: readonly Part[] = ["clusters", "endpoints"];

const byReach = deriveGroups(
  (mesh: Mesh, scope: Scope, _twins: true | undefined) => destinations(mesh, scope),
  (_mesh, destination, _host, _scope, twins) => {
    const all = differences(destination, twins);
    return PARTS.flatMap((part) =>
      [...groupBy(all, ([, upstream]) => reachOf(upstream, part))].flatMap(([reach, group]): Entry<Difference[]>[] =>
        reach ? [[`${part} ${reach}`, group]] : [],
      ),
    );
  },
);

const within = derive(
  (mesh: Mesh, scope: Scope, reach: Reach, part: Part, twins: true | undefined): Trie<Difference[]> =>
    byReach(mesh, scope, twins).get(`${part} ${reach}`) ?? Trie.EMPTY,
);

const placedLayer = deriveEach(
  (mesh: Mesh, scope: Scope, reach: Reach, { part, twins }: Key, _vantage: Labels) =>
    within(mesh, scope, reach, part, twins),
  (mesh, group, _host, scope, _reach, key, vantage) => entries(mesh, scope, group, key, vantage),
);

/** A name is in at most one of a scope's layers. There are always as many, since streams compare them by depth. */
const scopeLayers = (mesh: Mesh, scope: Scope, key: Key, vantage: Labels): Layer[] => [
  commonLayer(mesh, scope, key),
  ...EVERY_REACH.map((reach) =>
    within(mesh, scope, reach, key.part, key.twins).size > 0
      ? placedLayer(mesh, scope, reach, key, only(vantage, REACHES[reach]))
      : Trie.EMPTY,
  ),
];

const outbound = (mesh: Mesh, scope: Scope, key: Key, vantage: Labels): Layer[] =>
  (buildsOnAnyone(scope) ? [scope, anyoneIn(scope.cluster)] : [scope]).flatMap((each) =>
    scopeLayers(mesh, each, key, vantage),
  );

/** A provider goes above the scope's own layers, which may hide its service. */
const stack = derive(
  (mesh: Mesh, part: Part, scope: Scope, view: SenderView, providers: readonly Upstream[], twins: boolean): Layers => {
    const { sender, vantage, replicas } = view;
    const own = providers.flatMap((upstream) => renderUpstream(mesh, upstream, { part, sender }, vantage) ?? []);
    if (part === "clusters" && sender.router) own.push(blackHoleCluster(mesh));
    if (part === "endpoints" && replicas) own.push(endpointsResource(mesh, replicasAssignment(replicas, sender)));
    return [
      layerOf(own),
      ...outbound(mesh, scope, { part, sender }, vantage),
      ...(twins ? outbound(mesh, scope, { part, sender, twins }, vantage) : []),
    ];
  },
);

/** The outbound clusters of a sidecar, or all those of a gateway, or their endpoints. */
export function upstreamLayers(mesh: Mesh, part: Part, view: View, autoPassthrough = false): Layers {
  const { scope, sender, vantage, replicas, providers } = view;
  return stack(mesh, part, scope, { sender, vantage, replicas }, providers, autoPassthrough);
}

/** What `upstreamLayers` has for one of a host's usual upstreams, at the cost of that host alone. */
export function upstreamNamed(mesh: Mesh, part: Part, view: View, name: string): Resource | undefined {
  const { scope, sender, vantage, providers } = view;
  const [direction, , , host] = name.split("|");
  const isNamed = (upstream: Upstream) => clusterNameOf(upstream) === name;
  if (direction !== "outbound" || !host || providers.some(isNamed)) return undefined;
  const upstream = destinationIn(mesh, scope, host).upstreams.findLast(isNamed);
  return upstream && renderUpstream(mesh, upstream, { part, sender }, vantage);
}
