import { describe, expect, test } from "vitest";
import { meshConfig, service } from "../support/mesh.ts";
import { explaining, place, policy, said, SHOP } from "./guards-support.ts";

const under = (...policies) => explaining(SHOP, policies);
const TCP = { url: "tcp://till.shop:90" };

const READERS = policy(
  "readers",
  `
rules:
- from:
  - source: { namespaces: [bank] }
  to:
  - operation: { methods: [POST] }
- from:
  - source: { serviceAccounts: [web] }
  to:
  - operation:
      paths: [/admin]
      ports: ["1"]
  - operation:
      paths: [/items/*]
      methods: [GET, HEAD]`,
);

describe("ALLOW", () => {
  test("names the rule that lets a request in", () => {
    const allowed = under(READERS)({ url: "http://till.shop/items/1" });
    expect(allowed.outcome).toBe("allowed");
    expect(said(allowed, "authorization")).toEqual([
      "allowed by rules[1] of AuthorizationPolicy shop/readers (0.yaml:10 spec.rules[1])",
    ]);
  });

  test("of two rules that miss by one condition, the nearest is the one for this caller", () => {
    const { outcome, last } = under(READERS)({ url: "http://till.shop/items/1", method: "POST" });
    expect(outcome).toBe("denied 403");
    expect(last).toMatchObject({ at: "shop/till", hop: "sidecar", stage: "authorization" });
    expect(place(last.nearest.source)).toBe("0.yaml:10 spec.rules[1]");
    expect(last.nearest.failed).toEqual(["method is POST, not one of GET, HEAD"]);
    expect(last.nearest.failedAt.map(place)).toEqual(["0.yaml:18 spec.rules[1].to[1].operation.methods"]);
  });

  test("a rule for this path is nearer than one for this caller", () => {
    const rule = (caller, path) =>
      `{ from: [{ source: { namespaces: [${caller}] } }], to: [{ operation: { paths: [${path}] } }] }`;
    const { last } = under(policy("two", `rules: [${rule("shop", "/other")}, ${rule("bank", "/")}]`))();
    expect(last.nearest.failed).toEqual(["namespace is shop, not bank"]);
  });

  test("a credential is not repeated", () => {
    const explain = under(
      policy("key", "rules: [{ when: [{ key: 'request.headers[Authorization]', values: [Basic*] }] }]"),
    );
    expect(explain({ headers: { authorization: "Bearer s3cret" } }).last.nearest.failed).toEqual([
      "header Authorization is set, not Basic*",
    ]);
  });

  test("the nearest rule may be in any policy", () => {
    const far = policy("far", "rules: [{ to: [{ operation: { methods: [PUT], paths: [/x] } }] }]");
    const near = policy("near", "rules: [{ to: [{ operation: { methods: [PUT], paths: [/] } }] }]");
    expect(under(far, near)().last.nearest.source.name).toBe("near");
  });

  const from = (source) => `from: [{ source: { ${source} } }]`;
  const to = (operation) => `to: [{ operation: { ${operation} } }]`;
  const when = (key, values) => `when: [{ key: "${key}", ${values} }]`;

  test.for([
    [
      from("principals: ['*/sa/till']"),
      "principal is cluster.local/ns/shop/sa/web, not */sa/till",
      "from[0].source.principals",
    ],
    [
      from("notNamespaces: [shop, x]"),
      "namespace is shop, and must not be one of shop, x",
      "from[0].source.notNamespaces",
    ],
    [from("serviceAccounts: [till]"), "service account is shop/web, not shop/till", "from[0].source.serviceAccounts"],
    [from("trustDomains: [corp*]"), "trust domain is cluster.local, not corp*", "from[0].source.trustDomains"],
    [
      from("ipBlocks: [10.2.0.0/16, 10.1.0.9]"),
      "source address is 10.1.0.1, not one of 10.2.0.0/16, 10.1.0.9",
      "from[0].source.ipBlocks",
    ],
    [
      from("notRemoteIpBlocks: [10.0.0.0/8]"),
      "remote address is 10.1.0.1, and must not be 10.0.0.0/8",
      "from[0].source.notRemoteIpBlocks",
    ],
    [
      from("requestPrincipals: ['*']"),
      "request principal must be present, but no token was verified here",
      "from[0].source.requestPrincipals",
    ],
    [to("hosts: [till]"), "host is till.shop, not till", "to[0].operation.hosts"],
    [to("paths: ['/a/{*}/{**}']"), "path is /, not /a/{*}/{**}", "to[0].operation.paths"],
    [to("ports: ['80']"), "port is 8080, not 80", "to[0].operation.ports"],
    [
      to("methods: [A, B, C, D, E, F, G, H, I, J]"),
      "method is GET, not one of A, B, C, D, E, F, G, H and 2 more",
      "to[0].operation.methods",
    ],
    [
      when("request.headers[X-Team]", "values: [red]"),
      "header X-Team must be red, but the request lacks it",
      "when[0].values",
    ],
    [
      when("destination.ip", "notValues: [10.1.0.2]"),
      "destination address is 10.1.0.2, and must not be 10.1.0.2",
      "when[0].notValues",
    ],
    [
      when("connection.sni", "values: [till]"),
      "server name is outbound_.80_._.till.shop.svc.cluster.local, not till",
      "when[0].values",
    ],
    [
      when("experimental.envoy.filters.a[b]", "values: [c]"),
      "metadata envoy.filters.a[b] must be c, but no filter set it",
      "when[0].values",
    ],
  ])("%s", ([rule, failure, field]) => {
    const { failed, failedAt } = under(policy("one", `rules: [{ ${rule} }]`))().last.nearest;
    expect([failed, failedAt.map((it) => it.field)]).toEqual([[failure], [`spec.rules[0].${field}`]]);
  });

  test("a plaintext caller is told that it has no identity", () => {
    const { last } = under(policy("one", `rules: [{ ${from("namespaces: [shop]")} }]`))({ from: "outside" });
    expect(last.nearest.failed).toEqual(["namespace must be shop, but the caller did not use mutual TLS"]);
  });

  test("a principal's aliases are no failure", () => {
    const rule = `${from("principals: [cluster.local/ns/shop/sa/web]")}, ${to("methods: [PUT]")}`;
    const { last } = under(policy("one", `rules: [{ ${rule} }]`), meshConfig("trustDomain: corp.test"))();
    expect(last.nearest.failed).toEqual(["method is GET, not PUT"]);
  });

  test("a rule about requests is why a TCP port is closed", () => {
    const { outcome, last } = under(policy("one", `rules: [{ ${to("methods: [GET]")} }]`))(TCP);
    expect(outcome).toBe("denied");
    expect(last.nearest.failed).toEqual([
      "the rule allows nothing here: it tests method, which cannot be seen on a port that is handled as TCP",
    ]);
  });

  test("a policy with no rules allows nothing", () => {
    const denied = under(policy("none", "{}"))();
    expect(said(denied, "authorization")).toEqual([expect.stringMatching(/shop\/none allows nothing \(0.yaml:\d\)$/)]);
    expect(denied.last.nearest).toBeUndefined();
  });
});

