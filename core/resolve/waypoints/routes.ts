/** How a waypoint routes the traffic of one of its services. */
import { groupBy } from "../../base/order.ts";
import { nonEmpty } from "../../base/records.ts";
import type { CallerMatch, RouteSet, StreamMatch } from "../../model/route.ts";
import { isHttp, type Protocol, type Service } from "../../model/service.ts";
import { Caller } from "../caller.ts";
import type { Mesh } from "../mesh.ts";
import { overlappingSets, poolKey } from "../mesh-routes.ts";
import { bindAll, type BoundRoute, defaultRoute } from "../routing.ts";
import { hashKeyFor, rulesFor } from "../rules.ts";
import { type Owner, ownerOf } from "../services.ts";
import { bindStreams, forwardAll, type TcpForward } from "../streams.ts";
import type { Target } from "../upstreams.ts";
import { scopeAt, servedOwner } from "./served.ts";
import type { Post } from "./view.ts";

export type Layer = "http" | "tcp";

export const layersOf = (protocol: Protocol): Layer[] =>
  protocol === "auto" ? ["tcp", "http"] : [isHttp(protocol) ? "http" : "tcp"];

/** Only the service's namespace and the waypoint's have a say. */
export function routeSetsAt(mesh: Mesh, post: Post, { host, origin }: Service): RouteSet[] {
  return overlappingSets(mesh, new Caller(mesh, scopeAt(post)), host).filter(({ origin: { namespace } }) =>
    [post.namespace, origin.namespace].includes(namespace),
  );
}

/** A backend that the waypoint also serves is reached through its own cluster, and so passes no second waypoint. */
function inward<T extends Target>(mesh: Mesh, post: Post, target: T): T {
  const served = servedOwner(mesh, post, target.host);
  if (!served && ownerOf(mesh, new Caller(mesh, scopeAt(post)), target.host)) return target;
  const protocol = served?.ports.find(({ number }) => number === target.port)?.protocol ?? "http";
  return { ...target, vip: layersOf(protocol).at(-1) };
}

/** Routes follow the rules that pick the waypoint. */
const routerAt = (mesh: Mesh, post: Post) => new Caller(mesh, { ...scopeAt(post), selectors: post.selectors });

/** A waypoint knows no client's labels, and its own do not stand for them. */
const narrowed = <Match extends CallerMatch, Route>(
  routes: readonly (Route & { readonly matches: readonly Match[] })[],
  keeps: (match: Match) => boolean = () => true,
) =>
  routes.map((route) => ({ ...route, matches: route.matches.filter((it) => !nonEmpty(it.sourceLabels) && keeps(it)) }));

/** The routes of every set, one set or pool after another. With none, requests go to the service itself. */
export function requestRoutesAt(mesh: Mesh, post: Post, { service }: Owner, port: number): BoundRoute[] {
  const caller = routerAt(mesh, post);
  const pools = groupBy(routeSetsAt(mesh, post, service), poolKey).values();
  const routes = [...pools].flatMap((pool) =>
    bindAll(
      mesh,
      caller,
      pool.map((routeSet) => ({ routeSet: { ...routeSet, http: narrowed(routeSet.http) }, gateway: "mesh", port })),
    ),
  );
  if (routes.length === 0) {
    const { host } = service;
    const hash = hashKeyFor(rulesFor(mesh, new Caller(mesh, scopeAt(post)), service), port, undefined);
    return [{ ...defaultRoute(mesh, caller, host, port), backends: [{ host, port, vip: "http", hash }] }];
  }
  return routes.map((route) => ({
    ...route,
    backends: route.backends.map((backend) => inward(mesh, post, backend)),
    mirrors: route.mirrors.map((mirror) => inward(mesh, post, mirror)),
  }));
}

/**
 * A port has one chain for connections, so the first route that could match takes them all, a TLS route before any TCP
 * route. As in istiod, a TLS route counts only if it names the service's host and no other.
 */
export function connectionRouteAt(mesh: Mesh, post: Post, owner: Owner, port: number): TcpForward {
  const { service } = owner;
  const { host } = service;
  const caller = routerAt(mesh, post);
  const fromAnywhere = ({ sourceNamespace }: StreamMatch) => !sourceNamespace;
  const byHost = (match: StreamMatch) => fromAnywhere(match) && match.serverNames.every((name) => name === host);
  const routeSets = routeSetsAt(mesh, post, service).map((routeSet) => ({
    ...routeSet,
    tls: narrowed(routeSet.tls, byHost),
    tcp: narrowed(routeSet.tcp, fromAnywhere),
  }));
  const [first] = (["tls", "tcp"] as const).flatMap((layer) =>
    routeSets.flatMap((routeSet) => bindStreams(mesh, caller, routeSet, layer, port)),
  );
  if (!first) return forwardAll(mesh, { host, port, vip: "tcp" }, undefined, rulesFor(mesh, caller, service));
  return { ...first.forward, backends: first.forward.backends.map((backend) => inward(mesh, post, backend)) };
}
