/** One request through a connection manager and its router. */
import { VirtualHost_TlsRequirementType as TlsRequirement } from "../gen/envoy/config/route/v3/route_pb.ts";
import type { HttpConnectionManager } from "../gen/envoy/extensions/filters/network/http_connection_manager/v3/http_connection_manager_pb.ts";
import type { Server } from "../model/gateway.ts";
import type { Resource } from "../model/resource.ts";
import { CONNECT_AUTHORITY, LOCAL_PRINCIPAL, PEER_ADDRESS, PEER_PRINCIPAL } from "../render/envoy/hbone/names.ts";
import { partOf, plannedRoutes, routeBehind, serverBehind, targetNamed } from "./attribution.ts";
import { toCluster } from "./clusters.ts";
import { headerOf, type HttpRequest } from "./connection.ts";
import { Undecidable } from "./decoding.ts";
import { type Abort, runHttpFilters } from "./filters/index.ts";
import { type Exchange, forward, type Routing } from "./forwarding.ts";
import type { Passage } from "./passage.ts";
import { inlineTable, type RouteTable, tableIn } from "./resources.ts";
import { redirection } from "./rewrites.ts";
import { hostFor, routeFor, withoutPort } from "./routes.ts";
import type { Station } from "./stations.ts";
import { type Trail, UNREACHABLE } from "./trail.ts";
import { noteUnknown } from "./unknown-traffic.ts";
import { type Content, socketText } from "./wire.ts";
import { contentText, matchText, routeText } from "./wording.ts";

const NOT_FOUND = { verdict: "no-route", status: 404 } as const;

/** The routes that a proxy has where no resource gives it any. */
const BUILT_IN = /^(?:default|block_all|allow_any\w*)$/;

const redirects = (server: Server) => server.type === "http" && server.httpsRedirect === true;

function routingOf(station: Station, resource: Resource, table: RouteTable, request: HttpRequest): Routing {
  const virtualHost = hostFor(table, headerOf(request.headers, ":authority") ?? "");
  if (!virtualHost) return {};
  const secure = headerOf(request.headers, "x-forwarded-proto") === "https";
  if (virtualHost.requireTls === TlsRequirement.ALL && !secure) return { virtualHost, insecure: true };
  const route = routeFor(virtualHost, request);
  if (!route || (!route.metadata && BUILT_IN.test(route.name))) return { virtualHost, route };
  const planned = route.metadata && routeBehind(station, table.head.name, virtualHost, route);
  return { virtualHost, route, planned, origin: planned?.origin ?? station.patchOf(resource) };
}

function unrouted({ station, listener, table, request, virtualHost, insecure }: Exchange, trail: Trail): Trail[] {
  const [authority = "", path] = [":authority", ":path"].map((name) => headerOf(request.headers, name));
  const server = (test?: typeof redirects) =>
    station.kind === "gateway" ? serverBehind(station, listener.name, withoutPort(authority), test) : undefined;
  if (insecure) {
    const location = `https://${authority}${path}`;
    const decision = `takes only HTTPS, and redirects to ${location}`;
    return trail.stop({ verdict: "redirected", status: 301, location }, "route", decision, server(redirects));
  }
  if (!virtualHost?.routes.length) {
    return trail.stop(NOT_FOUND, "route", `no route here is for the host ${authority}, so it answers 404`, server());
  }
  const { origin: first, knownAs } = plannedRoutes(station, table.head.name, virtualHost)[0] ?? {};
  // A delegate's routes are known by the VirtualService that has the host.
  const root = first?.kind === "VirtualService" ? knownAs : undefined;
  const list = first && { ...first, ...root, field: first.field?.replace(/\[\d+\]$/, "") };
  return trail.stop(NOT_FOUND, "route", `no route for the host ${authority} matches, so it answers 404`, list);
}

