import { describe, expect, test } from "vitest";
import {
  chainsOf,
  inHttp,
  lua,
  MANAGER_TYPE,
  managersOf,
  names,
  patch,
  patchedBy,
  ROUTER,
  TCP_PROXY,
  type,
} from "./support.ts";

const FAULT = "envoy.filters.http.fault";
const HTTP = "0.0.0.0_80";
const TCP = "10.96.0.1_5432";
const plain = patchedBy();
const httpFilters = ({ listeners }) => names(managersOf(listeners[HTTP])[0].httpFilters);
const own = httpFilters(plain);
const inTcp = (name?) => ({ listener: { name: TCP, filterChain: { filter: name && { name } } } });
const tcpFilters = ({ listeners }) => names(chainsOf(listeners[TCP])[0].filters);
const limit = { name: "limit", typed_config: type("filters.network.connection_limit.v3.ConnectionLimit") };
const echo = { name: "echo", typed_config: type("filters.network.echo.v3.Echo") };

describe("HTTP filters", () => {
  test.each([
    ["INSERT_FIRST", FAULT, ["new", ...own]],
    ["INSERT_BEFORE", undefined, ["new", ...own]],
    ["INSERT_BEFORE", FAULT, own.flatMap((name) => (name === FAULT ? ["new", name] : name))],
    ["INSERT_AFTER", FAULT, own.flatMap((name) => (name === FAULT ? [name, "new"] : name))],
    ["REPLACE", FAULT, own.map((name) => (name === FAULT ? "new" : name))],
    ["REMOVE", FAULT, own.filter((name) => name !== FAULT)],
  ])("%s at %s", (operation, anchor, expected) => {
    const result = patchedBy(patch("HTTP_FILTER", operation, inHttp(anchor), lua("new")));
    expect(httpFilters(result)).toEqual(expected);
    expect(result.said).toEqual([]);
  });

  test("a merge goes inside the configuration, even of a filter that a later patch inserts", () => {
    const more = { typed_config: { ...type("filters.http.lua.v3.Lua"), stat_prefix: "mine" } };
    const { listeners } = patchedBy(
      patch("HTTP_FILTER", "MERGE", inHttp("new"), more),
      patch("HTTP_FILTER", "INSERT_FIRST", inHttp(), lua("new", "-- code")),
    );
    expect(managersOf(listeners[HTTP])[0].httpFilters[0].typedConfig).toMatchObject({
      statPrefix: "mine",
      defaultSourceCode: { inlineString: "-- code" },
    });
  });

  test("a merge of another type is reported, and the other patches hold", () => {
    const result = patchedBy(
      patch("HTTP_FILTER", "MERGE", inHttp(ROUTER), lua("renamed")),
      patch("HTTP_FILTER", "INSERT_FIRST", inHttp(), lua("new")),
    );
    expect(httpFilters(result)).toEqual(["new", ...own]);
    expect(result.said).toEqual([expect.stringContaining(`[0]: cannot be merged into ${ROUTER}`)]);
  });

  test("one that would follow the router goes before it", () => {
    const result = patchedBy(...["a", "b"].map((name) => patch("HTTP_FILTER", "ADD", inHttp(), lua(name))));
    expect(httpFilters(result).slice(-3)).toEqual(["a", "b", ROUTER]);
    expect(result.said).toEqual([expect.stringContaining("[0]: would put a filter after"), expect.any(String)]);
  });

  test("filterClass places an addition", () => {
    const rbac = { name: "envoy.filters.http.rbac", typed_config: type("filters.http.rbac.v3.RBAC") };
    const add = (name) => patch("HTTP_FILTER", "ADD", inHttp(), lua(name), { filterClass: name });
    const result = patchedBy(
      patch("HTTP_FILTER", "INSERT_FIRST", inHttp(), rbac),
      ...["STATS", "AUTHZ", "AUTHN"].map(add),
    );
    const order = ["AUTHN", rbac.name, "AUTHZ", FAULT, "STATS", ROUTER];
    expect(httpFilters(result).filter((name) => order.includes(name))).toEqual(order);
    expect(result.said).toEqual([]);
  });

  test("the router may be taken out only if it is put back", () => {
    const removal = patch("HTTP_FILTER", "REMOVE", inHttp(ROUTER));
    const first = patch("HTTP_FILTER", "INSERT_FIRST", inHttp(), lua("new"));
    const without = patchedBy(removal, first);
    expect(httpFilters(without)).toEqual(["new", ...own]);
    expect(without.said).toEqual([
      expect.stringMatching(/\[0\]: is left out of the listener 0.0.0.0_80.*not a terminal/),
    ]);
    const router = { name: "mine", typed_config: type("filters.http.router.v3.Router") };
    const again = patchedBy(removal, patch("HTTP_FILTER", "ADD", inHttp(), router));
    expect(httpFilters(again)).toEqual([...own.slice(0, -1), "mine"]);
    expect(again.said).toEqual([]);
  });
});

