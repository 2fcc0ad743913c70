import { expect, test } from "vitest";
import { censusOf } from "../../core/resolve/census.ts";
import { read } from "../ingest/read.ts";
import { manifest, planeOf, pod, put, rendered, service } from "../support/mesh.ts";

const BASE = [pod("shop/web", "10.0.0.1"), service("shop/till", "10.96.0.1")];
const TO_TILL = "route: [{ destination: { host: till } }]";
const root = (route) =>
  manifest("VirtualService", "shop/root", `hosts: [till], http: [{ ${route} }, { name: last, ${TO_TILL} }]`);
const delegate = (http, id = "shop/lent", rest = "") => manifest("VirtualService", id, `http: [${http}], ${rest}`);
const routesOf = (plane) => rendered(plane, "shop/web").site("80", "till").routes;
const warnings = (plane) => plane.diagnostics().map(({ source }) => `${source.name} ${source.field}`);

const joined = (outer, inner) =>
  planeOf([
    ...BASE,
    root(`match: [{ ${outer} }], delegate: { name: lent }`),
    delegate(`{ name: lent, match: [{ ${inner} }], ${TO_TILL} }`),
  ]);

test.each([
  ["uri: { prefix: /a }", "uri: { prefix: /a/b }", { prefix: "/a/b" }],
  ["uri: { prefix: /a }", "uri: { exact: /ab }", { path: "/ab" }],
  ["uri: { regex: /a.* }", "method: { exact: GET }", { safeRegex: { regex: "/a.*" }, headers: [{ name: ":method" }] }],
  [
    "headers: { a: { prefix: x }, b: { exact: b } }",
    "headers: { a: { exact: xy } }",
    { headers: [{ stringMatch: { exact: "xy" } }, { stringMatch: { exact: "b" } }] },
  ],
])("%s and %s join", (outer, inner, match) => {
  const plane = joined(outer, inner);
  expect(routesOf(plane)).toMatchObject([{ name: "lent", match }, { name: "last" }]);
  expect(warnings(plane)).toEqual([]);
});

test.each([
  ["uri: { prefix: /a/b }", "uri: { prefix: /a }"],
  ["uri: { exact: /a }", "uri: { prefix: /a }"],
  ["uri: { prefix: /a }", "uri: { regex: /a.* }"],
  ["uri: { prefix: /a }", "uri: { prefix: /a }, ignoreUriCase: true"],
  ["queryParams: { a: { exact: x } }", "queryParams: { a: {} }"],
  ["port: 80", "port: 81"],
  ["sourceLabels: { app: a }", "sourceLabels: { app: b }"],
  ["gateways: [edge]", "gateways: [mesh]"],
])("%s does not hand over %s, and that is reported", (outer, inner) => {
  const plane = joined(outer, inner);
  expect(routesOf(plane).map(({ name }) => name)).toEqual(["last"]);
  expect(warnings(plane)).toEqual(["lent spec.http[0]"]);
});

test("a delegate's route takes from the root what it does not set", () => {
  const settings = "timeout: 3s, retries: { attempts: 7 }, rewrite: { authority: a.test }";
  const plane = planeOf([
    ...BASE,
    root(`name: root, match: [{ uri: { prefix: /a } }], delegate: { name: lent }, ${settings}`),
    delegate(
      `{ name: own, match: [{ uri: { exact: /a } }], timeout: 1s, rewrite: { uri: /b }, ${TO_TILL} }, { ${TO_TILL} }`,
    ),
  ]);
  const [own, rest] = routesOf(plane);
  expect(own).toMatchObject({ name: "root-own", route: { timeout: "1s", retryPolicy: { numRetries: 7 } } });
  expect(own.route).not.toHaveProperty("hostRewriteLiteral");
  expect(rest).toMatchObject({ match: { prefix: "/a" }, route: { timeout: "3s", hostRewriteLiteral: "a.test" } });
});

test("a delegate counts once it exists and is exported to the root's namespace", () => {
  const plane = planeOf([...BASE, root("delegate: { name: lent, namespace: far }")]);
  const lend = (to) => put(plane, [delegate(`{ name: lent, ${TO_TILL} }`, "far/lent", `exportTo: [${to}]`)]);
  const state = () => [routesOf(plane)[0].route.cluster, ...warnings(plane)];
  const without = ["outbound|80||till.shop.svc.cluster.local", "root spec.http[0].delegate"];
  expect(state()).toEqual(without);
  lend(".");
  expect(state()).toEqual(without);
  lend("shop");
  expect(state()).toEqual(["outbound|80||till.far.svc.cluster.local"]);
});

test("a set that stops delegating is replaced", () => {
  const plane = joined("uri: { prefix: /a }", "");
  put(plane, [root(`name: plain, ${TO_TILL}`)]);
  expect(routesOf(plane).map(({ name }) => name)).toEqual(["plain"]);
});

test("the census counts what delegation multiplies out to", () => {
  const matches = (count) => Array.from({ length: count }, (_, at) => `{ headers: { h${at}: {} } }`).join();
  const texts = [
    root(`match: [${matches(3)}], delegate: { name: lent }`),
    delegate(`{ match: [${matches(5)}], ${TO_TILL} }`),
  ];
  // The root's last route and the delegate's own matches count too.
  expect(censusOf(texts.map((text) => read(text).facts)).routes).toBe(3 * 5 + 1 + 5);
});
