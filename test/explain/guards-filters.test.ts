import { describe, expect, test } from "vitest";
import { explaining, place, policy, resource, said, SHOP } from "./guards-support.ts";

const under = (...resources) => explaining(SHOP, resources);
const routed = (...fields) =>
  resource(
    "VirtualService",
    "shop/till",
    `hosts: [till]\nhttp:\n- route: [{ destination: { host: till, port: { number: 80 } } }]\n  ${fields.join("\n  ")}`,
  );

test("a fault forks the path, and its delay is told", () => {
  const fault =
    "fault:\n    delay: { fixedDelay: 1500ms, percentage: { value: 50 } }\n    abort: { httpStatus: 418, percentage: { value: 12.5 } }";
  const explanation = under(routed(fault))();
  expect(explanation.destinations.map(({ verdict, status, weight }) => [verdict, status, weight])).toEqual([
    ["allowed", undefined, 87.5],
    ["responded", 418, 12.5],
  ]);
  expect(said(explanation, "filter")).toEqual([
    "a fault delays 50% of requests by 1.5s (0.yaml:9 spec.http[0].fault.delay)",
    "a fault answers 12.5% of requests with 418 (0.yaml:10 spec.http[0].fault.abort)",
  ]);
});

test("a preflight from an allowed origin is answered before the server's policy sees it", () => {
  const explain = under(routed("corsPolicy: { allowOrigins: [{ exact: 'https://a.test' }] }"), policy("none", "{}"));
  const from = (origin) => explain({ method: "OPTIONS", headers: { origin, "access-control-request-method": "PUT" } });
  expect([from("https://a.test").outcome, from("https://b.test").outcome]).toEqual(["responded 200", "denied 403"]);
  expect(place(from("https://a.test").last.source)).toBe("0.yaml:8 spec.http[0].corsPolicy");
});

test("a policy sees the path as it is normalized", () => {
  const explanation = under(policy("ban", "action: DENY\nrules: [{ to: [{ operation: { paths: [/admin] } }] }]"))({
    url: "http://till.shop/a/%2e%2e/%61dmin",
  });
  expect(explanation.outcome).toBe("denied 403");
  expect(said(explanation, "rewrite")).toEqual(["path /a/%2e%2e/%61dmin is normalized to /admin"]);
});

const patches = (...list) =>
  resource(
    "EnvoyFilter",
    "shop/patch",
    `workloadSelector: { labels: { app: till } }\nconfigPatches:\n${list.map((it) => `- ${JSON.stringify(it)}`).join("\n")}`,
  );
const typed = (type, fields = {}) => ({ "@type": `type.googleapis.com/envoy.${type}`, ...fields });
const MANAGER = "envoy.filters.network.http_connection_manager";
const inserted = (operation, value, before) => ({
  applyTo: "HTTP_FILTER",
  match: {
    context: "SIDECAR_INBOUND",
    listener: { filterChain: { filter: { name: MANAGER, subFilter: before && { name: before } } } },
  },
  patch: { operation, value },
});
const first = (type, fields, rest = {}) =>
  inserted("INSERT_FIRST", { name: "mine", typed_config: typed(`extensions.filters.http.${type}`, fields), ...rest });
const merged = (applyTo, value, listener) => ({
  applyTo,
  match: { context: "SIDECAR_INBOUND", listener },
  patch: { operation: "MERGE", value },
});
const LUA = ["lua.v3.Lua", { default_source_code: { inline_string: "function envoy_on_request(h) end" } }];
const NO_PUT = policy("ban", "action: DENY\nrules: [{ to: [{ operation: { methods: [PUT] } }] }]");

