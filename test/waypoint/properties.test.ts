import * as fc from "fast-check";
import { expect, test } from "vitest";
import { behindWaypoint, WAYPOINT } from "../support/arbitraries-waypoints.ts";
import { apply, build, edit, Ledger, mesh, runs } from "../support/arbitraries.ts";
import { differences, Link, proxyFor } from "../support/envoy-model.ts";

test("after every edit, a waypoint holds what a fresh build gives", async () => {
  const seen = { edits: 0, felt: 0 };
  await fc.assert(
    fc.property(behindWaypoint(mesh), fc.noBias(fc.array(edit, { maxLength: 6 })), (manifests, edits) => {
      const ledger = new Ledger(manifests);
      const live = build(ledger.documents, { ambient: true });
      const link = new Link(live, "delta", WAYPOINT);
      link.settle();
      for (const step of edits) {
        apply(live, ledger.record(step));
        seen.edits++;
        if (link.settle().length > 0) seen.felt++;
        const fresh = build(ledger.documents.toReversed(), { ambient: true });
        expect(differences(link.envoy, fresh.snapshot(proxyFor(fresh, WAYPOINT)))).toEqual([]);
      }
      link.close();
    }),
    runs(20),
  );
  expect(seen.felt / seen.edits, "the share of edits that reach the waypoint").toBeGreaterThan(0.2);
});
