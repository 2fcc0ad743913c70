/** Where several resources claim one thing, and the mesh follows only one. */
import { groupBy, uniqueBy } from "../base/order.ts";
import type { Table } from "../graph/table.ts";
import { type Labels, selectorText } from "../base/labels.ts";
import { quote } from "../ingest/problem.ts";
import { type Entity, type Finding, type Origin, refKey } from "../model/origin.ts";
import type { CallerMatch, RouteSet } from "../model/route.ts";
import type { DestinationRule } from "../model/traffic-policy.ts";
import { asDefault, selecting } from "../resolve/indexes.ts";
import { atRoutedHosts, poolKey, routeSetsFor } from "../resolve/mesh-routes.ts";
import { canSelectIn } from "../resolve/peers.ts";
import { poolsOf } from "../resolve/rule-pools.ts";
import { callerIn } from "./hosts.ts";
import { at, fileUnder, named, type Survey, warning, workloads } from "./survey.ts";

const ignored = (origin: Origin, message: string) => warning("ignored-duplicate", origin, message);

const isUnconditional = ({ port, sourceLabels, sourceNamespace, gateways }: CallerMatch) =>
  gateways ? port === undefined && gateways.includes("mesh") : !(port ?? sourceLabels ?? sourceNamespace);

/** A set that has no route for a caller and port leaves them to the next. */
const servesAll = ({ http }: RouteSet) => http.some(({ matches }) => matches.some(isUnconditional));

/** With more namespaces than this on one host, the rest are not tried. */
const MOST_AUDIENCES = 20;

function routeDuplicates(survey: Survey): Finding[] {
  const { mesh } = survey;
  const withRequests = mesh.routeSets.rows().filter(({ http }) => http.length > 0);
  return [...fileUnder(withRequests, atRoutedHosts)].flatMap(([host, sets]) => {
    if (new Set(sets.map(poolKey)).size < 2) return [];
    const names = sets.flatMap(({ origin, exportTo = [] }) => [
      origin.namespace,
      ...exportTo.filter((to) => !/[*.]/.test(to)),
    ]);
    const losses = ["", ...[...new Set(names)].slice(0, MOST_AUDIENCES)].flatMap((namespace) => {
      const caller = callerIn(survey, namespace);
      const followed = routeSetsFor(mesh, caller, caller.egress[0]!, host).filter((it) => it.hosts.includes(host));
      const winner = followed.find(servesAll);
      const losers = winner ? followed.slice(followed.indexOf(winner)) : [];
      // A consumer's own route is meant to go before the producer's.
      const isOverride = winner?.merges && !winner.exportTo?.includes("*");
      return losers
        .filter((loser) => !isOverride && loser.http.length > 0 && poolKey(loser) !== poolKey(winner!))
        .map((loser) => ({ loser, winner: winner!, namespace }));
    });
    return uniqueBy(losses, ({ loser }) => refKey(loser.origin)).map(({ loser, winner, namespace }): Finding => {
      const who = namespace ? `sidecars in ${namespace}` : "sidecars";
      const message = `is ignored for ${host}: ${who} follow only ${named(winner.origin)}`;
      const found = ignored(at(loser.origin, loser.merges ? "spec.parentRefs" : "spec.hosts"), message);
      // A set for a few namespaces is how one for all is overridden.
      const isMeant = winner.exportTo?.includes("*") === false && (loser.exportTo?.includes("*") ?? true);
      return isMeant ? { ...found, severity: "info" } : found;
    });
  });
}

function poolDuplicates(pool: readonly DestinationRule[]): Finding[] {
  const [giver, ...others] = pool.filter(({ policy }) => policy);
  const subsets = pool.flatMap((rule) => rule.subsets.map(({ name }, index) => ({ rule, name, index })));
  return [
    ...others.map(({ origin, host }) =>
      ignored(at(origin, "spec.trafficPolicy"), `is ignored: ${named(giver!.origin)} gives the policy for ${host}`),
    ),
    ...[...groupBy(subsets, ({ name }) => name).values()].flatMap(([first, ...later]) =>
      later.map(({ rule, name, index }) =>
        ignored(
          at(rule.origin, `spec.subsets[${index}]`),
          `is ignored: ${named(first.rule.origin)} gives the subset ${quote(name)}`,
        ),
      ),
    ),
  ];
}

/** A rule for some callers is meant to override the one for all. */
const ruleDuplicates = ({ mesh }: Survey): Finding[] =>
  [...groupBy(mesh.destinationRules.rows(), ({ origin, host }) => `${origin.namespace} ${host}`).values()]
    .filter((rules) => rules.length > 1)
    .flatMap(poolsOf)
    .flatMap((pool) => poolDuplicates(pool.filter(({ callers }) => Boolean(callers) === Boolean(pool[0].callers))));

/** For a kind of which a workload takes only the oldest. */
function soleDuplicates<T extends Entity & { readonly selector?: Labels }>(
  survey: Survey,
  table: Table<T>,
  field: string,
  selectsIn: (namespace: string) => boolean,
): Finding[] {
  const rows = table.rows();
  const defaults = [...fileUnder(rows, asDefault).values()].flatMap(([first, ...others]) =>
    others.map(({ origin }) =>
      ignored(at(origin, "spec"), `is ignored: the older ${named(first!.origin)} also has no selector`),
    ),
  );
  const losses = (rows.filter(({ selector }) => selector).length > 1 ? workloads(survey) : [])
    .filter(({ origin }) => selectsIn(origin.namespace))
    .flatMap((workload) => {
      const [winner, ...losers] = selecting(table, workload.origin.namespace, workload.labels);
      return losers.map((loser) => ({
        loser,
        how: `is ignored for ${named(workload.origin)}: the older ${named(winner!.origin)} selects it too`,
      }));
    });
  const twins = [
    ...groupBy(
      rows.filter(({ selector }) => selector),
      ({ origin, selector }) => `${origin.namespace} ${selectorText(selector!)}`,
    ).values(),
  ];
  const equal = twins.flatMap(([winner, ...losers]) =>
    losers.map((loser) => ({ loser, how: `is ignored: the older ${named(winner.origin)} has the same selector` })),
  );
  return [
    ...defaults,
    ...uniqueBy([...equal, ...losses], ({ loser }) => loser).map(({ loser, how }) =>
      ignored(at(loser.origin, field), how),
    ),
  ];
}

export const duplicateFindings = (survey: Survey): Finding[] => [
  ...routeDuplicates(survey),
  ...ruleDuplicates(survey),
  ...soleDuplicates(survey, survey.mesh.sidecars, "spec.workloadSelector", () => true),
  ...soleDuplicates(survey, survey.mesh.peerAuthentications, "spec.selector", (it) => canSelectIn(survey.mesh, it)),
];
