import { HeaderValueOption_HeaderAppendAction as Append } from "../../gen/envoy/config/core/v3/core_pb.ts";
import {
  RedirectAction_RedirectResponseCode as RedirectCode,
  type RedirectActionSchema,
  type RetryPolicySchema,
  RouteAction_ClusterNotFoundResponseCode as NotFoundCode,
  type RouteAction_HashPolicySchema,
  type RouteActionSchema,
} from "../../gen/envoy/config/route/v3/route_pb.ts";
import { PreviousHostsPredicateSchema } from "../../gen/envoy/extensions/retry/host/previous_hosts/v3/previous_hosts_pb.ts";
import { PreviousPrioritiesConfigSchema } from "../../gen/envoy/extensions/retry/priority/previous_priorities/v3/previous_priorities_pb.ts";
import type { Forward, HeaderChanges, HeaderEdits, PathMatch, Redirect, Retries } from "../../model/route.ts";
import type { HashKey } from "../../model/traffic-policy.ts";
import type { BoundRoute } from "../../resolve/routing.ts";
import { duration, extension, type Init, once } from "../encoding.ts";
import { ALWAYS, fraction } from "./matchers.ts";
import { outboundClusterName } from "./names.ts";
import { rewriteFields } from "./path-rewrites.ts";

/** What routes need to know of the table that they are in. */
export interface RouteOptions {
  readonly port: number;
  /** Whether its requests arrive over TLS. */
  readonly tls?: boolean;
  /** A rewritten request tells its first host in X-Forwarded-Host. */
  readonly forwardedHost?: boolean | undefined;
  /** For a route that has no policy. */
  readonly retries?: Retries | undefined;
}

function headersToAdd(edits: HeaderEdits | undefined) {
  const options = (pairs: HeaderEdits["set"] | undefined, appendAction: Append) =>
    (pairs ?? []).map(([key, value]) => ({ header: { key, value }, appendAction }));
  return [
    ...options(edits?.set, Append.OVERWRITE_IF_EXISTS_OR_ADD),
    ...options(edits?.add, Append.APPEND_IF_EXISTS_OR_ADD),
  ];
}

/** The same four fields are on a route and on each of its weighted clusters. */
export const headerFields = (...changes: (HeaderChanges | undefined)[]) => ({
  requestHeadersToAdd: changes.flatMap((change) => headersToAdd(change?.request)),
  requestHeadersToRemove: changes.flatMap((change) => change?.request?.remove ?? []),
  responseHeadersToAdd: changes.flatMap((change) => headersToAdd(change?.response)),
  responseHeadersToRemove: changes.flatMap((change) => change?.response?.remove ?? []),
});

const STATUS_CODES = "retriable-status-codes";
const RETRY_ON = ["connect-failure", "refused-stream", "unavailable", "cancelled", STATUS_CODES];

const previousHosts = once(() =>
  extension("envoy.retry_host_predicates.previous_hosts", PreviousHostsPredicateSchema, {}),
);
const previousPriorities = once(() =>
  extension("envoy.retry_priorities.previous_priorities", PreviousPrioritiesConfigSchema, { updateFrequency: 2 }),
);

/** Unless a policy says otherwise, a request that a written route hashes is retried on the same host, as in istiod. */
function retryPolicy(retries: Retries | undefined, hashed: boolean): Init<typeof RetryPolicySchema> | undefined {
  if (retries?.attempts === 0) return undefined;
  const codes = retries?.statusCodes ?? [];
  const on = new Set([
    ...(retries?.on ?? (codes.length > 0 ? [] : RETRY_ON)),
    ...(codes.length > 0 ? [STATUS_CODES] : []),
  ]);
  return {
    retryOn: [...on].join(","),
    retriableStatusCodes: [...codes],
    numRetries: retries?.attempts ?? 2,
    perTryTimeout: duration(retries?.perTryTimeout),
    retryHostPredicate: (retries?.ignorePreviousHosts ?? !hashed) ? [previousHosts()] : [],
    retryPriority: retries?.remoteLocalities ? previousPriorities() : undefined,
    hostSelectionRetryMaxAttempts: 5n,
    retryBackOff: retries?.backoff ? { baseInterval: duration(retries.backoff) } : undefined,
  };
}

