import { fromBinary } from "@bufbuild/protobuf";
import { describe, expect, test } from "vitest";
import { ClusterLoadAssignmentSchema } from "../../core/gen/envoy/config/endpoint/v3/endpoint_pb.ts";
import { DiscoveryResponseSchema } from "../../core/gen/envoy/service/discovery/v3/discovery_pb.ts";
import { openAds } from "../support/ads.ts";
import { manifest, meshConfig, planeOf, pod, put, rendered, service } from "../support/mesh.ts";

const TILL = "outbound|80||till.shop.svc.cluster.local";
const node = (name, region, zone) =>
  `apiVersion: v1\nkind: Node\nmetadata: { name: ${name}, labels: { topology.kubernetes.io/region: ${region}, topology.kubernetes.io/zone: ${zone} } }`;
const on = (name) => ({ spec: `nodeName: ${name}` });
const till = (more = "", metadata = "") =>
  manifest(
    "Service",
    "shop/till",
    `clusterIP: 10.96.0.1, selector: { app: till }, ports: [{ name: http, port: 80 }], ${more}`,
    { metadata },
  );
const PLACES = [
  node("a1", "east", "a"),
  node("a2", "east", "a"),
  node("b", "east", "b"),
  node("c", "west", "c"),
  node("d", "north", "d"),
  pod("shop/web", "10.0.0.100", "v: two", on("a1")),
  pod("shop/near", "10.0.0.101", "v: one", on("a2")),
  pod("shop/far", "10.0.0.102", "v: two", on("c")),
  ...["a1", "a2", "b", "c", "d"].map((name, at) =>
    pod(`shop/till-${name}`, `10.0.0.${at + 1}`, `app: till, v: ${at % 2 ? "two" : "one"}`, on(name)),
  ),
];
const EJECTING = "outlierDetection: { consecutive5xxErrors: 1 }";
const rule = (policy, id = "shop/till") =>
  manifest("DestinationRule", id, `host: till.shop.svc.cluster.local, trafficPolicy: { ${policy} }`);
const setting = (text, name = "localityLbSetting") => rule(`${EJECTING}, loadBalancer: { ${name}: { ${text} } }`);

const lastOctets = ({ lbEndpoints = [] }) =>
  lbEndpoints.map(({ endpoint }) => Number(endpoint.address.socketAddress.address.split(".")[3]));

/** The endpoints of each priority. */
function tiers({ endpoints = [] }) {
  const byPriority = [];
  for (const group of endpoints) (byPriority[group.priority ?? 0] ??= []).push(...lastOctets(group));
  return byPriority.map((tier) => tier.toSorted());
}

const configOf = (manifests, from = "shop/web", overrides = {}) =>
  rendered(planeOf([...PLACES, ...manifests]), from, overrides);
const tiersOf = (manifests, from) => tiers(configOf(manifests, from).endpoints[TILL]);
const FLAT = [[1, 2, 3, 4, 5]];

