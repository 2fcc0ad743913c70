/** Names the clusters that a change of routes or rules can reach, so that the rest of a large mesh's are not rendered. */
import { dequal } from "dequal";
import { sortedSet } from "../base/order.ts";
import { remembered } from "../base/remembered.ts";
import { allResources } from "../model/resource.ts";
import { clusterNameOf } from "../render/envoy/endpoints.ts";
import { entrywayOf, passesMeshTls } from "../render/envoy/gateway/index.ts";
import { localClusters } from "../render/envoy/sidecar.ts";
import { resourceNamed } from "../render/lookup.ts";
import { anyoneIn, buildsOnAnyone, type Scope } from "../resolve/caller.ts";
import { destinations, resolveHost } from "../resolve/destinations.ts";
import type { Mesh } from "../resolve/mesh.ts";
import type { View } from "../resolve/view.ts";
import { type Both, onBoth } from "./sides.ts";

/** A cluster and its endpoints learn of these only from their upstream and their view. */
const ROUTING_KINDS = new Set([
  "VirtualService",
  "DestinationRule",
  "HTTPRoute",
  "GRPCRoute",
  "TCPRoute",
  "TLSRoute",
  "AuthorizationPolicy",
  "RequestAuthentication",
]);

const outboundOf = ({ role, scope, sender, vantage, replicas, providers, patches }: View) => [
  [role, scope, sender, vantage],
  [replicas, providers, patches],
];

export class UpstreamChanges {
  readonly #meshes: Both<Mesh>;
  readonly #onlyRouting: boolean;
  readonly #hosts = new Map<string, string[]>();

  /** `kinds` are those of the resources that changed. */
  constructor(meshes: Both<Mesh>, kinds: ReadonlySet<string>) {
    this.#meshes = meshes;
    this.#onlyRouting = [...kinds].every((kind) => ROUTING_KINDS.has(kind));
  }

  /** The names that differ between two views, or undefined if only comparing all of them can tell. */
  between(views: Both<View>, type: "clusters" | "endpoints"): string[] | undefined {
    if (!this.#onlyRouting || !this.#differInUpstreamsAlone(views)) return undefined;
    const [{ scope, role }] = views;
    const hosts = [scope, ...(buildsOnAnyone(scope) ? [anyoneIn(scope.cluster)] : [])].flatMap((it) => this.#in(it));
    const suspects = onBoth(this.#meshes, (mesh, side) => [
      ...hosts.flatMap((host) => resolveHost(mesh, scope, host).upstreams.map(clusterNameOf)),
      ...(role === "sidecar" && type === "clusters" ? allResources(localClusters(mesh, views[side])) : []).map(
        ({ name }) => name,
      ),
    ]);
    return sortedSet(suspects.flat()).filter((name) => {
      const [before, after] = onBoth(this.#meshes, (mesh, side) => resourceNamed(mesh, views[side], type, name));
      return before?.version !== after?.version;
    });
  }

  #differInUpstreamsAlone([before, after]: Both<View>): boolean {
    if (before.role === "sidecar") return dequal(outboundOf(before), outboundOf(after));
    const hasTwins = (mesh: Mesh) => passesMeshTls(mesh, entrywayOf(before).binder);
    return before.role === "router" && dequal(before, after) && !this.#meshes.some(hasTwins);
  }

  /** Of the hosts that a scope resolves for itself, those whose upstreams differ. */
  #in(scope: Scope): string[] {
    return remembered(this.#hosts, JSON.stringify(scope), () => {
      const [before, after] = onBoth(this.#meshes, (mesh) => destinations(mesh, scope));
      const hosts = new Set([...before.entries(), ...after.entries()].map(([host]) => host));
      return [...hosts].filter((host) => !dequal(before.get(host)?.own.upstreams, after.get(host)?.own.upstreams));
    });
  }
}
