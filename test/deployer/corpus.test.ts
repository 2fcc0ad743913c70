/** Istio's cases of gateway deployment. Their inputs are in Go, and are restated here. */
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { gatewaySteps, holdingOf, parseManifests } from "../../core/index.ts";
import { parsed } from "../injection/helpers.ts";
import { API, build, gatewayOf } from "./support.ts";

const { ISTIO_SRC = "" } = process.env;
const FOLDER = join(ISTIO_SRC, "pilot/pkg/config/kube/gatewaycommon/testdata/deployment");

const NETWORK = "topology.istio.io/network";
const AMBIENT = { "istio.io/dataplane-mode": "ambient" };
const RENAMED = { "gateway.istio.io/name-override": "default" };
const both = (pairs) => ({ labels: pairs, annotations: pairs });
const listening = (name, port, protocol) => ({ listeners: [{ name, port, protocol }] });
const HTTP = listening("http", 80, "HTTP");
const WAYPOINT = { gatewayClassName: "istio-waypoint", ...listening("mesh", 15008, "ALL") };
const NAMED = { name: "namespace" };
const NO_CPU = { limits: { cpu: null, memory: "500Mi" }, requests: { cpu: null, memory: "150Mi" } };
const CUSTOMIZED = {
  infrastructure: { labels: { foo: "bar" }, parametersRef: { group: "", kind: "ConfigMap", name: "gw-options" } },
};
const resource = (apiVersion, kind, metadata, spec) => ({ apiVersion, kind, metadata, spec });

const CASES = {
  simple: { metadata: both({ should: "see" }) },
  "manual-sa": { metadata: { annotations: { "gateway.istio.io/service-account": "custom-sa" } } },
  "manual-ip": { metadata: { annotations: RENAMED }, spec: { addresses: [{ type: "IPAddress", value: "1.2.3.4" }] } },
  "cluster-ip": {
    metadata: { annotations: { ...RENAMED, "networking.istio.io/service-type": "ClusterIP" } },
    spec: HTTP,
  },
  multinetwork: { metadata: { labels: { [NETWORK]: "network-1" }, annotations: RENAMED }, spec: HTTP },
  "quic-disabled": { spec: listening("https", 443, "HTTPS") },
  waypoint: {
    metadata: { ...NAMED, labels: { [NETWORK]: "network-1" } },
    spec: WAYPOINT,
    global: { network: "network-2" },
  },
  "waypoint-no-network-label": { metadata: NAMED, spec: WAYPOINT, global: { network: "network-1" } },
  "waypoint-resources-null": { metadata: NAMED, spec: WAYPOINT, global: { waypoint: { resources: NO_CPU } } },
  "kube-gateway-resources-null": { proxy: { resources: NO_CPU } },
  "proxy-config-crd": {
    resources: [
      resource(
        "networking.istio.io/v1beta1",
        "ProxyConfig",
        { name: "test", namespace: "default" },
        { selector: { matchLabels: { [`${API}/gateway-name`]: "default" } }, image: { imageType: "distroless" } },
      ),
    ],
  },
  "custom-class": {
    spec: { gatewayClassName: "custom" },
    resources: [
      resource(`${API}/v1`, "GatewayClass", { name: "custom" }, { controllerName: "istio.io/gateway-controller" }),
    ],
  },
  "infrastructure-labels-annotations": {
    metadata: both({ "should-not": "see" }),
    spec: {
      infrastructure: {
        labels: { foo: "bar", [`${API}/ignore`]: "true" },
        annotations: { fizz: "buzz", [`${API}/ignore`]: "true" },
      },
    },
  },
  "kube-gateway-ambient-redirect": { metadata: { labels: AMBIENT } },
  "kube-gateway-ambient-redirect-infra": { spec: { infrastructure: { labels: AMBIENT } } },
  "istio-upgrade-to-1.24": {
    metadata: { name: "test-upgrade" },
    spec: WAYPOINT,
    global: { network: "network-1" },
    selector: { [`${API}/gateway-name`]: "test-upgrade", "istio.io/gateway-name": "test-upgrade" },
  },
  customizations: {
    metadata: NAMED,
    spec: CUSTOMIZED,
    parameters: {
      podDisruptionBudget: "spec: { minAvailable: 1 }",
      horizontalPodAutoscaler: "spec: { minReplicas: 2, maxReplicas: 2 }",
      deployment: JSON.stringify({
        metadata: { annotations: { "cm-annotation": "cm-annotation-value" } },
        spec: {
          replicas: 4,
          template: { spec: { containers: [{ name: "istio-proxy", resources: { requests: { cpu: "222m" } } }] } },
        },
      }),
    },
  },
  illegal_customizations: {
    metadata: NAMED,
    spec: CUSTOMIZED,
    parameters: { deployment: "metadata: { name: not-allowed }" },
  },
  "copy-labels-annotations-disabled-infra-set": {
    metadata: both({ "should-not": "see" }),
    spec: {
      infrastructure: { labels: { should: "see-infra-label" }, annotations: { should: "see-infra-annotation" } },
    },
    copyMetadata: false,
  },
  "copy-labels-annotations-disabled-infra-nil": { metadata: both({ "should-not": "see" }), copyMetadata: false },
  "copy-labels-annotations-enabled-infra-nil": { metadata: both({ should: "see" }), copyMetadata: true },
};

