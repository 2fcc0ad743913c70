import { describe, expect, test } from "vitest";
import { put } from "../support/mesh.ts";
import {
  apiGateway,
  CART,
  cause,
  deployment,
  fates,
  hops,
  meshOf,
  namespace,
  resource,
  routes,
  SHOP,
  shopWith,
  strict,
  SUBSETS,
  to,
} from "./journey-support.ts";

const server = (number, protocol, hosts, tls = "") =>
  `{ port: { number: ${number}, name: p${number}-${hosts.length}, protocol: ${protocol} }, hosts: [${hosts}], ${tls && `tls: { ${tls} }`} }`;
const gateway = (id, selector, ...servers) =>
  resource("Gateway", id, `selector: { ${selector} }, servers: [${servers.join()}]`);

const INGRESS = { from: "outside", via: "istio-system/istio-ingressgateway" };
const DOOR = gateway(
  "shop/door",
  "istio: ingressgateway",
  server(80, "HTTP", "shop.test"),
  server(80, "HTTP", "safe.test", "httpsRedirect: true").replace("p80", "q80"),
  server(443, "HTTPS", "shop.test", "mode: SIMPLE, credentialName: shop"),
  server(443, "HTTPS", "partner.test", "mode: MUTUAL, credentialName: shop"),
  server(443, "TLS", "'*.pass.test'", "mode: PASSTHROUGH"),
);
const PUBLISHED = routes(
  `{ match: [{ uri: { prefix: /cart } }], ${to("v1")} }`,
  "hosts: [shop.test, partner.test], gateways: [door]",
);
const PASSED = resource(
  "VirtualService",
  "shop/passed",
  `hosts: ["*.pass.test"], gateways: [door], tls: [${["a", "b"].map((name) => `{ match: [{ sniHosts: [${name}.pass.test] }], route: [{ destination: { host: cart, port: { number: 9000 } } }] }`).join()}]`,
);

describe("an ingress gateway that is installed elsewhere", () => {
  const ask = shopWith(SUBSETS, DOOR, PUBLISHED, PASSED, strict());

  test.each(["http://shop.test/cart", "https://shop.test/cart"])("carries %s on over mutual TLS", (url) => {
    const answer = ask(url, INGRESS);
    expect(answer.destinations).toMatchObject([{ host: CART, subset: "v1", mtls: true, verdict: "allowed" }]);
    expect(hops(answer)).toEqual([
      "gateway istio-system/istio-ingressgateway",
      "sidecar shop/cart-v1",
      "server shop/cart-v1",
    ]);
    expect(ask(url, { ...INGRESS, via: "shop/door" })).toEqual(answer);
  });

  test.each([
    ["http://shop.test/other", "no-route 404", "VirtualService cart spec.http"],
    ["http://safe.test/a", "redirected 301", "Gateway door spec.servers[1]"],
    ["https://partner.test/cart", "denied", "Gateway door spec.servers[3]"],
    ["https://other.test/cart", "no-route", undefined],
    ["http://shop.test:81/cart", "unreachable", undefined],
  ])("answers %s with %s", (url, fate, by) => {
    expect([fates(ask(url, INGRESS)), cause(ask(url, INGRESS))]).toEqual([[`100% ${fate}`], by]);
  });

  test("passes TLS on by its server name", () => {
    expect(cause(ask("https://b.pass.test", INGRESS), "route")).toBe("VirtualService passed spec.tls[1]");
  });

  test("is taken to have a Secret that is absent, though others are present, and a step says so", () => {
    const { plane } = shopWith(SUBSETS, DOOR, PUBLISHED);
    const answerWith = (name) => {
      const value = { apiVersion: "v1", kind: "Secret", metadata: { name, namespace: "istio-system" } };
      plane.apply({ put: [{ value, withheld: true }] });
      const { verdict, steps } = plane.explain({ ...INGRESS, url: "https://shop.test/cart" });
      return [verdict, steps.some(({ decision }) => decision.includes("istio-system/shop is not among"))];
    };
    expect([...answerWith("other"), ...answerWith("shop")]).toEqual(["allowed", true, "allowed", false]);
  });

  test("fails every handshake without its Secret in a mesh that runs", () => {
    const pod = resource("Pod", "istio-system/door", "containers: [{ name: istio-proxy }]", {
      metadata: "labels: { istio: ingressgateway }",
      rest: "status: { podIP: 10.0.0.1, phase: Running }",
    });
    const { steps } = meshOf([pod, DOOR], { offline: false }).plane.explain({
      from: "outside",
      via: "istio-system/door",
      url: "https://shop.test/cart",
    });
    expect(steps.at(-1).decision).toMatch(/^every handshake fails: Secret istio-system.shop does not exist/);
  });
});

