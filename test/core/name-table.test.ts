import { expect, test } from "vitest";
import { snapshotToJson } from "../../core/index.ts";
import { openAds } from "../support/ads.ts";
import { manifest, planeOf, pod, put, service } from "../support/mesh.ts";

const BASE = [pod("shop/web", "10.0.0.1"), pod("bank/web", "10.0.1.1"), service("shop/till", "10.96.0.1")];
const TILL = "till.shop.svc.cluster.local";
const HTTP = "ports: [{ name: http, number: 80, protocol: HTTP }]";
const entry = (id, spec, options) => manifest("ServiceEntry", id, `${HTTP}, ${spec}`, options);
const member = (name, ip, options) => pod(`shop/${name}`, ip, "app: db", { spec: "subdomain: db", ...options });

function tableOf(manifests, from = "shop/web", overrides = {}) {
  const plane = planeOf([...BASE, ...manifests]);
  const proxy = { ...plane.proxyOf(...from.split("/")), capturesDns: true, ...overrides };
  return snapshotToJson(plane.snapshot(proxy)).names[0].table ?? {};
}

const ipsOf = (table) => Object.fromEntries(Object.entries(table).map(([name, { ips }]) => [name, ips]));

test("a Service has its address and its short name, and an alias has nothing", () => {
  const alias = manifest("Service", "shop/alias", `type: ExternalName, externalName: ${TILL}`);
  expect(tableOf([alias])).toEqual({
    [TILL]: { ips: ["10.96.0.1"], registry: "Kubernetes", shortname: "till", namespace: "shop" },
  });
});

test("entries give the addresses that they list or were allocated, but no blocks", () => {
  const allocated =
    "status: { addresses: [{ host: b.test, value: 240.240.0.1 }, { host: b.test, value: '2001:2::1' }] }";
  const table = tableOf([
    entry("shop/a", "hosts: [a.test], addresses: [192.0.2.1, 198.51.100.0/24]"),
    entry("shop/again", "hosts: [a.test], addresses: [192.0.2.2]"),
    entry("shop/b", "hosts: [b.test], resolution: DNS", { rest: allocated }),
    entry("shop/c", "hosts: [c.test], resolution: DNS"),
  ]);
  expect(ipsOf(table)).toEqual({
    [TILL]: ["10.96.0.1"],
    "a.test": ["192.0.2.1", "192.0.2.2"],
    "b.test": ["240.240.0.1"],
  });
  expect(table["a.test"].registry).toBe("External");
});

test("a headless Service gives its ready pods, each under its own name too", () => {
  const table = tableOf([
    service("shop/db", "None"),
    member("db-0", "10.0.0.2"),
    member("db-1", "10.0.0.3", { spec: "hostname: leader, subdomain: db" }),
    member("db-2", "10.0.0.4", { ready: false }),
    member("db-3", "10.0.0.5", { spec: "subdomain: elsewhere" }),
  ]);
  expect(ipsOf(table)).toEqual({
    [TILL]: ["10.96.0.1"],
    "db.shop.svc.cluster.local": ["10.0.0.2", "10.0.0.3", "10.0.0.5"],
    "db-0.db.shop.svc.cluster.local": ["10.0.0.2"],
    "db-3.elsewhere.shop.svc.cluster.local": ["10.0.0.5"],
    "leader.db.shop.svc.cluster.local": ["10.0.0.3"],
  });
  expect(table["leader.db.shop.svc.cluster.local"].shortname).toBe("leader.db");
});

test("a headless Service's pod with an address of each family is listed with both", () => {
  const both = member("db-0", "10.0.0.2").replace("podIP:", 'podIPs: [{ ip: 10.0.0.2 }, { ip: "fd00::2" }], podIP:');
  const table = ipsOf(tableOf([service("shop/db", "None"), both]));
  expect(table["db.shop.svc.cluster.local"]).toEqual(["10.0.0.2", "fd00::2"]);
  expect(table["db-0.db.shop.svc.cluster.local"]).toEqual(["10.0.0.2", "fd00::2"]);
});

test("a dual-stack Service has the addresses that the proxy is served in", () => {
  const dual = [manifest("Service", "shop/dual", 'clusterIPs: [10.96.0.2, "fd00:96::2"], ports: [{ port: 80 }]')];
  const ips = (addresses, config) =>
    tableOf(dual, "shop/web", { name: "vm", addresses, config })["dual.shop.svc.cluster.local"].ips;
  expect(ips(["fd00::9"])).toEqual(["fd00:96::2"]);
  expect(ips(["10.9.9.9", "fd00::9"])).toEqual(["10.96.0.2"]);
  expect(ips(["10.9.9.9", "fd00::9"], { proxyMetadata: { ISTIO_DUAL_STACK: "true" } })).toEqual([
    "10.96.0.2",
    "fd00:96::2",
  ]);
});

test("a proxy is not told of what exportTo or its Sidecar hides", () => {
  const own = entry("shop/own", "hosts: [own.test], addresses: [192.0.2.1], exportTo: [.]");
  expect(Object.keys(tableOf([own])).toSorted()).toEqual(["own.test", TILL]);
  expect(Object.keys(tableOf([own], "bank/web"))).toEqual([TILL]);
  const sidecar = manifest("Sidecar", "shop/default", "egress: [{ hosts: [./own.test] }]");
  expect(Object.keys(tableOf([own, sidecar]))).toEqual(["own.test"]);
});

test.each(["delta", "sotw"])("over %s, proxies share one table, and a change encodes one host", (protocol) => {
  const plane = planeOf([...BASE, service("shop/cart", "10.96.0.2"), pod("shop/a", "10.0.0.2", "app: till")]);
  const streams = ["shop", "bank"].map((namespace) =>
    openAds(plane, protocol, {
      id: `sidecar~10.9.9.9~vm.${namespace}~${namespace}.svc.cluster.local`,
      metadata: { DNS_CAPTURE: "true" },
    }),
  );
  for (const { ask, send } of streams) send("names", { responseNonce: ask("names")[0].nonce });
  expect(plane.encoded.names).toBe(2);

  put(plane, [pod("shop/b", "10.0.0.3", "app: till")]);
  expect(streams.flatMap(({ drain }) => drain())).toEqual([]);

  put(plane, [service("shop/new", "10.96.0.3")]);
  expect(streams.map(({ drain }) => drain().map(({ type }) => type))).toEqual([["names"], ["names"]]);
  expect(plane.encoded.names).toBe(3);
});