const LEFT_OUT = {
  "Luff runs no agentgateway": /^agentgateway/,
  "Luff runs no ambient east-west gateway": /^istio-east-west$/,
  "Luff serves no QUIC": /^quic-enabled$/,
  "no case of Istio's reads it": /^gateway-with-infrerencepool/,
};

/** The cases give the templates almost no values, and Go prints a placeholder for each that is missing. */
const BLANK = /<no value>|<nil>/;

function anyFilling(text) {
  const parts = text.replace("istiod-<", "istiod<").split(BLANK);
  return expect.stringMatching(new RegExp(`^${parts.map((part) => RegExp.escape(part)).join(".*")}$`));
}

function withBlanks(value) {
  if (typeof value === "string" && BLANK.test(value)) return anyFilling(value);
  if (Array.isArray(value)) return value.map(withBlanks);
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, withBlanks(item)]));
}

/** Istio also marks the Gateway, for the sake of its own releases before 1.18. */
const expectedOf = (name) =>
  parseManifests(
    readFileSync(join(FOLDER, `${name}.yaml`), "utf8")
      .replace("image: /proxyv2:", "image: <no value>/proxyv2:<no value>")
      .replace("image: '/proxyv2:'", "image: <no value>/proxyv2:<no value>")
      .replaceAll('uid: ""', "uid: null"),
  )
    .documents.map(({ value }) => Object(value))
    .filter(({ kind }) => kind !== "Gateway");

/** The order of mounts and volumes means nothing. */
function comparable(object) {
  const copy = parsed(object);
  const pod = copy.spec?.template?.spec;
  for (const list of pod ? [pod.volumes, pod.containers[0].volumeMounts] : [])
    list.sort((a, b) => (a.name < b.name ? -1 : 1));
  return copy;
}

describe.skipIf(!ISTIO_SRC)("Istio's gateway deployments (needs ISTIO_SRC)", () => {
  test("each file is a case here, or is left out for a reason", () => {
    const names = readdirSync(FOLDER).map((file) => file.replace(/\.yaml$/, ""));
    const kept = names.filter((name) => !Object.values(LEFT_OUT).some((pattern) => pattern.test(name)));
    expect(kept.toSorted()).toEqual(Object.keys(CASES).toSorted());
  });

  test.each(Object.entries(CASES))("%s", (name, given) => {
    const { metadata, spec, global, proxy, selector, ...setup } = Object(given);
    // A Gateway needs a listener, and this one adds no port.
    const own = { ...listening("status", 15021, "TCP"), ...spec };
    const gateway = gatewayOf(own, { name: "default", namespace: "default", ...metadata });
    const none = { limits: { cpu: null, memory: null }, requests: { cpu: null, memory: null } };
    const values = {
      global: {
        hub: "test",
        tag: "test",
        pilotCertProvider: spec === WAYPOINT ? "istiod" : "none",
        waypoint: { resources: none },
        proxy: { resources: none, ...proxy },
        ...global,
      },
    };
    const { objects = [] } = build(gateway, { ...setup, values });
    const live = selector && { ...objects[1], spec: { selector: { matchLabels: selector } } };
    const { steps } = gatewaySteps(gateway, objects, live ? { Deployment: holdingOf(live) } : {});
    expect(steps.map((step) => comparable(Object(step).object))).toEqual(withBlanks(expectedOf(name).map(comparable)));
  });
});
