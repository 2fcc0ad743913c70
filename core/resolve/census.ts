import { coveringKeys, patternKey } from "../base/hosts.ts";
import type { Facts } from "../model/facts.ts";
import type { Origin } from "../model/origin.ts";
import type { DelegatingRouteSet } from "../model/route.ts";
import type { Service } from "../model/service.ts";
import { labelKeys } from "./indexes.ts";

/** Upper bounds on what resources multiply out to. A few wildcards can make that far more than their own size. */
export interface Census {
  /** One for each port of a service, or one for each rule that may cover that port and each of its subsets. */
  readonly clusters: number;
  /** Each workload, once for each cluster that it may be in. */
  readonly endpoints: number;
  /** Each match of a VirtualService, once for each port that it may serve. */
  readonly routes: number;
}

class Tally extends Map<string, number> {
  add(key: string, count: number): void {
    this.set(key, this.of(key) + count);
  }

  of(key: string): number {
    return this.get(key) ?? 0;
  }

  covering(host: string): number {
    return coveringKeys(host).reduce((sum, key) => sum + this.of(key), 0);
  }
}

const matchesOf = (routes: readonly { readonly matches: readonly unknown[] }[]) =>
  routes.reduce((sum, route) => sum + route.matches.length, 0);

const homeOf = ({ cluster = "", namespace }: Origin) => `${cluster}/${namespace}`;

/** Counts without resolving anything, so that a mesh can be refused before it is built. */
export function censusOf(all: Iterable<Facts>): Census {
  const [variants, matches, labelled, sliced] = [new Tally(), new Tally(), new Tally(), new Tally()];
  const services: Service[] = [];
  let [clusters, endpoints, routes] = [0, 0, 0];
  const delegating: DelegatingRouteSet[] = [];
  const countRoutes = ({ hosts, tcp, tls }: DelegatingRouteSet, http: number) => {
    const count = http + matchesOf(tcp) + matchesOf(tls);
    for (const host of hosts) matches.add(patternKey(host), count);
    // A host that is no service is still routed, on port 80. A set is built even if it has no hosts.
    routes += count * Math.max(1, hosts.length);
  };
  for (const facts of all) {
    services.push(...(facts.services ?? []));
    for (const { host, subsets } of facts.destinationRules ?? []) variants.add(patternKey(host), 1 + subsets.length);
    for (const routeSet of facts.routeSets ?? []) countRoutes(routeSet, matchesOf(routeSet.http));
    delegating.push(...(facts.delegatingRouteSets ?? []));
    for (const { origin, labels, type } of facts.workloads ?? []) {
      for (const key of labelKeys(type === "entry" ? origin.namespace : homeOf(origin), labels)) labelled.add(key, 1);
    }
    for (const slice of facts.slices ?? [])
      sliced.add(`${homeOf(slice.origin)}/${slice.service}`, slice.endpoints.length);
  }
  const lent = new Tally();
  for (const { origin, http } of delegating) lent.add(`${origin.namespace}/${origin.name}`, matchesOf(http));
  for (const root of delegating) {
    const counts = root.http.map(
      (it) => it.matches.length * ("delegate" in it ? lent.of(`${it.delegate.namespace}/${it.delegate.name}`) : 1),
    );
    countRoutes(
      root,
      counts.reduce((sum, count) => sum + count, 0),
    );
  }
  for (const { host, ports, origin, selector, workloads } of services) {
    const among = (home: string) =>
      selector ? Math.min(...labelKeys(home, selector).map((key) => labelled.of(key))) : 0;
    const selected = among(homeOf(origin)) + among(origin.namespace);
    const own = ports.length * Math.max(1, variants.covering(host));
    clusters += own;
    endpoints += own * (workloads.length + Math.max(selected, sliced.of(`${homeOf(origin)}/${origin.name}`)));
    routes += ports.length * matches.covering(host);
  }
  return { clusters, endpoints, routes };
}