test("offline, a Gateway API listener whose certificate is made elsewhere serves, and a diff sees what it exposes", () => {
  const door = apiGateway(
    "shop/door",
    "gatewayClassName: istio, listeners: [{ name: https, port: 443, protocol: HTTPS, tls: { certificateRefs: [{ name: issued }] } }]",
  );
  const route = resource(
    "HTTPRoute",
    "shop/cart",
    "parentRefs: [{ name: door }], hostnames: [shop.test], rules: [{ backendRefs: [{ name: cart, port: 80 }] }]",
  );
  const ask = shopWith(door, route);
  expect(ask("https://shop.test/", { from: "outside", via: "shop/door" }).verdict).toBe("allowed");
  expect(shopWith(door).plane.diff(ask.plane).outcomes).toMatchObject([{ effect: "opened", host: "shop.test" }]);
  expect(ask.plane.check().map(({ code }) => code)).toContain("missing-secret");
});

test("a gateway's own annotation says how many proxies stand before it", () => {
  const policy = resource(
    "AuthorizationPolicy",
    "edge/office",
    "rules: [{ from: [{ source: { remoteIpBlocks: [192.0.2.0/24] } }] }]",
  );
  const verdictWith = (annotation) =>
    shopWith(
      SUBSETS,
      DOOR,
      PUBLISHED,
      policy,
      deployment("edge/door", "istio: ingressgateway", annotation),
    )("http://shop.test/cart", {
      from: "outside",
      via: "edge/door",
      headers: { "x-forwarded-for": "192.0.2.7" },
    }).verdict;
  expect(verdictWith("")).toBe("denied");
  expect(verdictWith("proxy.istio.io/config: 'gatewayTopology: { numTrustedProxies: 1 }'")).toBe("allowed");
});

test("an egress gateway takes mutual TLS from the client, and originates TLS to the host", () => {
  const EGRESS = "istio-egressgateway.istio-system.svc.cluster.local";
  const leg = (from, host, port) =>
    `{ match: [{ gateways: [${from}] }], route: [{ destination: { host: ${host}, port: { number: ${port} } } }] }`;
  const answer = shopWith(
    resource(
      "ServiceEntry",
      "shop/api",
      "hosts: [api.test], resolution: DNS, ports: [{ name: http, number: 80, protocol: HTTP }, { name: https, number: 443, protocol: HTTPS }]",
    ),
    gateway("shop/out", "istio: egressgateway", server(80, "HTTPS", "api.test", "mode: ISTIO_MUTUAL")),
    resource(
      "DestinationRule",
      "shop/out",
      `host: ${EGRESS}, trafficPolicy: { tls: { mode: ISTIO_MUTUAL, sni: api.test } }`,
    ),
    resource("DestinationRule", "shop/api", "host: api.test, trafficPolicy: { tls: { mode: SIMPLE } }"),
    routes(`${leg("mesh", EGRESS, 80)}, ${leg("out", "api.test", 443)}`, "hosts: [api.test], gateways: [mesh, out]"),
  )("http://api.test/a");
  expect(hops(answer)).toEqual(["sidecar shop/web", "gateway istio-system/istio-egressgateway", "server api.test"]);
  expect(answer.destinations).toMatchObject([{ host: "api.test", port: 443, verdict: "allowed", mtls: true }]);
  expect(cause(answer, "tls")).toBe("DestinationRule api spec.trafficPolicy.tls");
});

test("a gateway that routes to itself is followed no further than a loop needs", () => {
  const back = (weight) =>
    `{ destination: { host: istio-ingressgateway.istio-system.svc.cluster.local, port: { number: 80 } }, weight: ${weight} }`;
  const plain = resource(
    "DestinationRule",
    "istio-system/plain",
    "host: istio-ingressgateway, trafficPolicy: { tls: { mode: DISABLE } }",
  );
  const answer = shopWith(
    DOOR,
    plain,
    routes(`{ route: [${back(1)}, ${back(1)}] }`, "hosts: [shop.test], gateways: [door]"),
  )("http://shop.test", INGRESS);
  expect(fates(answer)).toEqual(["100% unreachable 503"]);
  expect(answer.steps.at(-1)!.decision).toMatch(/loop/);
});

test("an Ingress is served by the default gateway", () => {
  const paths =
    "paths: [{ path: /cart, pathType: Prefix, backend: { service: { name: cart, port: { number: 80 } } } }]";
  const ingress = resource("Ingress", "shop/cart", `rules: [{ host: shop.test, http: { ${paths} } }]`, {
    metadata: "annotations: { kubernetes.io/ingress.class: istio }",
  });
  const answer = shopWith(ingress)("http://shop.test/cart/1", INGRESS);
  expect([answer.verdict, cause(answer, "route")]).toEqual(["allowed", "Ingress cart spec.rules[0].http.paths[0]"]);
});