describe("a filter that cannot be evaluated", () => {
  test("gives unknown, with its patch, only to requests that reach it", () => {
    const last = inserted("INSERT_BEFORE", first(...LUA).patch.value, "envoy.filters.http.router");
    const explain = under(patches(last), NO_PUT);
    expect([explain().outcome, explain({ method: "PUT" }).outcome]).toEqual(["unknown", "denied 403"]);
    expect(said(explain(), "filter")).toEqual([
      "filter mine of EnvoyFilter shop/patch may decide: its Lua code is not run (0.yaml:7 spec.configPatches[0])",
    ]);
  });

  test("is named by its WasmPlugin", () => {
    const { outcome, last } = under(
      resource("WasmPlugin", "shop/w", "selector: { matchLabels: { app: till } }\nurl: oci://registry.test/w"),
    )();
    expect([outcome, last.decision]).toEqual(["unknown", "WasmPlugin shop/w may decide: its Wasm code is not run"]);
  });

  const off = typed("extensions.filters.http.lua.v3.LuaPerRoute", { disabled: true });
  const switched = (fields) => typed("config.route.v3.FilterConfig", fields);

  test.for([
    ["its route turns it off", "HTTP_ROUTE", off, {}, "allowed"],
    ["its virtual host turns it off", "VIRTUAL_HOST", off, {}, "allowed"],
    ["a route turns it off as any filter may be", "HTTP_ROUTE", switched({ disabled: true }), {}, "allowed"],
    ["it is off by default", undefined, undefined, { disabled: true }, "allowed"],
    ["a route turns it on", "HTTP_ROUTE", switched({ config: {} }), { disabled: true }, "unknown"],
  ])("when %s", ([, level, mine, rest, outcome]) => {
    const overrides = level ? [merged(level, { typed_per_filter_config: { mine } })] : [];
    expect(under(patches(first(...LUA, rest), ...overrides))().outcome).toBe(outcome);
  });

  test("may be a network filter", () => {
    const value = {
      name: "limit",
      typed_config: typed("extensions.filters.network.connection_limit.v3.ConnectionLimit", {
        stat_prefix: "a",
        max_connections: 1,
      }),
    };
    const explain = under(
      patches({
        applyTo: "NETWORK_FILTER",
        match: { context: "SIDECAR_INBOUND" },
        patch: { operation: "INSERT_FIRST", value },
      }),
    );
    expect(explain({ url: "tcp://till.shop:90" })).toMatchObject({
      outcome: "unknown",
      last: { source: { name: "patch" } },
    });
  });
});

describe("a patched-in filter that can be evaluated", () => {
  const rbac = (action, principal) =>
    first("rbac.v3.RBAC", {
      rules: { action, policies: { p: { permissions: [{ any: true }], principals: [principal] } } },
    });
  const RED = { header: { name: "x-team", string_match: { exact: "red" } } };

  test("RBAC decides, under the name of its patch", () => {
    const explain = under(patches(rbac("ALLOW", RED)));
    expect(explain({ headers: { "x-team": "red" } }).outcome).toBe("allowed");
    expect(explain()).toMatchObject({
      outcome: "denied 403",
      last: { decision: "no rule of filter mine of EnvoyFilter shop/patch matches" },
    });
  });

  test("RBAC with a matcher that is not known is unknown", () => {
    expect(under(patches(rbac("DENY", { url_path: { path: { exact: "/" } } })))().outcome).toBe("unknown");
  });

  test("a header that it sets is what a policy sees, unless only the proxy knows its value", () => {
    const red = policy("red", "rules: [{ when: [{ key: 'request.headers[x-team]', values: [red] }] }]");
    const setting = (value) =>
      first("header_mutation.v3.HeaderMutation", {
        mutations: { request_mutations: [{ append: { header: { key: "X-Team", value } } }] },
      });
    const outcomes = ["%REQ(x-none?x-colour)%", "blue", "%START_TIME%"].map(
      (value) => under(patches(setting(value)), red)({ headers: { "x-colour": "red" } }).outcome,
    );
    expect(outcomes).toEqual(["allowed", "denied 403", "unknown"]);
  });

  test("a header that it removes is not seen", () => {
    const red = policy("red", "rules: [{ when: [{ key: 'request.headers[x-team]', values: [red] }] }]");
    const removing = first("header_mutation.v3.HeaderMutation", {
      mutations: { request_mutations: [{ remove: "x-team" }] },
    });
    const request = { headers: { "x-team": "red" } };
    expect([under(red)(request).outcome, under(patches(removing), red)(request).outcome]).toEqual([
      "allowed",
      "denied 403",
    ]);
  });

  test("a compressor decides nothing", () => {
    const library = { name: "gzip", typed_config: typed("extensions.compression.gzip.compressor.v3.Gzip") };
    expect(under(patches(first("compressor.v3.Compressor", { compressor_library: library })))().outcome).toBe(
      "allowed",
    );
  });
});

test.for([
  [{ max_request_headers_kb: 96 }, "denied 403"],
  [{ strip_any_host_port: true }, "allowed"],
  [{ local_reply_config: { mappers: [{ filter: { not_health_check_filter: {} }, status_code: 404 }] } }, "unknown"],
])("a connection manager patched with %j", ([fields, outcome]) => {
  const value = {
    typed_config: typed("extensions.filters.network.http_connection_manager.v3.HttpConnectionManager", fields),
  };
  const patch = patches(merged("NETWORK_FILTER", value, { filterChain: { filter: { name: MANAGER } } }));
  const explain = under(patch, policy("host", "rules: [{ to: [{ operation: { hosts: [till.shop] } }] }]"));
  expect(explain({ headers: { host: "till.shop:80" } }).outcome).toBe(outcome);
});
