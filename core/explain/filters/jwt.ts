/** The jwt_authn filter. A request's `claims` stand for a token whose signature and times are good. */
import type { JsonObject } from "@bufbuild/protobuf";
import { sortedSet } from "../../base/order.ts";
import type {
  JwtAuthentication,
  JwtProvider,
  JwtRequirement,
} from "../../gen/envoy/extensions/filters/http/jwt_authn/v3/jwt_authn_pb.ts";
import { jwtRulesOf, jwtPoliciesFor, keysOf } from "../../resolve/jwt.ts";
import { headerOf, type Headers, type HttpRequest, type Note } from "../connection.ts";
import { Undecidable, understood } from "../decoding.ts";
import { policyText } from "../rules/nearest.ts";
import { PAYLOAD } from "../rules/wording.ts";
import { describeFilter } from "./authors.ts";
import { type Effect, ending, type Station } from "./filter.ts";
import { payloadOf, type Refusal, refusalOf, withOutputs, withoutOutputs } from "./jwt-checks.ts";
import { isPreflight } from "./route-filters.ts";
import { claimsIn, placesOf, tokenAt, withStandInPlaced, withToken } from "./tokens.ts";

/** A provider, by the rule that it was written as. */
function describeProvider(station: Station, name: string, { issuer }: JwtProvider) {
  const { mesh, subject } = station;
  const found = jwtRulesOf(mesh, jwtPoliciesFor(mesh, subject))[Number(/^origins-(\d+)$/.exec(name)?.[1])];
  if (found?.rule.issuer !== issuer) return { ...describeFilter(station, station.name), keyless: false };
  const { policy, rule, index } = found;
  // Offline nothing is fetched, and keys that are published somewhere are taken to be good.
  const keyless = (rule.keys.type === "inline" || station.connected === true) && keysOf(mesh, rule).length === 0;
  const source = station.locate({ ...policy, field: `spec.jwtRules[${index}]` });
  return { what: `jwtRules[${index}] of ${policyText(policy)}`, source, keyless };
}

/** `remote_jwks`, `clock_skew_seconds` and `jwt_cache_config` bear only on what `claims` take for granted. */
const KEY_SOURCES = [3, 10, 12];

const UNCHECKED = "the token's signature and expiry, which are not checked; give its claims to take it as valid";

type Failure = Refusal & { readonly provider: string };

/** Of several failures Envoy reports the last that is about a token meant for its provider. */
const telling = (worst: Failure, next: Failure): Failure =>
  (next.type !== "missing" && next.type !== "issuer") || (worst.type === "missing" && next.type !== "missing")
    ? next
    : worst;

/** Providers act as they verify, so one that takes a token out of the request hides it from the next. */
class Verification {
  headers: Headers;
  readonly verified: { provider: string; claims: JsonObject }[] = [];
  readonly #station: Station;
  readonly #providers: JwtAuthentication["providers"];
  readonly #claims: JsonObject | undefined;

  constructor(station: Station, providers: JwtAuthentication["providers"], headers: Headers, claims?: JsonObject) {
    this.#station = station;
    this.#providers = providers;
    this.#claims = claims;
    this.headers = headers;
  }

  failureOf(requirement: JwtRequirement): Failure | undefined {
    const { providerName, requiresAny, requiresAll, allowMissing } = understood(requirement);
    if (providerName !== undefined) return this.#byProvider(providerName);
    if (allowMissing) throw new Undecidable("allow_missing on its own is not evaluated");
    const failures: Failure[] = [];
    const each = (requiresAny ?? requiresAll)?.requirements ?? [];
    for (const inner of each.filter((it) => !it.allowMissing)) {
      const failure = this.failureOf(inner);
      if (failure?.type === "unchecked" || (requiresAll ? failure : !failure)) return failure;
      if (failure) failures.push(failure);
    }
    const worst = failures.length > 0 ? failures.reduce(telling) : undefined;
    return worst?.type === "missing" && each.some((it) => it.allowMissing) ? undefined : worst;
  }

