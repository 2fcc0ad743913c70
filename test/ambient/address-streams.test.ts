import { fromBinary } from "@bufbuild/protobuf";
import { describe, expect, test } from "vitest";
import { DeltaDiscoveryResponseSchema } from "../../core/gen/envoy/service/discovery/v3/discovery_pb.ts";
import { AddressSchema, WorkloadSchema } from "../../core/gen/istio/workload/workload_pb.ts";
import { TYPE_URLS } from "../../core/index.ts";
import { inBatches } from "../../core/xds/updates.ts";
import { NODE, openAds } from "../support/ads.ts";
import { manifest, planeOf, put, service } from "../support/mesh.ts";
import { guard, ON_DEMAND, podOn, policy, ZTUNNEL } from "./address-support.ts";

const [A, B, C] = ["a", "b", "c"].map((name) => `Kubernetes//Pod/shop/${name}`);
const TILL = "shop/till.shop.svc.cluster.local";
const MESH = [
  service("shop/till", "10.96.0.1"),
  podOn("node-a", "shop/a", "10.1.0.1", "app: cart"),
  podOn("node-b", "shop/b", "10.1.0.2", "app: till"),
  podOn("node-b", "shop/c", "10.1.0.3", "app: till"),
];

const brief = (responses) =>
  responses.map(({ type, names, removed }) => [type, ...names, ...removed.map((it) => `-${it}`)]);
const decoded = ({ parts }) => fromBinary(DeltaDiscoveryResponseSchema, Buffer.concat(parts)).resources;
const removal = (kind, name) => ({ remove: [{ kind, namespace: "shop", name }] });

/** Acknowledges each response, and gives them all. */
function accept(ads, responses = ads.drain()) {
  for (const { type, nonce } of responses) ads.send(type, { responseNonce: nonce });
  return responses.length > 0 ? [...responses, ...accept(ads)] : [];
}

function connect(plane, fields = {}) {
  const ads = openAds(plane, "delta", ZTUNNEL);
  ads.send("addresses", fields);
  ads.send("authorizations");
  return { ...ads, first: accept(ads) };
}

test("an empty mesh is answered for both types", () => {
  expect(brief(connect(planeOf([])).first)).toEqual([["authorizations"], ["addresses"]]);
});

test("one pod's change encodes that one resource, and the fleet shares its bytes", () => {
  const slice = (ready) =>
    manifest("EndpointSlice", "shop/till-1", "", {
      metadata: "labels: { kubernetes.io/service-name: till }",
      rest: `addressType: IPv4\nendpoints: [{ addresses: [10.1.0.2], conditions: { ready: ${ready} }, targetRef: { kind: Pod, name: b } }, { addresses: [10.1.0.3], targetRef: { kind: Pod, name: c } }]`,
    });
  const plane = planeOf([...MESH, slice(true)]);
  const fleet = [connect(plane), connect(plane)];
  expect(plane.encoded.addresses).toBe(4);
  put(plane, [podOn("node-b", "shop/b", "10.1.0.2", "app: till", { ready: false }), slice(false)]);
  const [one, other] = fleet.map((ads) => ads.drain());
  expect(brief(one)).toEqual([["addresses", B]]);
  expect(one[0].parts).toBe(other[0].parts);
  expect(plane.encoded.addresses).toBe(5);
  for (const { stream } of fleet) stream.close();
  expect(plane.derived).toBe(0);
});

test("a reconnect is sent only what differs", () => {
  const plane = planeOf(MESH);
  const held = connect(plane).first[1].versions;
  put(plane, [podOn("node-b", "shop/b", "10.1.0.9", "app: till")], removal("Pod", "c"));
  expect(brief(connect(plane, { initialResourceVersions: held }).first)[1]).toEqual(["addresses", B, `-${C}`]);
});

test("an unready pod is sent again when its Service starts to take such pods, since ztunnel forgot it", () => {
  const plane = planeOf([...MESH.slice(0, 3), podOn("node-b", "shop/c", "10.1.0.3", "app: till", { ready: false })]);
  const ads = connect(plane);
  put(plane, [MESH[0].replace("spec: {", "spec: { publishNotReadyAddresses: true,")]);
  expect(brief(ads.drain())).toEqual([["addresses", C, TILL]]);
});

test("a service with a CIDR block follows each change of its endpoints, and a reconnect", () => {
  const RANGE = "shop/range.test";
  const spec = "hosts: [range.test], addresses: [10.97.0.0/24], ports: [{ name: tcp, number: 80, protocol: TCP }]";
  const entry = `${spec}, resolution: STATIC, workloadSelector: { labels: { app: cart } }`;
  const plane = planeOf([...MESH, manifest("ServiceEntry", "shop/range", entry)]);
  const ads = connect(plane);
  expect(brief(ads.first).at(-1)).toEqual(["addresses", RANGE]);
  put(plane, [], removal("Pod", "b"));
  expect(brief(accept(ads))).toEqual([["addresses", `-${B}`]]);
  put(plane, [], removal("Pod", "a"));
  expect(brief(accept(ads))).toEqual([
    ["addresses", `-${A}`],
    ["addresses", RANGE],
  ]);
  const resumed = connect(plane, { initialResourceVersions: ads.first[1].versions });
  expect(brief(resumed.first).at(-1)).toEqual(["addresses", RANGE]);
});

