import { spawnSync } from "node:child_process";
import { join } from "node:path";
import * as fc from "fast-check";
import { load, loadAll } from "js-yaml";
import { expect, test } from "vitest";
import { VERSION } from "../../adapters/node/version.ts";
import { installation } from "../../core/index.ts";
import { folder, luff, REPOSITORY } from "../support/cli.ts";
import { PEER_PATH } from "./harness/peers.ts";

const CHART = join(REPOSITORY, "deploy/luff");

/** It contacts no cluster. */
const helm = (args, input = "") =>
  spawnSync("helm", args, { input, encoding: "utf8", env: { PATH: PEER_PATH, HOME: folder() } });

/** In one order, and with the text in ConfigMaps parsed, since two writers of YAML may quote or fold differently. */
const comparable = (objects) =>
  objects
    .filter(Boolean)
    .map((it) => ({ ...it, data: Object.entries(it.data ?? {}).map(([key, text]) => [key, load(text)]) }))
    .toSorted((a, b) => `${a.kind} ${a.metadata.name}`.localeCompare(`${b.kind} ${b.metadata.name}`));

function byHelm(args, input?) {
  const { stdout, stderr } = helm(["template", "luff", CHART, ...args], input);
  expect(stderr).toBe("");
  return comparable(loadAll(stdout));
}

const awkward = fc.constantFrom(
  "",
  "on",
  "1.30",
  "010",
  "null",
  'a: "b"\n---\nkind: c',
  "{{ .Values }}",
  "<&>é",
  "$(A) # b",
);
const word = fc.constantFrom("a", "no", "123", "1e3", "b-c");
const mapping = (item) => fc.dictionary(word, item, { maxKeys: 3, noNullPrototype: true });
const some = (fields) => fc.record(fields, { requiredKeys: [], noNullPrototype: true });
const few = (item) => fc.array(item, { maxLength: 2 });
const scalar = fc.oneof(awkward, fc.boolean(), fc.constantFrom(0, 1.5, 25_000_000));
const open = mapping(fc.oneof(scalar, few(scalar), mapping(scalar)));
const orNull = (it) => fc.option(it, { freq: 4 });

const values = some({
  revision: fc.constantFrom("", "default", "luff", "131"),
  revisionTags: orNull(fc.subarray(["stable", "on", "7"])),
  image: fc.constantFrom("a/b@sha256:00", '"x"'),
  imagePullSecrets: few(word),
  ambient: fc.boolean(),
  trustedZtunnelNamespace: word,
  deployGateways: fc.boolean(),
  podRepair: fc.constantFrom("none", "label", "delete"),
  cni: some({ enabled: fc.boolean(), provider: awkward }),
  configMap: fc.boolean(),
  meshConfig: some({
    enablePrometheusMerge: fc.boolean(),
    rootNamespace: fc.constant("policies"),
    defaultProviders: orNull(some({ metrics: fc.constantFrom(null, []) })),
    defaultConfig: some({ proxyMetadata: fc.dictionary(fc.constantFrom("A", "ISTIO_META_ENABLE_HBONE"), awkward) }),
  }),
  global: some({
    tag: word,
    proxy: some({ clusterDomain: fc.constant("corp.test"), autoInject: fc.constant("disabled") }),
    multiCluster: some({ clusterName: word }),
  }),
  gatewayClasses: mapping(some({ service: open, horizontalPodAutoscaler: open })),
  sidecarInjectorWebhook: some({
    enableNamespacesByDefault: fc.boolean(),
    rewriteAppHTTPProbe: fc.boolean(),
    neverInjectSelector: few(some({ matchLabels: mapping(word) })),
    injectedAnnotations: mapping(awkward),
  }),
  env: orNull(fc.dictionary(fc.constantFrom("A", "b", "CLUSTER_ID"), scalar)),
  extraContainerArgs: few(awkward),
  autoscaleEnabled: fc.boolean(),
  autoscaleMin: fc.constantFrom(1, 5),
  replicaCount: fc.constantFrom(0, 3),
  resources: orNull(some({ requests: orNull(some({ cpu: fc.constantFrom(1, null) })), limits: mapping(scalar) })),
  priorityClassName: word,
  nodeSelector: orNull(mapping(awkward)),
  tolerations: orNull(few(open)),
  affinity: open,
  topologySpreadConstraints: few(open),
  podLabels: fc.dictionary(fc.constantFrom("a", "app", "sidecar.istio.io/inject"), awkward),
  podAnnotations: fc.dictionary(fc.constantFrom("a", "prometheus.io/scrape"), awkward),
  serviceAccountAnnotations: mapping(awkward),
  volumes: few(open),
  volumeMounts: few(open),
});

test("the chart and luff install give the same objects, whatever the values", async () => {
  const { LUFF_SEED = 1, LUFF_EFFORT = 1 } = process.env;
  const namespaces = fc.constantFrom("istio-system", "default", "mesh", "42");
  const same = async (given, namespace, isUpgrade) => {
    const { objects, problems } = installation(given, { version: VERSION, namespace, isUpgrade });
    expect(problems.filter(({ severity }) => severity === "error")).toEqual([]);
    const args = ["-n", namespace, "-f", "-", ...(isUpgrade ? ["--is-upgrade"] : [])];
    expect(byHelm(args, JSON.stringify(given))).toEqual(comparable(objects));
  };
  const tagged = {
    revision: "a",
    revisionTags: ["default"],
    sidecarInjectorWebhook: { enableNamespacesByDefault: true },
  };
  await fc.assert(fc.asyncProperty(values, namespaces, fc.boolean(), same), {
    seed: Number(LUFF_SEED),
    numRuns: 25 * Number(LUFF_EFFORT),
    examples: [[tagged, "mesh", false]],
  });
});

test("--set means what it does to Helm", async () => {
  const set = [
    "revisionTags={a,b},autoscaleMin=3",
    String.raw`podAnnotations.a\.b/c=x\,y=z`,
    "env.A=007,env.B=true,env.C=,env.D=1.5,env.E=-4",
    "resources.requests.cpu=null",
  ].flatMap((it) => ["--set", it]);
  expect(comparable(loadAll((await luff(["install", "--offline", ...set])).stdout))).toEqual(byHelm(set));
});

test.for([
  ["revison", { revison: "a" }],
  ["revision", { revision: "A.b" }],
  ["revision", { revision: 7 }],
  ["revision", { revision: "a".repeat(52) }],
  ["revisionTags", { revisionTags: ["default"] }],
  ["revisionTags", { revisionTags: ["a", "a"] }],
  ["autoscaleMin", { autoscaleMin: 6 }],
  ["image", { image: null }],
  ["podLabels", { podLabels: { istio: "pilot" } }],
  ["env", { env: { A: ["b"] } }],
  ["REVISION", { env: { REVISION: "a" } }],
  ["templates", { sidecarInjectorWebhook: { templates: { mine: "a" } } }],
])("both refuse a bad %s: %j", ([field, given]) => {
  const { objects, problems } = installation(given, { version: VERSION, namespace: "istio-system" });
  expect([objects, problems[0].path]).toEqual([[], expect.arrayContaining([field])]);
  const refused = { status: 1, stdout: "", stderr: expect.stringContaining(field) };
  expect(helm(["template", "luff", CHART, "-f", "-"], JSON.stringify(given))).toMatchObject(refused);
});

test("the chart passes Helm's lint", () => {
  expect(helm(["lint", "--strict", CHART])).toMatchObject({ status: 0, stderr: "" });
});
