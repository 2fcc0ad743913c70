import * as fc from "fast-check";
import { expect, test } from "vitest";
import { snapshotToJson } from "../../core/index.ts";
import { pick, PROXIES, SIDECARS } from "../support/arbitraries-names.ts";
import { build, Ledger, mesh, runs } from "../support/arbitraries.ts";
import { proxyFor } from "../support/envoy-model.ts";
import { inlined, validate } from "./validation.ts";

test("real Envoy loads what random meshes render", async () => {
  await fc.assert(
    fc.asyncProperty(mesh, pick(...PROXIES), pick("agent", "none"), async (manifests, identity, certificates) => {
      const plane = build(new Ledger(manifests).documents);
      const proxy = { ...proxyFor(plane, identity), build: "upstream", certificates };
      expect(await validate(inlined(snapshotToJson(plane.snapshot(proxy))))).toBe("");
    }),
    runs(60),
  );
});

test("the same check refuses a table that has a domain twice", async () => {
  const plane = build([]);
  const proxy = { ...proxyFor(plane, SIDECARS[0]), build: "upstream" };
  const snapshot = JSON.stringify(snapshotToJson(plane.snapshot(proxy))).replaceAll(
    '"domains":["*"]',
    '"domains":["*","*"]',
  );
  expect(await validate(inlined(JSON.parse(snapshot)))).toContain("Only a single wildcard domain");
});
