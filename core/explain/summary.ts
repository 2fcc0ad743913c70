import { groupBy, sortedSet } from "../base/order.ts";
import { compact, nonEmpty } from "../base/records.ts";
import type { Trail } from "./trail.ts";
import type { Arrival, Explanation } from "./types.ts";

const outcomeOf = ({ heading, end, mutual, delivery }: Trail) => ({
  ...heading,
  weight: 0,
  mtls: mutual ?? false,
  ...end!,
  ...delivery,
});

function arrivalOf(alike: readonly Trail[]): Arrival {
  const share = alike.reduce((sum, trail) => sum + trail.share, 0);
  const workloads = nonEmpty(sortedSet(alike.flatMap((trail) => trail.workloads ?? [])));
  return compact({ ...outcomeOf(alike[0]!), weight: Math.round(share * 1e6) / 1e4, workloads });
}

/** Trails that end alike are one destination, and the first of them gives its steps. */
export function summaryOf(trails: readonly Trail[]): Explanation {
  const groups = [...groupBy(trails, (trail) => JSON.stringify(outcomeOf(trail))).values()];
  const destinations = groups.map(arrivalOf);
  const paths = groups.map(([first]) => first.steps);
  const first = paths[0]!;
  const parting = first.findIndex((step, at) => paths.some((path) => path[at] !== step));
  const shared = parting < 0 ? first.length : parting;
  const common = <Key extends keyof Arrival>(key: Key) =>
    destinations.every((each) => each[key] === destinations[0]![key]) ? destinations[0]![key] : undefined;
  return compact({
    verdict: common("verdict") ?? "mixed",
    status: common("status"),
    location: common("location"),
    destinations,
    steps: [
      ...first.slice(0, shared),
      ...paths.flatMap((path, destination) => path.slice(shared).map((step) => ({ ...step, destination }))),
    ],
  });
}
