import { describe, expect, test } from "vitest";
import { created, manifest, planeOf, pod, rendered, service } from "../support/mesh.ts";

const BASE = [
  pod("shop/web", "10.0.0.1", "app: web"),
  pod("far/job", "10.0.0.2", "app: job"),
  service("shop/till", "10.96.0.1", "{ name: tcp, port: 9000 }, { name: tls, port: 443 }"),
];
const to = (name) => `route: [{ destination: { host: ${name}.test } }]`;
const routes = (name, hosts, spec, year = 2020) =>
  manifest("VirtualService", `shop/${name}`, `hosts: ${JSON.stringify(hosts)}, ${spec}`, created(year));
const entry = (host, protocol, rest = "") =>
  manifest(
    "ServiceEntry",
    "shop/e",
    `hosts: ["${host}"], ports: [{ name: p, number: 7, protocol: ${protocol} }], ${rest}`,
  );
const proxyOf = (chain) => chain.filters.at(-1).typedConfig;

/** Each chain as `conditions > cluster`, the fallback last. */
function chains(name, manifests, id = "shop/web") {
  const { filterChains, defaultFilterChain = [] } = rendered(planeOf([...BASE, ...manifests]), id).listeners[name];
  return filterChains.concat(defaultFilterChain).map((chain) => {
    const { prefixRanges = [], serverNames = [] } = chain.filterChainMatch ?? {};
    const blocks = prefixRanges.map(({ addressPrefix, prefixLen }) => `${addressPrefix}/${prefixLen}`);
    return [...blocks, ...serverNames, ">", proxyOf(chain).cluster.split("|").at(-1)].join(" ");
  });
}

describe("TCP routes", () => {
  test("are tried in order, by port and by caller", () => {
    const set = routes(
      "r",
      ["till"],
      `tcp: [
        { match: [{ port: 1 }, { gateways: [edge] }], ${to("a")} },
        { match: [{ sourceLabels: { app: web } }], ${to("b")} },
        { match: [{ sourceNamespace: far }], ${to("c")} }]`,
    );
    expect(chains("10.96.0.1_9000", [set])).toEqual(["> b.test"]);
    expect(chains("10.96.0.1_9000", [set], "far/job")).toEqual(["> c.test"]);
    expect(chains("10.96.0.1_443", [set])).toEqual(["> till.shop.svc.cluster.local"]);
  });

  test("take their subnets from the service, and a subnet goes to the first that names it", () => {
    const subnets = (list, name) => `{ match: [{ destinationSubnets: [${list}] }], ${to(name)} }`;
    const set = routes(
      "r",
      ["db.test"],
      `tcp: [${subnets("10.9.1.7/24", "a")}, ${subnets("10.9.1.0/24, 10.9.2.2", "b")}]`,
    );
    expect(chains("0.0.0.0_7", [entry("db.test", "TCP", "addresses: [10.9.0.0/16]"), set])).toEqual([
      "10.9.1.0/24 > a.test",
      "10.9.2.2/32 > b.test",
      "10.9.0.0/16 > db.test",
      "> PassthroughCluster",
    ]);
  });

  test("of an older wildcard go before a newer one of the very name", () => {
    const wide = routes("a", ["*.local"], `tcp: [{ ${to("a")} }]`);
    expect(chains("10.96.0.1_9000", [wide, routes("b", ["till"], `tcp: [{ ${to("b")} }]`, 2021)])).toEqual([
      "> a.test",
    ]);
  });

  test("share out connections by weight, through the first backend's tunnel", () => {
    const backend = (subset, weight) => `{ destination: { host: till, subset: ${subset} }, weight: ${weight} }`;
    const set = routes("r", ["till"], `tcp: [{ route: [${backend("a", 3)}, ${backend("b", 0)}, ${backend("c", 1)}] }]`);
    const tunnel = 'tunnel: { targetHost: "fd00::1", targetPort: 22 }';
    const rule = manifest("DestinationRule", "shop/d", `host: till, trafficPolicy: { ${tunnel} }`);
    const [chain] = rendered(planeOf([...BASE, set, rule]), "shop/web").listeners["10.96.0.1_9000"].filterChains;
    expect(proxyOf(chain)).toMatchObject({
      statPrefix: "r.shop",
      weightedClusters: {
        clusters: [
          { name: "outbound|9000|a|till.shop.svc.cluster.local", weight: 3 },
          { name: "outbound|9000|c|till.shop.svc.cluster.local", weight: 1 },
        ],
      },
      tunnelingConfig: { hostname: "[fd00::1]:22" },
    });
  });
});

describe("TLS routes", () => {
  const named = (names, name, rest = "") => `{ match: [{ sniHosts: ${JSON.stringify(names)}, ${rest} }], ${to(name)} }`;
  const of = (...tls) =>
    chains("0.0.0.0_7", [entry("*.corp.test", "TLS"), routes("r", ["*.corp.test"], `tls: [${tls.join()}]`)]);

  test("replace the service's own chain, and no name is matched twice", () => {
    expect(of(named(["A.corp.test"], "a"), named(["a.corp.test", "b.corp.test"], "b"))).toEqual([
      "a.corp.test > a.test",
      "b.corp.test > b.test",
      "> PassthroughCluster",
    ]);
  });

  test("keep the pairs of subnet and name that no earlier route has", () => {
    const first = named(["a.corp.test"], "a", "destinationSubnets: [10.1.0.0/16]");
    const second = named(["a.corp.test", "b.corp.test"], "b", "destinationSubnets: [10.1.0.0/16, 10.2.0.0/16]");
    expect(of(first, second).slice(1, -1)).toEqual([
      "10.1.0.0/16 b.corp.test > b.test",
      "10.2.0.0/16 a.corp.test b.corp.test > b.test",
    ]);
  });

  test("leave out a wildcard that Envoy would refuse, without matching more", () => {
    expect(of(named(["*-eu.corp.test"], "a"), named(["b.corp.test"], "b"))).toEqual([
      "b.corp.test > b.test",
      "> PassthroughCluster",
    ]);
  });

  test("for other callers leave the service its own chain", () => {
    expect(of(named(["a.corp.test"], "a", "sourceNamespace: far"))[0]).toBe("*.corp.test > *.corp.test");
  });
});