  #byProvider(name: string): Failure | undefined {
    const provider = understood(this.#providers[name]!, KEY_SOURCES);
    this.headers = withoutOutputs([provider], this.headers);
    const places = placesOf(provider).filter((place) => tokenAt(place, this.headers) !== undefined);
    if (places.length === 0) return { type: "missing", why: "a token is required", provider: name };
    for (const place of places.toReversed()) {
      const token = tokenAt(place, this.headers)!;
      // A value with a prefix that the rule does not expect is no token, whatever follows the prefix.
      const claims = this.#claims && !/[\s,]/.test(token) ? this.#claims : claimsIn(token);
      const refusal = refusalOf(
        provider,
        claims,
        sortedSet(Object.values(this.#providers).map(({ issuer }) => issuer)),
      );
      if (refusal) return { ...refusal, provider: name };
      if (describeProvider(this.#station, name, provider).keyless) {
        return {
          type: "keyless",
          why: "it has no key to verify the token with, as none is valid or none could be fetched",
          provider: name,
        };
      }
      if (!this.#claims) return { type: "unchecked", why: UNCHECKED, provider: name };
      this.headers = withOutputs(provider, claims!, provider.forward ? this.headers : withToken(place, this.headers));
      this.verified.push({ provider: name, claims: claims! });
    }
    return undefined;
  }
}

function requirementFor({ rules }: JwtAuthentication, headers: Headers): JwtRequirement | undefined {
  const path = headerOf(headers, ":path") ?? "";
  return rules.find((rule) => {
    const { prefix, headers: wanted, queryParameters, caseSensitive } = understood(understood(rule).match!);
    if (prefix !== undefined && caseSensitive !== false && wanted.length + queryParameters.length === 0) {
      return path.startsWith(prefix);
    }
    throw new Undecidable("its rules are patched in, and are not evaluated");
  })?.requires;
}

const remark = (decision: string, passed: HttpRequest): Effect<HttpRequest> => ({
  notes: [{ stage: "jwt", decision }],
  passed,
});

export function jwtAuthn(station: Station, config: JwtAuthentication, sent: HttpRequest): Effect<HttpRequest> {
  const { providers, bypassCorsPreflight } = understood(config);
  const all = Object.values(providers);
  const request = { ...sent, headers: withoutOutputs(all, sent.headers) };
  if (bypassCorsPreflight && isPreflight(request.headers)) return remark("a CORS preflight needs no token", request);
  const requirement = requirementFor(config, request.headers);
  if (!requirement) return { passed: request };
  const run = new Verification(
    station,
    providers,
    withStandInPlaced(request.headers, all),
    request.claims as JsonObject | undefined,
  );
  const noteBy = (name: string, say: (rule: string) => string): Note => {
    const { what, source } = describeProvider(station, name, providers[name]!);
    return { stage: "jwt", decision: say(what), ...(source && { source }) };
  };
  const failure = run.failureOf(requirement);
  if (failure?.type === "unchecked") {
    return ending(
      { verdict: "unknown" },
      noteBy(failure.provider, (rule) => `${rule} decides by ${failure.why}`),
    );
  }
  if (failure) {
    const note = noteBy(failure.provider, (rule) => `refused by ${rule}: ${failure.why}`);
    return ending({ verdict: "denied", status: failure.type === "audience" ? 403 : 401 }, note);
  }
  const { headers, verified } = run;
  if (verified.length === 0) {
    const found = request.claims ? "no rule looks where the token is" : "there is no token";
    return remark(`${found}, so the request has no principal`, request);
  }
  const payloads = verified.map(
    ({ provider: name, claims }) => [providers[name]!.payloadInMetadata, payloadOf(providers[name]!, claims)] as const,
  );
  const metadata = { ...request.metadata, [PAYLOAD[0]!]: Object.fromEntries(payloads) };
  const isForwarded = all.flatMap(placesOf).some((place) => tokenAt(place, headers) !== undefined);
  const fate = isForwarded ? "" : ", and is not forwarded";
  return {
    notes: [noteBy(verified.at(-1)!.provider, (rule) => `the token is accepted by ${rule}${fate}`)],
    passed: { ...request, headers, metadata, claims: isForwarded ? request.claims : undefined },
    reroutes: verified.some(({ provider }) => providers[provider]!.clearRouteCache),
  };
}
