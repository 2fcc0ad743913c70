import { readFileSync } from "node:fs";
import { create, toBinary } from "@bufbuild/protobuf";
import { AnySchema } from "@bufbuild/protobuf/wkt";
import * as v from "valibot";
import { describe, expect, test } from "vitest";
import { ClusterSchema } from "../../core/gen/envoy/config/cluster/v3/cluster_pb.ts";
import { compare } from "../../parity/compare.ts";
import { Decoder } from "../../parity/decode.ts";
import { diffConfigs } from "../../parity/diff.ts";
import { reasonRows, REASONS, ReasonsSchema } from "../../parity/known.ts";
import { askLuff, OWN_SCHEMA, planeOf } from "../../parity/luff.ts";
import { outsideScenarios } from "../../parity/outside.ts";
import { buildScenario, ownScenarios } from "../../parity/scenario.ts";

const paths = (left, right) =>
  diffConfigs({ routes: [{ name: "80", ...left }] }, { routes: [{ name: "80", ...right }] }).map(({ path }) => path);

describe("order", () => {
  const [a, b] = [{ name: "a" }, { name: "b" }];

  test("is ignored where Envoy reads a set", () => {
    const hosts = (domains, headers) => ({ name: "web", domains, routes: [{ match: { headers } }] });
    const [left, right] = [hosts(["x", "y"], [a, b]), hosts(["y", "x"], [b, a])];
    expect(paths({ virtualHosts: [a, left] }, { virtualHosts: [right, a] })).toEqual([]);
  });

  test("counts anywhere else", () => {
    expect(paths({ routes: [a, b] }, { routes: [b, a] })).toEqual(["routes[80].routes.order"]);
    expect(paths({ alpnProtocols: ["h2", "x"] }, { alpnProtocols: ["x", "h2"] })).toEqual(["routes[80].alpnProtocols"]);
  });

  test("is ignored where ztunnel reads a set, but not among a workload's addresses", () => {
    const config = (...items) => ({
      addresses: [{ resourceName: "a", workload: { addresses: items, authorizationPolicies: items } }],
      authorizations: [{ resourceName: "p", groups: items.map((exact) => ({ rules: [{ exact }] })) }],
    });
    const found = diffConfigs(config("x", "y"), config("y", "x"));
    expect(found.map(({ path }) => path)).toEqual(["addresses[a].workload.addresses"]);
  });

  test("is ignored among chains that a matcher picks by name", () => {
    const listener = (...filterChains) => ({ filterChainMatcher: {}, filterChains });
    expect(paths(listener(a, b), listener(b, { ...a, filters: [] }))).toEqual(["routes[80].filterChains[a].filters"]);
  });

  test("does not hide an item that is there twice", () => {
    expect(paths({ domains: ["x"] }, { domains: ["x", "x"] })).toEqual(["routes[80].domains[x']"]);
  });
});

test("a field or a type that the schema lacks is shown", () => {
  const decode = (type, ...bytes) =>
    new Decoder(OWN_SCHEMA).decode(create(AnySchema, { typeUrl: `x/${type}`, value: Uint8Array.from(bytes) }));
  const named = toBinary(ClusterSchema, create(ClusterSchema, { name: "web" }));
  expect(decode(ClusterSchema.typeName, ...named, 0xc0, 0x3e, 7)).toMatchObject({ name: "web", "#1000": "07" });
  expect(decode("no.Such", 8, 1)).toMatchObject({ value: "0801" });
});

describe("a scenario", () => {
  const at = "default/client clusters[BlackHoleCluster].connectTimeout";
  const reason = Object.keys(REASONS)[0];

  /** Stands Luff's own answer in for istiod's, with this timeout. */
  async function faults(connectTimeout, known = []) {
    const scenario = buildScenario("test", { proxies: ["client"], known }, []);
    const config = await askLuff(planeOf(scenario.objects), scenario.clients[0], OWN_SCHEMA);
    config.clusters.find(({ name }) => name === "BlackHoleCluster").connectTimeout = connectTimeout;
    const recording = { objects: scenario.objects, configs: { "default/client": config } };
    return (await compare(scenario, recording, OWN_SCHEMA, {})).faults.join("\n");
  }

  test("fails for a difference, unless it lists that very one", async () => {
    expect(await faults("1s")).toContain(at);
    expect(await faults("1s", [{ reason, at, istiod: "1s", luff: "10s" }])).toBe("");
    expect(await faults("2s", [{ reason, at, istiod: "1s", luff: "10s" }])).toContain('istiod: "2s"');
  });

  test("fails for a listed difference that does not occur, or that has no reason", async () => {
    expect(await faults("10s", [{ reason, at }])).toContain("no longer differs");
    expect(await faults("1s", [{ reason: "none", at }])).toContain("not in differences.yaml");
  });
});

test("a difference has no effect, or names the fault of istiod that excuses it", () => {
  const stands = (effect) => v.is(ReasonsSchema, { some: { case: "a", istiod: "b", luff: "c", effect } });
  expect(["none", "refused", 32_539, "better", undefined].map(stands)).toEqual([true, true, true, false, false]);
});

test("every deliberate difference is a row of docs/compatibility.md", () => {
  const rows = readFileSync(new URL("../../docs/compatibility.md", import.meta.url), "utf8").split("\n");
  expect(reasonRows().filter((row) => !rows.includes(row))).toEqual([]);
});

test.skipIf(!process.env.ISTIO_SRC)("scenarios cite every reason, and no other (needs ISTIO_SRC)", () => {
  const cited = [...ownScenarios().values(), ...outsideScenarios().values()].flatMap((read) => read().known);
  const general = Object.keys(REASONS).filter((reason) => REASONS[reason].everywhere.length > 0);
  expect(new Set([...general, ...cited.map(({ reason }) => reason)])).toEqual(new Set(Object.keys(REASONS)));
});
