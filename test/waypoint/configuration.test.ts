import { describe, expect, test } from "vitest";
import { envoyBootstrap, snapshotToJson } from "../../core/index.ts";
import { Link } from "../support/envoy-model.ts";
import { manifest, planeOf, pod, put, rendered, service } from "../support/mesh.ts";

const GROUP = "gateway.networking.k8s.io";
const NAMED = `${GROUP}/gateway-name: halt`;
const MANAGED = "gateway.istio.io/managed: istio.io-mesh-controller";

const resource = (apiVersion, kind, id, spec, options = {}) =>
  manifest(kind, id, spec, options).replace(/^apiVersion: .*/, `apiVersion: ${apiVersion}`);

const uses = (name) => `apiVersion: v1
kind: Namespace
metadata: { name: ${name}, labels: { istio.io/use-waypoint: halt, istio.io/use-waypoint-namespace: shop } }`;

const BASE = [
  resource(
    `${GROUP}/v1`,
    "Gateway",
    "shop/halt",
    "gatewayClassName: istio-waypoint, listeners: [{ name: mesh, port: 15008, protocol: HBONE, allowedRoutes: { namespaces: { from: All } } }]",
    { rest: "status: { addresses: [{ type: IPAddress, value: 10.96.0.9 }] }" },
  ),
  service("shop/halt", "10.96.0.9", "{ name: mesh, port: 15008 }", { metadata: `labels: { ${MANAGED} }` }),
  pod("shop/halt", "10.1.0.9", `app: halt, ${NAMED}, ${MANAGED}`),
  uses("shop"),
  uses("bank"),
  service("shop/till", "10.96.0.1"),
  service("bank/till", "10.96.0.2"),
  service("far/away", "10.96.0.3"),
  pod("shop/till", "10.1.0.1", "app: till"),
];

const TILL = "inbound-vip|80|http|till.shop.svc.cluster.local";
const BANK = "inbound-vip|80|http|till.bank.svc.cluster.local";

function waypoint(manifests, overrides = {}) {
  const config = rendered(planeOf([...BASE, ...manifests], { ambient: true }), "shop/halt", overrides);
  const chains = config.listeners.main_internal.filterChains;
  const manager = (name) => chains.find((chain) => chain.name === name).filters.at(-1).typedConfig;
  return {
    ...config,
    chains: chains.map(({ name }) => name),
    manager,
    routes: (name) => manager(name).routeConfig.virtualHosts[0].routes,
    policies: (name) => manager(name).httpFilters.flatMap((it) => Object.keys(it.typedConfig?.rules?.policies ?? {})),
  };
}

const denial = (id, attachment) =>
  resource("security.istio.io/v1", "AuthorizationPolicy", id, `action: DENY, rules: [{}], ${attachment}`);
const at = (group, kind, name) => `targetRefs: [{ group: "${group}", kind: ${kind}, name: ${name} }]`;
const routeTo = (id, host, destination) =>
  manifest("VirtualService", id, `hosts: [${host}], http: [{ route: [{ destination: { host: ${destination} } }] }]`);

describe("a policy", () => {
  const ALL = [TILL, BANK, "direct-http"];
  test.each([
    ["of a Service", "shop", at("", "Service", "till"), [TILL]],
    ["of a Service in another namespace", "bank", at("", "Service", "till"), [BANK]],
    ["of an entry with a Service's name", "shop", at("networking.istio.io", "ServiceEntry", "till"), []],
    ["of the Gateway", "shop", at(GROUP, "Gateway", "halt"), ALL],
    ["of the Gateway, from a served namespace", "bank", at(GROUP, "Gateway", "halt"), []],
    ["of the class", "istio-system", at(GROUP, "GatewayClass", "istio-waypoint"), ALL],
    ["of the class, from outside the root namespace", "shop", at(GROUP, "GatewayClass", "istio-waypoint"), []],
    ["with a selector", "shop", "selector: { matchLabels: { app: halt } }", []],
    ["for a whole namespace", "bank", "", []],
    ["for the whole mesh", "istio-system", "", []],
  ])("%s reaches its own chains and no others", (_, namespace, attachment, expected) => {
    const { policies } = waypoint([denial(`${namespace}/stop`, attachment)]);
    expect(ALL.filter((chain) => policies(chain).length > 0)).toEqual(expected);
  });

  test("of a Service holds on a waypoint whose pod names no Gateway, as does one with a selector", () => {
    const { policies } = waypoint(
      [
        pod("shop/plain", "10.1.0.8", "app: halt"),
        denial("shop/aimed", at("", "Service", "till")),
        denial("shop/selecting", "selector: { matchLabels: { app: halt } }"),
      ],
      { name: "plain", addresses: ["10.1.0.8"] },
    );
    expect(policies(TILL)).toEqual(["ns[shop]-policy[aimed]-rule[0]", "ns[shop]-policy[selecting]-rule[0]"]);
  });

  test("of a Service does not reach the sidecars behind it", () => {
    const plane = planeOf([...BASE, denial("shop/stop", at("", "Service", "till"))], { ambient: true });
    expect(JSON.stringify(rendered(plane, "shop/halt").listeners)).toContain("policy[stop]");
    expect(JSON.stringify(rendered(plane, "shop/till").listeners)).not.toContain("policy[stop]");
  });
});

