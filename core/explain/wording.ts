/** Says in the mesh's words what a piece of Envoy's configuration asks for. */
import type { RouteMatch } from "../gen/envoy/config/route/v3/route_pb.ts";
import type { MetadataMatcher, StringMatcher } from "../gen/envoy/type/matcher/v3/matcher_pb.ts";
import type { Origin } from "../model/origin.ts";
import type { Heading } from "./trail.ts";
import { type Content, isMeshTls } from "./wire.ts";

function textCondition(matcher: StringMatcher | undefined): string {
  if (!matcher) return "is present";
  const { exact, prefix, suffix, safeRegex } = matcher;
  if (safeRegex) return `matches ${safeRegex.regex}`;
  if (prefix !== undefined) return `starts with ${prefix}`;
  return suffix === undefined ? `is ${exact || '""'}` : `ends with ${suffix}`;
}

function pathCondition({ prefix, path, pathSeparatedPrefix, safeRegex }: RouteMatch): string[] {
  if (safeRegex) return [`path matches ${safeRegex.regex}`];
  if (pathSeparatedPrefix !== undefined) return [`path is under ${pathSeparatedPrefix}`];
  if (path !== undefined) return [`path is ${path}`];
  return prefix && prefix !== "/" ? [`path starts with ${prefix}`] : [];
}

const claimCondition = ({ path, value }: MetadataMatcher) =>
  `claim ${path
    .slice(1)
    .map(({ key }) => key)
    .join(".")} ${textCondition(value?.orMatch?.valueMatchers.at(-1)?.stringMatch)}`;

const negated = (condition: string, inverted: boolean) => (inverted ? `not (${condition})` : condition);

export function matchText(match: RouteMatch): string {
  const conditions = [
    ...pathCondition(match),
    ...match.headers.map(({ name, stringMatch, invertMatch }) =>
      negated(`${name.startsWith(":") ? name.slice(1) : `header ${name}`} ${textCondition(stringMatch)}`, invertMatch),
    ),
    ...match.queryParameters.map(({ name, stringMatch }) => `query parameter ${name} ${textCondition(stringMatch)}`),
    ...match.dynamicMetadata.map((matcher) => negated(claimCondition(matcher), matcher.invert)),
  ];
  return conditions.length > 0 ? `matched: ${conditions.join(" and ")}` : "matches every request";
}

/** Such as `route 0`, by its place in its resource. */
export function routeText(origin: Origin | undefined, name: string): string {
  const index = /\[(\d+)\]$/.exec(origin?.field ?? "")?.[1];
  return index === undefined ? `route${name && ` ${name}`}` : `route ${index}`;
}

export const headingText = ({ host, port, subset }: Heading): string =>
  `${host}:${port}${subset ? `, subset ${subset}` : ""}`;

export const count = (number: number, noun: string): string => `${number} ${noun}${number === 1 ? "" : "s"}`;

export const percentText = (share: number): string => `${Math.round(share * 1e4) / 100}%`;

export function contentText(content: Content): string {
  if (content.type === "tls") return isMeshTls(content) ? "the mesh's mutual TLS" : "TLS";
  return { opaque: "bytes that are not HTTP", http: "plaintext HTTP", tunnel: "a tunnel" }[content.type];
}
