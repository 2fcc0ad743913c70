/** HTTPRoute, GRPCRoute, TLSRoute and TCPRoute. */
import { canonicalIp } from "../../base/ip.ts";
import { isRecord, nonEmpty } from "../../base/records.ts";
import type { Facts } from "../../model/facts.ts";
import type { Flaw, RequestRule } from "../../model/gateway-api.ts";
import type { HttpMatch } from "../../model/route.ts";
import { type Context, type Reader, reader } from "../resource.ts";
import { anything, text } from "../schema/scalars.ts";
import { fields, listOf, type Output, required, ruled, type Schema, unsupported } from "../schema/structure.ts";
import { portForService, toWeighted, weightedTarget } from "./backends.ts";
import {
  apiResource,
  hostname,
  MAX_PARENTS,
  namesSectionsOnce,
  parentReference,
  reported,
  sectionName,
  toParent,
} from "./common.ts";
import { filterFlaws, toEffects, toHeaderChanges } from "./effects.ts";
import { type Filter, grpcFilters, httpFilters } from "./filters.ts";
import { grpcMatch, httpMatch, matchFault, toGrpcMatch, toHttpMatch, UNCONDITIONAL } from "./matches.ts";
import { retry, timeouts, toTiming } from "./timing.ts";

const attachment = {
  parentRefs: ruled(listOf(parentReference, { max: MAX_PARENTS }), namesSectionsOnce(toParent)),
  useDefaultGateways: unsupported(text),
};

const anyRoute = apiResource(fields({ ...attachment, hostnames: listOf(hostname) }));
type Route = Output<typeof anyRoute>;

const attached = (resource: Route, context: Context) => ({
  ...reported(resource, context),
  parents: (resource.spec.parentRefs ?? []).map(toParent),
  hostnames: [...new Set(nonEmpty(resource.spec.hostnames) ?? ["*"])],
});

const requestRule = <Match>(match: Schema<Match>, filters: Schema<Filter[]>) => ({
  name: sectionName,
  matches: listOf(match, { max: 64 }),
  filters,
  backendRefs: listOf(ruled(fields({ ...weightedTarget, filters }), portForService), { max: 16 }),
  sessionPersistence: unsupported(anything),
});

const replacesPrefix = ({ requestRedirect, urlRewrite }: Filter) =>
  (requestRedirect ?? urlRewrite)?.path?.type === "ReplacePrefixMatch";

const httpRule = ruled(
  fields({ ...requestRule(httpMatch, httpFilters), timeouts, retry }),
  ({ matches = [{}], filters = [], backendRefs = [] }, refuse) => {
    if (backendRefs.length > 0 && filters.some((it) => it.requestRedirect)) {
      refuse("cannot be set together with a RequestRedirect filter", "backendRefs");
    }
    const onePrefix = matches.length === 1 && (matches[0]?.path?.type ?? "PathPrefix") === "PathPrefix";
    if (!onePrefix && [...filters, ...backendRefs.flatMap((it) => it.filters ?? [])].some(replacesPrefix)) {
      refuse("must be exactly one PathPrefix match for a filter to replace that prefix", "matches");
    }
  },
);

type Rule<Match> = Omit<Output<typeof httpRule>, "matches"> & { readonly matches?: readonly Match[] };

const MAX_MATCHES = 128;

const requestRoute = <Match>(rule: Schema<Rule<Match>>, defaultMatches: number, min: number) =>
  apiResource(
    fields({
      ...attachment,
      hostnames: listOf(hostname, { max: 16 }),
      rules: ruled(listOf(rule, { min, max: 16 }), (rules, refuse) => {
        const total = rules.reduce((sum, { matches }) => sum + (matches?.length ?? defaultMatches), 0);
        if (total > MAX_MATCHES) refuse(`must have at most ${MAX_MATCHES} matches between them`);
      }),
    }),
  );

