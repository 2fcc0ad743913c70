/** The filters that a route configures: faults and CORS. */
import { CorsPolicySchema } from "../../gen/envoy/extensions/filters/http/cors/v3/cors_pb.ts";
import { HTTPFaultSchema } from "../../gen/envoy/extensions/filters/http/fault/v3/fault_pb.ts";
import type { FractionalPercent } from "../../gen/envoy/type/v3/type_pb.ts";
import { headerOf, type Headers, type HttpRequest, type Note } from "../connection.ts";
import { Undecidable, understood, unpack } from "../decoding.ts";
import { matchesText } from "../matchers.ts";
import { type Effect, ending, type Station } from "./filter.ts";

/** What each denominator makes of one percent. */
const PER_PERCENT = [1, 100, 10_000];

const percentOf = (share: FractionalPercent | undefined): number =>
  share ? Math.min(100, share.numerator / PER_PERCENT[share.denominator]!) : 0;

/** A VirtualService has a field for each. Gateway API keeps them in a list of filters, so there it is the rule. */
function noteAt(station: Station, field: string, decision: string): Note {
  const { origin } = station;
  if (!origin) return { stage: "filter", decision };
  const rule = origin.kind === "VirtualService" && /^spec\.http\[\d+\]/.exec(origin.field ?? "")?.[0];
  return {
    stage: "filter",
    decision,
    source: station.locate(rule ? { ...origin, field: `${rule}.${field}` } : origin),
  };
}

export function fault(station: Station): Effect<HttpRequest> {
  const { delay, abort } = understood(unpack(HTTPFaultSchema, station.override ?? station.config)!);
  const { seconds = 0n, nanos = 0 } = delay?.fixedDelay ?? {};
  const [delayed, aborted] = [percentOf(delay?.percentage), percentOf(abort?.percentage)];
  const wait = `a fault delays ${delayed}% of requests by ${Number(seconds) + nanos / 1e9}s`;
  const notes = delayed > 0 ? [noteAt(station, "fault.delay", wait)] : [];
  if (!abort || aborted === 0) return { notes };
  const { httpStatus, grpcStatus } = understood(abort);
  const answer = httpStatus ?? `gRPC status ${grpcStatus}`;
  const note = noteAt(station, "fault.abort", `a fault answers ${aborted}% of requests with ${answer}`);
  const end = { verdict: "responded", status: httpStatus ?? 200 } as const;
  if (aborted === 100) return ending(end, note, notes);
  return { notes, abort: { percent: aborted, note: { ...note, verdict: end.verdict }, end } };
}

export const isPreflight = (headers: Headers): boolean =>
  headerOf(headers, ":method") === "OPTIONS" &&
  Boolean(headerOf(headers, "origin")) &&
  Boolean(headerOf(headers, "access-control-request-method"));

/** It answers preflights. Any other request only gains headers on its response. */
export function cors(station: Station, { headers }: HttpRequest): Effect<HttpRequest> {
  const policy = unpack(CorsPolicySchema, station.override);
  if (!policy || !station.route?.route || !isPreflight(headers)) return {};
  const { allowOriginStringMatch, forwardNotMatchingPreflights = true, filterEnabled } = policy;
  const enabled = filterEnabled ? percentOf(filterEnabled.defaultValue) : 100;
  if (enabled === 0) return {};
  if (enabled < 100) throw new Undecidable(`it takes ${enabled}% of requests`);
  const origin = headerOf(headers, "origin")!;
  const allowed = allowOriginStringMatch.some((each) => matchesText(each, "*") || matchesText(each, origin));
  const outcome = allowed || !forwardNotMatchingPreflights ? "is answered here" : "goes on";
  const decision = `CORS ${allowed ? "allows" : "does not allow"} origin ${origin}, and the preflight ${outcome}`;
  const note = noteAt(station, "corsPolicy", decision);
  return outcome === "goes on" ? { notes: [note] } : ending({ verdict: "responded", status: 200 }, note);
}
