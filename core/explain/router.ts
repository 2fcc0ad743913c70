/** One request through a connection manager and its router. */
import { fromBinary, type Message } from "@bufbuild/protobuf";
import { getTextEncoding } from "@bufbuild/protobuf/wire";
import { HeaderValueOptionSchema } from "../gen/envoy/config/core/v3/core_pb.ts";
import {
  type Route,
  type RouteAction,
  type VirtualHost,
  VirtualHost_TlsRequirementType as TlsRequirement,
  type WeightedCluster_ClusterWeight,
} from "../gen/envoy/config/route/v3/route_pb.ts";
import type { HttpConnectionManager } from "../gen/envoy/extensions/filters/network/http_connection_manager/v3/http_connection_manager_pb.ts";
import type { Server } from "../model/gateway.ts";
import type { Origin } from "../model/origin.ts";
import { CONNECT_AUTHORITY, LOCAL_PRINCIPAL, PEER_ADDRESS, PEER_PRINCIPAL } from "../render/envoy/hbone/names.ts";
import { routeBehind, serverBehind, unknownTrafficBehind } from "./attribution.ts";
import { toCluster } from "./clusters.ts";
import { headerOf, type Headers, type HttpRequest, withHeader } from "./connection.ts";
import { patchedIn, Undecidable, understood } from "./decoding.ts";
import { editHeaders } from "./filters/headers.ts";
import { type Abort, runHttpFilters } from "./filters/index.ts";
import type { Passage } from "./passage.ts";
import { inlineTable, patchOf, type RouteTable, tableIn } from "./resources.ts";
import { redirection, rewrittenPath } from "./rewrites.ts";
import { hostFor, routeFor, withoutPort } from "./routes.ts";
import type { Trail } from "./trail.ts";
import { type Content, socketText } from "./wire.ts";
import { contentText, count, matchText, routeText } from "./wording.ts";

interface Routing {
  readonly virtualHost?: VirtualHost | undefined;
  readonly route?: Route | undefined;
  readonly origin?: Origin | undefined;
  /** Its virtual host takes only HTTPS. */
  readonly insecure?: boolean;
}

interface Exchange extends Passage, Routing {
  readonly manager: HttpConnectionManager;
  readonly table: RouteTable;
  readonly request: HttpRequest;
}

/** Timeouts, limits and the like, which a patch may set. */
const OF_ACTION = [11, 13, 14, 24, 27, 28, 40, 42];
const NOT_FOUND = [503, 404, 500];

/** A patch may edit the headers of a whole virtual host or table, in these fields. */
function patchedEdits(message: Message, added: number, removed: number) {
  return {
    requestHeadersToAdd: patchedIn(message, added).map((bytes) => fromBinary(HeaderValueOptionSchema, bytes)),
    requestHeadersToRemove: patchedIn(message, removed).map((bytes) => getTextEncoding().decodeUtf8(bytes)),
  };
}

/** The least specific level edits last, and so wins. */
function forwardedHeaders(exchange: Exchange, action: RouteAction, share?: WeightedCluster_ClusterWeight): Headers {
  const { request, route, virtualHost, table } = exchange;
  const levels = [...(share ? [share] : []), route!, patchedEdits(virtualHost!, 7, 13), patchedEdits(table.head, 6, 8)];
  let { headers } = request;
  for (const { requestHeadersToAdd: added, requestHeadersToRemove: removed } of levels) {
    if (added.length + removed.length > 0) headers = editHeaders({ ...request, headers }, added, removed);
  }
  const authority = action.hostRewriteLiteral || share?.hostRewriteLiteral;
  if (authority) headers = withHeader(headers, ":authority", authority);
  return withHeader(headers, ":path", rewrittenPath(action, route!.match!, headerOf(headers, ":path")!));
}

function forward(exchange: Exchange, action: RouteAction, trail: Trail): Trail[] {
  const { request, origin, manager, content } = exchange;
  const { cluster = "", weightedClusters, clusterNotFoundResponseCode } = understood(action, OF_ACTION);
  const choices = weightedClusters?.clusters.map((share) => ({ share: understood(share), weight: share.weight ?? 0 }));
  const http2 = content.type === "http" && content.http2;
  trail.held = true;
  return trail.split<{ share?: WeightedCluster_ClusterWeight; weight: number }>(
    choices ?? [{ weight: 1 }],
    ({ share }, own) => {
      const headers = forwardedHeaders(exchange, action, share);
      for (const [name, words] of [
        [":authority", "host"],
        [":path", "path"],
      ] as const) {
        const [before, after] = [headerOf(request.headers, name), headerOf(headers, name)];
        if (before !== after) own.note("rewrite", `rewrites the ${words} ${before} to ${after}`, origin);
      }
      const onward: Content = { type: "http", message: { headers, claims: request.claims }, http2 };
      const missingStatus = NOT_FOUND[clusterNotFoundResponseCode];
      return toCluster(
        exchange,
        { cluster: share?.name ?? cluster, content: onward, origin, manager, missingStatus },
        own,
      );
    },
  );
}

