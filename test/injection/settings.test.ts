import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { strategicMerge } from "../../core/cluster/injection/merge.ts";
import {
  ControlPlane,
  essentialsOf,
  gatewayProxy,
  injectPod,
  problemText,
  readInjectorConfig,
} from "../../core/index.ts";
import { containerOf, injected, injectorWith, meshConfigMap, podWith } from "./helpers.ts";

const FILES = join(process.env.ISTIO_SRC ?? "", "manifests/charts/istio-control/istio-discovery/files");

const valuesOf = (values) => readInjectorConfig({ values: JSON.stringify(values) }).config.values;

test.each([
  [{ config: "policy: sometimes" }, "data.config.policy: unknown value"],
  [{ config: "neverInjectSelector: [{ matchExpressions: [{ key: a, operator: In }] }]" }, "values: is required for In"],
  [{ values: "{" }, "data.values: not valid YAML or JSON"],
  [{ values: "[]" }, "data.values: must be a mapping"],
  [
    { values: "global: { proxy: { statusPort: high } }" },
    "data.values.global.proxy.statusPort: must be a whole number",
  ],
  [{ values: "global: { imagePullSecrets: [{ name: a }] }" }, "must be a Secret's name"],
])("an unreadable ConfigMap gives no injector: %j", (data, message) => {
  const { config, problems } = readInjectorConfig(data);
  expect(config).toBeUndefined();
  expect(problems.map(problemText)).toEqual([expect.stringContaining(message)]);
});

test("values are laid over the defaults, whichever type Helm gave a scalar", () => {
  const { global } = valuesOf({
    global: { tag: 7, proxy: { privileged: "true", excludeInboundPorts: 80, statusPort: "9", resources: null } },
  });
  expect(global).toMatchObject({
    tag: "7",
    proxy: { privileged: true, excludeInboundPorts: "80", statusPort: 9, image: "proxyv2" },
  });
  expect(global.proxy.resources).toEqual({});
  expect(global.waypoint.resources.limits).toEqual({ cpu: "2", memory: "1Gi" });
});

test("a custom template is named when the ConfigMap is read", () => {
  const { config, problems } = readInjectorConfig({ config: "templates: { spire: 'spec: {}' }" });
  expect(config.templates.get("spire")).toEqual({ type: "custom" });
  expect(problems).toMatchObject([{ code: "unsupported", path: ["data", "config", "templates", "spire"] }]);
});

test.skipIf(!existsSync(FILES))(
  "Istio's template is known under any name, until it is edited (needs an ISTIO_SRC with istiod's chart)",
  () => {
    const text = readFileSync(join(FILES, "injection-template.yaml"), "utf8");
    const templates = { mine: text.replaceAll("\n", " \r\n"), sidecar: text.replace("43200", "600") };
    const { config } = readInjectorConfig({ config: JSON.stringify({ templates }) });
    const inject = (annotations) =>
      injectPod(new ControlPlane().injector(config), podWith({ annotations }), { namespace: "shop" });
    expect(inject({ "inject.istio.io/templates": "mine" }).type).toBe("injected");
    expect(inject({}).type).toBe("refused");
  },
);

