import { compareText, groupBy } from "../../base/order.ts";
import { isRecord } from "../../base/records.ts";
import { type Authorizer, type HttpCheck, toPattern } from "../../model/authorization.ts";
import type { TelemetryConfig } from "../../model/mesh/telemetry.ts";
import { BUILT_IN_PROVIDERS } from "../../model/providers.ts";
import type { Path } from "../document.ts";
import { headerFormat, isHeaderName } from "../istio/envoy-text.ts";
import { errorAt, isError, nearMiss, type Problem, quote, unsupportedAt } from "../problem.ts";
import { shortName } from "../resource.ts";
import { check } from "../schema/check.ts";
import { flag, integer, MAX_UINT32, orUnset, parsed, textThatIs } from "../schema/scalars.ts";
import { atMostOne, fields, listOf, mapOf, type Output, required, ruled, type Schema } from "../schema/structure.ts";
import { addedHeaderName, callTimeout, quotable, serviceFields, withJsonFields } from "../telemetry/fields.ts";
import { TELEMETRY_KINDS, telemetryProvider, toProvider } from "../telemetry/providers.ts";

/** Envoy refuses any other. */
const KNOWN_STATUS = /^(?:100|20[0-8]|226|30[0-578]|40\d|41[0-7]|42[1-4689]|431|50[0-8]|51[01])$/;

const common = {
  ...serviceFields,
  timeout: callTimeout,
  failOpen: flag,
  clearRouteCache: flag,
  statusOnError: orUnset(textThatIs('a standard HTTP status, such as "503"', (code) => KNOWN_STATUS.test(code))),
  includeRequestBodyInCheck: fields({
    maxRequestBytes: required(quotable(integer(1, MAX_UINT32))),
    allowPartialMessage: flag,
    packAsBytes: flag,
  }),
};

const headerNames = listOf(
  parsed('a header name, which may start or end with "*" but be more than that', (name) =>
    name !== "*" && isHeaderName(name.replace(/^:/, "")) ? toPattern(name) : undefined,
  ),
);

const overHttp = fields({
  ...common,
  pathPrefix: textThatIs('a path that starts with "/"', (path) => /^(?:\/[!-~]*)?$/.test(path)),
  includeHeadersInCheck: headerNames,
  includeRequestHeadersInCheck: headerNames,
  includeAdditionalHeadersInCheck: mapOf(addedHeaderName, headerFormat),
  headersToUpstreamOnAllow: headerNames,
  headersToDownstreamOnAllow: headerNames,
  headersToDownstreamOnDeny: headerNames,
});

const KINDS = ["envoyExtAuthzHttp", "envoyExtAuthzGrpc"] as const;

const provider = ruled(
  fields({ name: required(shortName), envoyExtAuthzHttp: overHttp, envoyExtAuthzGrpc: fields(common) }),
  atMostOne(...KINDS),
);

function toHttpCheck(http: Output<typeof overHttp>): HttpCheck {
  const { includeRequestHeadersInCheck: sent = [], includeHeadersInCheck: olderName = [] } = http;
  return {
    pathPrefix: http.pathPrefix ?? "",
    sentHeaders: sent.length > 0 ? sent : olderName,
    addedHeaders: Object.entries(http.includeAdditionalHeadersInCheck ?? {}).toSorted(([a], [b]) => compareText(a, b)),
    toUpstreamOnAllow: http.headersToUpstreamOnAllow ?? [],
    toCallerOnAllow: http.headersToDownstreamOnAllow ?? [],
    toCallerOnDeny: http.headersToDownstreamOnDeny ?? [],
  };
}

function toAuthorizer({ name, envoyExtAuthzHttp: http, envoyExtAuthzGrpc: grpc }: Output<typeof provider>): Authorizer {
  const settings = (http ?? grpc)!;
  const body = settings.includeRequestBodyInCheck;
  return {
    name,
    ...settings.service,
    port: settings.port,
    timeout: settings.timeout ?? 600_000,
    failOpen: settings.failOpen ?? false,
    statusOnError: settings.statusOnError === undefined ? undefined : Number(settings.statusOnError),
    clearRouteCache: settings.clearRouteCache ?? false,
    body: body && {
      maxBytes: body.maxRequestBytes,
      partial: body.allowPartialMessage ?? false,
      asBytes: body.packAsBytes ?? false,
    },
    http: http && toHttpCheck(http),
  };
}

const isOf = (kinds: readonly string[], entry: unknown) =>
  isRecord(entry) && Object.entries(entry).some(([key, value]) => value != null && nearMiss(key, kinds));

/** As in istiod, a faulty provider does not take the rest of MeshConfig with it. It is left out, with a warning. */
export function readProviders(
  written: readonly unknown[],
  path: Path,
  problems: Problem[],
): Pick<TelemetryConfig, "authorizers" | "providers"> {
  const entries = written.map((entry) => withJsonFields(entry));
  const byName = groupBy(entries, (entry) => isRecord(entry) && entry.name);

  function valid<T extends { readonly name: string }>(schema: Schema<T>, index: number, meanwhile: string): T[] {
    const faults: Problem[] = [];
    const value = check(schema, entries[index], faults, [...path, index]);
    if (value && byName.get(value.name)!.length > 1) {
      faults.push(errorAt([...path, index, "name"], `${quote(value.name)} is listed twice`));
    }
    for (const fault of faults) {
      const message = isError(fault) ? `${fault.message} (until then, ${meanwhile})` : fault.message;
      problems.push({ ...fault, severity: "warning", message });
    }
    return value && !faults.some(isError) ? [value] : [];
  }

  const authorizers: Authorizer[] = [];
  const providers = BUILT_IN_PROVIDERS.filter(({ name }) => !byName.has(name));
  entries.forEach((entry, index) => {
    if (isOf(KINDS, entry)) {
      authorizers.push(...valid(provider, index, "requests meant for this provider are denied").map(toAuthorizer));
    } else if (isOf(Object.keys(TELEMETRY_KINDS), entry)) {
      providers.push(...valid(telemetryProvider, index, "nothing is sent to this provider").map(toProvider));
    } else {
      const message = "Luff does not support this kind of provider, so it has no effect";
      problems.push(unsupportedAt([...path, index], message));
    }
  });
  return { authorizers, providers };
}