describe("failover", () => {
  test.each([
    ["waits for outlier detection", [], FLAT],
    ["is on by default: zone, region, the rest", [rule(EJECTING)], [[1, 2], [3], [4, 5]]],
    ["turns first to the region named", [setting("failover: [{ from: east, to: north }]")], [[1, 2], [3], [5], [4]]],
    ["can be turned off by a rule", [setting("enabled: false")], FLAT],
    ["or for the mesh", [rule(EJECTING), meshConfig("localityLbSetting: { enabled: false }")], FLAT],
    ["ignores the mesh's default detection", [meshConfig(`defaultTrafficPolicy: { ${EJECTING} }`)], FLAT],
    [
      "follows the caller's labels",
      [setting("failoverPriority: [v, topology.kubernetes.io/region]")],
      [[2], [4], [1, 3, 5]],
    ],
    [
      "or a given value",
      [setting("failoverPriority: [v=one]")],
      [
        [1, 3, 5],
        [2, 4],
      ],
    ],
    [
      "orders by labels, then regions",
      [setting("failoverPriority: [v], failover: [{ from: east, to: north }]")],
      [[2], [4], [1], [3], [5]],
    ],
    [
      "leaves zones to Envoy if zone-aware",
      [setting("failover: [{ from: east, to: west }]", "zoneAwareLbSetting")],
      [[1, 2, 3], [4], [5]],
    ],
    ["takes any name as a label", [setting("failoverPriority: [constructor, __proto__]")], FLAT],
  ])("%s", (_, manifests, expected) => expect(tiersOf([till(), ...manifests])).toEqual(expected));

  test("places an unregistered proxy where it says it is", () => {
    const stranger = { name: "vm", addresses: ["192.0.2.1"], locality: "west/c" };
    expect(tiers(configOf([till(), rule(EJECTING)], "shop/web", stranger).endpoints[TILL])).toEqual([
      [4],
      [1, 2, 3, 5],
    ]);
  });

  test("orders the names of a DNS entry, but never leaves a logical one without its name", () => {
    const entry = (resolution, endpoints) =>
      manifest(
        "ServiceEntry",
        "shop/api",
        `hosts: [api.test], ports: [{ name: http, number: 80, protocol: HTTP }], resolution: ${resolution}, endpoints: [${endpoints}]`,
      );
    const assigned = (policy, ...manifests) =>
      configOf([manifest("DestinationRule", "shop/api", `host: api.test, trafficPolicy: { ${policy} }`), ...manifests])
        .clusters["outbound|80||api.test"].loadAssignment;
    const [west, east] = ["{ address: 192.0.2.1, locality: west }", "{ address: 192.0.2.2, locality: east }"];
    expect(tiers(assigned(EJECTING, entry("DNS", [west, east])))).toEqual([[2], [1]]);
    const elsewhere = "loadBalancer: { localityLbSetting: { distribute: [{ from: east, to: { north: 100 } }] } }";
    expect(tiers(assigned(elsewhere, entry("DNS_ROUND_ROBIN", west)))).toEqual([[1]]);
  });
});

test("a distribution weighs localities for the callers that it names, and empties the rest", () => {
  const manifests = [till(), setting("distribute: [{ from: east/a, to: { east/*: 75, west: 25 } }]")];
  const { endpoints, clusters } = configOf(manifests);
  expect(endpoints[TILL].endpoints.map((group) => [lastOctets(group), group.loadBalancingWeight])).toEqual([
    [[1, 2], 50],
    [[3], 25],
    [[], 1],
    [[4], 25],
  ]);
  expect(clusters[TILL].commonLbConfig).toHaveProperty("localityWeightedLbConfig");
  expect(tiersOf(manifests, "shop/far")).toEqual(FLAT);
});

describe("a Service's own wishes", () => {
  const annotated = (value) => `annotations: { networking.istio.io/traffic-distribution: ${value} }`;
  const namespace = `apiVersion: v1\nkind: Namespace\nmetadata: { name: shop, ${annotated("PreferSameNode")} }`;

  test.each([
    [
      "trafficDistribution needs no outlier detection",
      [till("trafficDistribution: PreferClose")],
      [[1, 2], [3], [4, 5]],
    ],
    ["the annotation may ask for the node", [till("", annotated("PreferSameNode"))], [[1], [2], [3], [4, 5]]],
    ["so may its namespace's", [till(), namespace], [[1], [2], [3], [4, 5]]],
    ["an unknown value of its own turns that off", [till("", annotated("Anywhere")), namespace], FLAT],
    ["a rule's setting wins", [till("trafficDistribution: PreferClose"), setting("enabled: false")], FLAT],
    ["internalTrafficPolicy keeps to the node", [till("internalTrafficPolicy: Local")], [[1]]],
  ])("%s", (_, manifests, expected) => expect(tiersOf(manifests)).toEqual(expected));
});

