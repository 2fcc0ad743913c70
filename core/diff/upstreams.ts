/** Names what a change of routes or rules can reach, so that the rest of a large mesh is not rendered. */
import { dequal } from "dequal";
import { sortedSet } from "../base/order.ts";
import { remembered } from "../base/remembered.ts";
import { allResources } from "../model/resource.ts";
import { clusterNameOf } from "../render/envoy/endpoints.ts";
import { entrywayOf, passesMeshTls } from "../render/envoy/gateway/index.ts";
import { localClusters } from "../render/envoy/sidecar.ts";
import { resourceNamed } from "../render/lookup.ts";
import { anyoneIn, buildsOnAnyone, type Scope } from "../resolve/caller.ts";
import { destinationIn, destinations } from "../resolve/destinations.ts";
import type { Mesh } from "../resolve/mesh.ts";
import type { View } from "../resolve/view.ts";
import { type Both, onBoth } from "./sides.ts";

/** What a proxy has for calling out learns of these only from its destinations and its view. */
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
  readonly #plain = new Map<string, boolean>();

  /** `kinds` are those of the resources that changed. */
  constructor(meshes: Both<Mesh>, kinds: ReadonlySet<string>) {
    this.#meshes = meshes;
    this.#onlyRouting = [...kinds].every((kind) => ROUTING_KINDS.has(kind));
  }

  /** The names that differ between two views, or undefined if only comparing all of them can tell. */
  between(views: Both<View>, type: "clusters" | "endpoints"): string[] | undefined {
    if (!this.#onlyRouting || !this.#differInUpstreamsAlone(views)) return undefined;
    const [{ scope, role }] = views;
    const hosts = this.#hostsOf(scope, "upstreams");
    const suspects = onBoth(this.#meshes, (mesh, side) => [
      ...hosts.flatMap((host) => destinationIn(mesh, scope, host).upstreams.map(clusterNameOf)),
      ...(role === "sidecar" && type === "clusters" ? allResources(localClusters(mesh, views[side])) : []).map(
        ({ name }) => name,
      ),
    ]);
    return sortedSet(suspects.flat()).filter((name) => {
      const [before, after] = onBoth(this.#meshes, (mesh, side) => resourceNamed(mesh, views[side], type, name));
      return before?.version !== after?.version;
    });
  }

  /**
   * Most namespaces differ from ANYONE only in the short names of their own services. A change to the routes of other
   * hosts reaches the same resources there as in ANYONE's scope, which then stands for them all.
   */
  widened(views: Both<View>): Both<View> {
    const [{ scope }] = views;
    const anyone = anyoneIn(scope.cluster);
    const isPlain = () =>
      remembered(this.#plain, JSON.stringify(scope), () => {
        const [before, after] = onBoth(this.#meshes, (mesh) => destinations(mesh, scope));
        const reshaped = this.#hostsOf(anyone, "sites").some((host) => !this.#isReroutedOnly(anyone, host));
        return (
          !reshaped && before === after && after.values().every(({ own, shared }) => dequal(own.claims, shared?.claims))
        );
      });
    return buildsOnAnyone(scope) && this.keepsListeners(views) && isPlain()
      ? onBoth(views, (view) => ({ ...view, scope: anyone }))
      : views;
  }

  /** A virtual host with a name of its own is in its table whatever the others are. */
  #isReroutedOnly(scope: Scope, host: string): boolean {
    const [before, after] = onBoth(this.#meshes, (mesh) =>
      destinations(mesh, scope)
        .get(host)
        ?.own.sites.map((site) => ({ ...site, routes: undefined, routed: undefined })),
    );
    return dequal(before, after) && after!.every(({ domains }) => domains[0] !== "*");
  }

  /** Whether a sidecar is sure to keep its listeners for other services. */
  keepsListeners(views: Both<View>): boolean {
    const [{ role, scope }] = views;
    if (!this.#onlyRouting || role !== "sidecar") return false;
    const [before, after] = onBoth(views, (view) => ({ ...view, inbound: undefined }));
    return dequal(before, after) && this.#hostsOf(scope, "claims").length === 0;
  }

  #differInUpstreamsAlone([before, after]: Both<View>): boolean {
    if (before.role === "sidecar") return dequal(outboundOf(before), outboundOf(after));
    const hasTwins = (mesh: Mesh) => passesMeshTls(mesh, entrywayOf(before).binder);
    return before.role === "router" && dequal(before, after) && !this.#meshes.some(hasTwins);
  }

  /** At least the hosts of which a scope knows that part otherwise. */
  #hostsOf(scope: Scope, part: "upstreams" | "claims" | "sites"): string[] {
    return remembered(this.#hosts, JSON.stringify([scope, part]), () => {
      const [before, after] = onBoth(this.#meshes, (mesh) => destinations(mesh, scope));
      const hosts = buildsOnAnyone(scope) ? [...this.#hostsOf(anyoneIn(scope.cluster), part)] : [];
      after.changesSince(before, (host, now) => {
        if (!dequal(before.get(host)?.own[part], now?.own[part])) hosts.push(host);
      });
      return hosts;
    });
  }
}
