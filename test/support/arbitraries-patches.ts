import * as fc from "fast-check";
import { MANAGER, MANAGER_TYPE, lua, ROUTER, TCP_PROXY, type } from "../patches/support.ts";
import * as any from "./arbitraries-names.ts";
import { manifest, maybe, pick, seldom } from "./arbitraries-names.ts";

const INSERTIONS = ["ADD", "INSERT_FIRST", "INSERT_BEFORE", "INSERT_AFTER"];
const MERGES = ["MERGE", "MERGE_AND_REPLACE_LIST"];

const patch = (applyTo, match, operations, ...values) =>
  fc.record({
    applyTo: pick(applyTo),
    match: fc.record({
      context: maybe(pick("ANY", "SIDECAR_INBOUND", "SIDECAR_OUTBOUND", "GATEWAY")),
      proxy: fc.oneof(
        { arbitrary: pick(undefined), weight: 7 },
        pick({ proxyVersion: "^1\\." }, { metadata: { A: "a" } }),
      ),
      ...match,
    }),
    patch: fc.record({
      operation: pick(...operations),
      value: pick(...values),
      filterClass: seldom(pick("AUTHN", "AUTHZ", "STATS")),
    }),
  });

const port = seldom(fc.oneof(any.portNumber, any.targetPort));
const listener = (more = {}) => ({ listener: fc.record({ portNumber: port, ...more }) });
const chain = (filter?) =>
  listener({ filterChain: fc.record({ transportProtocol: seldom(pick("tls")), filter: filter ?? pick(undefined) }) });
const table = (route?) => ({
  routeConfiguration: fc.record({
    portNumber: port,
    vhost: maybe(fc.record({ domainName: seldom(any.exactHost), route: route ?? pick(undefined) })),
  }),
});
const cluster = {
  cluster: fc.record({ portNumber: port, service: maybe(any.serviceHost), subset: seldom(any.subsetName) }),
};

const header = (key) => ({ response_headers_to_add: [{ header: { key, value: "1" } }] });
const route = { name: "added", match: { prefix: "/added" }, direct_response: { status: 204 } };
const host = (domain) => ({ name: domain, domains: [domain], routes: [route] });
const echo = { name: "echo", typed_config: type("filters.network.echo.v3.Echo") };
const limit = {
  name: "limit",
  typed_config: {
    ...type("filters.network.connection_limit.v3.ConnectionLimit"),
    stat_prefix: "limit",
    max_connections: 9,
  },
};
const manager = { name: MANAGER };

// Each value is valid on its own, so whatever Envoy would refuse comes of combining them, which Luff must settle.
const configPatch = fc.oneof(
  patch(
    "CLUSTER",
    cluster,
    [...MERGES, "MERGE", "REMOVE"],
    { connect_timeout: "3s" },
    { per_connection_buffer_limit_bytes: 4096 },
  ),
  patch(
    "CLUSTER",
    {},
    ["ADD"],
    { name: "added" },
    { name: "added", connect_timeout: "1s" },
    { name: "BlackHoleCluster" },
  ),
  patch("LISTENER", listener(), [...MERGES, "REMOVE"], { per_connection_buffer_limit_bytes: 4096 }),
  patch("LISTENER_FILTER", listener(), INSERTIONS, {
    name: "proxy",
    typed_config: type("filters.listener.proxy_protocol.v3.ProxyProtocol"),
  }),
  patch(
    "FILTER_CHAIN",
    chain(),
    ["ADD"],
    { filters: [echo] },
    { filter_chain_match: { destination_port: 9 }, filters: [echo] },
  ),
  patch("FILTER_CHAIN", chain(), ["MERGE", "REMOVE"], { transport_socket_connect_timeout: "5s" }),
  patch("NETWORK_FILTER", chain(maybe(pick(manager, { name: TCP_PROXY }))), [...INSERTIONS, "REMOVE"], limit, echo),
  patch("NETWORK_FILTER", chain(maybe(pick(manager))), ["MERGE"], { typed_config: { ...MANAGER_TYPE, via: "luff" } }),
  patch(
    "HTTP_FILTER",
    chain(fc.record({ name: pick(MANAGER), subFilter: maybe(fc.record({ name: pick(ROUTER, "a") })) })),
    [...INSERTIONS, "MERGE", "REMOVE"],
    lua("a"),
    lua("b"),
  ),
  patch("ROUTE_CONFIGURATION", table(), MERGES, header("x-a"), header("x-b")),
  patch("VIRTUAL_HOST", table(), [...MERGES, "REMOVE"], header("x-a"), { domains: ["added.test"] }),
  patch("VIRTUAL_HOST", table(), ["ADD", "REPLACE"], host("added.test"), host("till"), host("*")),
  patch(
    "HTTP_ROUTE",
    table(maybe(pick({ name: "default" }, { action: "ROUTE" }))),
    [...INSERTIONS, ...MERGES, "REMOVE"],
    route,
  ),
  patch("EXTENSION_CONFIG", {}, ["ADD"], lua("a"), lua("a", "-- other")),
);

export const EnvoyFilter = manifest(
  "networking.istio.io/v1alpha3",
  "EnvoyFilter",
  { name: any.ruleName, namespace: any.namespace },
  {
    spec: fc.record({
      workloadSelector: seldom(fc.record({ labels: any.selector })),
      priority: seldom(pick(-1, 1)),
      configPatches: fc.array(configPatch, { minLength: 1, maxLength: 5 }),
    }),
  },
);
