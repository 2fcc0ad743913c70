import { describe, expect, test } from "vitest";
import { manifest, meshConfig, service } from "../support/mesh.ts";
import {
  CART,
  cause,
  deployment,
  fates,
  hops,
  resource,
  routes,
  serviceOf,
  shopWith,
  SUBSETS,
  to,
} from "./journey-support.ts";

test("a request with no rules reaches every version of its service over mutual TLS", () => {
  const answer = shopWith()("http://cart/items?page=2");
  expect(answer.destinations).toEqual([
    {
      host: CART,
      port: 80,
      weight: 100,
      mtls: true,
      verdict: "allowed",
      targetPort: 8080,
      authority: "cart",
      path: "/items?page=2",
      workloads: ["shop/cart-v1", "shop/cart-v2"],
    },
  ]);
  expect(hops(answer).map((hop) => hop.replace(/-v\d/, ""))).toEqual([
    "sidecar shop/web",
    "sidecar shop/cart",
    "server shop/cart",
  ]);
});

describe("a match", () => {
  test.each([
    ["uri: { exact: /a }", "/a?x=1", {}, true],
    ["uri: { exact: /a }", "/a/", {}, false],
    ["uri: { prefix: /a }", "/ab", {}, true],
    ["uri: { prefix: /a }", "/A", {}, false],
    ["uri: { prefix: /a }, ignoreUriCase: true", "/A", {}, true],
    ['uri: { regex: "/[0-9]+" }', "/12?x", {}, true],
    ['uri: { regex: "/[0-9]+" }', "/12x", {}, false],
    ["method: { exact: POST }", "/", { method: "post" }, true],
    ["headers: { user: { exact: ann } }", "/", { headers: { User: "ann" } }, true],
    ["headers: { user: { exact: ann } }", "/", { headers: { user: ["bob", "ann"] } }, true],
    ["headers: { constructor: {} }", "/", {}, false],
    ["withoutHeaders: { user: { exact: ann } }", "/", {}, true],
    ["withoutHeaders: { user: { exact: ann } }", "/", { headers: { user: "ann" } }, false],
    ["queryParams: { v: { exact: '2' } }", "/?a&v=2", {}, true],
    ["queryParams: { v: { exact: '2' } }", "/?v=1&v=2", {}, false],
    ["queryParams: { v: { exact: '2' } }", "/?v=%32", {}, false],
    ["sourceLabels: { app: web }", "/", {}, true],
    ["sourceLabels: { app: web }", "/", { from: "shop/cart-v1" }, false],
  ])("of %s, for %s %j, is %s", (match, path, rest, matched) => {
    const answer = shopWith(SUBSETS, routes(`{ match: [{ ${match} }], ${to("v2")} }, { ${to("v1")} }`))(
      `http://cart${path}`,
      rest,
    );
    expect(fates(answer)).toEqual([`${matched ? "v2" : "v1"} 100% allowed`]);
    expect(cause(answer, "route")).toBe(`VirtualService cart spec.http[${matched ? 0 : 1}]`);
  });

  test("is told from an equal one that is for other callers", () => {
    const match = (app) => `match: [{ uri: { prefix: /a }, sourceLabels: { app: ${app} } }]`;
    const ask = shopWith(SUBSETS, routes(`{ ${match("other")}, ${to("v1")} }, { ${match("web")}, ${to("v1")} }`));
    expect(cause(ask("http://cart/a"), "route")).toBe("VirtualService cart spec.http[1]");
    expect(ask("http://cart/b")).toMatchObject({ verdict: "no-route", status: 404 });
    expect(cause(ask("http://cart/b"))).toBe("VirtualService cart spec.http");
  });

  test("that is missing is laid to the VirtualService of the host, and not to its delegate", () => {
    const part = resource("VirtualService", "shop/part", `http: [{ ${to("v1")} }]`);
    const ask = shopWith(SUBSETS, part, routes("{ match: [{ uri: { prefix: /a } }], delegate: { name: part } }"));
    expect(cause(ask("http://cart/a"), "route")).toBe("VirtualService part spec.http[0]");
    expect(cause(ask("http://cart/b"))).toBe("VirtualService cart spec.http");
  });

  test("of pooled HTTPRoutes names the one that wins", () => {
    const route = (name, path) =>
      resource(
        "HTTPRoute",
        `shop/${name}`,
        `parentRefs: [{ group: "", kind: Service, name: cart, port: 80 }],
         rules: [{ matches: [{ path: { value: ${path} } }], backendRefs: [{ name: cart, port: 80 }] }]`,
      );
    const ask = shopWith(route("all", "/"), route("some", "/a"));
    expect(["/a/b", "/ab"].map((path) => cause(ask(`http://cart${path}`), "route"))).toEqual([
      "HTTPRoute some spec.rules[0]",
      "HTTPRoute all spec.rules[0]",
    ]);
  });
});