test("a subset may select by where pods run", () => {
  const subsets = "subsets: [{ name: east, labels: { topology.kubernetes.io/region: east } }]";
  const { endpoints } = configOf([till(), manifest("DestinationRule", "shop/r", `host: till, ${subsets}`)]);
  expect(tiers(endpoints[TILL.replace("||", "|east|")])).toEqual([[1, 2, 3]]);
});

test("a caller's own rule replaces the shared one, whichever of them uses locality", () => {
  const callers = [pod("bank/web", "10.0.1.1", "", on("c")), till()];
  const plain = "loadBalancer: { simple: RANDOM }";
  expect(tiersOf([...callers, rule(EJECTING), rule(plain, "bank/r")], "bank/web")).toEqual(FLAT);
  expect(tiersOf([...callers, rule(plain), rule(EJECTING, "bank/r")], "bank/web")).toEqual([[4], [1, 2, 3, 5]]);
});

test("only the endpoints that depend on a place are encoded again for it", () => {
  const plane = planeOf([
    ...PLACES,
    till(),
    rule(EJECTING),
    service("shop/cart", "10.96.0.2"),
    manifest("Service", "shop/agent", "clusterIP: 10.96.0.3, internalTrafficPolicy: Local, ports: [{ port: 80 }]"),
  ]);
  const encodedFor = (name, ip) => {
    const before = plane.encoded;
    const { ask } = openAds(plane, "delta", { id: `sidecar~${ip}~${name}.shop~shop.svc.cluster.local` });
    ask("endpoints", { resourceNamesSubscribe: [TILL] });
    return [plane.encoded.clusters - before.clusters, plane.encoded.endpoints - before.endpoints];
  };
  expect(encodedFor("web", "10.0.0.100")).toEqual([3, 3]);
  expect(encodedFor("near", "10.0.0.101")).toEqual([0, 1]);
  expect(encodedFor("far", "10.0.0.102")).toEqual([0, 2]);
  expect(encodedFor("till-c", "10.0.0.4")).toEqual([0, 0]);
});

test("a proxy that discovers itself is told of its own replicas in its region", () => {
  const labels = (hash) => `app: till, service.istio.io/workload-name: till, pod-template-hash: ${hash}`;
  const plane = planeOf([
    ...PLACES.slice(0, 5),
    till(),
    pod("shop/a", "10.0.0.1", labels("new"), on("a1")),
    pod("shop/b", "10.0.0.2", labels("new"), on("b")),
    pod("shop/c", "10.0.0.3", labels("new"), on("c")),
    pod("shop/d", "10.0.0.4", labels("old"), on("b")),
  ]);
  const node = { id: "sidecar~10.0.0.1~a.shop~shop.svc.cluster.local", metadata: { ENABLE_SELF_DISCOVERY: "true" } };
  const [{ parts }] = openAds(plane, "sotw", node).ask("endpoints", { resourceNames: ["local_cluster"] });
  const [{ value }] = fromBinary(DiscoveryResponseSchema, Buffer.concat(parts)).resources;
  expect(tiers(fromBinary(ClusterLoadAssignmentSchema, value))).toEqual([[1, 2]]);
});

test.each([
  ["distribute: [{ from: a/*/b, to: { a: 100 } }]", "distribute[0].from"],
  ["distribute: [{ from: a, to: { a: 100 } }, { from: a/b, to: { a: 100 } }]", "distribute[1].from"],
  ["distribute: [{ from: a, to: { a/*: 50, a/b: 50 } }]", "overlaps"],
  ["distribute: [{ from: a, to: { a: 99 } }]", "add up to 100"],
  ["failover: [{ from: a/b, to: c }]", "failover[0].from"],
  ["failover: [{ from: a, to: b }], failoverPriority: [topology.kubernetes.io/zone]", "failoverPriority[0]"],
])("refuses %s", (text, message) => expect(() => put(planeOf([]), [setting(text)])).toThrow(message));
