import { expect, test } from "vitest";
import { parseMeshConfig } from "../../core/ingest/index.ts";
import { DEFAULT_MESH_CONFIG } from "../../core/model/mesh-config.ts";
import { factsOf, read } from "./read.ts";

const readBare = (text) => read(text, {}, parseMeshConfig);

const configMap = (namespace, mesh) => `apiVersion: v1
kind: ConfigMap
metadata: {name: istio, namespace: ${namespace}}
data:
  meshNetworks: 'networks: {}'
  mesh: |-
${mesh.replace(/^/gm, "    ")}`;

const accessLog = { path: "/log" };

test.each([
  ["", {}],
  ["outboundTrafficPolicy: {mode: REGISTRY_ONLY}", { unknownTraffic: "block" }],
  ["connect_timeout: 1s\nrootNamespace: mesh", { connectTimeout: 1000, rootNamespace: "mesh" }],
  ["defaultServiceExportTo: [.]\nh2UpgradePolicy: UPGRADE", { serviceExportTo: ["."], upgradeToHttp2: true }],
  ["pathNormalization: {normalization: MERGE_SLASHES}", { pathNormalization: "merge-slashes" }],
  ["accessLogFile: /log", { accessLog: { ...accessLog, encoding: "text" } }],
  [
    `{accessLogFile: /log, accessLogEncoding: JSON, accessLogFormat: '{"p": "%REQ_WITHOUT_QUERY(:PATH)%"}'}`,
    { accessLog: { ...accessLog, encoding: "json", format: { p: "%REQ_WITHOUT_QUERY(:PATH)%" } } },
  ],
  [
    "default_config: {proxy_headers: {request_id: {disabled: true}}}",
    { proxyDefaults: { ...DEFAULT_MESH_CONFIG.proxyDefaults, headers: { requestId: false } } },
  ],
])("%j changes only what it names", (text, changes) => {
  const { facts, diagnostics } = readBare(text);
  expect(diagnostics).toEqual([]);
  expect(facts.meshConfigs[0].config).toEqual({ ...DEFAULT_MESH_CONFIG, ...changes });
});

test("a file outranks the system namespace's ConfigMap, which outranks any other", () => {
  const stray = read(configMap("shop", ""));
  expect(stray.diagnostics).toMatchObject([{ severity: "warning", code: "misplaced" }]);
  const all = [readBare("").facts, factsOf(configMap("istio-system", "")), stray.facts];
  expect(all.map(({ meshConfigs }) => meshConfigs[0].rank)).toEqual([0, 1, 2]);
});

test.each([
  [
    "trustDomain: a\noutboundTrafficPolicy:\n  mod: ALLOW_ANY",
    '9: data.mesh.outboundTrafficPolicy.mod: unknown field; did you mean "mode"?',
  ],
  ["trustDomain: a\nconnect_timeout: 2h", "8: data.mesh.connectTimeout: must be a duration from 1ms to 1h"],
  ["defaultConfig:\n  tracing: {sampling: 101}", "8: data.mesh.defaultConfig.tracing.sampling: must be a number"],
  ["trustDomain: a\nb: c: d", "8: data.mesh: not valid YAML"],
  ["accessLogFile: /log\naccessLogFormat: '%RESPONSE_COD%'", "8: data.mesh.accessLogFormat: Envoy has no variable"],
])("a fault in %j has its line in the ConfigMap", (mesh, error) => {
  const { errors } = read(configMap("istio-system", mesh));
  expect(errors.map((each) => each.replace(" ConfigMap istio-system/istio:", ""))).toEqual([
    expect.stringContaining(`f.yaml:${error}`),
  ]);
});

test.each([
  ["rootNamespac: a", 'f.yaml:1: MeshConfig: rootNamespac: unknown field; did you mean "rootNamespace"?'],
  [configMap("a", ""), "f.yaml:2: MeshConfig: kind: this file must hold the settings alone"],
  ["a: 1\n---\nb: 2", "f.yaml:2: a MeshConfig file holds one document"],
])("the file %j is refused", (text, error) => expect(readBare(text).errors).toEqual([expect.stringContaining(error)]));

test("settings that Luff does not act on are named, unless they are for the agent or the injector", () => {
  const { diagnostics } = readBare(`
defaultConfig: {discoveryAddress: "a:1", proxyMetadata: {b: c}}
discoverySelectors: [{matchLabels: {a: b}}]
enablePrometheusMerge: true
disablePolicyChecks: true`);
  expect(diagnostics.map(({ severity, code, source }) => `${severity} ${code} ${source.field}`)).toEqual([
    "warning unsupported discoverySelectors",
    "warning unsupported disablePolicyChecks",
  ]);
});
