import type { RouteSchema } from "../../gen/envoy/config/route/v3/route_pb.ts";
import { CorsPolicySchema } from "../../gen/envoy/extensions/filters/http/cors/v3/cors_pb.ts";
import { HTTPFaultSchema } from "../../gen/envoy/extensions/filters/http/fault/v3/fault_pb.ts";
import type { Cors, Fault, HttpMatch } from "../../model/route.ts";
import type { BoundRoute } from "../../resolve/routing.ts";
import { duration, type Init, pack } from "../encoding.ts";
import { ALWAYS, fraction, routeMatch, stringMatcher } from "./matchers.ts";
import { configMetadata } from "./names.ts";
import { forwardAction, headerFields, redirectAction, type RouteOptions } from "./route-actions.ts";

export const FAULT_FILTER = "envoy.filters.http.fault";
export const CORS_FILTER = "envoy.filters.http.cors";

type RouteFields = Omit<Init<typeof RouteSchema>, "$typeName">;

function faultConfig({ delay, abort }: Fault) {
  return pack(HTTPFaultSchema, {
    delay: delay && { fixedDelay: duration(delay.duration), percentage: fraction(delay.percent) },
    abort: abort && {
      ...("httpStatus" in abort ? { httpStatus: abort.httpStatus } : { grpcStatus: abort.grpcStatus }),
      percentage: fraction(abort.percent),
    },
  });
}

function corsConfig(cors: Cors) {
  return pack(CorsPolicySchema, {
    allowOriginStringMatch: cors.origins.map(stringMatcher),
    allowMethods: cors.methods.join(","),
    allowHeaders: cors.headers.join(","),
    exposeHeaders: cors.exposeHeaders.join(","),
    maxAge: cors.maxAge === undefined ? "" : `${Math.floor(cors.maxAge / 1000)}`,
    allowCredentials: cors.credentials,
    filterEnabled: { defaultValue: ALWAYS },
    forwardNotMatchingPreflights: cors.forwardUnmatchedPreflights,
  });
}

function actionFields(route: BoundRoute, { path }: HttpMatch, options: RouteOptions): RouteFields {
  const { action, headers } = route;
  switch (action.type) {
    case "forward": {
      const lone = action.backends.length === 1 ? action.backends[0] : undefined;
      return { route: forwardAction(route, action, path, options), ...headerFields(headers, lone?.headers) };
    }
    case "redirect":
      return { redirect: redirectAction(action, path, options), ...headerFields(headers) };
    case "respond": {
      const { status, body } = action;
      const source = typeof body === "string" ? { inlineString: body } : body && { inlineBytes: body };
      return { directResponse: { status, body: source }, ...headerFields(headers) };
    }
  }
}

/** The name of a trace span. */
function operation(route: BoundRoute, { path }: HttpMatch, port: number): string {
  const lone = route.backends.length === 1 ? route.backends[0] : undefined;
  const target = lone?.host ? `${lone.host}:${lone.port}` : `${route.knownAs?.name}:${port}`;
  return target + (!path || path.type === "segments" ? "/*" : path.type === "prefix" ? `${path.value}*` : path.value);
}

/** Envoy has one match to a route, so a route with several becomes several. */
export function envoyRoutes(route: BoundRoute, options: RouteOptions): RouteFields[] {
  const { knownAs, name = "", fault, cors } = route;
  const shared: RouteFields = {
    metadata: knownAs && configMetadata(knownAs),
    typedPerFilterConfig: {
      ...(cors && { [CORS_FILTER]: corsConfig(cors) }),
      ...(fault && { [FAULT_FILTER]: faultConfig(fault) }),
    },
  };
  return route.matches.map((match) => ({
    ...shared,
    ...actionFields(route, match, options),
    name: match.name ? `${name}.${match.name}` : name,
    match: routeMatch(match),
    decorator: { operation: operation(route, match, options.port) },
    statPrefix: match.statPrefix,
  }));
}
