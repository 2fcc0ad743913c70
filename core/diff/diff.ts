import type { Watch } from "../graph/cell.ts";
import { Exemplar } from "../examples/requests.ts";
import { refKey } from "../model/origin.ts";
import { Atlas } from "./atlas.ts";
import { noteBlindSpots } from "./blind-spots.ts";
import { Clients } from "./clients.ts";
import { Causes } from "./causes.ts";
import { Gaps } from "./gaps.ts";
import { membersOf } from "./members.ts";
import { type Comparison, compareOutcomes } from "./outcomes.ts";
import { plansOf } from "./plans.ts";
import { compareProxies } from "./proxies.ts";
import { type Both, onBoth, type Side } from "./sides.ts";
import type { DiffOptions, MeshDiff } from "./types.ts";

/** What either mesh derives on the way is kept until the watches stop. */
function held<T>([old, next]: Both<Side>, watches: Watch<unknown>[], compute: () => T): T {
  const watched = ({ mesh }: Side, inner: () => T) => {
    const watch = mesh.watch(inner, () => {});
    watches.push(watch);
    return watch.get();
  };
  return watched(old, () => watched(next, compute));
}

function comparisonOf(sides: Both<Side>, causes: Causes): Comparison {
  const atlases = onBoth(sides, ({ mesh }) => new Atlas(mesh, membersOf(mesh)));
  const exemplar = new Exemplar();
  const clients = new Clients(atlases);
  return {
    sides,
    causes,
    atlases,
    exemplar,
    clients,
    gaps: new Gaps(),
    isChanged: ({ origin }) => causes.changed.has(refKey(origin)),
  };
}

export function diffOf(sides: Both<Side>, options: DiffOptions): MeshDiff {
  const causes = new Causes(sides);
  const resources = causes.resources();
  const watches: Watch<unknown>[] = [];
  try {
    const comparison = held(sides, watches, () => comparisonOf(sides, causes));
    const plans = held(sides, watches, () => plansOf(comparison));
    const { outcomes, requests, hosts } = compareOutcomes(comparison, plans, options);
    const kinds = new Set(resources.map(({ source }) => source.kind));
    const { proxies, count } = held(sides, watches, () => compareProxies(comparison.atlases, kinds, options));
    held(sides, watches, () => noteBlindSpots(comparison));
    return {
      outcomes,
      proxies,
      resources,
      notCovered: comparison.gaps.list(),
      compared: { requests, hosts, proxies: count },
    };
  } finally {
    for (const watch of watches) watch.stop();
    for (const { explainer } of sides) explainer.close();
  }
}