function hashPolicy(key: HashKey): Init<typeof RouteAction_HashPolicySchema> {
  switch (key.type) {
    case "header":
      return { header: { headerName: key.name } };
    case "query":
      return { queryParameter: { name: key.name } };
    case "source-ip":
      return { connectionProperties: { sourceIp: true } };
    case "cookie":
      return { cookie: { name: key.name, path: key.path, ttl: duration(key.ttl), attributes: [...key.attributes] } };
  }
}

export function forwardAction(
  route: BoundRoute,
  forward: Forward,
  matched: PathMatch | undefined,
  options: RouteOptions,
): Init<typeof RouteActionSchema> {
  const backends = forward.backends.map((backend, at) => ({ ...backend, bound: route.backends[at]! }));
  const lone = backends.length === 1 ? backends[0] : undefined;
  const weighted = backends.filter((backend) => backend.weight > 0);
  const clusters = weighted.map(({ bound, weight, headers }) => ({
    name: outboundClusterName(bound),
    weight,
    ...headerFields(headers),
    hostRewriteLiteral: headers?.authority,
  }));
  const timeout = duration(forward.timeout ?? 0);
  return {
    ...(lone ? { cluster: outboundClusterName(lone.bound) } : { weightedClusters: { clusters } }),
    clusterNotFoundResponseCode: forward.missingStatus && NotFoundCode.INTERNAL_SERVER_ERROR,
    ...rewriteFields(forward.rewritePath, matched),
    appendXForwardedHost: options.forwardedHost && Boolean(forward.rewritePath ?? forward.rewriteAuthority),
    hostRewriteLiteral: forward.rewriteAuthority ?? route.headers?.authority ?? lone?.headers?.authority,
    timeout,
    maxGrpcTimeout: timeout,
    retryPolicy: retryPolicy(forward.retries ?? options.retries, Boolean(route.origin && lone?.bound.hash)),
    hashPolicy: (lone ? [lone] : weighted).flatMap(({ bound }) => (bound.hash ? [hashPolicy(bound.hash)] : [])),
    requestMirrorPolicies: forward.mirrors
      .map(({ percent }, at) => ({
        cluster: outboundClusterName(route.mirrors[at]!),
        runtimeFraction: { defaultValue: percent === undefined ? ALWAYS : fraction(percent) },
        traceSampled: false,
        disableShadowHostSuffixAppend: true,
      }))
      .filter((mirror) => mirror.runtimeFraction.defaultValue.numerator > 0),
  };
}

const REDIRECT_CODES = {
  301: RedirectCode.MOVED_PERMANENTLY,
  302: RedirectCode.FOUND,
  303: RedirectCode.SEE_OTHER,
  307: RedirectCode.TEMPORARY_REDIRECT,
  308: RedirectCode.PERMANENT_REDIRECT,
};

export function redirectAction(
  redirect: Redirect,
  matched: PathMatch | undefined,
  options: RouteOptions,
): Init<typeof RedirectActionSchema> {
  const { scheme, path } = redirect;
  const port = redirect.port === "request" ? options.port : typeof redirect.port === "number" ? redirect.port : 0;
  const implied = (scheme ? scheme === "https" : options.tls) ? 443 : 80;
  return {
    responseCode: REDIRECT_CODES[redirect.status],
    schemeRedirect: scheme,
    hostRedirect: redirect.authority,
    portRedirect: port === implied ? 0 : port,
    ...(!path || path.type === "whole" ? { pathRedirect: path?.value ?? "" } : rewriteFields(path, matched)),
  };
}
