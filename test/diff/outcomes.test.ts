import { expect, test } from "vitest";
import { manifest, meshConfig } from "../support/mesh.ts";
import { deployment, diffOf, linesOf, PAYMENTS, planesOf, policy, service, SHOP, webMay } from "./support.ts";

const routes = (http, id = "shop/payments", rest = "hosts: [payments]") =>
  manifest("VirtualService", id, `${rest}, http: [${http}]`);
const to = (host) => `route: [{ destination: { host: ${host} } }]`;
const extension = (kind, spec) =>
  manifest(kind, "shop/lua", spec).replace("apiVersion: v1", "apiVersion: networking.istio.io/v1alpha3");
const DOOR = manifest(
  "Gateway",
  "shop/door",
  "selector: { istio: ingressgateway }, servers: [{ port: { number: 80, name: http, protocol: HTTP }, hosts: [shop.test] }]",
).replace("apiVersion: v1", "apiVersion: networking.istio.io/v1");
const AT_DOOR = "hosts: [shop.test], gateways: [door]";

test("a changed method opens one request and closes another, each by that line", () => {
  expect(linesOf(diffOf(webMay("GET"), webMay("POST")))).toEqual([
    "opened: shop/web POST http://payments.shop/charge denied → allowed new.yaml:10",
    "closed: shop/web GET http://payments.shop/charge allowed → denied new.yaml:10",
  ]);
});

test("comments, order and rewording change nothing, and no request is tried for the first two", () => {
  const [before, after] = planesOf([webMay("GET"), ...SHOP], [...SHOP.toReversed(), `# why\n${webMay("GET")}`], []);
  expect(before.diff(after)).toMatchObject({
    outcomes: [],
    proxies: [],
    resources: [],
    notCovered: [],
    compared: { requests: 0 },
  });
  expect(diffOf(webMay("GET, POST"), webMay("POST, GET"))).toMatchObject({
    outcomes: [],
    resources: [{ change: "changed" }],
  });
});

test("a diff tries only the hosts that the change reaches, once for equal callers, and leaves nothing derived", () => {
  const crowd = Array.from({ length: 30 }, (_, at) => [deployment(`crowd/app${at}`), service(`crowd/app${at}`)]).flat();
  const [before, after] = planesOf(webMay("GET"), webMay("POST"), [...SHOP, ...crowd]);
  expect(before.diff(after).compared).toEqual({
    ...diffOf(webMay("GET"), webMay("POST")).compared,
    hosts: 1,
    proxies: 34,
  });
  expect([before.derived, after.derived]).toEqual([0, 0]);
});

test("what a change does not reach is rendered for one of the meshes, and for no namespace that it reaches like any other", () => {
  const crowd = Array.from({ length: 30 }, (_, at) => [deployment(`team${at}/app`), service(`team${at}/app`)]).flat();
  const routed = (prefix) =>
    manifest(
      "VirtualService",
      "shop/cart",
      `hosts: [cart], http: [{ match: [{ uri: { prefix: ${prefix} } }], route: [{ destination: { host: cart } }] }]`,
    );
  const planes = planesOf(routed("/a"), routed("/b"), [...SHOP, ...crowd]);
  expect(planes[0].diff(planes[1]).proxies).toMatchObject([{ proxies: { length: 34 }, resources: { routes: ["80"] } }]);
  const encoded = (type) => planes[0].encoded[type] + planes[1].encoded[type];
  expect(Math.max(encoded("routes"), encoded("listeners"), encoded("clusters"))).toBeLessThan(15);
});

test("callers with copies of one patch are tried once", () => {
  const patched = (at) => [
    deployment(`team${at}/app`),
    extension(
      "EnvoyFilter",
      "configPatches: [{ applyTo: CLUSTER, patch: { operation: MERGE, value: { connect_timeout: 1s } } }]",
    ).replace("namespace: shop", `namespace: team${at}`),
  ];
  const tried = (teams) =>
    diffOf(webMay("GET"), webMay("POST"), [...SHOP, ...teams.flatMap(patched)]).compared.requests;
  expect(tried([1, 2, 3])).toBe(tried([1]));
});

test("removing the last ALLOW policy opens a service to all, which the old file's line explains", () => {
  expect(linesOf(diffOf(webMay("GET"), []))).toEqual([
    "opened: * GET http://payments.shop/ denied → allowed old.yaml:8",
    "opened: * but shop/web GET http://payments.shop/charge denied → allowed old.yaml:8",
    "opened: outside GET http://payments.shop/ denied → allowed old.yaml:8",
  ]);
});

test("a policy that comes to select another workload is cited by its selector, whatever else changes in it", () => {
  const moved = webMay("PUT").replace("app: payments", "app: cart");
  expect(new Set(diffOf(webMay("GET"), moved).outcomes.map(({ cause }) => cause?.source.line))).toEqual(new Set([5]));
});