describe("network filters", () => {
  const before = tcpFilters(plain).slice(0, -1);

  test.each([
    ["INSERT_BEFORE", TCP_PROXY, limit, [...before, "limit", TCP_PROXY]],
    ["ADD", undefined, limit, [...before, "limit", TCP_PROXY]],
    ["REPLACE", TCP_PROXY, echo, [...before, "echo"]],
    ["INSERT_FIRST", undefined, echo, [...before, TCP_PROXY]],
  ])("%s at %s of %j", (operation, anchor, value, expected) => {
    expect(tcpFilters(patchedBy(patch("NETWORK_FILTER", operation, inTcp(anchor), value)))).toEqual(expected);
  });

  test("a merge appends to lists, replaces durations and keeps the rest", () => {
    const typed_config = { ...MANAGER_TYPE, upgrade_configs: [{ upgrade_type: "CONNECT" }], via: "luff" };
    const timeout = (request_timeout) => ({ typed_config: { ...MANAGER_TYPE, request_timeout } });
    const values = [{ typed_config }, timeout("1.5s"), timeout("2s")];
    const { listeners } = patchedBy(...values.map((value) => patch("NETWORK_FILTER", "MERGE", inHttp(), value)));
    const [old] = managersOf(plain.listeners[HTTP]);
    expect(managersOf(listeners[HTTP])).toEqual([
      {
        ...old,
        via: "luff",
        requestTimeout: "2s",
        upgradeConfigs: [...old.upgradeConfigs, { upgradeType: "CONNECT" }],
      },
    ]);
  });

  test("a listener asks for the route table that a merge names, and for none that it holds", () => {
    const asks = (fields) => {
      const { plane } = patchedBy(
        patch("NETWORK_FILTER", "MERGE", inHttp(), { typed_config: { ...MANAGER_TYPE, ...fields } }),
      );
      return plane.snapshot(plane.proxyOf("shop", "till")).listeners.find(({ name }) => name === HTTP).needs;
    };
    expect(asks({ via: "luff" })).toEqual(["80"]);
    expect(asks({ rds: { route_config_name: "other" } })).toEqual(["other"]);
    expect(asks({ rds: { config_source: { path_config_source: { path: "/routes" } } } })).toEqual([]);
    expect(asks({ route_config: { name: "inline" } })).toEqual([]);
  });
});

describe("chains", () => {
  const marked = (listener) =>
    chainsOf(patchedBy(patch("FILTER_CHAIN", "MERGE", { listener }, { name: "marked" })).listeners.virtualInbound)
      .filter(({ name }) => name === "marked")
      .map(({ filterChainMatch }) => filterChainMatch);
  const all = chainsOf(plain.listeners.virtualInbound);

  test.each([
    [{ portNumber: 8080 }, ({ destinationPort }) => destinationPort === 8080],
    [{ filterChain: { destinationPort: 5432 } }, ({ destinationPort }) => destinationPort === 5432],
    [{ filterChain: { name: "0.0.0.0_5432" } }, ({ destinationPort }) => destinationPort === 5432],
    [{ filterChain: { transportProtocol: "tls" } }, ({ transportProtocol }) => transportProtocol === "tls"],
    [
      { filterChain: { applicationProtocols: "istio,istio-h2" } },
      ({ applicationProtocols: own = [] }) => own.includes("istio") && own.includes("istio-h2"),
    ],
  ])("%j matches its own", (listener, isOwn) => {
    const expected = all.map(({ filterChainMatch }) => filterChainMatch).filter(isOwn);
    expect(expected).not.toEqual([]);
    expect(marked(listener)).toEqual(expected);
  });

  test("a transport socket is merged into the one of its name", () => {
    const typed_config = { ...type("transport_sockets.tls.v3.DownstreamTlsContext"), session_timeout: "60s" };
    const value = { name: "ignored", transport_socket: { name: "envoy.transport_sockets.tls", typed_config } };
    const match = { listener: { portNumber: 8080, filterChain: { transportProtocol: "tls" } } };
    const of = ({ listeners }) =>
      chainsOf(listeners.virtualInbound).find((it) => it.name === "0.0.0.0_8080" && it.transportSocket);
    expect(of(patchedBy(patch("FILTER_CHAIN", "MERGE", match, value))).transportSocket.typedConfig).toEqual({
      ...of(plain).transportSocket.typedConfig,
      sessionTimeout: "60s",
    });
  });

  test("one is added unless it matches what another does", () => {
    const add = (name, ...server_names) =>
      patch("FILTER_CHAIN", "ADD", inTcp(), { name, filter_chain_match: { server_names }, filters: [echo] });
    const { listeners, said } = patchedBy(add("a", "a.test", "b.test"), add("b", "b.test"), add("c", "c.test"));
    expect(names(chainsOf(listeners[TCP])).filter(Boolean)).toEqual(["a", "c"]);
    expect(said).toEqual([expect.stringMatching(/\[1\]: is left out .* match the same connections/)]);
  });

  test("a listener's last is not removed", () => {
    const { listeners, said } = patchedBy(patch("FILTER_CHAIN", "REMOVE", { listener: { name: TCP } }));
    expect(listeners[TCP]).toEqual(plain.listeners[TCP]);
    expect(said).toEqual([expect.stringContaining("there is no filter chain")]);
  });

  test("the default chain is patched and removed like any other", () => {
    expect(plain.listeners[HTTP].defaultFilterChain.name).toBe("PassthroughFilterChain");
    const match = { listener: { name: HTTP, filterChain: { name: "PassthroughFilterChain" } } };
    expect(patchedBy(patch("FILTER_CHAIN", "REMOVE", match)).listeners[HTTP].defaultFilterChain).toBeUndefined();
    const { listeners } = patchedBy(patch("NETWORK_FILTER", "INSERT_FIRST", match, limit));
    expect(listeners[HTTP].defaultFilterChain.filters[0].name).toBe("limit");
  });
});