test("an update past the limit is cut into batches, with its removals last", () => {
  const resources = ["a", "b", "c"].map((name) => ({ name, size: 4000 }));
  expect(inBatches({ resources, removed: ["d"] }, 10_000)).toEqual([
    { resources: resources.slice(0, 2), removed: [] },
    { resources: resources.slice(2), removed: ["d"] },
  ]);
});

describe("order", () => {
  test("addresses wait for the subscription to policies, and then for its ACK", () => {
    const ads = openAds(planeOf([...MESH, guard("shop/one", "till")]), "delta", ZTUNNEL);
    expect(ads.ask("addresses")).toEqual([]);
    const policies = ads.ask("authorizations");
    expect(brief(policies)).toEqual([["authorizations", "shop/one"]]);
    expect(brief(accept(ads, policies))[1]).toEqual(["addresses", A, B, C, TILL]);
  });

  test("a policy's replacement comes before its workloads, and its removal after", () => {
    const plane = planeOf([...MESH, guard("shop/one", "till")]);
    const ads = connect(plane);
    put(plane, [guard("shop/two", "till")], removal("AuthorizationPolicy", "one"));
    expect(brief(accept(ads))).toEqual([
      ["authorizations", "shop/two"],
      ["addresses", B, C],
      ["authorizations", "-shop/one"],
    ]);
  });

  test("a fleet shares the response of the workloads that waited for a policy", () => {
    const plane = planeOf(MESH);
    const fleet = [connect(plane), connect(plane)];
    put(plane, [guard("shop/one", "till")]);
    const [one, other] = fleet.map((ads) => accept(ads).at(-1));
    expect(brief([one])).toEqual([["addresses", B, C]]);
    expect(one.parts).toBe(other.parts);
  });

  test("a policy that gains or loses its selector never lapses", () => {
    const plane = planeOf([...MESH, policy("shop/one", "action: ALLOW")]);
    const ads = connect(plane);
    put(plane, [guard("shop/one", "cart")]);
    expect(brief(accept(ads))).toEqual([
      ["addresses", A],
      ["authorizations", "shop/one"],
    ]);
    put(plane, [policy("shop/one", "action: ALLOW")]);
    expect(brief(accept(ads))).toEqual([
      ["authorizations", "shop/one"],
      ["addresses", A],
    ]);
  });

  test("a policy stays for as long as a refused workload's last copy lists it", () => {
    const plane = planeOf([...MESH, guard("shop/one", "cart")]);
    const ads = connect(plane);
    put(plane, [], removal("AuthorizationPolicy", "one"));
    const responses = ads.drain();
    expect(brief(responses)).toEqual([["addresses", A]]);
    ads.send("addresses", { responseNonce: responses[0].nonce, errorDetail: { message: `${A}: unknown enum value` } });
    put(plane, [], removal("Pod", "b"));
    expect(brief(accept(ads))).toEqual([["addresses", `-${B}`]]);
    expect(plane.proxies()[0].types.addresses.state).toBe("rejected");
    put(plane, [podOn("node-a", "shop/a", "10.1.0.9", "app: cart")]);
    expect(brief(accept(ads))).toEqual([
      ["addresses", A],
      ["authorizations", "-shop/one"],
    ]);
  });

  test("the refusal of a changed policy does not hold back the workloads of a new one beside it", () => {
    const plane = planeOf([...MESH, policy("shop/old", "action: ALLOW")]);
    const ads = connect(plane);
    put(plane, [policy("shop/old", "rules: [{}]"), guard("shop/new", "cart")]);
    const [{ nonce }] = ads.drain();
    ads.send("authorizations", { responseNonce: nonce, errorDetail: { message: "shop/old: unknown enum value" } });
    expect(brief(accept(ads))).toEqual([["addresses", A]]);
  });

  test("a refused policy holds back only its own workloads, until it is mended", () => {
    const plane = planeOf(MESH);
    const ads = connect(plane);
    put(plane, [guard("shop/one", "till"), guard("shop/two", "cart")]);
    const [{ nonce }] = ads.drain();
    ads.send("authorizations", { responseNonce: nonce, errorDetail: { message: "shop/one: unknown enum value" } });
    expect(brief(accept(ads))).toEqual([["addresses", A]]);
    put(plane, [policy("shop/three", "action: ALLOW")]);
    accept(ads);
    expect(plane.proxies()[0].types.authorizations).toEqual({
      state: "rejected",
      error: "shop/one: unknown enum value",
    });
    put(plane, [policy("shop/one", "selector: { matchLabels: { app: till } }, rules: [{}]")]);
    expect(brief(accept(ads))).toEqual([
      ["authorizations", "shop/one"],
      ["addresses", B, C],
    ]);
    expect(plane.proxies()[0].types).toEqual({ addresses: { state: "synced" }, authorizations: { state: "synced" } });
  });
});