describe("resources", () => {
  const messagesOf = (resource) =>
    new ControlPlane()
      .applyText(JSON.stringify(resource))
      .diagnostics.map(({ severity, source }) => `${severity} ${source.field}`);
  const proxyConfig = (spec, metadata = {}) => ({
    apiVersion: "networking.istio.io/v1beta1",
    kind: "ProxyConfig",
    metadata: { name: "a", namespace: "shop", ...metadata },
    spec,
  });

  test.each([
    [proxyConfig({ concurrency: 0 }), []],
    [proxyConfig({ concurrency: -1 }), ["error spec.concurrency"]],
    [proxyConfig({ selector: {} }), ["warning spec.selector"]],
    [meshConfigMap({ defaultConfig: { statusPort: 0 } }), ["error data.mesh.defaultConfig.statusPort"]],
    [
      meshConfigMap({ defaultConfig: { tracing: { sampling: 101 } } }),
      ["error data.mesh.defaultConfig.tracing.sampling"],
    ],
    [
      meshConfigMap({ defaultConfig: { parentShutdownDuration: "1m" } }),
      ["warning data.mesh.defaultConfig.parentShutdownDuration"],
    ],
  ])("are validated: %#", (resource, expected) => expect(messagesOf(resource)).toEqual(expected));

  test("of two ProxyConfigs the older counts, and one with an empty selector is for no pod", () => {
    const made = (name, year, spec) =>
      proxyConfig({ image: { imageType: name }, ...spec }, { name, creationTimestamp: `${year}-01-01T00:00:00Z` });
    const resources = [made("a", 2025), made("b", 2024), made("c", 2023, { selector: {} })];
    expect(containerOf(injected(podWith(), { resources })).image).toMatch(/-b$/);
  });

  test("explaining a request knows of the DNS capture that a ProxyConfig turns on", () => {
    const plane = new ControlPlane({ offline: true });
    plane.applyText(JSON.stringify(podWith()));
    expect(plane.proxyOf("shop", "web").capturesDns).toBeUndefined();
    plane.applyText(JSON.stringify(proxyConfig({ environmentVariables: { ISTIO_META_DNS_CAPTURE: "true" } })));
    expect(plane.proxyOf("shop", "web").capturesDns).toBe(true);
  });

  test("a cluster's Nodes and Namespaces keep what the injector reads", () => {
    const annotations = {
      "openshift.io/sa.scc.uid-range": "5000-5999",
      "openshift.io/sa.scc.supplemental-groups": "7000/10,1/1",
    };
    const resources = [
      essentialsOf("v1", "Namespace", { metadata: { name: "shop", annotations } }),
      essentialsOf("v1", "Node", { metadata: { name: "a" }, status: { nodeInfo: { kubeletVersion: "v1.34.0" } } }),
    ];
    const proxyOn = (platform) => containerOf(injected(podWith(), { resources, values: { global: { platform } } }));
    expect(proxyOn("openshift")).toMatchObject({
      restartPolicy: "Always",
      securityContext: { runAsUser: 5999, runAsGroup: 7009 },
    });
    expect(proxyOn("").securityContext.runAsUser).toBe(1337);
  });
});

test("a waypoint mounts the root under any certificate provider, and a gateway only under istiod's", () => {
  const injector = injectorWith({ values: { global: { pilotCertProvider: "custom" } } });
  const gateway = { namespace: "shop", name: "door", serviceAccount: "door", labels: {}, annotations: {} };
  const volumesOf = (role) => gatewayProxy(injector, { ...gateway, role }).spec.volumes.map(({ name }) => name);
  expect(volumesOf("waypoint")).toContain("istiod-ca-cert");
  expect(volumesOf("router")).not.toContain("istiod-ca-cert");
});

const [a, b, c] = ["a", "b", "c"].map((name) => ({ name }));

test.each([
  [{ x: 1, y: { z: 1 } }, { x: null, y: { w: 2 } }, { y: { z: 1, w: 2 } }],
  [{ args: [1, 2] }, { args: [3] }, { args: [3] }],
  [{ env: [a, b] }, { env: [c, { ...b, value: "1" }] }, { env: [c, a, { ...b, value: "1" }] }],
  [{ env: [a, b] }, { env: [{ ...a, $patch: "delete" }] }, { env: [b] }],
  [{ env: [a, b] }, { env: [c, { $patch: "replace" }] }, { env: [c] }],
  [{ y: { z: 1 } }, { y: { $patch: "replace", w: 2 } }, { y: { w: 2 } }],
  [{ y: { z: 1, w: 1 } }, { y: { $retainKeys: ["w"] } }, { y: { w: 1 } }],
  [{ labels: { grpc: "1" } }, { labels: { exec: "2" } }, { labels: { grpc: "1", exec: "2" } }],
])("a strategic merge: %j with %j", (base, patch, merged) => expect(strategicMerge(base, patch)).toEqual(merged));
