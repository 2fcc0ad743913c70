import { expect, test } from "vitest";
import { statusPatch } from "../../core/index.ts";

const [THEN, NOW] = ["2020-01-01T00:00:00Z", "2021-01-01T00:00:00Z"];
const OURS = "istio.io/gateway-controller";

const condition = (type, status = "True", more = {}) => ({ type, status, reason: type, message: "", ...more });
const at = (lastTransitionTime, ...args) => ({ ...condition(...args), lastTransitionTime });
const parent = (controllerName, name, ...conditions) => ({ controllerName, parentRef: { name }, conditions });

/** Also checks that the result is left alone. */
function patched(status, wanted) {
  const patch = statusPatch({ status }, wanted, NOW);
  expect(statusPatch({ status: { ...status, ...patch } }, wanted, "later")).toBeUndefined();
  return patch;
}

test("a condition keeps its time until its status changes, and another controller's stays", () => {
  const theirs = at(THEN, "example.com/Audited");
  const conditions = [theirs, at(THEN, "Accepted"), at(THEN, "Programmed", "Unknown"), at(THEN, "ResolvedRefs")];
  const wanted = [condition("Programmed"), condition("Accepted", "True", { observedGeneration: 2 })];
  expect(patched({ conditions }, { conditions: wanted }).conditions).toEqual([
    theirs,
    at(THEN, "Accepted", "True", { observedGeneration: 2 }),
    at(NOW, "Programmed"),
  ]);
});

test("listeners are told apart by name, and addresses stay while none is known", () => {
  const listener = (name, one) => ({ name, attachedRoutes: 0, conditions: [one] });
  const status = { addresses: [{ value: "192.0.2.1" }], listeners: [listener("b", at(THEN, "Accepted"))] };
  expect(patched(status, { listeners: ["a", "b"].map((name) => listener(name, condition("Accepted"))) })).toEqual({
    listeners: [listener("a", at(NOW, "Accepted")), listener("b", at(THEN, "Accepted"))],
  });
});

test("a route keeps other controllers' parents, in their places, and loses stale ones of its own", () => {
  const theirs = parent("example.com/other", "a", at(THEN, "Accepted", "False"));
  const kept = parent(OURS, "a", at(THEN, "Accepted"));
  const wanted = ["new", "a"].map((name) => parent(OURS, name, condition("Accepted")));
  expect(patched({ parents: [kept, parent(OURS, "gone"), theirs] }, { parents: wanted }).parents).toEqual([
    kept,
    theirs,
    parent(OURS, "new", at(NOW, "Accepted")),
  ]);
  expect(patched({ parents: [theirs] }, { parents: [] })).toBeUndefined();
  expect(patched(undefined, { parents: [] })).toBeUndefined();
});

test("a full list gives way to other controllers", () => {
  const ancestors = Array.from({ length: 16 }, (_, index) => parent("example.com/other", `${index}`));
  expect(patched({ ancestors }, { ancestors: [parent(OURS, "a")] })).toBeUndefined();
});

test("an Ingress loses addresses that are gone", () => {
  const status = { loadBalancer: { ingress: [{ ip: "192.0.2.1" }] } };
  expect(statusPatch({ status }, status, NOW)).toBeUndefined();
  expect(statusPatch({ status }, { loadBalancer: {} }, NOW)).toEqual({ loadBalancer: { ingress: null } });
  expect(statusPatch({ status: { loadBalancer: {} } }, { loadBalancer: {} }, NOW)).toBeUndefined();
});