function unrouted({ station, listener, request, virtualHost, insecure }: Exchange, trail: Trail): Trail[] {
  const [authority = "", path] = [":authority", ":path"].map((name) => headerOf(request.headers, name));
  if (insecure) {
    const redirects = (server: Server) => server.type === "http" && server.httpsRedirect === true;
    const server =
      station.kind === "gateway" ? serverBehind(station, listener.name, withoutPort(authority), redirects) : undefined;
    const location = `https://${authority}${path}`;
    return trail.stop(
      { verdict: "redirected", status: 301, location },
      "route",
      `takes only HTTPS, and redirects to ${location}`,
      server,
    );
  }
  const routes = virtualHost?.routes ?? [];
  const decision =
    routes.length > 0
      ? `none of the ${count(routes.length, "route")} of ${virtualHost!.name} matches, so it answers 404`
      : `nothing routes the host ${authority} here, so it answers 404`;
  return trail.stop({ verdict: "no-route", status: 404 }, "route", decision);
}

function act(exchange: Exchange, trail: Trail): Trail[] {
  const { station, route, origin, request, virtualHost } = exchange;
  if (!route) return unrouted(exchange, trail);
  if (virtualHost!.name === "block_all" && route.directResponse) {
    const decision = `${headerOf(request.headers, ":authority")} is not among the hosts that it knows, and others are blocked (REGISTRY_ONLY)`;
    return trail.stop(
      { verdict: "no-route", status: route.directResponse.status },
      "route",
      decision,
      unknownTrafficBehind(station),
    );
  }
  if (origin) trail.note("route", `${routeText(origin, route.name)} ${matchText(route.match!)}`, origin);
  if (route.route) return forward(exchange, route.route, trail);
  if (route.nonForwardingAction)
    return exchange.exits.deliver(station, { ...exchange.incoming, content: exchange.content }, trail);
  if (route.redirect) {
    const end = redirection(route.redirect, route.match!, request.headers);
    return trail.stop(end, "route", `redirects to ${end.location} with ${end.status}`, origin);
  }
  const status = route.directResponse?.status;
  return trail.stop({ verdict: "responded", status }, "route", `answers ${status} itself`, origin);
}

/** The connection inside a tunnel goes on with the addresses and identities of the tunnel. */
function endTunnel(passage: Passage, table: RouteTable, tunnel: Extract<Content, { type: "tunnel" }>, trail: Trail) {
  const { station, connection, incoming } = passage;
  const { target, inner } = tunnel;
  const cluster = hostFor(table, socketText(target))?.routes.find(({ match }) => match?.connectMatcher)?.route?.cluster;
  if (!cluster) return trail.stop({ verdict: "unreachable" }, "route", "takes no tunnel on this port");
  const filterState = {
    [PEER_PRINCIPAL]: connection.tls?.peer ?? "",
    [PEER_ADDRESS]: connection.source,
    [LOCAL_PRINCIPAL]: station.identity,
    [CONNECT_AUTHORITY]: socketText(target),
  };
  return toCluster(
    { ...passage, incoming: { ...incoming, destination: target, filterState } },
    { cluster, content: inner },
    trail,
  );
}

/** Each fault takes its percentage of the requests that the ones before it let by. */
function fatesOf(aborts: readonly Abort[]): { weight: number; abort?: Abort }[] {
  let rest = 1;
  const aborted = aborts.map((abort) => {
    const weight = (rest * abort.percent) / 100;
    rest -= weight;
    return { weight, abort };
  });
  return [{ weight: rest }, ...aborted];
}

export function routeRequest(passage: Passage, manager: HttpConnectionManager, trail: Trail): Trail[] {
  const { station, content, connection, listener } = passage;
  const resource = manager.rds ? station.find("routes", manager.rds.routeConfigName) : listener;
  if (!manager.rds && !manager.routeConfig)
    throw new Undecidable("its routes come from a source that is not evaluated");
  if (!resource)
    return trail.stop({ verdict: "no-route", status: 404 }, "route", "it has no route table, so it answers 404");
  const table = manager.routeConfig ? inlineTable(manager.routeConfig) : tableIn(resource);
  if (content.type === "tunnel") return endTunnel(passage, table, content, trail);
  if (content.type !== "http") {
    return trail.stop({ verdict: "unreachable" }, "chain", `the port takes HTTP, and is sent ${contentText(content)}`);
  }
  let routing: Routing = {};
  const route = (request: HttpRequest): Routing => {
    const virtualHost = hostFor(table, headerOf(request.headers, ":authority") ?? "");
    if (!virtualHost) return (routing = {});
    const secure = headerOf(request.headers, "x-forwarded-proto") === "https";
    if (virtualHost.requireTls === TlsRequirement.ALL && !secure) return (routing = { virtualHost, insecure: true });
    const found = routeFor(virtualHost, request);
    const behind =
      found && (found.metadata || patchOf(resource)) && routeBehind(station, table.head.name, virtualHost, found);
    const patch = found && !behind && !["default", "allow_any"].includes(found.name) ? patchOf(resource) : undefined;
    return (routing = { virtualHost, route: found, origin: behind?.origin ?? patch });
  };
  return trail.attempt(
    () => {
      const {
        notes,
        end,
        request,
        aborts = [],
      } = runHttpFilters(manager, content.message, connection, { ...station, route });
      trail.add(notes);
      const exchange = { ...passage, ...routing, manager, table, request };
      return trail.split(fatesOf(aborts), ({ abort }, own) => {
        if (abort) own.add([abort.note]);
        const ending = abort?.end ?? end;
        return ending ? own.finish(ending) : own.attempt(() => act(exchange, own), patchOf(resource));
      });
    },
    patchOf(resource) ?? patchOf(listener),
  );
}
