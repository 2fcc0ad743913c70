import { expect, test } from "vitest";
import { ControlPlane, formatDiagnostic, parseManifests } from "../../core/index.ts";
import { manifest, meshConfig, pod, rendered, service } from "../support/mesh.ts";

const CART = "outbound|80||cart.shop.svc.cluster.local";
const TCP = "{ name: tcp, port: 80 }";

const documentsOf = (cluster, manifests) =>
  parseManifests(manifests.join("\n---\n")).documents.map((document) => ({ ...document, cluster }));

/** Manifests by cluster. Those under `own` name none. */
function meshOf({ own = [], ...clusters }) {
  const plane = new ControlPlane();
  const put = [[undefined, own], ...Object.entries(clusters)].flatMap(([name, list]) => documentsOf(name, list));
  expect(plane.apply({ put })).toMatchObject({ accepted: true });
  return plane;
}

const from = (plane, cluster, name = "web", more = {}) =>
  rendered(plane, `shop/${name}`, { ...plane.proxyOf("shop", name, cluster), ...more });

const web = (ip) => pod("shop/web", ip, "app: web");
const cart = (ip) => pod("shop/cart-0", ip, "app: cart");
const targetOf = (view, listener) => JSON.stringify(view.listeners[listener] ?? null).match(/\|\|(\w+)\.shop/)?.[1];

test("equal names in two clusters coexist, their endpoints merge, and each leaves alone", () => {
  const plane = meshOf({
    east: [web("10.1.0.1"), cart("10.1.0.2"), service("shop/cart", "10.96.0.1")],
    west: [cart("10.2.0.2"), service("shop/cart", "10.96.0.2")],
  });
  const view = from(plane, "east");
  expect(view.addresses(CART)).toEqual(["10.1.0.2:80", "10.2.0.2:80"]);
  const { lbEndpoints } = view.endpoints[CART].endpoints[0];
  const named = lbEndpoints.map(({ metadata }) => metadata.filterMetadata.istio.workload);
  expect(named).toEqual(["cart-0;shop;cart;;east", "cart-0;shop;cart;;west"]);
  plane.apply({ remove: [{ kind: "Pod", namespace: "shop", name: "cart-0", cluster: "east" }] });
  expect(from(plane, "east").addresses(CART)).toEqual(["10.2.0.2:80"]);
});

test("a selector reaches the pods of its own cluster, and WorkloadEntries anywhere", () => {
  const plane = meshOf({
    own: [manifest("WorkloadEntry", "shop/vm", "address: 10.9.0.1, labels: { app: cart }")],
    east: [web("10.1.0.1"), cart("10.1.0.2"), service("shop/cart", "10.96.0.1")],
    west: [cart("10.2.0.2")],
  });
  expect(from(plane, "east").addresses(CART)).toEqual(["10.1.0.2:80", "10.9.0.1:80"]);
  expect(from(plane, "east", "cart-0").clusters).toHaveProperty(["inbound|80||"]);
  expect(from(plane, undefined, "vm").clusters).toHaveProperty(["inbound|80||"]);
  expect(from(plane, "west", "cart-0").clusters).not.toHaveProperty(["inbound|80||"]);
});

test("a slice finds its Service, pods and nodes in its own cluster", () => {
  const node = (region) =>
    manifest("Node", "x/n1", "", { metadata: `labels: { topology.kubernetes.io/region: ${region} }` });
  const slice = (ip) =>
    manifest("EndpointSlice", "shop/cart-1", "", {
      metadata: "labels: { kubernetes.io/service-name: cart }",
      rest: `addressType: IPv4\nports: [{ name: http, port: 8080 }]
endpoints: [{ addresses: [${ip}], nodeName: n1, targetRef: { kind: Pod, name: cart-0 } }]`,
    });
  const plane = meshOf({
    own: [node("home"), cart("10.0.0.2")],
    east: [web("10.1.0.1"), node("east"), cart("10.1.0.2"), slice("10.1.0.2"), service("shop/cart", "10.96.0.1")],
    west: [node("west"), slice("10.2.0.2"), service("shop/cart", "10.96.0.2")],
    north: [cart("10.3.0.2"), slice("10.3.0.2")],
  });
  const view = from(plane, "east");
  expect(view.addresses(CART)).toEqual(["10.1.0.2:8080"]);
  expect(view.endpoints[CART].endpoints[0].locality.region).toBe("east");
});