describe("listeners", () => {
  const merge = (match) => patch("LISTENER", "MERGE", match, { name: "ignored", per_connection_buffer_limit_bytes: 7 });
  const limited = (match) =>
    names(Object.values(patchedBy(merge(match)).listeners).filter((it) => it.perConnectionBufferLimitBytes === 7));

  test.each([
    [{ context: "SIDECAR_INBOUND" }, ["virtualInbound"]],
    [{ context: "SIDECAR_OUTBOUND" }, [HTTP, TCP, "virtualOutbound"]],
    [{ context: "GATEWAY" }, []],
    [{ listener: { portNumber: 5432 } }, [TCP]],
    [{ listener: { name: "virtualOutbound" } }, ["virtualOutbound"]],
  ])("%j matches %j", (match, expected) => {
    expect(limited(match)).toEqual(expected);
  });

  const add = (name, port_value, address = "0.0.0.0") =>
    patch(
      "LISTENER",
      "ADD",
      {},
      { name, address: { socket_address: { address, port_value } }, filter_chains: [{ filters: [echo] }] },
    );

  test("one is added only at a free name and address, and no other patch touches it", () => {
    const { listeners, said } = patchedBy(
      add("a", 1),
      add("a", 2),
      add("b", 1),
      add("c", 80),
      add("d", 15006),
      merge({}),
    );
    expect(Object.keys(listeners).filter((name) => !plain.listeners[name])).toEqual(["a"]);
    expect(listeners.a.perConnectionBufferLimitBytes).toBeUndefined();
    expect(said.map((line) => line.replace(/: is left out.*it:/, ""))).toEqual([
      "spec.configPatches[1] the name a is taken",
      "spec.configPatches[2] the listener a has the same address",
      "spec.configPatches[3] the listener 0.0.0.0_80 has the same address",
      "spec.configPatches[4] the listener virtualInbound has the same address",
    ]);
  });

  test("a removed one leaves its name and address free", () => {
    const { listeners, routes } = patchedBy(
      add(HTTP, 80),
      patch("LISTENER", "REMOVE", { listener: { portNumber: 80 } }),
    );
    expect(names(listeners[HTTP].filterChains[0].filters)).toEqual(["echo"]);
    expect(routes).toEqual({});
  });

  test("MERGE_AND_REPLACE_LIST replaces its chains", () => {
    const value = { filter_chains: [{ filters: [echo] }] };
    expect(tcpFilters(patchedBy(patch("LISTENER", "MERGE_AND_REPLACE_LIST", inTcp(), value)))).toEqual(["echo"]);
  });

  test("its own filters are inserted, merged and removed by name", () => {
    const at = (listenerFilter) => ({ context: "SIDECAR_INBOUND", listener: { listenerFilter } });
    const [tls, http] = ["tls", "http"].map((name) => `envoy.filters.listener.${name}_inspector`);
    const proxy = { name: "proxy", typed_config: type("filters.listener.proxy_protocol.v3.ProxyProtocol") };
    const typed_config = { ...type("filters.listener.tls_inspector.v3.TlsInspector"), enable_ja3_fingerprinting: true };
    const { listeners, said } = patchedBy(
      patch("LISTENER_FILTER", "INSERT_BEFORE", at(tls), proxy),
      patch("LISTENER_FILTER", "MERGE", at(tls), { typed_config }),
      patch("LISTENER_FILTER", "REMOVE", at(http)),
    );
    expect(listeners.virtualInbound.listenerFilters.slice(1)).toMatchObject([
      { name: "proxy" },
      { name: tls, typedConfig: { enableJa3Fingerprinting: true } },
    ]);
    expect(said).toEqual([]);
  });
});

test("an extension's configuration is served, the first of a name", () => {
  const { plane, said } = patchedBy(
    ...["-- 1", "-- 2"].map((code) => patch("EXTENSION_CONFIG", "ADD", {}, lua("mine", code))),
  );
  const { extensions } = plane.snapshot(plane.proxyOf("shop", "till"));
  expect(extensions.map(({ name, origins }) => [name, origins[0].field])).toEqual([["mine", "spec.configPatches[0]"]]);
  expect(said).toEqual([expect.stringContaining("the name mine is taken")]);
});