test("DENY wins, and on a TCP port loses its conditions about requests", () => {
  const explain = under(
    policy("all", "rules: [{}]"),
    policy("ban", "action: DENY\nrules:\n- to: [{ operation: { methods: [PUT] } }]"),
  );
  const denial = "denied by rules[0] of AuthorizationPolicy shop/ban";
  expect(said(explain({ method: "PUT" }), "authorization")).toEqual([`${denial} (1.yaml:7 spec.rules[0])`]);
  expect(explain().outcome).toBe("allowed");
  expect(explain(TCP).last.decision).toBe(
    `${denial}, without its test of method, which cannot be seen on a port that is handled as TCP`,
  );
});

test("a dry run and an audit are reported, and decide nothing", () => {
  const trial = policy(
    "trial",
    "rules: [{ to: [{ operation: { methods: [PUT] } }] }]",
    'annotations: { istio.io/dry-run: "true" }',
  );
  const explanation = under(trial, policy("log", "action: AUDIT\nrules: [{}]"))();
  expect(explanation.outcome).toBe("allowed");
  expect(said(explanation, "authorization")).toEqual([
    "audited by rules[0] of AuthorizationPolicy shop/log (1.yaml:6 spec.rules[0])",
    "dry run, not enforced: no ALLOW rule matches in AuthorizationPolicy shop/trial (0.yaml:5 spec.rules[0])",
  ]);
});

describe("CUSTOM", () => {
  const custom = (operation) =>
    policy("ask", `action: CUSTOM\nprovider: { name: opa }\nrules: [{ to: [{ operation: { ${operation} } }] }]`);
  const provider = [
    meshConfig(
      "extensionProviders: [{ name: opa, envoyExtAuthzGrpc: { service: opa.shop.svc.cluster.local, port: 80 } }]",
    ),
    service("shop/opa", "10.96.0.9"),
  ];

  test("is unknown only for the requests that the authorizer is asked about", () => {
    const explain = under(custom("paths: [/admin]"), ...provider);
    const asked = explain({ url: "http://till.shop/admin" });
    expect([explain().outcome, asked.outcome]).toEqual(["allowed", "unknown"]);
    expect(said(asked, "authorization")).toEqual([
      "the external authorizer opa decides, by rules[0] of AuthorizationPolicy shop/ask (0.yaml:7 spec.rules[0])",
    ]);
  });

  test("is asked about connections too", () => {
    const outcomes = ["9090", "1"].map((port) => under(custom(`ports: ["${port}"]`), ...provider)(TCP).outcome);
    expect(outcomes).toEqual(["unknown", "allowed"]);
  });

  test("denies what it matches when its provider does not exist", () => {
    const { outcome, last } = under(custom("paths: [/]"))();
    expect([outcome, last.decision]).toEqual(["denied 403", expect.stringContaining("provider opa is unknown")]);
  });
});

test.for([
  ["ALLOW", "no ALLOW rule matches: AuthorizationPolicy shop/typo is invalid and fails closed"],
  ["DENY", "denied by AuthorizationPolicy shop/typo, which is invalid and fails closed"],
])("an invalid %s policy in a cluster is named as such", ([action, decision]) => {
  const explain = explaining(SHOP, [policy("typo", `action: ${action}\nrules: [{ form: [] }]`)], { contain: true });
  expect(explain().last.decision).toBe(decision);
});

test("a proxyless gRPC server's rules are named too", () => {
  const proxyless = SHOP.map((it) =>
    it.replace("labels: { app: till }", "$&, annotations: { inject.istio.io/templates: grpc-agent }"),
  );
  const rules = "rules:\n- to: [{ operation: { paths: [/a.B/Get] } }]\n- to: [{ operation: { paths: ['/c.D/{*}'] } }]";
  const call = (method) =>
    explaining(proxyless, [policy("calls", rules)])({ from: "outside", url: `grpc://till.shop:80/${method}` });
  expect(said(call("a.B/Get"), "authorization")).toEqual([
    "allowed by rules[0] of AuthorizationPolicy shop/calls (0.yaml:6 spec.rules[0])",
  ]);
  expect(call("c.D/Get").last.nearest.failed).toEqual([
    "the rule allows nothing here: it tests path, which gRPC cannot test",
  ]);
});
