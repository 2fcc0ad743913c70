import { describe, expect, test } from "vitest";
import { envoyFilter, lua, MANAGER, MANAGER_TYPE, patch, ROUTER, type } from "../patches/support.ts";
import { eventually, type PodSpec, useMesh } from "./harness/index.ts";
import { CLIENTS, outsider, scenario, server } from "./scenarios/cast.ts";

const EDGE: PodSpec = {
  name: "edge",
  namespace: "app",
  address: "10.244.2.1",
  labels: { istio: "ingressgateway" },
  gateway: true,
  sidecar: "delta",
};
const CLIENT = CLIENTS[1];
const ECHO = "outbound|80||echo.app.svc.cluster.local";

const mesh = useMesh({
  files: ["echo.yaml", "envoy-filter.yaml"].map(scenario),
  pods: [EDGE, CLIENT, server(1, { sidecar: "delta" })],
  hosts: [outsider("outside", "192.0.2.2")],
});

const apply = (...patches) => mesh.luff.write("patch.json", envoyFilter(patches, { id: "app/patch" }));
const fromSidecar = (path = "/", options = {}) =>
  mesh.host(CLIENT.name).request(`http://echo${path}`, { to: "10.96.0.10", ...options });
const fromGateway = (path = "/", options = {}) =>
  mesh.host("outside").request(`http://echo.test:8080${path}`, { to: EDGE.address, ...options });
const expectSoon = (request, expected) => eventually(async () => expect(await request()).toMatchObject(expected));

const stamp = (name, value) => lua(name, `function envoy_on_request(it) it:headers():add("x-stamp", "${value}") end`);
const always = { default_value: { numerator: 100, denominator: "HUNDRED" } };
const LIMITER = "envoy.filters.http.local_ratelimit";
const limiter = { ...type("filters.http.local_ratelimit.v3.LocalRateLimit"), stat_prefix: "limited" };

describe.each([
  ["SIDECAR_OUTBOUND", fromSidecar],
  ["SIDECAR_INBOUND", fromSidecar],
  ["GATEWAY", fromGateway],
])("in %s", (context, request) => {
  const beforeRouter = {
    context,
    listener: { filterChain: { filter: { name: MANAGER, subFilter: { name: ROUTER } } } },
  };

  test("Lua runs, a merge changes the manager, and a route limits its rate", async () => {
    const limit = {
      ...limiter,
      token_bucket: { max_tokens: 2, fill_interval: "1h" },
      filter_enabled: always,
      filter_enforced: always,
    };
    apply(
      patch("HTTP_FILTER", "INSERT_BEFORE", beforeRouter, stamp("stamp", context)),
      patch("HTTP_FILTER", "ADD", { context }, { name: LIMITER, typed_config: limiter }),
      patch("NETWORK_FILTER", "MERGE", { context }, { typed_config: { ...MANAGER_TYPE, via: context } }),
      patch(
        "VIRTUAL_HOST",
        "MERGE",
        { context },
        { response_headers_to_add: [{ header: { key: "x-host", value: context } }] },
      ),
      patch(
        "HTTP_ROUTE",
        "INSERT_FIRST",
        { context },
        {
          match: { path: "/limited" },
          direct_response: { status: 202 },
          typed_per_filter_config: { [LIMITER]: limit },
        },
      ),
    );
    await expectSoon(request, {
      headers: { "x-host": context },
      seen: { headers: { "x-stamp": context, via: context } },
    });
    const status = async () => (await request("/limited")).status;
    expect([await status(), await status(), await status()]).toEqual([202, 202, 429]);
  });
});

describe.each([
  ["SIDECAR_OUTBOUND", fromSidecar, CLIENT.name],
  ["GATEWAY", fromGateway, EDGE.name],
])("in %s", (context, request, proxy) => {
  test("a merged cluster gets its endpoints again, and an added one takes a route", async () => {
    const address = { socket_address: { address: "192.0.2.2", port_value: 8080 } };
    const http2 = {
      ...type("upstreams.http.v3.HttpProtocolOptions"),
      explicit_http_config: { http2_protocol_options: {} },
    };
    apply(
      patch(
        "CLUSTER",
        "MERGE",
        { context, cluster: { name: ECHO } },
        { circuit_breakers: { per_host_thresholds: [{ max_connections: 77 }] } },
      ),
      patch(
        "CLUSTER",
        "ADD",
        { context },
        {
          name: "mine",
          load_assignment: { cluster_name: "mine", endpoints: [{ lb_endpoints: [{ endpoint: { address } }] }] },
          typed_extension_protocol_options: { "envoy.extensions.upstreams.http.v3.HttpProtocolOptions": http2 },
        },
      ),
      patch("HTTP_ROUTE", "INSERT_FIRST", { context }, { match: { path: "/mine" }, route: { cluster: "mine" } }),
    );
    await expectSoon(() => request("/mine"), { seen: { host: "outside", protocol: "h2c" } });
    expect(JSON.stringify(await mesh.envoy(proxy).configDump("dynamic_active_clusters"))).toContain(
      '"max_connections":77',
    );
    expect(await request()).toMatchObject({ outcome: "v1" });
  });

  test("a filter's configuration comes over ECDS, and changes with no new listener", async () => {
    const source = { config_source: { ads: {} }, type_urls: [type("filters.http.lua.v3.Lua")["@type"]] };
    const discovered = patch("HTTP_FILTER", "INSERT_FIRST", { context }, { name: "stamp", config_discovery: source });
    const modified = () => mesh.envoy(proxy).total("listener_manager.listener_modified");
    apply(discovered, patch("EXTENSION_CONFIG", "ADD", {}, stamp("stamp", "first")));
    await expectSoon(request, { seen: { headers: { "x-stamp": "first" } } });
    await mesh.expectSettled();
    const before = await modified();
    apply(discovered, patch("EXTENSION_CONFIG", "ADD", {}, stamp("stamp", "second")));
    await expectSoon(request, { seen: { headers: { "x-stamp": "second" } } });
    expect(await modified()).toBe(before);
  });
});

test("patches that Envoy would refuse are left out, and the rest arrive", async () => {
  const echo = { name: "echo", typed_config: type("filters.network.echo.v3.Echo") };
  apply(
    patch("VIRTUAL_HOST", "MERGE", {}, { domains: ["*"] }),
    patch("HTTP_FILTER", "REMOVE", {
      listener: { filterChain: { filter: { name: MANAGER, subFilter: { name: ROUTER } } } },
    }),
    patch("NETWORK_FILTER", "INSERT_FIRST", {}, echo),
    patch("FILTER_CHAIN", "REMOVE", {}),
    patch("CLUSTER", "MERGE", {}, { lb_policy: "RANDOM" }),
    patch("CLUSTER", "ADD", {}, { name: ECHO }),
    patch("HTTP_FILTER", "INSERT_FIRST", { context: "SIDECAR_INBOUND" }, stamp("stamp", "kept")),
  );
  await expectSoon(fromSidecar, { seen: { headers: { "x-stamp": "kept" } } });
  await expectSoon(fromGateway, { seen: { headers: { "x-stamp": "kept" } } });
});

test("deleting the filter undoes it", async () => {
  mesh.luff.remove("patch.json");
  await eventually(async () => expect((await fromSidecar()).seen?.headers).not.toHaveProperty("x-stamp"));
});
