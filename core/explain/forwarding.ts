/** What a route that forwards does to a request. */
import { fromBinary, type Message } from "@bufbuild/protobuf";
import { getTextEncoding } from "@bufbuild/protobuf/wire";
import { dequal } from "dequal";
import { sortedSet } from "../base/order.ts";
import { HeaderValueOptionSchema } from "../gen/envoy/config/core/v3/core_pb.ts";
import type {
  Route,
  RouteAction,
  VirtualHost,
  WeightedCluster_ClusterWeight as Share,
} from "../gen/envoy/config/route/v3/route_pb.ts";
import type { HttpConnectionManager } from "../gen/envoy/extensions/filters/network/http_connection_manager/v3/http_connection_manager_pb.ts";
import type { Origin } from "../model/origin.ts";
import type { BoundRoute } from "../resolve/routing.ts";
import { partOf, targetNamed } from "./attribution.ts";
import { toCluster } from "./clusters.ts";
import { headerOf, type Headers, type HttpRequest, valuesOf, withHeader } from "./connection.ts";
import { patchedIn, understood } from "./decoding.ts";
import { editHeaders } from "./filters/headers.ts";
import type { Passage } from "./passage.ts";
import type { RouteTable } from "./resources.ts";
import { rewrittenPath } from "./rewrites.ts";
import type { Trail } from "./trail.ts";
import type { Content } from "./wire.ts";
import { headingText, percentText } from "./wording.ts";

export interface Routing {
  readonly virtualHost?: VirtualHost | undefined;
  readonly route?: Route | undefined;
  /** What the route was rendered from. */
  readonly planned?: BoundRoute | undefined;
  readonly origin?: Origin | undefined;
  /** Its virtual host takes only HTTPS. */
  readonly insecure?: boolean;
}

/** A request that has passed the filters. */
export interface Exchange extends Passage, Routing {
  readonly manager: HttpConnectionManager;
  readonly table: RouteTable;
  readonly request: HttpRequest;
}

/** Timeouts, limits and the like, which a patch may set. */
const OF_ACTION = [11, 13, 14, 24, 27, 28, 40, 42];
/** By `ClusterNotFoundResponseCode`. */
const NOT_FOUND = [503, 404, 500];

/** A patch may edit the headers of a whole virtual host or table, in these fields. */
function patchedEdits(message: Message, added: number, removed: number) {
  return {
    requestHeadersToAdd: patchedIn(message, added).map((bytes) => fromBinary(HeaderValueOptionSchema, bytes)),
    requestHeadersToRemove: patchedIn(message, removed).map((bytes) => getTextEncoding().decodeUtf8(bytes)),
  };
}

/** The least specific level edits last, and so wins. */
function forwardedHeaders(exchange: Exchange, action: RouteAction, share: Share | undefined): Headers {
  const { request, route, virtualHost, table } = exchange;
  const levels = [...(share ? [share] : []), route!, patchedEdits(virtualHost!, 7, 13), patchedEdits(table.head, 6, 8)];
  let { headers } = request;
  for (const { requestHeadersToAdd: added, requestHeadersToRemove: removed } of levels) {
    if (added.length + removed.length > 0) headers = editHeaders({ ...request, headers }, added, removed);
  }
  const authority = action.hostRewriteLiteral || share?.hostRewriteLiteral;
  if (authority && action.appendXForwardedHost) {
    const hosts = [headerOf(headers, "x-forwarded-host") ?? [], headerOf(headers, ":authority")!].flat();
    headers = withHeader(headers, "x-forwarded-host", hosts.join(","));
  }
  if (authority) headers = withHeader(headers, ":authority", authority);
  return withHeader(headers, ":path", rewrittenPath(action, route!.match!, headerOf(headers, ":path")!));
}

/** A header's value may be a credential, so only its name is told. */
function noteEdits({ request, planned, origin }: Exchange, after: Headers, trail: Trail): void {
  const before = request.headers;
  const forward = planned?.action.type === "forward" ? planned.action : undefined;
  const rewrite = (name: string, words: string, written: unknown) => {
    const [old, now] = [headerOf(before, name), headerOf(after, name)];
    const where = written ? partOf(origin, "rewrite") : origin;
    if (old !== now) trail.note("rewrite", `rewrites the ${words} ${old} to ${now}`, where);
  };
  rewrite(":authority", "host", forward?.rewriteAuthority);
  rewrite(":path", "path", forward?.rewritePath);
  const edits = sortedSet([...Object.keys(before), ...Object.keys(after)])
    .filter((name) => !name.startsWith(":") && !dequal(valuesOf(before, name), valuesOf(after, name)))
    .map((name) => `${valuesOf(after, name) ? "sets" : "removes"} the header ${name}`);
  if (edits.length > 0) trail.note("rewrite", edits.join(", "), planned?.headers ? partOf(origin, "headers") : origin);
}

export function forward(exchange: Exchange, action: RouteAction, trail: Trail): Trail[] {
  const { request, origin, manager, content } = exchange;
  const { cluster = "", weightedClusters, requestMirrorPolicies } = understood(action, OF_ACTION);
  const shares = weightedClusters?.clusters.map((share) => understood(share)) ?? [undefined];
  const total = shares.reduce((sum, share) => sum + (share?.weight ?? 0), 0);
  const http2 = content.type === "http" && content.http2;
  const missingStatus = NOT_FOUND[action.clusterNotFoundResponseCode];
  for (const target of requestMirrorPolicies.flatMap((mirror) => targetNamed(mirror.cluster) ?? [])) {
    trail.note("route", `mirrors it to ${headingText(target)}, whose answer is dropped`, origin);
  }
  const stated = exchange.planned?.action.type === "forward" && exchange.planned.action.retries;
  const retries = { policy: action.retryPolicy, origin: stated ? partOf(origin, "retries") : undefined };
  trail.held = true;
  const choices = shares.map((share) => ({ share, weight: share ? (share.weight ?? 0) : 1 }));
  return trail.split(choices, ({ share, weight }, own) => {
    if (share) own.note("route", `${percentText(weight / total)} of requests go this way`, partOf(origin, "route"));
    const headers = forwardedHeaders(exchange, action, share);
    noteEdits(exchange, headers, own);
    const onward: Content = { type: "http", message: { headers, claims: request.claims }, http2 };
    const forwarding = { cluster: share?.name ?? cluster, content: onward, origin: partOf(origin, "route") };
    return toCluster(exchange, { ...forwarding, manager, missingStatus, retries }, own);
  });
}