test("access for an account, a namespace or an address that no workload has is still reported", () => {
  const from = (source) => policy(`  - from: [{ source: { namespaces: [shop] } }, { source: { ${source} } }]`);
  const opened = (source) =>
    diffOf(from("namespaces: [shop]"), from(source)).outcomes.filter(({ effect }) => effect === "opened");
  expect(opened("principals: [cluster.local/ns/far/sa/robot]")).toMatchObject([
    { callers: ["far/sa/robot"], requests: [{ from: "far/robot", serviceAccount: "robot" }] },
  ]);
  expect(opened('namespaces: ["team-*"]')).toMatchObject([{ callers: ["team-other/sa/other"] }]);
  expect(opened("ipBlocks: [203.0.113.0/24]")).toContainEqual(
    expect.objectContaining({
      callers: expect.arrayContaining(["outside"]),
      requests: [expect.objectContaining({ sourceAddress: "203.0.113.1" })],
    }),
  );
});

test("a new workload with a rule for it shows under its own name", () => {
  const may = (names) => policy(`  - from: [{ source: { serviceAccounts: [${names}] } }]`);
  const { outcomes, notCovered } = diffOf(may("web"), [may("web, refunds"), deployment("shop/refunds")]);
  expect(outcomes).toMatchObject([{ effect: "opened", callers: ["shop/refunds"] }]);
  expect(notCovered).toEqual([{ code: "workload", message: expect.stringContaining("shop/refunds") }]);
});

test("a caller that takes another account gains that account's access", () => {
  const [kept, moved] = ["audit", "web"].map((account) => deployment("shop/job", "", account));
  expect(linesOf(diffOf(kept, moved, [...SHOP, webMay("GET")]))).toEqual([
    "opened: shop/job GET http://payments.shop/charge denied → allowed new.yaml:4",
  ]);
});

test("two regular expressions are told apart by the one path on which they differ", () => {
  const matching = (regex) =>
    routes(`{ match: [{ uri: { regex: '${regex}' } }], ${to("cart")} }, { ${to("payments")} }`);
  const { outcomes } = diffOf(matching("/v[1-46-9]/x"), matching("/v[1-9]/x"));
  expect(outcomes).toMatchObject([
    {
      callers: ["*"],
      requests: [{ url: `http://${PAYMENTS}/v5/x` }],
      after: { destinations: [{ host: "cart.shop.svc.cluster.local" }] },
    },
  ]);
});

test("a server's rule is tried through a gateway's rewrite", () => {
  const entrance = routes(
    `{ match: [{ uri: { prefix: /pay/ } }], rewrite: { uri: / }, ${to("payments")} }`,
    "shop/www",
    AT_DOOR,
  );
  const denying = (paths) => policy(`  - to: [{ operation: { paths: [${paths}] } }]`, "DENY");
  expect(linesOf(diffOf(denying("/admin, /debug"), denying("/admin"), [...SHOP, DOOR, entrance]))).toEqual([
    "opened: * GET http://payments.shop/debug denied → allowed old.yaml:8",
    "opened: outside GET http://payments.shop/debug denied → allowed old.yaml:8",
    "opened: outside via istio-system/istio-ingressgateway GET http://shop.test/pay/debug denied → allowed old.yaml:8",
  ]);
});

test("a gateway route to a service that it led nothing to opens access, and one to a service that it did does not", () => {
  const entrance = (...first) => routes([...first, `{ ${to("cart")} }`].join(), "shop/www", AT_DOOR);
  const effects = (route) => diffOf(entrance(), entrance(route), [...SHOP, DOOR]).outcomes.map(({ effect }) => effect);
  expect(effects(`{ match: [{ uri: { prefix: /admin } }], ${to("payments")} }`)).toEqual(["opened"]);
  expect(effects(`{ match: [{ uri: { prefix: /old } }], rewrite: { uri: /new }, ${to("cart")} }`)).toEqual(["changed"]);
});

test("mutual TLS that is lost, and plaintext that is let in, each have their effect", () => {
  const peers = (mode) =>
    manifest(
      "PeerAuthentication",
      "shop/payments",
      `selector: { matchLabels: { app: payments } }, mtls: { mode: ${mode} }`,
    );
  expect(linesOf(diffOf(peers("STRICT"), peers("DISABLE")))).toEqual([
    "opened: outside GET http://payments.shop/ denied → allowed new.yaml:4",
    "unencrypted: * GET http://payments.shop/ allowed → allowed new.yaml:4",
  ]);
});

test("a MeshConfig that lets traffic out opens hosts that nothing lists", () => {
  const { outcomes } = diffOf(meshConfig("outboundTrafficPolicy: { mode: REGISTRY_ONLY }"), meshConfig("{}"));
  expect(outcomes.map(({ effect, host, port }) => `${effect} ${host}:${port}`)).toEqual([
    "opened unlisted.example:80",
    "opened unlisted.example:443",
  ]);
});