function requestFacts(resource: Route, written: readonly Rule<HttpMatch>[], context: Context): Facts {
  const { ref } = context;
  const flaws: Flaw[] = [];
  const rules = written.map((rule, index): RequestRule => {
    const field = `spec.rules[${index}]`;
    const effects = toEffects(rule.filters, field);
    flaws.push(...filterFlaws(rule.filters, field, false));
    rule.matches?.forEach((match, at) => {
      const message = matchFault(match);
      if (message) flaws.push({ reason: "UnsupportedValue", message, field: `${field}.matches[${at}]` });
    });
    return {
      ...effects,
      origin: { ...ref, field },
      name: rule.name ?? `${ref.namespace}.${ref.name}.${index}`,
      matches: nonEmpty(rule.matches) ?? [UNCONDITIONAL],
      forwarding: { ...effects.forwarding, ...toTiming(rule.timeouts, rule.retry) },
      backends: toWeighted(rule.backendRefs, field, ({ filters }, backend) => {
        flaws.push(...filterFlaws(filters, backend, true));
        return { headers: toHeaderChanges(filters) };
      }),
    };
  });
  return { apiRoutes: [{ ...attached(resource, context), carries: "requests", rules, flaw: flaws[0] }] };
}

export const readHttpRoute = reader(requestRoute(httpRule, 1, 1), (resource, context) => {
  const { rules = [{}] } = resource.spec;
  const matched = rules.map((rule) => ({ ...rule, matches: (rule.matches ?? [{}]).map(toHttpMatch) }));
  return requestFacts(resource, matched, context);
});

const grpcRule = fields(requestRule(grpcMatch, grpcFilters));

export const readGrpcRoute = reader(requestRoute(grpcRule, 0, 0), (resource, context) => {
  const { rules = [] } = resource.spec;
  const matched = rules.map((rule) => ({ ...rule, matches: rule.matches?.map(toGrpcMatch) }));
  return requestFacts(resource, matched, context);
});

const streamRule = fields({
  name: sectionName,
  backendRefs: required(listOf(ruled(fields(weightedTarget), portForService), { min: 1, max: 16 })),
});

const streamRules = (max: number) => required(listOf(streamRule, { min: 1, max }));
type StreamSpec = Route["spec"] & { readonly rules: readonly Output<typeof streamRule>[] };

/** v1alpha2 allowed more, and a cluster serves what was stored then as v1. */
function streamReader(carries: "tls" | "tcp", current: Schema<StreamSpec>, alpha: Schema<StreamSpec>): Reader {
  const readerOf = (spec: Schema<StreamSpec>) =>
    reader(apiResource(spec), (resource, context) => {
      const rules = resource.spec.rules.map(({ backendRefs }, index) => ({
        backends: toWeighted(backendRefs, `spec.rules[${index}]`, () => ({})),
      }));
      return { apiRoutes: [{ ...attached(resource, context), carries, rules }] };
    });
  const [strict, lenient] = [readerOf(current), readerOf(alpha)];
  const read: Reader = (value, reading) => {
    const old = reading.discovered || (isRecord(value) && String(value.apiVersion).endsWith("/v1alpha2"));
    return (old ? lenient : strict)(value, reading);
  };
  return Object.assign(read, { schema: strict.schema });
}

const serverName = ruled(hostname, (name, refuse) => {
  if (canonicalIp(name)) refuse("must not be an IP address, which no server name is");
});

export const readTlsRoute = streamReader(
  "tls",
  fields({ ...attachment, hostnames: required(listOf(serverName, { min: 1, max: 1024 })), rules: streamRules(1) }),
  fields({ ...attachment, hostnames: listOf(hostname, { max: 1024 }), rules: streamRules(16) }),
);

export const readTcpRoute = streamReader(
  "tcp",
  fields({ ...attachment, rules: streamRules(1) }),
  fields({ ...attachment, rules: streamRules(16) }),
);
