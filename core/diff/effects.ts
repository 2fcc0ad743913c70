import { dequal } from "dequal";
import { compareText, groupBy, sortedSet } from "../base/order.ts";
import { compact, nonEmpty } from "../base/records.ts";
import type { Arrival, Explanation, Verdict } from "../explain/types.ts";
import type { Effect, RequestOutcome } from "./types.ts";

const placeOf = ({ host, port, subset }: Arrival) => `${host} ${port} ${subset}`;

const passes = ({ verdict }: { readonly verdict: Verdict }) => verdict === "allowed" || verdict === "passthrough";

type Sent = Pick<Arrival, "path" | "authority">;

/** How a request travels counts only if it gets there, and its path and Host header only if they are not those sent. */
function essenceOf(arrival: Arrival, sent: Sent): Arrival {
  const { host, port, subset, verdict, status, location, path, authority } = arrival;
  if (!passes(arrival)) return { host, port, subset, weight: 0, mtls: false, verdict, status, location };
  return {
    ...arrival,
    weight: 0,
    workloads: undefined,
    path: path === sent.path ? undefined : path,
    authority: authority === sent.authority ? undefined : authority,
  };
}

/** `nameOf` gives the Deployment of a pod. */
export function outcomeOf(explanation: Explanation, sent: Sent, nameOf: (workload: string) => string): RequestOutcome {
  const { verdict, status, location } = explanation;
  const groups = [...groupBy(explanation.destinations, (it) => JSON.stringify(essenceOf(it, sent)))];
  const destinations = groups
    .toSorted(([a], [b]) => compareText(a, b))
    .map(([, alike]) =>
      compact({
        ...essenceOf(alike[0], sent),
        weight: Math.round(alike.reduce((sum, { weight }) => sum + weight, 0) * 100) / 100,
        workloads: nonEmpty(sortedSet(alike.flatMap(({ workloads = [] }) => workloads.map(nameOf)))),
      }),
    );
  return compact({ verdict, status, location, destinations });
}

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
  const endOf = ({ verdict, status, location }: RequestOutcome) => [verdict, status, location];
  // Where a request would have gone is of no interest if it fails as it did.
  if (!passed && !passing && before.verdict !== "mixed" && !isUnknown(after) && dequal(endOf(before), endOf(after)))
    return undefined;
  if (passing && ((!passed && !isUnknown(before)) || relents(before, after))) return "opened";
  if (isUnknown(before) ? passing || isUnknown(after) : isUnknown(after) && !passed) return "uncertain";
  if (reached(after).some(({ host }) => exposed(host))) return "opened";
  const wasMutual = passed && reached(before).every(({ mtls }) => mtls);
  const turnsPlain = (now: Arrival) =>
    !now.mtls && (wasMutual || reached(before).some((then) => then.mtls && placeOf(then) === placeOf(now)));
  if (reached(after).some(turnsPlain)) return "unencrypted";
  return (passed && !passing && !isUnknown(after)) || relents(after, before) ? "closed" : "changed";
}
