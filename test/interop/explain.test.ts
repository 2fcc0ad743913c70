// `explain` against real Envoys, on seeded random meshes.

import { afterAll, beforeAll, expect, test } from "vitest";
import { VERDICTS } from "../../core/explain/types.ts";
import { runs } from "../support/arbitraries.ts";
import { planeOf } from "../support/mesh.ts";
import { CART } from "./explain/cast.ts";
import { judge } from "./explain/judge.ts";
import { randomMesh } from "./explain/meshes.ts";
import { disagreementsOf, spreadOf, type Trial } from "./explain/report.ts";
import { randomProbe } from "./explain/requests.ts";
import { Rig } from "./explain/rig.ts";

const REQUESTS_PER_MESH = 200;
const { seed, numRuns } = runs(4);
const MESHES = Array.from({ length: numRuns }, (_, index) => seed + index);

const rig = new Rig();
const trials: Trial[] = [];
beforeAll(() => rig.start());
afterAll(() => rig.close());

test.for(MESHES)("explain says what happens in mesh %i", async (number) => {
  const mesh = randomMesh(number, rig.keys);
  const explainer = planeOf([mesh.input], { offline: !mesh.hasAddresses }).explainer();
  await rig.serve(mesh);
  const own: Trial[] = [];
  while (own.length < REQUESTS_PER_MESH) {
    const probe = await randomProbe(mesh, rig.keys);
    const explanation = explainer.explain(probe.asked);
    own.push({ mesh, probe, explanation, ...(await judge(rig, mesh, probe, explanation)) });
  }
  trials.push(...own);
  expect(own.filter(({ faults }) => faults.length > 0).length, disagreementsOf(mesh, own)).toBe(0);
});

test("a wrong explanation is caught", async () => {
  const mesh = randomMesh(3, rig.keys);
  const explainer = planeOf([mesh.input], { offline: !mesh.hasAddresses }).explainer();
  await rig.serve(mesh);
  const probes = await Promise.all(Array.from({ length: 500 }, () => randomProbe(mesh, rig.keys)));
  const inside = probes
    .filter(({ asked }) => !asked.via)
    .map((probe) => ({ probe, explanation: explainer.explain(probe.asked) }));
  const example = (fits) =>
    inside.find(({ explanation: { destinations } }) => destinations.length === 1 && fits(destinations[0]));
  const allowed = example(({ verdict, host, mtls }) => verdict === "allowed" && host === CART.host && mtls);
  const refused = example(({ verdict, status }) => verdict === "denied" && status === 403);
  const faultsWith = async ({ probe, explanation }, change) => {
    const wrong = { ...explanation.destinations[0], ...change };
    return (await judge(rig, mesh, probe, { ...explanation, verdict: wrong.verdict, destinations: [wrong] })).faults;
  };
  expect(await faultsWith(allowed, { verdict: "unreachable" })).toEqual(["verdict"]);
  expect(await faultsWith(allowed, { workloads: ["shop/legacy"] })).toEqual(["workload"]);
  expect(await faultsWith(allowed, { subset: "v3" })).toContain("destination");
  expect(await faultsWith(allowed, { mtls: false })).toContain("mtls");
  expect(await faultsWith(refused, { status: 401 })).toEqual(["status"]);
});

test("the requests met every verdict and hop, and few were unknown", () => {
  const spread = spreadOf(trials);
  const sent = trials.reduce((sum, { replies }) => sum + replies.length, 0);
  const lines = Object.entries(spread).map(([trait, counts]) => `${trait}: ${JSON.stringify(counts)}`);
  console.info([`${trials.length} requests in ${MESHES.length} meshes, sent ${sent} times`, ...lines].join("\n"));
  const { unknown = 0, ...known } = spread.verdict;
  expect(unknown / trials.length).toBeLessThan(0.01);
  expect(Object.keys(known).toSorted()).toEqual(VERDICTS.filter((it) => it !== "unknown").toSorted());
  expect(Math.max(...Object.values(known)) / trials.length).toBeLessThan(0.5);
  expect(Object.keys(spread.hop)).toEqual(expect.arrayContaining(["sidecar", "gateway", "ztunnel", "waypoint"]));
});