test("a step's line is where its rule stands now", () => {
  const text = (gap) => `${gap}apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: cart, namespace: shop }
spec:
  hosts: [cart]
  http:
    - match: [{ uri: { exact: /a } }]
      directResponse: { status: 418 }
    - route:
        - destination: { host: cart }
`;
  const { plane } = shopWith();
  const explainer = plane.explainer();
  const lineWith = (gap) => {
    plane.applyText([{ name: "routes.yaml", text: text(gap) }]);
    return explainer.explain({ from: "shop/web", url: "http://cart/b" }).steps.find(({ stage }) => stage === "route")!
      .source;
  };
  expect(lineWith("")).toMatchObject({ file: "routes.yaml", line: 9 });
  expect(lineWith("# A comment.\n\n")).toMatchObject({ file: "routes.yaml", line: 11 });
});

test("weights fork the path, and each branch has its own steps and fate", () => {
  const split = ["v1", "v2", "v3"].map(
    (subset, at) => `{ destination: { host: cart, subset: ${subset} }, weight: ${[7, 2, 1][at]} }`,
  );
  const answer = shopWith(SUBSETS, routes(`{ route: [${split.join()}] }`))("http://cart");
  expect(answer.verdict).toBe("mixed");
  expect(answer.status).toBeUndefined();
  expect(fates(answer)).toEqual(["v1 70% allowed", "v2 20% allowed", "v3 10% unreachable 503"]);
  expect(answer.steps.filter(({ verdict }) => verdict).map(({ destination }) => destination)).toEqual([0, 1, 2]);
  expect(answer.steps.at(-1)!.decision).toBe(`no DestinationRule gives ${CART} the subset v3`);
});

test.each([
  ["host: nowhere", [], "no Service or ServiceEntry has the host nowhere.shop.svc.cluster.local"],
  ["host: cart, port: { number: 81 }", [], `${CART} has no port 81`],
  [
    "host: vault.bank.svc.cluster.local, port: { number: 80 }",
    [service("bank/vault", "10.96.9.9", undefined, { metadata: 'annotations: { networking.istio.io/exportTo: "." }' })],
    "vault.bank.svc.cluster.local:80 is not exported to it, or its Sidecar does not import that",
  ],
  [
    "host: cart",
    [
      manifest(
        "DestinationRule",
        "shop/cart",
        "host: cart, trafficPolicy: { tls: { mode: MUTUAL, credentialName: own } }",
      ),
    ],
    `it cannot use the TLS that a DestinationRule asks for ${CART}:80`,
  ],
])("a route to { %s } that leads to no cluster says why", (destination, others, reason) => {
  const { steps } = shopWith(...others, routes(`{ route: [{ destination: { ${destination} } }] }`))("http://cart");
  expect(steps.at(-1).decision).toBe(reason);
});

test("a fault takes its share", () => {
  const ask = shopWith(
    SUBSETS,
    routes(`{ fault: { abort: { httpStatus: 500, percentage: { value: 25 } } }, ${to("v1")} }`),
  );
  expect(fates(ask("http://cart"))).toEqual(["v1 75% allowed", "25% responded 500"]);
});

