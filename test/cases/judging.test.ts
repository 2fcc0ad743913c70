import { expect, test } from "vitest";
import { parseCases, runCases } from "../../core/library.ts";
import { planeOf } from "../support/mesh.ts";
import { exampleText } from "./support.ts";

const plane = planeOf([exampleText("shop"), exampleText("payments")], { offline: true });

const SPLIT = "from: shop/storefront, url: http://catalog/";
const CHARGE = "from: pay/web, method: POST, url: http://payments/charge";
const FORBIDDEN = "from: pay/reports, method: POST, url: http://payments/charge";
const MOVED = "via: pay/edge, url: http://pay.example/basket";
const CATALOG = "catalog.shop.svc.cluster.local:80";
const PAYMENTS = "payments.pay.svc.cluster.local:80";

function resultOf(request, expectation) {
  const { cases, diagnostics } = parseCases(`cases: [{ ${request}, expect: ${expectation} }]`);
  expect(diagnostics).toEqual([]);
  return runCases(plane, cases)[0];
}

test.each([
  [SPLIT, "{ destinations: { host: catalog, weight: 100 } }"],
  [SPLIT, "{ destinations: [{ subset: canary, weight: 10 }, { subset: stable }, { subset: old, weight: 0 }] }"],
  [SPLIT, "{ destinations: { host: catalog.shop, port: 80 }, by: virtualservice/shop/catalog }"],
  [SPLIT, "{ destinations: { host: Catalog.shop.svc } }"],
  [SPLIT, "{ destinations: { host: catalog.shop.svc.cluster.local } }"],
  [CHARGE, '{ mtls: true, destinations: { subset: "", verdict: allowed }, by: AuthorizationPolicy/payments }'],
  [FORBIDDEN, "{ verdict: [no-route, denied] }"],
  [FORBIDDEN, "403"],
  [MOVED, "{ location: http://pay.example/cart }"],
])("%s passes with %s", (request, expectation) => {
  expect(resultOf(request, expectation)).toMatchObject({ outcome: "passed", failures: [] });
});

test.each([
  [CHARGE, "denied", ["verdict: expected denied, got allowed"]],
  [CHARGE, "403", ["status: expected 403, got none"]],
  [CHARGE, "{ mtls: false }", [`${PAYMENTS}: expected no mutual TLS, got mutual TLS`]],
  [CHARGE, "{ by: AuthorizationPolicy/shop/payments }", ["AuthorizationPolicy/shop/payments decides no step"]],
  [CHARGE, "{ destinations: { verdict: denied } }", [`${PAYMENTS}: expected denied, got allowed`]],
  [
    CHARGE,
    "{ destinations: { port: 81 } }",
    ["nothing goes to any host:81", `100% goes to ${PAYMENTS}, which is not expected`],
  ],
  // Arriving is not enough.
  [FORBIDDEN, "{ destinations: { host: payments } }", ["verdict: expected allowed, got denied"]],
  [SPLIT, "{ destinations: { subset: stable } }", [`10% goes to ${CATALOG} subset canary, which is not expected`]],
  [
    SPLIT,
    "{ destinations: [{ host: catalog, subset: stable, weight: 89 }, { subset: canary }] }",
    ["catalog subset stable: expected 89%, got 90%"],
  ],
  [MOVED, "{ location: http://pay.example/ }", ["location: expected http://pay.example/, got http://pay.example/cart"]],
  [MOVED, "{ status: 301, mtls: true }", ["pay.example:80: expected mutual TLS, got no mutual TLS"]],
])("%s fails with %s", (request, expectation, failures) => {
  expect(resultOf(request, expectation)).toMatchObject({ outcome: "failed", failures });
});

test("a short name does not fit a service of that name in another namespace than the caller's", () => {
  const { failures } = resultOf("from: pay/web, url: http://catalog.shop/", "{ destinations: { host: catalog } }");
  expect(failures).toContain("nothing goes to catalog");
});

test("a caller that is gone is an error, so that an expected denial cannot pass by it", () => {
  const result = resultOf("from: pay/gone, url: http://payments/", `{ verdict: [denied, unreachable, no-route] }`);
  expect(result).toMatchObject({ outcome: "error", failures: [expect.stringContaining("pay/gone")] });
});
