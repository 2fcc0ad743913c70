import * as fc from "fast-check";
import { expect, test } from "vitest";
import { AuthorizationPolicy } from "../support/arbitraries-authorization.ts";
import * as kinds from "../support/arbitraries-gateway-api.ts";
import { ServiceEntry } from "../support/arbitraries-istio.ts";
import { Pod, Service } from "../support/arbitraries-kubernetes.ts";
import * as waypoints from "../support/arbitraries-binding.ts";
import { build, refOf, runs } from "../support/arbitraries.ts";

const RESOURCES = {
  gateways: [...Object.values(kinds), kinds.ApiGateway, Service, Service, Pod, ServiceEntry],
  waypoints: [...Object.values(waypoints), waypoints.Waypoint, kinds.HTTPRoute, ServiceEntry, AuthorizationPolicy],
};

test.each(Object.entries(RESOURCES))(
  "statuses reported change by change are those of a fresh start: %s",
  async (_, of) => {
    const steps = fc.array(fc.tuple(fc.noBias(fc.oneof(...of)), fc.nat(5)), { minLength: 40, maxLength: 40 });
    await fc.assert(
      fc.property(steps, (all) => {
        const plane = build([]);
        const watch = plane.watchStatuses(() => {});
        const [inForce, reported] = [new Map(), new Map()];
        for (const [value, luck] of all) {
          const key = JSON.stringify(refOf(value));
          if (luck > 0) inForce.set(key, value);
          else inForce.delete(key);
          expect(plane.apply(luck > 0 ? { put: [{ value }] } : { remove: [refOf(value)] }).accepted).toBe(true);
          for (const ref of watch.changes()) reported.set(JSON.stringify(ref), watch.get(ref));
        }
        const fresh = build(Array.from(inForce.values(), (value) => ({ value })).toReversed());
        const afresh = fresh.watchStatuses(() => {});
        for (const ref of afresh.changes()) expect(reported.get(JSON.stringify(ref))).toEqual(afresh.get(ref));
        for (const [key, status] of reported) expect(status).toEqual(afresh.get(JSON.parse(key)));
        expect(plane.findings()).toEqual(fresh.findings());
      }),
      runs(60),
    );
  },
);