describe("on demand", () => {
  const demand = (ads, ...names) => ads.ask("addresses", { resourceNamesSubscribe: names });

  test("a client starts with its own node's workloads", () => {
    expect(brief(connect(planeOf(MESH), ON_DEMAND).first)[1]).toEqual(["addresses", A]);
  });

  test.each(["/10.96.0.1", TILL])("%s brings the service and its workloads, now and later", (name) => {
    const plane = planeOf(MESH);
    const ads = connect(plane, ON_DEMAND);
    const responses = demand(ads, name);
    expect(brief(responses)).toEqual([["addresses", B, C, TILL]]);
    expect(
      decoded(responses[0])
        .flatMap(({ aliases }) => aliases)
        .toSorted(),
    ).toEqual(["/10.1.0.2", "/10.1.0.3", "/10.96.0.1"]);
    const added = [podOn("node-b", "shop/d", "10.1.0.4", "app: till"), podOn("node-b", "shop/e", "10.1.0.5")];
    put(plane, added, removal("Pod", "c"));
    expect(brief(ads.drain())).toEqual([["addresses", "Kubernetes//Pod/shop/d", `-${C}`]]);
    expect(brief(demand(ads, "/10.1.0.2"))).toEqual([["addresses", B]]);
  });

  test("an unknown name is answered as removed, and sent once it exists", () => {
    const plane = planeOf(MESH);
    const ads = connect(plane, ON_DEMAND);
    expect(brief(demand(ads, "/10.1.0.9", "nonsense"))).toEqual([["addresses", "-/10.1.0.9", "-nonsense"]]);
    put(plane, [podOn("node-b", "shop/c", "10.1.0.9")]);
    expect(brief(ads.drain())).toEqual([["addresses", C]]);
    expect(brief(ads.ask("addresses", { resourceNamesUnsubscribe: ["/10.1.0.9"] }))).toEqual([["addresses", `-${C}`]]);
  });

  test("a reconnect follows what it holds and what it was waiting for", () => {
    const plane = planeOf(MESH);
    const { versions } = connect(plane).first[1];
    const initialResourceVersions = { [A]: versions[A], [B]: versions[B], "/10.1.0.3": "", "shop/gone": "1" };
    const ads = connect(plane, { ...ON_DEMAND, initialResourceVersions });
    expect(brief(ads.first)[1]).toEqual(["addresses", C, "-shop/gone"]);
    put(plane, [], removal("Pod", "b"));
    expect(brief(ads.drain())).toEqual([["addresses", `-${B}`]]);
  });
});

test("Envoy's metadata discovery gets the bare workloads, which cost nothing until it asks", () => {
  const plane = planeOf(MESH);
  const envoy = openAds(plane, "delta", NODE);
  envoy.ask("clusters");
  expect(plane.encoded.addresses).toBe(0);
  const workloads = decoded(envoy.ask("workloads")[0]).map(({ resource }) =>
    fromBinary(WorkloadSchema, resource.value),
  );
  const addresses = decoded(connect(plane).first[1]).map(({ resource }) => fromBinary(AddressSchema, resource.value));
  expect(workloads.map(({ uid }) => uid).toSorted()).toEqual([A, B, C]);
  expect(workloads).toEqual(addresses.flatMap(({ workload }) => workload ?? []));
  expect(plane.encoded.addresses).toBe(4);
});

test("syncz lists a ztunnel, and ambientz what it is sent", () => {
  const plane = planeOf([...MESH, guard("shop/one", "till")]);
  connect(plane);
  const page = (name) => JSON.parse(plane.debugPage("operator", name).body);
  expect(page("syncz")).toEqual([
    {
      proxy: "ztunnel-a.istio-system",
      proxy_type: "ztunnel",
      resources: {
        [TYPE_URLS.authorizations]: { sent: "1", acked: "1" },
        [TYPE_URLS.addresses]: { sent: "2", acked: "2" },
      },
    },
  ]);
  const { workloads, services, policies } = page("ambientz");
  expect(workloads.map(({ addresses }) => atob(addresses[0]))).toEqual(["10.1.0.1", "10.1.0.2", "10.1.0.3"]);
  expect([atob(services[0].addresses[0].address), policies[0].name]).toEqual(["10.96.0.1", "one"]);
});