const EDGE = apiGateway("shop/edge", "gatewayClassName: istio, listeners: [{ name: web, port: 80, protocol: HTTP }]");
const WAYPOINT = apiGateway(
  "shop/waypoint",
  "gatewayClassName: istio-waypoint, listeners: [{ name: mesh, port: 15008, protocol: HBONE }]",
);

describe("a stand-in", () => {
  const names = ({ plane }) => plane.workloads().filter((name) => !/^shop\/(web|legacy|cart)/.test(name));

  test("is made only offline", () => {
    expect(names(shopWith(EDGE, WAYPOINT, DOOR))).toEqual([
      "istio-system/istio-ingressgateway",
      "shop/edge-istio",
      "shop/waypoint",
    ]);
    expect(names(meshOf([EDGE, WAYPOINT, DOOR], { offline: false }))).toEqual([]);
  });

  test("gives way to a workload that is written, and comes back without it", () => {
    const ask = shopWith(EDGE, DOOR);
    const before = ask.plane.snapshot(ask.plane.proxyOf("shop", "web")!);
    const own = [
      deployment("edge/door", "istio: ingressgateway"),
      deployment("shop/edge-istio", "gateway.networking.k8s.io/gateway-name: edge"),
    ];
    put(ask.plane, own);
    expect(names(ask)).toEqual(["edge/door", "shop/edge-istio"]);
    expect(JSON.stringify(ask("http://a.test", { from: "outside", via: "shop/edge" }))).not.toContain("assumed");
    put(ask.plane, [...SHOP, EDGE, DOOR], { prune: true });
    expect(names(ask)).toEqual(["istio-system/istio-ingressgateway", "shop/edge-istio"]);
    expect(ask.plane.snapshot(ask.plane.proxyOf("shop", "web")!)).toEqual(before);
    put(ask.plane, SHOP, { prune: true });
    expect(names(ask)).toEqual([]);
  });

  test("for another selector is in the namespace of a policy that selects it", () => {
    const policy = resource("AuthorizationPolicy", "edge/none", "selector: { matchLabels: { app: own } }");
    const ask = shopWith(gateway("shop/own", "app: own", server(80, "HTTP", "shop.test")), policy);
    expect(hops(ask("http://shop.test", { from: "outside", via: "shop/own" }))).toEqual(["gateway edge/own"]);
  });
});

describe("in ambient mode", () => {
  const AMBIENT = namespace("shop", "istio.io/dataplane-mode: ambient, istio.io/use-waypoint: waypoint");
  const ask = shopWith(AMBIENT, WAYPOINT, SUBSETS, routes(`{ ${to("v2")} }`), strict(), deployment("bank/till"));

  test.each([
    ["shop/web", "ztunnel"],
    ["bank/till", "sidecar"],
  ])("%s reaches a pod through its ztunnel, over HBONE", (from, first) => {
    const answer = ask("http://cart.shop", { from });
    const waypoint = first === "ztunnel" ? ["waypoint shop/waypoint"] : [];
    expect(hops(answer)).toEqual([`${first} ${from}`, ...waypoint, "ztunnel shop/cart-v2", "server shop/cart-v2"]);
    expect(answer.destinations).toMatchObject([{ subset: "v2", mtls: true, verdict: "allowed", targetPort: 8080 }]);
    expect(cause(answer, "route")).toBe("VirtualService cart spec.http[0]");
  });

  test("a ServiceEntry has the address that a controller would give it, and so goes through its waypoint", () => {
    const entry = resource(
      "ServiceEntry",
      "shop/api",
      "hosts: [api.test], resolution: DNS, ports: [{ name: http, number: 80, protocol: HTTP }]",
    );
    const answer = shopWith(AMBIENT, WAYPOINT, entry)("http://api.test");
    expect(hops(answer)).toEqual(["ztunnel shop/web", "waypoint shop/waypoint", "server api.test"]);
    expect(answer.verdict).toBe("allowed");
  });

  test("a sidecar that is yet to be injected ends tunnels, and knows who opened them", () => {
    const policy = resource(
      "AuthorizationPolicy",
      "bank/web",
      "rules: [{ from: [{ source: { serviceAccounts: [shop/web] } }] }]",
    );
    const till = resource("Service", "bank/till", "selector: { app: till }, ports: [{ name: http, port: 80 }]");
    const own = shopWith(AMBIENT, deployment("bank/till"), till, strict("bank/default"), policy);
    expect(own("http://till.bank").destinations).toMatchObject([{ verdict: "allowed", mtls: true }]);
    expect(own("http://till.bank", { from: "shop/cart-v1" })).toMatchObject({ verdict: "denied", status: 403 });
  });
});