test.each([
  ["rewrite: { uri: /new }", "/old/x?q=1", { path: "/new/x?q=1", authority: "cart" }],
  ["rewrite: { authority: other }", "/old", { path: "/old", authority: "other" }],
  [
    String.raw`rewrite: { uriRegexRewrite: { match: "^/old/(.)(.*)", rewrite: '/\2/\1' } }`,
    "/old/abc?q",
    { path: "/bc/a?q" },
  ],
  ["rewrite: { uriRegexRewrite: { match: 'l*', rewrite: '-' } }", "/old", { path: "-/-o-d-" }],
])("%s turns %s into %j", (rewrite, path, arrives) => {
  const ask = shopWith(
    routes(`{ match: [{ uri: { prefix: /old } }], ${rewrite}, route: [{ destination: { host: legacy } }] }`),
  );
  const answer = ask(`http://cart${path}`);
  expect(answer.destinations).toMatchObject([arrives]);
  expect(cause(answer, "rewrite")).toBe("VirtualService cart spec.http[0].rewrite");
});

test("the server's policy sees the request as the client's route has edited it", () => {
  const edits = "rewrite: { uri: /in }, headers: { request: { set: { tier: gold }, remove: [debug] } }";
  const rule = `to: [{ operation: { paths: [/in] } }],
    when: [{ key: "request.headers[tier]", values: [gold] }, { key: "request.headers[debug]", notValues: ["*"] }]`;
  const policy = resource("AuthorizationPolicy", "shop/gold", `rules: [{ ${rule} }]`);
  const request = { headers: { tier: "tin", debug: "hunter2" } };
  const answer = shopWith(SUBSETS, policy, routes(`{ ${edits}, ${to("v1")} }`))("http://cart/", request);
  expect(answer.verdict).toBe("allowed");
  expect(JSON.stringify(answer)).not.toContain("hunter2");
  expect(shopWith(policy)("http://cart/", request)).toMatchObject({ verdict: "denied", status: 403 });
});

test.each([
  ["uri: /new", "http://cart/old?q=1", 301, "http://cart/new?q=1"],
  ["uri: '/new?a'", "http://cart/old?q=1", 301, "http://cart/new?a"],
  ["scheme: https, redirectCode: 308", "http://cart/old", 308, "https://cart/old"],
  ["authority: other, port: 81", "http://cart/old", 301, "http://other:81/old"],
])("a redirect with %s", (redirect, url, status, location) => {
  const answer = shopWith(routes(`{ redirect: { ${redirect} } }`))(url);
  expect(answer).toMatchObject({ verdict: "redirected", status, location });
  expect(cause(answer)).toBe("VirtualService cart spec.http[0].redirect");
});

test("the Host header chooses among services that share a port", () => {
  const answer = shopWith()("http://cart/", { headers: { Host: "LEGACY.shop:1" } });
  expect(answer.destinations).toMatchObject([{ host: "legacy.shop.svc.cluster.local", mtls: false }]);
});

test("a connection follows its TCP route, by weight", () => {
  const share = (subset, weight) => `{ destination: { host: cart, subset: ${subset} }, weight: ${weight} }`;
  const tcp = `{ match: [{ port: 1 }], route: [${share("v1", 1)}] }, { route: [${share("v1", 1)}, ${share("v2", 3)}] }`;
  const answer = shopWith(
    SUBSETS,
    resource("VirtualService", "shop/cart", `hosts: [cart], tcp: [${tcp}]`),
  )("tcp://cart:9000");
  expect(fates(answer)).toEqual(["v1 25% allowed", "v2 75% allowed"]);
  expect(cause(answer, "route")).toBe("VirtualService cart spec.tcp[1].route");
});

describe("a destination that the sidecar does not know", () => {
  const BLOCK = meshConfig("outboundTrafficPolicy: { mode: REGISTRY_ONLY }");
  const NARROW = resource("Sidecar", "shop/default", 'egress: [{ hosts: ["./*"] }]');
  const BANK = [deployment("bank/till"), serviceOf("bank/till")];

  test("is passed through, or blocked by the setting that says so", () => {
    expect(shopWith()("https://example.org").verdict).toBe("passthrough");
    const ask = shopWith(BLOCK);
    expect(ask("http://example.org")).toMatchObject({ verdict: "no-route", status: 502 });
    expect(fates(ask("https://example.org"))).toEqual(["100% no-route"]);
    expect(cause(ask("https://example.org"))).toBe("ConfigMap istio data.mesh.outboundTrafficPolicy");
  });

  test("still meets the sidecar of the pod behind it, and the Sidecar that hid it is named", () => {
    const open = shopWith(NARROW, ...BANK)("http://till.bank");
    expect(open.destinations).toMatchObject([{ verdict: "passthrough", mtls: false, workloads: ["bank/till"] }]);
    expect(cause(open, "route")).toBe("Sidecar default spec.egress");
    const closed = shopWith(NARROW, ...BANK, resource("PeerAuthentication", "bank/all", "mtls: { mode: STRICT }"));
    expect(closed("http://till.bank")).toMatchObject({ verdict: "denied", status: 503 });
  });
});

