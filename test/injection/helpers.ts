import { expect } from "vitest";
import { ControlPlane, injectPod, readInjectorConfig } from "../../core/index.ts";

export const meshConfigMap = (mesh, name = "istio") => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name, namespace: "istio-system" },
  data: { mesh: JSON.stringify(mesh) },
});

export function injectorWith({ values = {}, config = {}, mesh, resources = [], options, settings } = {}) {
  const plane = new ControlPlane(settings);
  const all = [...(mesh ? [meshConfigMap(mesh)] : []), ...resources];
  expect(plane.applyText(all.map((each) => JSON.stringify(each)).join("\n---\n"))).toMatchObject({ accepted: true });
  const read = readInjectorConfig({ values: JSON.stringify(values), config: JSON.stringify(config) });
  expect(read.problems.filter(({ severity }) => severity === "error")).toEqual([]);
  return plane.injector(read.config, options);
}

export const podWith = ({ labels, annotations, app, ...spec } = {}) => ({
  apiVersion: "v1",
  kind: "Pod",
  metadata: { name: "web", namespace: "shop", labels: { app: "web", ...labels }, annotations: { ...annotations } },
  spec: { containers: [{ name: "app", image: "web:1", ...app }], ...spec },
});

export const attempt = (pod, setup, path) => injectPod(injectorWith(setup), pod, { namespace: "shop", path });

export function injected(pod, setup, path) {
  const outcome = attempt(pod, setup, path);
  expect(outcome).toMatchObject({ type: "injected" });
  return outcome.resource;
}

export const containerOf = ({ spec }, name = "istio-proxy") =>
  [...spec.containers, ...(spec.initContainers ?? [])].find((container) => container.name === name);

export const variableOf = (pod, name) => containerOf(pod).env.find((each) => each.name === name)?.value;

const HOLDS_JSON = /^(?:PROXY_CONFIG|ISTIO_KUBE_APP_PROBERS|ISTIO_PROMETHEUS_ANNOTATIONS)$/;

/** A pod as Kubernetes understands it: without empty fields, with one spelling of a quantity, and embedded JSON parsed. */
export function parsed(value, field) {
  if (field === "proxy.istio.io/overrides") return parsed(JSON.parse(value));
  if (field === "cpu" || field === "memory") return String(value).replace(/000m$/, "").replace("1024Mi", "1Gi");
  if (Array.isArray(value)) return value.map((item) => parsed(item));
  if (typeof value !== "object" || value === null) return value;
  if (HOLDS_JSON.test(value.name)) return { name: value.name, value: JSON.parse(value.value) };
  const isEmpty = (key, item) =>
    item == null ||
    (key === "value" && item === "") ||
    (key === "initialDelaySeconds" && item === 0) ||
    (typeof item === "object" && key !== "emptyDir" && Object.keys(item).length === 0);
  const entries = Object.entries(value).map(([key, item]) => [key, parsed(item, key)]);
  return Object.fromEntries(entries.filter(([key, item]) => !isEmpty(key, item)));
}
