import { describe, expect, test } from "vitest";
import { manifest, planeOf, pod, rendered } from "../support/mesh.ts";
import { envoyFilter, managersOf, names, patch, patchedBy, said, SHOP, TILL } from "./support.ts";

const HOST = "till.shop.svc.cluster.local:80";
const inHost = (vhost, rest = {}) => ({ routeConfiguration: { vhost, ...rest } });
const header = (key) => ({ request_headers_to_add: [{ header: { key, value: "1" } }] });
const headers = ({ requestHeadersToAdd = [] }) => requestHeadersToAdd.map(({ header }) => header.key);
const reply = (name) => ({ name, match: { prefix: `/${name}` }, direct_response: { status: 204 } });
const host = (name, ...domains) => ({ name, domains, routes: [reply("only")] });

const ROUTED = manifest(
  "VirtualService",
  "shop/till",
  `hosts: [till], http: [
    { name: moved, match: [{ uri: { prefix: /moved } }], redirect: { uri: /here } },
    { name: main, route: [{ destination: { host: till, port: { number: 80 } } }] }]`,
);

function routesWith(...patches) {
  const { site } = rendered(planeOf([...SHOP, ROUTED, envoyFilter(patches)]), "shop/till");
  return site("80", "till").routes;
}

describe("routes", () => {
  test.each([
    ["ADD", { name: "moved" }, ["moved", "main", "new"]],
    ["INSERT_AFTER", undefined, ["moved", "main", "new"]],
    ["INSERT_AFTER", {}, ["moved", "new", "main"]],
    ["INSERT_BEFORE", { action: "ROUTE" }, ["moved", "new", "main"]],
    ["INSERT_FIRST", { name: "main" }, ["new", "moved", "main"]],
    ["INSERT_FIRST", { name: "absent" }, ["moved", "main"]],
    ["REMOVE", { action: "REDIRECT" }, ["main"]],
    ["MERGE", { name: "main" }, ["moved", "new"]],
  ])("%s at %j", (operation, route, expected) => {
    expect(names(routesWith(patch("HTTP_ROUTE", operation, inHost({ name: HOST, route }), reply("new"))))).toEqual(
      expected,
    );
  });

  test("a merge of another action takes the place of the old one", () => {
    const [, main] = routesWith(patch("HTTP_ROUTE", "MERGE", inHost({ route: { name: "main" } }), reply("new")));
    expect([main.route, main.directResponse]).toEqual([undefined, { status: 204 }]);
  });

  test("a merge does not reach an inserted route", () => {
    const routes = routesWith(
      patch("HTTP_ROUTE", "INSERT_FIRST", {}, reply("new")),
      patch("HTTP_ROUTE", "MERGE", {}, header("a")),
    );
    expect(routes.map(headers)).toEqual([[], ["a"], ["a"]]);
  });
});

describe("virtual hosts", () => {
  test("lists grow with MERGE, and are replaced with MERGE_AND_REPLACE_LIST", () => {
    const merge = (operation, key) => patch("VIRTUAL_HOST", operation, inHost({ domainName: "till" }), header(key));
    const { site } = patchedBy(merge("MERGE", "a"), merge("MERGE_AND_REPLACE_LIST", "b"), merge("MERGE", "c"));
    expect([headers(site("80", "till")), headers(site("80", "cart"))]).toEqual([["b", "c"], []]);
  });

  test("later patches see what a replacement is called", () => {
    const { site } = patchedBy(
      patch("VIRTUAL_HOST", "REPLACE", inHost({ name: HOST }), host("other", "other.test")),
      patch("HTTP_ROUTE", "MERGE", inHost({ domainName: "other.test" }), header("a")),
    );
    expect(site("80", "till")).toBeUndefined();
    expect(site("80", "other.test").routes.map(headers)).toEqual([["a"]]);
  });

  test("a patch that repeats a domain is left out, and no other", () => {
    const add = (...args: [string, string]) =>
      patch("VIRTUAL_HOST", "ADD", { context: "SIDECAR_OUTBOUND" }, host(...args));
    const { routes, said } = patchedBy(add("a", "a.test"), add("b", "TILL"), add("c", "a.test"), add("d", "d.test"));
    expect(names(routes["80"].virtualHosts).slice(-3)).toEqual(["allow_any", "a", "d"]);
    expect(said).toEqual([
      expect.stringMatching(/\[1\]: is left out of the route table 80.* the domain till is there twice/),
      expect.stringMatching(/\[2\]: .* the domain a.test is there twice/),
    ]);
  });

  test("a removed host's domains are free", () => {
    const { site } = patchedBy(
      patch("VIRTUAL_HOST", "ADD", { routeConfiguration: { portNumber: 80 } }, host("mine", "till")),
      patch("VIRTUAL_HOST", "REMOVE", inHost({ name: HOST })),
    );
    expect(site("80", "till").name).toBe("mine");
  });
});

