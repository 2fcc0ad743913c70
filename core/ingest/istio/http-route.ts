import * as v from "valibot";
import { nonEmpty } from "../../base/records.ts";
import { ANY_REQUEST, type Delegation, type Forward, type HttpRoute, type PathRewrite } from "../../model/route.ts";
import type { Context } from "../resource.ts";
import { count, duration, integer, orUnset, percent, text } from "../schema/scalars.ts";
import {
  atLeastOne,
  atMostOne,
  type Fields,
  fields,
  listOf,
  type Output,
  required,
  type Rule,
  ruled,
} from "../schema/structure.ts";
import { corsPolicy, toCors } from "./cors.ts";
import { headerText, regex } from "./envoy-text.ts";
import { fault, toFault } from "./fault.ts";
import { authoritiesOf, headers, toHeaderChanges } from "./http-headers.ts";
import { httpMatch, toHttpMatch } from "./http-match.ts";
import { directResponse, redirect, toRedirect, toRespond } from "./http-replies.ts";
import { destination, toBackend } from "./references.ts";
import { routeRetryPolicy, toRetries } from "./retries.ts";

export const weighted = { destination: required(destination), weight: count };

export const toWeighted = ({ destination, weight = 0 }: Fields<typeof weighted>, context: Context) => ({
  ...toBackend(destination, context),
  weight,
});

export const usableWeights: Rule<{ readonly weight?: number }[]> = (backends, refuse) => {
  const total = backends.reduce((sum, { weight = 0 }) => sum + weight, 0);
  if (backends.length > 1 && total === 0) refuse("needs a weight above 0 on some destination");
  if (total >= 2 ** 32) refuse("has weights that add up to more than 4294967295");
};

const rewrite = ruled(
  fields({
    uri: orUnset(headerText),
    uriRegexRewrite: fields({
      match: required(regex),
      rewrite: required(v.pipe(headerText, v.nonEmpty("must not be empty"))),
    }),
    authority: orUnset(headerText),
  }),
  atMostOne("uri", "uriRegexRewrite"),
  atLeastOne("uri", "uriRegexRewrite", "authority"),
);

const share = fields({ value: percent });

export const httpRoute = ruled(
  fields({
    name: text,
    match: listOf(httpMatch),
    route: ruled(listOf(fields({ ...weighted, headers })), usableWeights),
    redirect,
    directResponse,
    delegate: fields({ name: text, namespace: text }),
    rewrite,
    timeout: duration,
    retries: routeRetryPolicy,
    fault,
    mirror: destination,
    mirrors: listOf(fields({ destination: required(destination), percentage: share })),
    mirrorPercentage: share,
    mirrorPercent: integer(0, 100),
    mirror_percent: integer(0, 100),
    corsPolicy,
    headers,
  }),
  atLeastOne("route", "redirect", "directResponse", "delegate"),
  atMostOne("route", "redirect", "directResponse", "delegate"),
  atMostOne("mirror", "mirrors"),
  (route, refuse) => {
    const reply = (route.redirect && "redirect") ?? (route.directResponse && "directResponse");
    if (reply && route.fault) refuse(`cannot be set together with ${reply}`, "fault");
    if (reply && route.rewrite) refuse(`cannot be set together with ${reply}`, "rewrite");
    if (route.redirect?.prefixRewrite && route.match?.some(({ uri }) => uri && uri.prefix === undefined)) {
      refuse("needs every uri match of the route to be a prefix", "redirect", "prefixRewrite");
    }
    if (authoritiesOf(route.headers).length + (route.rewrite?.authority ? 1 : 0) > 1) {
      refuse("sets the Host header, which the route sets elsewhere too", "headers", "request");
    }
  },
);

type Route = Output<typeof httpRoute>;

function toPathRewrite({ uri, uriRegexRewrite: byRegex }: Route["rewrite"] = {}): PathRewrite | undefined {
  if (byRegex) return { type: "regex", pattern: byRegex.match, substitution: byRegex.rewrite };
  return uri === undefined ? undefined : { type: "prefix", value: uri };
}

function toMirrors(route: Route, context: Context): Forward["mirrors"] {
  const whole = route.mirrorPercent ?? route.mirror_percent;
  const percentage = route.mirrorPercentage ?? (whole === undefined ? undefined : { value: whole });
  const mirrors = route.mirror ? [{ destination: route.mirror, percentage }] : (route.mirrors ?? []);
  return mirrors.flatMap(({ destination, percentage }) =>
    percentage && !percentage.value ? [] : { backend: toBackend(destination, context), percent: percentage?.value },
  );
}

const toForward = (route: Route, context: Context): Forward => ({
  type: "forward",
  backends: (route.route ?? []).map((backend) => ({
    ...toWeighted(backend, context),
    headers: toHeaderChanges(backend.headers),
  })),
  rewritePath: toPathRewrite(route.rewrite),
  rewriteAuthority: route.rewrite?.authority,
  timeout: route.timeout,
  retries: route.retries && toRetries(route.retries),
  mirrors: toMirrors(route, context),
});

export function toHttpRoute(route: Route, index: number, context: Context): HttpRoute | Delegation {
  const { delegate, redirect, directResponse } = route;
  const common = {
    origin: { ...context.ref, field: `spec.http[${index}]` },
    name: route.name || undefined,
    matches: nonEmpty(route.match)?.map((match) => toHttpMatch(match, context)) ?? [ANY_REQUEST],
    headers: toHeaderChanges(route.headers),
    fault: toFault(route.fault),
    cors: route.corsPolicy && toCors(route.corsPolicy),
  };
  if (redirect) return { ...common, action: toRedirect(redirect) };
  if (directResponse) return { ...common, action: toRespond(directResponse) };
  const forwarding = { ...common, action: toForward(route, context) };
  if (!delegate) return forwarding;
  return {
    ...forwarding,
    delegate: { namespace: delegate.namespace || context.ref.namespace, name: delegate.name ?? "" },
  };
}
