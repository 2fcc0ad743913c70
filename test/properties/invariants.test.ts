import * as fc from "fast-check";
import { expect, test } from "vitest";
import { KINDS } from "../../bench/envoy/wire.ts";
import { snapshotToJson } from "../../core/index.ts";
import { build, KIND_ARBITRARIES, Ledger, mesh, proxiesOf, runs } from "../support/arbitraries.ts";

const repeats = (items) => items.filter((item, index) => items.indexOf(item) !== index);
const sortedSet = (items) => [...new Set(items)].toSorted((a, b) => a.localeCompare(b));

/** Envoy files a chain under every combination of its lists, and refuses two chains that share one. */
const combinations = (match = {}) =>
  Object.entries(match)
    .toSorted(([a], [b]) => a.localeCompare(b))
    .reduce(
      (prefixes, [field, value]) =>
        prefixes.flatMap((prefix) => [value].flat().map((each) => `${prefix} ${field}=${JSON.stringify(each)}`)),
      [""],
    );

const addressesOf = (listener) =>
  [listener, ...(listener.additionalAddresses ?? [])].map(({ address }) => JSON.stringify(address));

const managersOf = (listener) =>
  [...(listener.filterChains ?? []), listener.defaultFilterChain]
    .flatMap((chain) => chain?.filters ?? [])
    .map((filter) => filter.typedConfig)
    .concat(listener.apiListener?.apiListener)
    .filter((config) => config?.["@type"].endsWith(".HttpConnectionManager"));

function expectLoadable({ clusters, endpoints, listeners, routes }) {
  const managers = listeners.flatMap(managersOf);
  const sockets = listeners.filter(({ apiListener, internalListener }) => !apiListener && !internalListener);
  expect(repeats(sockets.flatMap(addressesOf)), "listener addresses").toEqual([]);
  for (const { name, filterChains = [] } of listeners) {
    const matches = filterChains.flatMap((chain) => combinations(chain.filterChainMatch));
    expect(repeats(matches), `filter chain matches of ${name}`).toEqual([]);
  }
  for (const { name, virtualHosts = [] } of [...routes, ...managers.flatMap((manager) => manager.routeConfig ?? [])]) {
    const domains = virtualHosts.flatMap((host) => host.domains).map((domain) => domain.toLowerCase());
    expect(repeats(domains), `domains of ${name}`).toEqual([]);
    expect(repeats(virtualHosts.map((host) => host.name)), `virtual hosts of ${name}`).toEqual([]);
  }
  const assignments = clusters
    .filter(({ type }) => type === "EDS")
    .map((each) => each.edsClusterConfig.serviceName ?? each.name);
  expect(sortedSet(endpoints.map(({ clusterName }) => clusterName))).toEqual(sortedSet(assignments));
  const tables = managers.flatMap((manager) => manager.rds?.routeConfigName ?? []);
  // gRPC may dial a port that carries no requests, which then has no table.
  const isServed = (name) => !name.startsWith("outbound|") || routes.some((table) => table.name === name);
  expect(sortedSet(routes.map(({ name }) => name))).toEqual(sortedSet(tables.filter(isServed)));
}

/** Signs that the generated resources meet each other, and so that the properties test something. */
const FEATURES = {
  "a subset": /"outbound\|\d+\|v\d\|/,
  "a wildcard host": /"outbound\|\d+\|\|\*/,
  "a DNS cluster": /STRICT_DNS/,
  "an inbound cluster": /"inbound\|\d+\|\|"/,
  "an endpoint": /lbEndpoints/,
  "a locality": /"region"/,
  "a weighted route": /weightedClusters/,
  "a hash policy": /hashPolicy/,
  "a gateway's routes": /"name":"http\.\d+"/,
  "a segment prefix": /pathSeparatedPrefix/,
  "a plugin": /configDiscovery/,
  "a blocked destination": /block_all/,
};

test("no snapshot claims anything twice, or refers to what it lacks", async () => {
  const seen = Object.fromEntries(Object.keys(FEATURES).map((feature) => [feature, 0]));
  await fc.assert(
    fc.property(mesh, fc.boolean(), (manifests, offline) => {
      const plane = build(new Ledger(manifests).documents, { offline });
      const rendered = proxiesOf(plane).map((proxy) => {
        const snapshot = plane.snapshot(proxy);
        for (const kind of KINDS) expect(repeats(snapshot[kind].map(({ name }) => name)), kind).toEqual([]);
        return snapshotToJson(snapshot);
      });
      rendered.forEach(expectLoadable);
      const text = JSON.stringify(rendered);
      for (const [feature, sign] of Object.entries(FEATURES)) if (sign.test(text)) seen[feature]++;
    }),
    runs(100),
  );
  expect(
    Object.entries(seen).filter(([, meshes]) => meshes < 3),
    "features that too few meshes show",
  ).toEqual([]);
});

test.each(Object.entries(KIND_ARBITRARIES))("every generated %s is accepted", async (_, arbitrary) => {
  await fc.assert(
    fc.property(arbitrary, (value) => {
      expect(() => build([{ value }])).not.toThrow();
    }),
    runs(100),
  );
});
