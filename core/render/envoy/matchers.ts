import type { HeaderMatcherSchema, RouteMatchSchema } from "../../gen/envoy/config/route/v3/route_pb.ts";
import type { StringMatcherSchema } from "../../gen/envoy/type/matcher/v3/matcher_pb.ts";
import { FractionalPercent_DenominatorType as Denominator } from "../../gen/envoy/type/v3/type_pb.ts";
import type { ClaimMatch, HttpMatch, NamedMatch, PathMatch, TextMatch } from "../../model/route.ts";
import type { Init } from "../encoding.ts";
import { anyValue, listHolding, metadataAt } from "./authorization/patterns.ts";

export function stringMatcher({ type, value }: TextMatch): Init<typeof StringMatcherSchema> {
  return type === "regex" ? { safeRegex: { regex: value } } : { [type]: value };
}

const named = ({ name, match }: NamedMatch) =>
  match ? { name, stringMatch: stringMatcher(match) } : { name, presentMatch: true };

/** Envoy fails an inverted match on a header that is absent, unless told to read it as empty. */
const without = (header: NamedMatch): Init<typeof HeaderMatcherSchema> => ({
  ...named(header),
  invertMatch: true,
  treatMissingHeaderAsEmpty: header.match !== undefined,
});

function claimMatcher({ path, match = { type: "regex", value: ".*" }, inverted }: ClaimMatch) {
  const text = { stringMatch: stringMatcher(match) };
  const value = anyValue([listHolding(text), text]);
  return { ...metadataAt("envoy.filters.http.jwt_authn", ["payload", ...path], value), invert: inverted };
}

const PATH_FIELDS = { exact: "path", prefix: "prefix", segments: "pathSeparatedPrefix" };

const pathField = ({ type, value }: PathMatch = { type: "prefix", value: "/" }) =>
  type === "regex" ? { safeRegex: { regex: value } } : { [PATH_FIELDS[type]]: value };

export const routeMatch = (match: HttpMatch): Init<typeof RouteMatchSchema> => ({
  ...pathField(match.path),
  caseSensitive: match.ignorePathCase === undefined ? undefined : !match.ignorePathCase,
  headers: [...match.headers.map(named), ...match.withoutHeaders.map(without)],
  queryParameters: match.query.map(named),
  dynamicMetadata: match.claims?.map(claimMatcher),
});

export const ALWAYS = { numerator: 100 };

export const fraction = (percent: number) => ({
  numerator: Math.round(percent * 10_000),
  denominator: Denominator.MILLION,
});