function act(exchange: Exchange, trail: Trail): Trail[] {
  const { station, route, origin, request, content, incoming } = exchange;
  if (!route) return unrouted(exchange, trail);
  if (origin) {
    trail.note("route", `${routeText(origin, route.name)} ${matchText(route.match!)}`, origin);
  } else if (targetNamed(route.route?.cluster ?? "") && route.name === "default") {
    trail.note("route", "no VirtualService or route applies, so it goes to the service itself");
  }
  if (route.route) return forward(exchange, route.route, trail);
  if (route.nonForwardingAction) return exchange.exits.deliver(station, { ...incoming, content }, trail);
  if (route.redirect) {
    const end = redirection(route.redirect, route.match!, request.headers);
    return trail.stop(end, "route", `redirects to ${end.location} with ${end.status}`, partOf(origin, "redirect"));
  }
  const status = route.directResponse?.status;
  if (route.name === "block_all" && !origin) {
    noteUnknown(station, content, "blocks", trail);
    return trail.finish({ verdict: "no-route", status });
  }
  return trail.stop(
    { verdict: "responded", status },
    "route",
    `answers ${status} itself`,
    partOf(origin, "directResponse"),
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

/** The connection inside a tunnel goes on with the addresses and identities of the tunnel. */
function endTunnel(exchange: Exchange, { target, inner }: Extract<Content, { type: "tunnel" }>, trail: Trail): Trail[] {
  const { station, connection, incoming, route } = exchange;
  const cluster = route?.route?.cluster;
  if (!cluster) return trail.stop(UNREACHABLE, "route", "takes no tunnel on this port");
  const filterState = {
    [PEER_PRINCIPAL]: connection.tls?.peer ?? "",
    [PEER_ADDRESS]: connection.source,
    [LOCAL_PRINCIPAL]: station.identity,
    [CONNECT_AUTHORITY]: socketText(target),
  };
  const inside = { ...exchange, incoming: { ...incoming, destination: target, filterState } };
  return toCluster(inside, { cluster, content: inner }, trail);
}

function messageOf(content: Content) {
  if (content.type !== "tunnel") return content.type === "http" ? content.message : undefined;
  return { headers: { ":method": ["CONNECT"], ":scheme": ["https"], ":authority": [socketText(content.target)] } };
}

export function routeRequest(passage: Passage, manager: HttpConnectionManager, trail: Trail): Trail[] {
  const { station, content, connection, listener } = passage;
  const message = messageOf(content);
  if (!message) return trail.stop(UNREACHABLE, "chain", `the port takes HTTP, and is sent ${contentText(content)}`);
  if (content.type === "http") trail.awaiting = undefined;
  if (!manager.rds && !manager.routeConfig)
    throw new Undecidable("its routes come from a source that is not evaluated");
  const resource = manager.rds ? station.find("routes", manager.rds.routeConfigName) : listener;
  if (!resource) return trail.stop(NOT_FOUND, "route", "it has no route table, so it answers 404");
  const table = manager.routeConfig ? inlineTable(manager.routeConfig) : tableIn(resource);
  const patch = station.patchOf(resource) ?? station.patchOf(listener);
  let routing: Routing = {};
  const route = (request: HttpRequest) => (routing = routingOf(station, resource, table, request));
  return trail.attempt(() => {
    const { notes, end, request, aborts } = runHttpFilters(manager, message, connection, { ...station, route });
    trail.add(notes);
    const exchange = { ...passage, ...routing, manager, table, request };
    return trail.split(fatesOf(aborts), ({ abort }, own) => {
      if (abort) own.add([abort.note]);
      const ending = abort?.end ?? end;
      // Whoever opened a tunnel sees it refused as a connection that closes.
      if (ending) return own.finish(content.type === "tunnel" ? { verdict: ending.verdict } : ending);
      return own.attempt(
        () => (content.type === "tunnel" ? endTunnel(exchange, content, own) : act(exchange, own)),
        patch,
      );
    });
  }, patch);
}
