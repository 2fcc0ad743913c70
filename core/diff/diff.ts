import { dequal } from "dequal";
import { Exemplar } from "../examples/requests.ts";
import { Pair } from "../graph/pair.ts";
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

function compare(sides: Both<Side>, options: DiffOptions): MeshDiff {
  const causes = new Causes(sides);
  const resources = causes.resources();
  const comparison = comparisonOf(sides, causes);
  const { outcomes, requests, hosts } = compareOutcomes(comparison, plansOf(comparison), options);
  const kinds = new Set(resources.map(({ source }) => source.kind));
  const { proxies, count } = compareProxies(comparison.atlases, kinds, options);
  noteBlindSpots(comparison);
  const notCovered = comparison.gaps.list();
  return { outcomes, proxies, resources, notCovered, compared: { requests, hosts, proxies: count } };
}

export function diffOf(sides: Both<Side>, options: DiffOptions): MeshDiff {
  const [old, next] = onBoth(sides, ({ mesh }) => mesh);
  try {
    return new Pair([old, next], !dequal(old.settings, next.settings)).during(() => compare(sides, options));
  } finally {
    for (const { explainer } of sides) explainer.close();
  }
}
