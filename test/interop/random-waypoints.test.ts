import * as fc from "fast-check";
import { expect, test } from "vitest";
import { snapshotToJson } from "../../core/index.ts";
import { pick } from "../support/arbitraries-names.ts";
import { behindWaypoint, WAYPOINT } from "../support/arbitraries-waypoints.ts";
import { build, Ledger, mesh, runs } from "../support/arbitraries.ts";
import { proxyFor } from "../support/envoy-model.ts";
import { inlined, validate } from "./validation.ts";

test("real Envoy loads what random meshes render for a waypoint", async () => {
  let serving = 0;
  const options = runs(20);
  await fc.assert(
    fc.asyncProperty(behindWaypoint(mesh), pick("agent", "agent", "none"), async (manifests, certificates) => {
      const plane = build(new Ledger(manifests).documents, { ambient: true });
      const json = snapshotToJson(plane.snapshot({ ...proxyFor(plane, WAYPOINT), build: "upstream", certificates }));
      if (JSON.stringify(json.listeners).includes("inbound-vip|")) serving++;
      expect(await validate(inlined(json))).toBe("");
    }),
    options,
  );
  expect(serving / options.numRuns, "the share of waypoints that serve something").toBeGreaterThan(0.5);
});
