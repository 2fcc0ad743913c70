/** How a route table picks a virtual host and a route. */
import type { QueryParameterMatcher, Route, RouteMatch, VirtualHost } from "../gen/envoy/config/route/v3/route_pb.ts";
import { headerOf, type HttpRequest, withoutQuery } from "./connection.ts";
import { understood } from "./decoding.ts";
import { lowerAscii, matchesHeader, matchesMetadata, matchesText, regexOf } from "./matchers.ts";
import type { RouteTable } from "./resources.ts";

// Fields that a patch may set, and that neither route a request nor answer it. The router applies the header edits.
const OF_TABLE = [4, 5, 6, 8, 12, 13, 17];
const OF_HOST = [5, 6, 7, 10, 11, 13, 15, 16, 17, 18, 19, 20, 22, 23, 24, 25];
const OF_ROUTE = [15, 16, 20];

export const withoutPort = (authority: string): string => authority.replace(/:\d*$/, "");

/** An exact domain, then the longest suffix, then the longest prefix. A `*` stands for at least one character. */
export function hostFor({ head, hosts }: RouteTable, authority: string): VirtualHost | undefined {
  const name = lowerAscii(understood(head, OF_TABLE).ignorePortInHostMatching ? withoutPort(authority) : authority);
  let found = hosts.get(name);
  // No domain is longer than a DNS name and a port.
  const longest = Math.min(name.length - 1, 260);
  for (let length = longest; !found && length > 0; length--) found = hosts.get(`*${name.slice(-length)}`);
  for (let length = longest; !found && length > 0; length--) found = hosts.get(`${name.slice(0, length)}*`);
  const host = (found ?? hosts.get("*"))?.();
  return host && understood(host, OF_HOST);
}

/** Envoy reads the first value of a parameter, and decodes nothing. */
function matchesParameter(matcher: QueryParameterMatcher, target: string): boolean {
  const { name, stringMatch, presentMatch = true } = understood(matcher);
  const pairs = target.includes("?") ? target.slice(target.indexOf("?") + 1).split("&") : [];
  const value = pairs.find((pair) => pair.split("=", 1)[0] === name)?.slice(name.length + 1);
  return stringMatch ? value !== undefined && matchesText(stringMatch, value) : (value !== undefined) === presentMatch;
}

function matchesPath(match: RouteMatch, target: string): boolean {
  const { prefix, path: exact, pathSeparatedPrefix: segments, safeRegex, caseSensitive = true } = match;
  if (safeRegex) return regexOf(safeRegex).matches(withoutQuery(target));
  const fold = caseSensitive ? (same: string) => same : lowerAscii;
  const path = fold(withoutQuery(target));
  if (prefix !== undefined) return path.startsWith(fold(prefix));
  if (segments !== undefined) return `${path}/`.startsWith(`${fold(segments)}/`);
  // With no path at all, it has one of a kind that Luff does not write.
  return exact === undefined || path === fold(exact);
}

function matches(match: RouteMatch, { headers, metadata }: HttpRequest): boolean {
  const target = headerOf(headers, ":path") ?? "";
  const connects = headerOf(headers, ":method") === "CONNECT";
  const fits =
    (match.connectMatcher ? connects : !connects && matchesPath(match, target)) &&
    match.headers.every((header) => matchesHeader(header, headers)) &&
    match.queryParameters.every((parameter) => matchesParameter(parameter, target)) &&
    match.dynamicMetadata.every((matcher) => matchesMetadata(matcher, metadata));
  if (fits) understood(match);
  return fits;
}

export function routeFor({ routes }: VirtualHost, request: HttpRequest): Route | undefined {
  const route = routes.find(({ match }) => match && matches(match, request));
  return route && understood(route, OF_ROUTE);
}
