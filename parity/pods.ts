/** What injection and the kubelet would make of a pod, and what its proxy would say of itself. */
import type { JsonObject } from "@bufbuild/protobuf";
import * as v from "valibot";
import type { Manifest } from "./manifest.ts";

const texts = v.optional(v.record(v.string(), v.string()), {});

export const PodSchema = v.strictObject({
  name: v.string(),
  namespace: v.optional(v.string(), "default"),
  proxy: v.optional(v.picklist(["sidecar", "router", "grpc", "waypoint", "ztunnel", "captured", "none"]), "sidecar"),
  /** False for a pod that was injected before the mesh had ambient mode. */
  hbone: v.optional(v.boolean()),
  labels: texts,
  annotations: texts,
  addresses: v.optional(v.array(v.string())),
  serviceAccount: v.optional(v.string(), "default"),
  node: v.optional(v.string(), "node-a"),
  ports: v.optional(v.record(v.string(), v.number()), {}),
  hostname: v.optional(v.string()),
  subdomain: v.optional(v.string()),
  ready: v.optional(v.boolean(), true),
});

export type PodInput = v.InferInput<typeof PodSchema>;
export type Pod = v.InferOutput<typeof PodSchema> & { readonly addresses: readonly string[] };

export const podName = ({ namespace, name }: Pick<Pod, "namespace" | "name">): string => `${namespace}/${name}`;

const OUTSIDE_THE_MESH = { "istio.io/dataplane-mode": "none", "sidecar.istio.io/inject": "false" };

export function labelsOf({ name, labels, proxy, hbone }: Pod): Record<string, string> {
  if (proxy === "none") return labels;
  if (proxy === "captured") return { "istio.io/dataplane-mode": "ambient", ...labels };
  if (proxy === "ztunnel") return { ...OUTSIDE_THE_MESH, ...labels };
  return {
    ...(proxy === "waypoint" && OUTSIDE_THE_MESH),
    ...(proxy === "sidecar" && hbone && { "networking.istio.io/tunnel": "http" }),
    ...(proxy === "sidecar" && { "security.istio.io/tlsMode": "istio" }),
    "service.istio.io/canonical-name": labels["app.kubernetes.io/name"] ?? labels["app"] ?? name,
    "service.istio.io/canonical-revision": labels["app.kubernetes.io/version"] ?? labels["version"] ?? "latest",
    ...labels,
  };
}

const containerPorts = ({ ports }: Pod) =>
  Object.entries(ports).map(([name, containerPort]) => ({ name, containerPort, protocol: "TCP" }));

export function podManifest(pod: Pod): Manifest {
  const { name, namespace, addresses, hostname, subdomain } = pod;
  const annotations = {
    ...(pod.proxy === "captured" && { "ambient.istio.io/redirection": "enabled" }),
    ...pod.annotations,
  };
  const containers = [{ name: "app", image: "app", ports: containerPorts(pod) }];
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name, namespace, labels: labelsOf(pod), annotations },
    spec: { serviceAccountName: pod.serviceAccount, nodeName: pod.node, hostname, subdomain, containers },
    status: {
      phase: "Running",
      podIP: addresses[0],
      podIPs: addresses.map((ip) => ({ ip })),
      conditions: [{ type: "Ready", status: pod.ready ? "True" : "False" }],
    },
  };
}

const PROXY_CONFIG = {
  binaryPath: "/usr/local/bin/envoy",
  concurrency: 2,
  configPath: "./etc/istio/proxy",
  controlPlaneAuthPolicy: "MUTUAL_TLS",
  discoveryAddress: "istiod.istio-system.svc:15012",
  drainDuration: "45s",
  proxyAdminPort: 15000,
  serviceCluster: "istio-proxy",
  statNameLength: 189,
  statusPort: 15020,
  terminationDrainDuration: "5s",
};

const ZTUNNEL_KEYS = ["CLUSTER_ID", "INSTANCE_IPS", "ISTIO_VERSION", "NAME", "NAMESPACE", "NODE_NAME"];

/** `config` is the mesh's `defaultConfig` with the proxy's own on top. */
export function nodeMetadata(pod: Pod, config: JsonObject): JsonObject {
  const environment = Object.entries(config["proxyMetadata"] ?? {}).filter(([key]) => key.startsWith("ISTIO_META_"));
  const passed = Object.fromEntries(environment.map(([key, value]) => [key.slice("ISTIO_META_".length), value]));
  if (pod.hbone === false) delete passed["ENABLE_HBONE"];
  const hasApplication = pod.proxy !== "router" && pod.proxy !== "waypoint";
  const all: JsonObject = {
    ANNOTATIONS: pod.annotations,
    APP_CONTAINERS: hasApplication ? "app" : "",
    CLUSTER_ID: "Kubernetes",
    ENVOY_PROMETHEUS_PORT: 15090,
    ENVOY_STATUS_PORT: 15021,
    INSTANCE_IPS: pod.addresses.join(","),
    ISTIO_VERSION: "1.31.0",
    LABELS: labelsOf(pod),
    MESH_ID: "cluster.local",
    METADATA_DISCOVERY: passed["ENABLE_HBONE"] ?? "false",
    NAME: pod.name,
    NAMESPACE: pod.namespace,
    NODE_NAME: pod.node,
    POD_PORTS: JSON.stringify(hasApplication ? containerPorts(pod) : []),
    PROXY_CONFIG: { ...PROXY_CONFIG, ...config },
    SERVICE_ACCOUNT: pod.serviceAccount,
    WORKLOAD_IDENTITY_SOCKET_FILE: "socket",
    WORKLOAD_NAME: pod.name,
    ...(pod.proxy === "grpc" ? { GENERATOR: "grpc" } : { INTERCEPTION_MODE: "REDIRECT" }),
  };
  const own = pod.proxy === "ztunnel" ? Object.fromEntries(ZTUNNEL_KEYS.map((key) => [key, all[key]!])) : all;
  return { ...own, ...passed };
}