test("where Lua decides, a changed policy is uncertain, and the host is not covered", () => {
  const lua = extension(
    "EnvoyFilter",
    `workloadSelector: { labels: { app: payments } }, configPatches: [{ applyTo: HTTP_FILTER,
      match: { context: SIDECAR_INBOUND, listener: { filterChain: { filter: { name: envoy.filters.network.http_connection_manager, subFilter: { name: envoy.filters.http.router } } } } },
      patch: { operation: INSERT_BEFORE, value: { name: lua, typed_config: { "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua, inlineCode: "function envoy_on_request(h) end" } } } }]`,
  );
  const { outcomes, notCovered } = diffOf(webMay("GET"), webMay("GET, POST"), [...SHOP, lua]);
  expect(outcomes).toMatchObject(
    ["unknown", "denied"].map((verdict) => ({
      effect: "uncertain",
      before: { verdict },
      after: { verdict: "unknown" },
    })),
  );
  expect(notCovered).toMatchObject([{ code: "unknown", hosts: [PAYMENTS] }]);
  expect(diffOf([], lua).notCovered).toMatchObject([{ code: "extension" }]);
});

test.each([
  ["from: [{ source: { principals: [partner.test/ns/a/sa/b] } }]", "another trust domain"],
  ['to: [{ operation: { ports: ["9999"] } }]', "port 9999"],
  ["when: [{ key: connection.sni, values: [a.test] }]", "TLS server name"],
])("a rule with %s is not covered", (rule, words) => {
  expect(diffOf([], policy(`  - ${rule}`)).notCovered).toEqual([
    { code: "rule", message: expect.stringContaining(words), hosts: [PAYMENTS] },
  ]);
});

test("the limit on requests names the hosts that it left out", () => {
  const { compared, notCovered } = diffOf(webMay("GET"), webMay("POST"), SHOP, { maxRequests: 4 });
  expect(compared.requests).toBeLessThanOrEqual(4);
  expect(notCovered).toMatchObject([{ code: "limit", hosts: [PAYMENTS] }]);
});

test("a policy drains the inbound chains of its workload, a route drains nothing, and a removed port its listener", () => {
  expect(diffOf(webMay("GET"), webMay("POST")).proxies).toMatchObject([
    {
      proxies: ["shop/payments"],
      resources: { listeners: ["virtualInbound"] },
      drains: [{ reason: "chains", chains: expect.arrayContaining(["0.0.0.0_80"]) }],
    },
  ]);
  expect(diffOf([], routes(`{ ${to("cart")} }`)).proxies).toEqual([
    { proxies: ["ops/audit", "shop/cart", "shop/payments", "shop/web"], resources: { routes: ["80"] }, drains: [] },
  ]);
  const [{ drains }] = diffOf(service("shop/db").replace("port: 80", "port: 81"), []).proxies;
  expect(drains).toEqual([{ listener: "0.0.0.0_81", reason: "removed" }]);
});

const gapsOf = (old, next) => diffOf(old, next).notCovered.map(({ code }) => code);

test("a namespace that loses its injection label is a risk, and one that trades it for a revision is not", () => {
  const labelled = (labels) => `apiVersion: v1\nkind: Namespace\nmetadata: { name: shop, labels: { ${labels} } }`;
  const gaps = (labels) => gapsOf(labelled("istio-injection: enabled"), labelled(labels));
  expect([gaps("team: a"), gaps("istio.io/rev: a")]).toEqual([["risk"], []]);
});

test("other keys for an issuer are a risk, and another timeout is not", () => {
  const issuer = (rest) =>
    manifest(
      "RequestAuthentication",
      "shop/login",
      `selector: { matchLabels: { app: cart } }, jwtRules: [{ issuer: login, ${rest} }]`,
    ).replace(/^apiVersion: .*/, "apiVersion: security.istio.io/v1");
  const gaps = (rest) => gapsOf(issuer("jwksUri: https://a.test/keys"), issuer(rest));
  expect([gaps("jwksUri: https://b.test/keys"), gaps("jwksUri: https://a.test/keys, timeout: 9s")]).toEqual([
    ["risk"],
    [],
  ]);
});

test.each(["{ methods: [GET] }", '{ notPorts: ["80"] }'])(
  "a rule for one port that becomes %s is not covered on the others",
  (operation) => {
    const rule = (it) => policy(`  - to: [{ operation: ${it} }]`);
    expect(gapsOf(rule('{ ports: ["80"] }'), rule(operation))).toEqual(["rule"]);
  },
);

test("the pod of a headless service, which dials itself past its own policy, speaks for no other caller", () => {
  const database = [
    deployment("data/db"),
    manifest("Service", "data/db", "clusterIP: None, selector: { app: db }, ports: [{ name: tcp, port: 5432 }]"),
  ];
  const closed = manifest("AuthorizationPolicy", "data/none", "action: ALLOW").replace(
    /^apiVersion: .*/,
    "apiVersion: security.istio.io/v1",
  );
  const [inside] = diffOf(closed, [], [...database, ...SHOP]).outcomes;
  expect(inside).toMatchObject({ effect: "opened", callers: ["*"], except: ["data/db"] });
});

test("plaintext that is let in on a port that no service targets is not covered", () => {
  const spec =
    "selector: { matchLabels: { app: cart } }, portLevelMtls: { 80: { mode: DISABLE }, 9090: { mode: DISABLE } }";
  expect(diffOf([], manifest("PeerAuthentication", "shop/cart", spec)).notCovered).toMatchObject([
    { code: "rule", message: expect.stringContaining("names port 9090") },
  ]);
});