describe("an EnvoyFilter", () => {
  const patch = (applyTo, match, operation, value) =>
    resource(
      "EnvoyFilter",
      "shop/patch",
      `configPatches: [{ applyTo: ${applyTo}, match: { context: SIDECAR_OUTBOUND, ${match} }, patch: { operation: ${operation}, value: { ${value} } } }]`,
    );
  const AT_CART = `routeConfiguration: { vhost: { name: "${CART}:80" } }`;

  test("that adds a route is followed, and named", () => {
    const ask = shopWith(
      patch("HTTP_ROUTE", AT_CART, "INSERT_FIRST", "match: { prefix: /tea }, direct_response: { status: 418 }"),
    );
    expect(ask("http://cart/tea")).toMatchObject({ verdict: "responded", status: 418 });
    expect(cause(ask("http://cart/tea"))).toMatch(/^EnvoyFilter patch/);
    expect(ask("http://cart/").verdict).toBe("allowed");
  });

  test("that sets a virtual host's headers is followed", () => {
    const policy = resource(
      "AuthorizationPolicy",
      "shop/gold",
      'rules: [{ when: [{ key: "request.headers[tier]", values: [gold] }] }]',
    );
    const adding = patch(
      "VIRTUAL_HOST",
      AT_CART,
      "MERGE",
      "request_headers_to_add: [{ header: { key: tier, value: gold } }]",
    );
    expect([shopWith(policy), shopWith(policy, adding)].map((ask) => ask("http://cart").verdict)).toEqual([
      "denied",
      "allowed",
    ]);
  });

  test.each([
    "match: { prefix: /tea, runtime_fraction: { default_value: { numerator: 5 } } }, direct_response: { status: 418 }",
    "match: { prefix: /tea }, route: { cluster_header: x-cluster }",
  ])("with %s is unknown only for the requests that it reaches", (value) => {
    const ask = shopWith(patch("HTTP_ROUTE", AT_CART, "INSERT_FIRST", value));
    expect(["cart/tea", "cart/", "legacy/tea"].map((url) => ask(url).verdict)).toEqual([
      "unknown",
      "allowed",
      "allowed",
    ]);
    expect(cause(ask("cart/tea"))).toMatch(/^EnvoyFilter patch/);
  });

  test("that changes a listener's chains leaves the rest of it readable", () => {
    const manager = "envoy.filters.network.http_connection_manager";
    const type =
      "type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager";
    const match = `listener: { filterChain: { filter: { name: ${manager} } } }`;
    const merging = patch("NETWORK_FILTER", match, "MERGE", `typed_config: { "@type": ${type}, merge_slashes: true }`);
    for (const context of ["SIDECAR_OUTBOUND", "SIDECAR_INBOUND"]) {
      const answer = shopWith(merging.replace("SIDECAR_OUTBOUND", context))("http://cart//a//b");
      expect(answer.destinations).toMatchObject([{ verdict: "allowed", path: "/a/b" }]);
    }
  });

  test("that adds a listener is found by its address", () => {
    const proxy = `"@type": type.googleapis.com/envoy.extensions.filters.network.tcp_proxy.v3.TcpProxy, stat_prefix: a, cluster: "outbound|9000||${CART}"`;
    const listener = `name: mine, bind_to_port: false, address: { socket_address: { address: 0.0.0.0, port_value: 7000 } },
      filter_chains: [{ filters: [{ name: envoy.filters.network.tcp_proxy, typed_config: { ${proxy} } }] }]`;
    const answer = shopWith(patch("LISTENER", "", "ADD", listener))("tcp://example.org:7000");
    expect(answer.destinations).toMatchObject([{ host: CART, port: 9000, verdict: "allowed" }]);
  });
});
