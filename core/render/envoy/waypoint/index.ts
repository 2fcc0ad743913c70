import { deriveEach, type Entry } from "../../../graph/each.ts";
import { derive } from "../../../graph/graph.ts";
import type { Labels } from "../../../base/labels.ts";
import type { Layers, Resource } from "../../../model/resource.ts";
import type { Scope } from "../../../resolve/caller.ts";
import type { Mesh } from "../../../resolve/mesh.ts";
import type { Sender } from "../../../resolve/sender.ts";
import type { Upstream } from "../../../resolve/upstreams.ts";
import type { View } from "../../../resolve/view.ts";
import { servedHosts } from "../../../resolve/waypoints/served.ts";
import { calledUpstreams, outboundUpstreams, ownUpstreams, routedHosts } from "../../../resolve/waypoints/upstreams.ts";
import type { Post } from "../../../resolve/waypoints/view.ts";
import { layerOf } from "../../layers.ts";
import { NO_LAYERS, type Renderer } from "../../renderer.ts";
import { internalCluster } from "../hbone/internal.ts";
import { CONNECT_ORIGINATE, ENCAP, MAIN_INTERNAL } from "../hbone/names.ts";
import { originateCluster, originateListener } from "../hbone/originate.ts";
import { connectTerminate } from "../hbone/terminate.ts";
import { chainOptionsOf } from "../network-filters.ts";
import { renderUpstream } from "../upstream-layers.ts";
import { mainListener } from "./listener.ts";

interface Key {
  readonly part: "clusters" | "endpoints";
  readonly sender: Sender;
  readonly vantage: Labels;
}

const render = (mesh: Mesh, upstreams: readonly Upstream[], { part, sender, vantage }: Key): Resource[] =>
  upstreams.flatMap((upstream) => renderUpstream(mesh, upstream, { part, sender }, vantage) ?? []);

const named = (resource: Resource): Entry<Resource> => [resource.name, resource];

const ownLayer = deriveEach(
  (mesh: Mesh, post: Post, _key: Key) => servedHosts(mesh, post),
  (mesh, _, host, post, key) => render(mesh, ownUpstreams(mesh, post, host), key).map(named),
);

const routedLayer = deriveEach(
  (mesh: Mesh, post: Post, _scope: Scope, _key: Key) => routedHosts(mesh, post),
  (mesh, _, host, _post, scope, key) => render(mesh, outboundUpstreams(mesh, scope, host), key).map(named),
);

const tunnelClusters = (mesh: Mesh, view: View): Resource[] => [
  internalCluster(mesh, MAIN_INTERNAL, MAIN_INTERNAL),
  internalCluster(mesh, ENCAP, CONNECT_ORIGINATE),
  originateCluster(mesh, view),
];

const fixedLayer = derive((mesh: Mesh, view: View, key: Key) =>
  layerOf([
    ...(key.part === "clusters" ? tunnelClusters(mesh, view) : []),
    ...render(mesh, calledUpstreams(mesh, view.scope, view.waypoint!.subject), key),
  ]),
);

const upstreams = (part: Key["part"]) =>
  derive((mesh: Mesh, view: View): Layers => {
    const { scope, sender, vantage } = view;
    const { post } = view.waypoint!;
    const key = { part, sender, vantage };
    return [fixedLayer(mesh, view, key), ownLayer(mesh, post, key), routedLayer(mesh, post, scope, key)];
  });

export const WAYPOINT: Renderer = {
  clusters: upstreams("clusters"),
  endpoints: upstreams("endpoints"),
  listeners: derive((mesh: Mesh, view: View): Layers => {
    const main = mainListener(mesh, view.waypoint!, chainOptionsOf(view, "inbound"));
    return [layerOf([connectTerminate(mesh, view), main, originateListener(mesh, view)])];
  }),
  routes: () => NO_LAYERS,
};
