import { dequal } from "dequal";
import { compareText, sortedSet } from "../base/order.ts";
import { compact } from "../base/records.ts";
import type { Arrival, Explanation, Verdict } from "../explain/types.ts";
import type { Effect, RequestOutcome } from "./types.ts";

const placeOf = ({ host, port, subset }: Arrival) => `${host} ${port} ${subset}`;

/** It has a path or a Host header only where those are not the ones `sent`. `nameOf` gives the Deployment of a pod. */
export function outcomeOf(
  { verdict, status, location, destinations }: Explanation,
  sent: Pick<Arrival, "path" | "authority">,
  nameOf: (workload: string) => string,
): RequestOutcome {
  const named = destinations.map((it) =>
    compact({
      ...it,
      path: it.path === sent.path ? undefined : it.path,
      authority: it.authority === sent.authority ? undefined : it.authority,
      workloads: it.workloads && sortedSet(it.workloads.map(nameOf)),
    }),
  );
  const sorted = named.toSorted((a, b) => compareText(placeOf(a), placeOf(b)) || compareText(a.verdict, b.verdict));
  return compact({ verdict, status, location, destinations: sorted });
}

const passes = ({ verdict }: { readonly verdict: Verdict }) => verdict === "allowed" || verdict === "passthrough";

/** The destinations that take the request. */
export const reached = ({ destinations }: RequestOutcome): Arrival[] => destinations.filter(passes);

export const isUnknown = (outcome: RequestOutcome): boolean =>
  [outcome, ...outcome.destinations].some(({ verdict }) => verdict === "unknown");

/** Whether a workload that refused the request in `from` takes it in `to`. */
function relents(from: RequestOutcome, to: RequestOutcome): boolean {
  const takers = (outcome: RequestOutcome) => reached(outcome).flatMap((it) => it.workloads ?? placeOf(it));
  const [earlier, later] = [takers(from), takers(to)];
  const refusers = from.destinations.filter(({ verdict }) => verdict === "denied");
  return refusers
    .flatMap((it) => it.workloads ?? placeOf(it))
    .some((it) => later.includes(it) && !earlier.includes(it));
}

/** Undefined if nothing changes. `exposed` tells the hosts that a gateway led no request to before. */
export function effectOf(
  before: RequestOutcome,
  after: RequestOutcome,
  exposed: (host: string) => boolean = () => false,
): Effect | undefined {
  if (dequal(before, after)) return undefined;
  const [passed, passing] = [reached(before).length > 0, reached(after).length > 0];
  if (passing && ((!passed && !isUnknown(before)) || relents(before, after))) return "opened";
  if (isUnknown(before) ? passing || isUnknown(after) : isUnknown(after) && !passed) return "uncertain";
  if (reached(after).some(({ host }) => exposed(host))) return "opened";
  const wasMutual = passed && reached(before).every(({ mtls }) => mtls);
  const turnsPlain = (now: Arrival) =>
    !now.mtls && (wasMutual || reached(before).some((then) => then.mtls && placeOf(then) === placeOf(now)));
  if (reached(after).some(turnsPlain)) return "unencrypted";
  return (passed && !passing && !isUnknown(after)) || relents(after, before) ? "closed" : "changed";
}
