import { isDeepStrictEqual } from "node:util";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { ControlPlane } from "../../core/index.ts";

import { build, edit, Ledger, oneCluster, runs } from "../support/arbitraries.ts";
import { anyRequest, meshAndChange } from "./meshes.ts";

const passes = ({ destinations }) =>
  destinations.some(({ verdict }) => verdict === "allowed" || verdict === "passthrough");
const verdicts = ({ verdict, destinations }) =>
  [verdict, ...new Set(destinations.map((it) => `${it.host} ${it.subset} ${it.verdict}`).toSorted())].join();
const taken = (arrival) => passes({ destinations: [arrival] });
const outcome = (it) => [
  it.verdict,
  it.status,
  it.location,
  it.destinations
    .filter(taken)
    .map((each) => JSON.stringify(each))
    .toSorted(),
];

const includes = ({ callers, except = [] }, name) =>
  callers.includes(name) || (callers.includes("*") && !except.includes(name) && name !== "outside");

/** An account that no workload has is reported under any name that the rules cannot tell from it. */
const concerns = (change, { from, via, serviceAccount }) =>
  change.via === via && (serviceAccount !== undefined || includes(change, from));

function planeOf(manifests) {
  const plane = new ControlPlane({ offline: true });
  return plane.apply({ put: manifests.map((value) => ({ value })) }).accepted ? plane : undefined;
}

test("whatever trying requests blindly finds changed, a diff reports for that caller and host, or says that it missed", async () => {
  const requests = await fc.sample(anyRequest, { ...runs(1), numRuns: 3000 });
  const seen = { meshes: 0, changed: 0, opened: 0, excused: 0, reported: 0 };
  await fc.assert(
    fc.property(meshAndChange, (versions) => {
      const [before, after] = versions.map(planeOf);
      if (!before || !after) return;
      const { outcomes, notCovered } = before.diff(after);
      const explainers = [before.explainer(), after.explainer()];
      const both = (request) => explainers.map((it) => it.explain(request));

      const entries = versions.flat().filter(({ kind }) => kind === "ServiceEntry");
      const start = (seen.meshes++ * 150) % requests.length;
      for (const request of requests.slice(start, start + 150)) {
        // A host is tried on the ports that it lists, in their protocols.
        if (request.url.startsWith("tcp:") && !JSON.stringify(versions).includes("tcp-db")) continue;
        if (
          request.url.includes("api.test") &&
          entries.length > 0 &&
          entries.every(({ spec }) => spec.ports[0].number !== 80)
        )
          continue;
        const [old, next] = both(request);
        if (isDeepStrictEqual(outcome(old), outcome(next))) continue;
        const { hostname, port } = new URL(request.url);
        const opens = !passes(old) && passes(next);
        seen.changed++;
        seen.opened += Number(opens);
        // One name stands for all that only a gateway's `*` takes, and for all that nothing lists on their port.
        const isListed = hostname !== "api.test" || entries.length > 0;
        const isHost = (host) =>
          host === hostname || (host === "unlisted.example" && (request.via !== undefined || !isListed));
        const own = outcomes.filter((it) => isHost(it.host) && it.port === Number(port || 80) && concerns(it, request));
        const alarms = verdicts(old).includes("unknown") ? ["opened", "uncertain"] : ["opened"];
        if (own.some(({ effect }) => !opens || alarms.includes(effect))) continue;
        const gap = notCovered.find(({ hosts }) => hosts?.some(isHost));
        expect(gap, `${JSON.stringify(request)}: ${verdicts(old)} → ${verdicts(next)}`).toBeDefined();
        seen.excused++;
      }

      // Nor does it report what does not happen, to any of the callers that it names.
      for (const change of outcomes) {
        const named = ["shop/web", "shop/cart", "bank/teller", "bank/vault"].filter((name) => includes(change, name));
        const [example] = change.requests;
        for (const request of [example, ...named.map((from) => ({ ...example, from, serviceAccount: undefined }))]) {
          seen.reported++;
          expect(both(request).map(verdicts), JSON.stringify(request)).toEqual(
            [change.before, change.after].map(verdicts),
          );
        }
      }
    }),
    { ...runs(20), endOnFailure: true },
  );
  expect(seen.opened).toBeGreaterThan(20);
  expect(seen.reported).toBeGreaterThan(100);
  expect(seen.excused).toBeLessThan(seen.changed / 20);
});

const versionsOf = (resources) => new Map(resources.map(({ name, version }) => [name, version]));

function changedNames(before, after) {
  const [old, next] = [before, after].map(versionsOf);
  return [...new Set([...old.keys(), ...next.keys()])].filter((name) => old.get(name) !== next.get(name));
}

/** Returns how many resources differ. */
function expectPushes(before, after) {
  const { proxies } = before.diff(after);
  const planes = [before, after];
  let updated = 0;
  for (const name of after.workloads().filter((it) => before.workloads().includes(it))) {
    const { resources = {} } = proxies.find((it) => it.proxies.includes(name)) ?? {};
    const hops = planes.map((plane) => plane.proxyOf(...(name.split("/") as [string, string])));
    if (!planes.every((plane, side) => runsEnvoy(plane, name, hops[side]))) continue;
    const [old, next] = planes.map((plane, side) => plane.snapshot(hops[side]));
    for (const type of ["listeners", "clusters", "routes", "endpoints", "extensions"]) {
      const differing = changedNames(old[type], next[type]).toSorted();
      const isListed = type === "listeners" || type === "clusters";
      // A table or an assignment that a proxy only starts or stops asking for goes with its listener or cluster.
      const inBoth = (it) => isListed || [old, next].every((snapshot) => versionsOf(snapshot[type]).has(it));
      expect((resources[type] ?? []).filter(inBoth), `${name} ${type}`).toEqual(differing.filter(inBoth));
      updated += differing.length;
    }
  }
  return updated;
}

test("with resources of every kind, a diff names just the listeners and clusters that differ between snapshots", async () => {
  let updated = 0;
  await fc.assert(
    fc.property(oneCluster, edit, (manifests, { put, remove }) => {
      const ledger = new Ledger(manifests);
      const before = build(ledger.documents);
      ledger.record({ put, remove, how: "patch" });
      updated += expectPushes(before, build(ledger.documents));
    }),
    { ...runs(25), endOnFailure: true },
  );
  expect(updated).toBeGreaterThan(50);
});

test("so it does when one route or rule alone is taken away, and little is rendered to find out", async () => {
  let updated = 0;
  await fc.assert(
    fc.property(oneCluster, fc.nat(), (manifests, pick) => {
      const { documents } = new Ledger(manifests);
      const routing = documents.filter(({ value }) => /^(VirtualService|DestinationRule|.*Route)$/.test(value.kind));
      const gone = routing[pick % routing.length];
      updated += expectPushes(build(documents), build(documents.filter((it) => it !== gone)));
    }),
    { ...runs(25), endOnFailure: true },
  );
  expect(updated).toBeGreaterThan(20);
});

const runsEnvoy = (plane, from, { role }) =>
  role !== "sidecar" || plane.explain({ from, url: "tcp://192.0.2.1:1" }).steps.some(({ hop }) => hop === "sidecar");
