import { expect, test } from "vitest";
import { apiGateway, deployment, namespace, resource, serviceOf, shopWith } from "./journey-support.ts";

const said = ({ steps }, words) => steps.filter(({ decision }) => words.test(decision)).map(({ at }) => at);

test("a sidecar that a Namespace does not ask for is said to be assumed", () => {
  const assumed = (labels) => said(shopWith(namespace("shop", labels))("http://cart/"), /one is assumed/);
  expect(assumed("team: a")).toEqual(["shop/web", expect.stringMatching(/^shop.cart/)]);
  expect([assumed("istio-injection: enabled"), assumed("istio.io/rev: a")]).toEqual([[], []]);
});

test("a sidecar is said to go round a waypoint, and an ambient caller is not", () => {
  const ask = shopWith(
    namespace("bank", "istio.io/dataplane-mode: ambient, istio.io/use-waypoint: way"),
    apiGateway(
      "bank/way",
      "gatewayClassName: istio-waypoint, listeners: [{ name: mesh, port: 15008, protocol: HBONE }]",
    ),
    ...["bank/teller", "bank/vault"].map((id) => deployment(id)),
    serviceOf("bank/vault"),
  );
  const skipping = (from) => said(ask("http://vault.bank/", { from }), /goes round the waypoint bank.way/);
  expect([skipping("shop/web"), skipping("bank/teller")]).toEqual([["shop/web"], []]);
});

test("a misspelt service of a known namespace is named, and an outside host is not", () => {
  const ask = shopWith(
    resource("ServiceEntry", "shop/far", "hosts: [far.shop], ports: [{ name: http, number: 80, protocol: HTTP }]"),
  );
  const doubts = (host) => said(ask(`http://${host}/`), /^no Service is named/).length;
  expect(["crat.shop", "cart.shop", "far.shop", "example.com"].map(doubts)).toEqual([1, 0, 0, 0]);
});

test("a password in a URL is refused, and not repeated", () => {
  expect(() => shopWith()("http://ann:hunter2@cart/")).toThrow(/^a URL cannot have a user or password;[^2]*$/);
  expect(shopWith()("http://cart/@ann?to=a@b").verdict).toBe("allowed");
});
