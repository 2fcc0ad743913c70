import { describe, expect, test } from "vitest";
import { planeOf, pod, put, rendered } from "../support/mesh.ts";
import { envoyFilter, inHttp, lua, patch, said, SHOP, TILL } from "./support.ts";

/** A patch that appends its name to a list, so that the list tells which applied, and in what order. */
const mark = (name, match = {}) =>
  patch("CLUSTER", "MERGE", { cluster: { name: TILL }, ...match }, { health_checks: [{ event_log_path: name }] });
const marking = (id, spec = {}) => envoyFilter([mark(id)], { id, ...spec });
const marks = (plane, id = "shop/till", proxy = {}) =>
  (rendered(plane, id, proxy).clusters[TILL].healthChecks ?? []).map(({ eventLogPath }) => eventLogPath);
const since = (year) => ({ metadata: { creationTimestamp: `${year}-01-01T00:00:00Z` } });

test("filters apply by priority, then the root's first, then by age and name", () => {
  const order = {
    "shop/early": { priority: -1, ...since(2030) },
    "istio-system/root": since(2029),
    "shop/old": since(2020),
    "shop/a": since(2021),
    "shop/b": since(2021),
    "istio-system/late": { priority: 1, ...since(2000) },
  };
  const filters = Object.entries(order).map(([id, spec]) => marking(id, spec));
  expect(marks(planeOf([...SHOP, ...filters.toReversed(), marking("other/elsewhere")]))).toEqual(Object.keys(order));
});

test("a selector or a target picks workloads", () => {
  const target = (name, group = "gateway.networking.k8s.io") => ({ targetRefs: [{ group, kind: "Gateway", name }] });
  const plane = planeOf([
    ...SHOP,
    pod("shop/edge", "10.1.0.9", "gateway.networking.k8s.io/gateway-name: edge"),
    marking("istio-system/till", { workloadSelector: { labels: { app: "till" } } }),
    marking("shop/edge", target("edge")),
    marking("shop/wrong-group", target("edge", "networking.istio.io")),
    marking("istio-system/wrong-namespace", target("edge")),
  ]);
  expect(["till", "cart", "edge"].map((name) => marks(plane, `shop/${name}`))).toEqual([
    ["istio-system/till"],
    [],
    ["shop/edge"],
  ]);
});

test.each([
  [{}, []],
  [{ version: "1.31.2" }, ["version"]],
  [{ version: "1.30.0", metadata: { TIER: "gold", MORE: "1" } }, ["metadata"]],
  [{ version: "1.31.2", metadata: { TIER: "tin" } }, ["version"]],
])("a proxy that says %j gets %j", (proxy, expected) => {
  const patches = [
    mark("version", { proxy: { proxyVersion: "\\.31\\." } }),
    mark("metadata", { proxy: { metadata: { TIER: "gold" } } }),
  ];
  expect(marks(planeOf([...SHOP, envoyFilter(patches)]), "shop/till", proxy)).toEqual(expected);
});

describe("a patch that matches nothing", () => {
  const UNMATCHED = "matches nothing in the proxy of any workload that it selects";

  test("is reported until some workload that it selects has what it names", () => {
    const inbound = patch("CLUSTER", "REMOVE", { cluster: { name: "inbound|5432||" } });
    const plane = planeOf([...SHOP.filter((text) => !text.includes("10.1.0.1")), envoyFilter([mark("a"), inbound])]);
    expect(said(plane)).toEqual([`spec.configPatches[1]: ${UNMATCHED}`]);
    put(plane, SHOP);
    expect(said(plane)).toEqual([]);
    expect(plane.derived).toBe(0);
  });

  test("includes one whose anchor is absent, but not one whose anchor another filter inserts", () => {
    const after = envoyFilter([patch("HTTP_FILTER", "INSERT_AFTER", inHttp("first"), lua("second"))]);
    const first = envoyFilter([patch("HTTP_FILTER", "INSERT_FIRST", inHttp(), lua("first"))], {
      id: "istio-system/first",
    });
    expect(said(planeOf([...SHOP, after]))).toEqual([`spec.configPatches[0]: ${UNMATCHED}`]);
    expect(said(planeOf([...SHOP, after, first]))).toEqual([]);
  });

  test("is judged as if the proxy had the version that it asks for, and no other", () => {
    const variant = (proxyVersion) => patch("CLUSTER", "ADD", { proxy: { proxyVersion } }, { name: "mine" });
    expect(said(planeOf([...SHOP, envoyFilter([variant("^1\\.30"), variant("^1\\.31")])]))).toEqual([]);
  });

  test("for want of a workload is reported at the selector, if any workload is known", () => {
    const filter = marking("shop/none", { workloadSelector: { labels: { app: "none" } } });
    expect(said(planeOf([...SHOP, filter]))).toEqual([
      expect.stringMatching(/^spec.workloadSelector: selects no known/),
    ]);
    expect(said(planeOf([filter]))).toEqual([]);
  });
});