const SHARED_IP = {
  own: [service("shop/home", "10.96.0.1", TCP)],
  east: [web("10.1.0.1"), service("shop/cart", "10.96.0.1", TCP), service("shop/till", "10.96.0.2", TCP)],
  west: [web("10.2.0.1"), service("shop/till", "10.96.0.1", TCP)],
};

test("a cluster IP counts for the proxies of its cluster, and elsewhere only if it is free and the host has no other", () => {
  const plane = meshOf(SHARED_IP);
  const [east, west] = [from(plane, "east"), from(plane, "west")];
  expect([targetOf(east, "10.96.0.1_80"), targetOf(east, "10.96.0.2_80")]).toEqual(["cart", "till"]);
  expect([targetOf(west, "10.96.0.1_80"), targetOf(west, "10.96.0.2_80")]).toEqual(["till", undefined]);
  expect(west.outbound).toEqual(east.outbound);
  expect(west.listeners).not.toHaveProperty(["0.0.0.0_80"]);

  const remote = meshOf({ east: [web("10.1.0.1")], west: [service("shop/till", "10.96.0.9", TCP)] });
  expect(targetOf(from(remote, "east"), "10.96.0.9_80")).toBe("till");

  const http = meshOf({
    east: [web("10.1.0.1"), service("shop/cart", "10.96.0.1")],
    west: [service("shop/cart", "10.96.0.2")],
  });
  const { domains } = from(http, "east").site("80", "cart");
  expect(domains.filter((domain) => domain.startsWith("10."))).toEqual(["10.96.0.1"]);
});

test.each([
  ["the registry's, whatever it claims", { name: "web", addresses: ["10.2.0.1"], cluster: "east" }, "till"],
  ["the registry's, if it claims none", { name: "web", addresses: ["10.1.0.1"], cluster: undefined }, "cart"],
  ["the one it claims, for an unknown workload", { name: "new", addresses: ["10.2.0.9"], cluster: "west" }, "till"],
  ["the mesh's own, if its claim is unknown", { name: "new", addresses: ["10.2.0.9"], cluster: "south" }, "home"],
])("a proxy's cluster is %s", (_, claims, target) => {
  expect(targetOf(from(meshOf(SHARED_IP), "east", "web", claims), "10.96.0.1_80")).toBe(target);
});

test("another cluster's MeshConfig counts only while the mesh has none of its own", () => {
  const east = [meshConfig("trustDomain: east.example")];
  expect(meshOf({ east }).trust.trustDomain).toBe("east.example");
  const stray = meshConfig("trustDomain: own.example").replace("istio-system", "shop");
  expect(meshOf({ east, own: [stray] }).trust.trustDomain).toBe("own.example");
});

test("policies of one name in two clusters are both enforced", () => {
  const deny = (path) => `apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: { name: deny, namespace: shop }
spec: { action: DENY, rules: [{ to: [{ operation: { paths: [${path}] } }] }] }`;
  const plane = meshOf({ east: [web("10.1.0.1"), deny("/of-east")], west: [deny("/of-west")] });
  expect(JSON.stringify(from(plane, "east").listeners.virtualInbound)).toMatch(/\/of-east.*\/of-west/);
});

test("a diagnostic names the cluster", () => {
  const { diagnostics } = new ControlPlane().apply({ put: documentsOf("east", [service("shop/cart", "nonsense")]) });
  expect(formatDiagnostic(diagnostics[0])).toMatch(/^cluster east: Service shop\/cart: spec.clusterIP: /);
});