test("a hash key is on the cluster and on the route, with no VirtualService", () => {
  const hash = "loadBalancer: { consistentHash: { httpHeaderName: x-user } }";
  for (const policy of [hash, `portLevelSettings: [{ port: { number: 80 }, ${hash} }]`]) {
    const { clusters, routes } = waypoint([
      manifest("DestinationRule", "shop/till", `host: till, trafficPolicy: { ${policy} }`),
    ]);
    expect(clusters[TILL].lbPolicy).toBe("RING_HASH");
    expect(routes(TILL)[0].route.hashPolicy).toEqual([{ header: { headerName: "x-user" } }]);
  }
});

test("it has outbound clusters only for what its routes name", () => {
  expect(waypoint([]).outbound).toEqual([]);
  const { outbound, routes } = waypoint([
    routeTo("shop/till", "till", "away.far.svc.cluster.local"),
    routeTo("bank/till", "till", "till.shop.svc.cluster.local"),
  ]);
  expect(outbound).toEqual(["outbound|80||away.far.svc.cluster.local"]);
  expect([TILL, BANK].map((chain) => routes(chain)[0].route.cluster)).toEqual([...outbound, TILL]);
});

test("a served namespace cannot route another's service", () => {
  const { routes, outbound } = waypoint([
    routeTo("bank/theft", "till.shop.svc.cluster.local", "away.far.svc.cluster.local"),
  ]);
  expect([routes(TILL)[0].route.cluster, outbound]).toEqual([TILL, []]);
});

test("under a wildcard, a request may name only a host within it, and TLS is not served", () => {
  const ports = "{ name: http, number: 80, protocol: HTTP }, { name: tls, number: 443, protocol: TLS }";
  const entry = manifest(
    "ServiceEntry",
    "shop/cloud",
    `hosts: ["*.cloud.test"], resolution: DYNAMIC_DNS, ports: [${ports}]`,
  );
  const { chains, manager } = waypoint([entry]);
  const own = chains.filter((name) => name.includes("cloud"));
  expect(own).toEqual(["inbound-vip|80|http|*.cloud.test"]);
  expect(manager(own[0]).routeConfig.virtualHosts[0].domains).toEqual(["*.cloud.test"]);
});

test("a plugin of a served namespace is there to be asked for", () => {
  const spec = `url: "oci://registry.corp.test/plugin:1", ${at("", "Service", "till")}`;
  const plugin = resource("extensions.istio.io/v1alpha1", "WasmPlugin", "bank/check", spec);
  const plane = planeOf([...BASE, plugin], { ambient: true });
  const { extensions } = snapshotToJson(plane.snapshot(plane.proxyOf("shop", "halt")));
  const { manager } = waypoint([plugin]);
  const asked = (chain) => manager(chain).httpFilters.flatMap((it) => (it.configDiscovery ? [it.name] : []));
  expect(extensions).toHaveLength(1);
  expect([asked(BANK), asked(TILL)]).toEqual([[extensions[0].name], []]);
});

test("only Istio's Envoy is sent Istio's filters", () => {
  const istioTypes = (build) =>
    /type\.googleapis\.com\/(?:io\.istio|envoy\.tcp\.metadataexchange)/.test(JSON.stringify(waypoint([], { build })));
  expect([istioTypes("istio"), istioTypes("upstream")]).toEqual([true, false]);
});

test("a change encodes only the chains of its own service", () => {
  const many = Array.from({ length: 30 }, (_, n) => service(`bank/extra-${n}`, `10.96.1.${n + 1}`));
  const plane = planeOf([...BASE, ...many], { ambient: true });
  const link = new Link(plane, "delta", {
    namespace: "shop",
    name: "halt",
    address: "10.1.0.9",
    labels: {},
    role: "waypoint",
  });
  link.settle();
  const cost = (change) => {
    const before = { ...plane.encoded };
    put(plane, [change]);
    link.settle();
    return ["listeners", "clusters", "endpoints"].map((type) => plane.encoded[type] - before[type]);
  };
  expect(cost(routeTo("shop/till", "till", "till"))).toEqual([1, 0, 0]);
  expect(cost(denial("bank/stop", at("", "Service", "till")))).toEqual([1, 0, 0]);
  expect(cost(service("bank/new", "10.96.2.1"))).toEqual([1, 1, 1]);
  expect(cost(pod("shop/till-2", "10.1.0.2", "app: till"))).toEqual([0, 0, 1]);
  expect(cost(service("far/other", "10.96.2.2"))).toEqual([0, 0, 0]);
});

test("a waypoint's bootstrap allows internal listeners", () => {
  const { role, namespace, name, labels } = planeOf(BASE, { ambient: true }).proxyOf("shop", "halt")!;
  const rest = { domainSuffix: "cluster.local", server: { host: "127.0.0.1", port: 15_010 }, adminPort: 15_000 };
  expect(
    envoyBootstrap({ role, namespace, name, labels, addresses: ["10.1.0.9"], protocol: "delta", ...rest }),
  ).toMatchObject({
    node: { id: "waypoint~10.1.0.9~halt.shop~shop.svc.cluster.local" },
    bootstrap_extensions: [{ name: "envoy.bootstrap.internal_listener" }],
  });
});