test.each([
  [{ context: "SIDECAR_INBOUND" }, ["InboundPassthroughCluster", "inbound|8080||"]],
  [{ routeConfiguration: { portNumber: 8080 } }, ["inbound|8080||"]],
  [{ routeConfiguration: { portNumber: 80 } }, ["80"]],
  [{ routeConfiguration: { name: "80" } }, ["80"]],
  [{ context: "SIDECAR_OUTBOUND" }, ["80"]],
])("%j matches the sidecar's tables %j", (match, expected) => {
  const { routes, listeners } = patchedBy(patch("ROUTE_CONFIGURATION", "MERGE", match, header("a")));
  const tables = [...Object.values(routes), ...managersOf(listeners.virtualInbound).map((it) => it.routeConfig)];
  expect([...new Set(names(tables.filter((table) => headers(table).length > 0)))].toSorted()).toEqual(expected);
});

describe("a gateway", () => {
  const EDGE = [
    ...SHOP,
    pod("shop/edge", "10.1.0.9", "istio: ingressgateway"),
    manifest(
      "Service",
      "shop/edge",
      `clusterIP: 10.96.0.9, selector: { istio: ingressgateway },
      ports: [{ name: http, port: 80, targetPort: 8080 }, { name: https, port: 443, targetPort: 8443 }]`,
    ),
    manifest(
      "Gateway",
      "shop/door",
      `selector: { istio: ingressgateway }, servers: [
      { port: { number: 80, name: http, protocol: HTTP }, hosts: ["*"] },
      { port: { number: 443, name: safe, protocol: HTTPS }, hosts: ["*"],
        tls: { mode: SIMPLE, serverCertificate: /cert, privateKey: /key } }]`,
    ).replace(/^apiVersion: .*/, "apiVersion: networking.istio.io/v1"),
  ];
  const SAFE = "https.443.safe.door.shop";

  test.each([
    [{}, ["http.8080", SAFE]],
    [{ portNumber: 80 }, ["http.8080"]],
    [{ portNumber: 8080 }, []],
    [{ portNumber: 443 }, [SAFE]],
    [{ portName: "safe" }, [SAFE]],
    [{ gateway: "shop/door" }, [SAFE]],
  ])("%j matches its tables %j", (routeConfiguration, expected) => {
    const plane = planeOf([
      ...EDGE,
      envoyFilter([patch("ROUTE_CONFIGURATION", "MERGE", { context: "GATEWAY", routeConfiguration }, header("a"))]),
    ]);
    const { routes } = rendered(plane, "shop/edge", { role: "router" });
    expect(names(Object.values(routes).filter((table) => headers(table).length > 0))).toEqual(expected);
    expect(said(plane)).toHaveLength(expected.length > 0 ? 0 : 1);
  });

  test("takes no sidecar's patch", () => {
    const plane = planeOf([...EDGE, envoyFilter([patch("CLUSTER", "REMOVE", { context: "SIDECAR_OUTBOUND" })])]);
    expect(rendered(plane, "shop/edge", { role: "router" }).outbound).toContain(TILL);
    expect(rendered(plane, "shop/till").outbound).toEqual([]);
  });
});
