import type { Arrival, Explanation, Step } from "../types.ts";

/** The steps that one proxy takes in a row. */
export interface Stop extends Pick<Step, "at" | "hop" | "verdict"> {
  readonly steps: readonly Step[];
}

export interface Branch {
  readonly arrival: Arrival;
  readonly stops: readonly Stop[];
}

function stopsOf(steps: readonly Step[]): Stop[] {
  const runs: Step[][] = [];
  for (const step of steps) {
    const run = runs.at(-1);
    if (run?.[0]!.at === step.at && run[0]!.hop === step.hop) run.push(step);
    else runs.push([step]);
  }
  return runs.map((run) => ({ ...run[0]!, verdict: run.findLast(({ verdict }) => verdict)?.verdict, steps: run }));
}

/** The stops before the path forks, and those on the way to each destination. With one destination it never forks. */
export function pathOf({ steps, destinations }: Explanation): { trunk: Stop[]; branches: Branch[] } {
  const stopsTo = (index?: number) =>
    stopsOf(steps.filter(({ destination }) => (destinations.length > 1 ? destination : undefined) === index));
  return { trunk: stopsTo(), branches: destinations.map((arrival, index) => ({ arrival, stops: stopsTo(index) })) };
}
