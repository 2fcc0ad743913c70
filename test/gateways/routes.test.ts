import { expect, test } from "vitest";
import { openAds } from "../support/ads.ts";
import { created, manifest, planeOf, put } from "../support/mesh.ts";
import { BASE, edge, gateway, https, routes, server, to } from "./support.ts";

const serving = (...hosts) => gateway("shop/gw", server("HTTP", 80, hosts));
const sites = (...manifests) => edge(manifests).sites("http.80");
const path = (prefix, host) => `{ match: [{ uri: { prefix: ${prefix} } }], ${to(host)} }`;

test("a host is the narrower of the server's and the route's", () => {
  expect(sites(serving("*.a.test", "one.b.test"), routes("shop/in", ["x.a.test", "*.b.test", "c.test"]))).toEqual({
    "x.a.test": ["till"],
    "one.b.test": ["till"],
  });
});

test("a server's namespace and a route's exportTo each keep routes out", () => {
  const exported = (id, host, exportTo) => routes(id, host, `exportTo: [${exportTo}], http: [{ ${to("till")} }]`);
  expect(
    Object.keys(
      sites(
        serving("./*.own.test", "*.any.test"),
        routes("shop/own", "a.own.test"),
        routes("bank/intruder", "b.own.test"),
        exported("bank/private", "a.any.test", "."),
        exported("bank/shared", "b.any.test", "istio-system"),
      ),
    ),
  ).toEqual(["a.own.test", "b.any.test"]);
});

test("the routes of one host are joined oldest first, catch-alls last, whatever its case", () => {
  expect(
    sites(
      serving("*"),
      routes("shop/new", "A.test", `http: [${path("/new", "cart")}]`, created(2021)),
      routes(
        "shop/old",
        "a.test",
        `http: [${path("/old", "till")}, { directResponse: { status: 418 } }]`,
        created(2020),
      ),
    ),
  ).toEqual({ "a.test": ["till", "cart", 418] });
});

test("hosts with the same routes share a virtual host", () => {
  const { tables } = edge([serving("*"), routes("shop/in", ["a.test", "long.a.test", "*.b.test"])]);
  expect(tables["http.80"].virtualHosts).toMatchObject([
    { name: "long.a.test:80", domains: ["long.a.test", "a.test", "*.b.test"] },
  ]);
});

test("a match goes by the port and the gateway that its server was written with", () => {
  const only = (condition, host) => `{ match: [{ ${condition} }], ${to(host)} }`;
  const sent = edge([
    manifest("Service", "istio-system/edge", "selector: { app: edge }, ports: [{ port: 80, targetPort: 8080 }]"),
    gateway("shop/gw", [server("HTTP", 80, "a.test"), server("HTTP", 8080, "b.test"), server("HTTP", 80, "c.test")]),
    routes("shop/in", ["a.test", "b.test"], `http: [${only("port: 80", "till")}, ${only("port: 8080", "cart")}]`),
    routes("shop/elsewhere", "c.test", `http: [${only("gateways: [mesh]", "till")}]`),
  ]);
  expect(sent.sites("http.8080")).toEqual({ "a.test": ["till"], "b.test": ["cart"] });
});

test("a redirect needs no route, and leaves HTTPS alone", () => {
  const redirect = server("HTTP", 80, ["a.test", "./b.test"], "tls: { httpsRedirect: true }");
  const sent = edge([gateway("shop/gw", [redirect, https("a.test")]), routes("shop/in", "a.test")]);
  expect(sent.sites("http.80")).toEqual({ "a.test": "redirect", "b.test": "redirect" });
  expect(sent.sites("https.443.p1.gw.shop")).toEqual({ "a.test": ["till"] });
});

test("a Gateway API listener with no route leaves its hosts to a wider one", () => {
  const api = (kind, name, spec) =>
    manifest(kind, `istio-system/${name}`, spec).replace("v1", "gateway.networking.k8s.io/v1");
  const listener = (name, hostname) => `{ name: ${name}, port: 80, protocol: HTTP, hostname: "${hostname}" }`;
  expect(
    sites(
      manifest("Service", "istio-system/front-istio", "selector: { app: edge }, ports: [{ port: 80 }]"),
      api(
        "Gateway",
        "front",
        `gatewayClassName: istio, listeners: [${listener("wide", "*.test")}, ${listener("own", "*.a.test")}]`,
      ),
      api("HTTPRoute", "in", 'parentRefs: [{ name: front, sectionName: wide }], hostnames: ["*.test", x.a.test]'),
    ),
  ).toEqual({ "*.test": [500] });
});

test("a Sidecar narrows nothing for a gateway", () => {
  const { clusters } = edge([manifest("Sidecar", "istio-system/all", 'egress: [{ hosts: ["./*"] }]')]);
  expect(Object.keys(clusters)).toContain("outbound|80||till.shop.svc.cluster.local");
});

test("adding, changing or removing a route encodes only its host, among many", () => {
  const team = (n, host = "till") => routes(`team-${n % 50}/in-${n}`, `host-${n}.test`, `http: [{ ${to(host)} }]`);
  const plane = planeOf([...BASE, serving("*.test"), ...Array.from({ length: 500 }, (_, n) => team(n))]);
  const ads = openAds(plane, "delta", { id: "router~10.1.0.9~edge.istio-system~istio-system.svc.cluster.local" });
  ads.ask("listeners");
  let held = new Set(ads.ask("routes", { resourceNamesSubscribe: ["http.80"] })[0].parts);
  const freshHosts = (manifests, change) => {
    put(plane, manifests, change);
    const [{ type, parts }, ...others] = ads.drain();
    expect([type, others]).toEqual(["routes", []]);
    const fresh = parts.filter((part) => !held.has(part));
    held = new Set(parts);
    return [
      ...new Set(
        Buffer.concat(fresh)
          .toString("latin1")
          .match(/host-\d+/g),
      ),
    ];
  };
  expect(freshHosts([team(500)])).toEqual(["host-500"]);
  expect(freshHosts([team(7, "cart")])).toEqual(["host-7"]);
  expect(freshHosts([], { remove: [{ kind: "VirtualService", namespace: "team-8", name: "in-8" }] })).toEqual([]);
  const another = gateway("bank/gw", server("HTTP", 80, "*"), created(1999));
  expect(freshHosts([another, routes("bank/in", "host-501.test", undefined, { gateways: "gw" })])).toEqual([
    "host-501",
  ]);
});
