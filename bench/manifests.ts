import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { dump } from "js-yaml";
import { hostOf, zoneOf, type App, type Mesh, type Pod } from "./mesh.ts";
import { extraManifests, gatewayManifests } from "./traffic-manifests.ts";

const VERSIONS = ["v1", "v2"];

/** As a Deployment and the CNI agent leave it. */
const capturedMetadata = ({ name }: App, { labels }: Pod): object => ({
  generateName: `${name}-7d9f6c5b8-`,
  labels: { ...labels, "pod-template-hash": "7d9f6c5b8" },
  annotations: { "ambient.istio.io/redirection": "enabled" },
  ownerReferences: [
    { apiVersion: "apps/v1", kind: "ReplicaSet", name: `${name}-7d9f6c5b8`, uid: name, controller: true },
  ],
});

export const podManifest = (app: App, pod: Pod): object => ({
  apiVersion: "v1",
  kind: "Pod",
  metadata: {
    name: pod.name,
    namespace: pod.namespace,
    ...(app.ambient
      ? capturedMetadata(app, pod)
      : { labels: { ...pod.labels, "security.istio.io/tlsMode": "istio" }, annotations: app.annotations }),
  },
  spec: {
    nodeName: pod.node,
    serviceAccountName: app.name,
    containers: [
      { name: "app", image: "app", ports: app.ports.map((port) => ({ containerPort: port.targetPort })) },
      ...(app.ambient ? [] : [{ name: "istio-proxy", image: "proxy" }]),
    ],
  },
  status: {
    phase: "Running",
    podIP: pod.address,
    podIPs: [{ ip: pod.address }],
    conditions: [{ type: "Ready", status: pod.ready || !app.ambient ? "True" : "False" }],
  },
});

export const sliceManifest = ({ name, namespace, ports, pods }: App): object => ({
  apiVersion: "discovery.k8s.io/v1",
  kind: "EndpointSlice",
  metadata: { name, namespace, labels: { "kubernetes.io/service-name": name } },
  addressType: "IPv4",
  ports: ports.map((port) => ({ name: port.name, port: port.targetPort })),
  endpoints: pods.map((pod) => ({
    addresses: [pod.address],
    conditions: { ready: pod.ready },
    nodeName: pod.node,
    targetRef: { kind: "Pod", namespace, name: pod.name },
  })),
});

export function istioManifests(app: App): object[] {
  const { rule, route } = app;
  const headers = route?.tag && { request: { set: { "x-tag": route.tag } } };
  const host = hostOf(app);
  const manifest = (kind: string, spec: object): object => ({
    apiVersion: "networking.istio.io/v1",
    kind,
    metadata: { name: app.name, namespace: app.namespace, annotations: app.annotations },
    spec,
  });
  const to = (subset: string, weight: number): object => ({ destination: { host, subset }, weight });
  const timeout = `${route?.timeoutSeconds}s`;
  const http = rule?.subsets
    ? [
        { match: [{ headers: { "x-canary": { exact: "true" } } }], route: [to("v2", 100)] },
        { route: [to("v1", 90), to("v2", 10)], timeout, headers },
      ]
    : [{ route: [{ destination: { host } }], timeout, headers, retries: { attempts: 3, perTryTimeout: "2s" } }];
  const ruleSpec = {
    host,
    trafficPolicy: {
      connectionPool: { tcp: { maxConnections: rule?.maxConnections } },
      outlierDetection: { consecutive5xxErrors: 5, interval: "10s" },
    },
    subsets: rule?.subsets ? VERSIONS.map((version) => ({ name: version, labels: { version } })) : undefined,
  };
  return [
    ...(rule ? [manifest("DestinationRule", ruleSpec)] : []),
    ...(route ? [manifest("VirtualService", { hosts: [host], http })] : []),
  ];
}

export const securityManifest = (kind: string, namespace: string, name: string, spec: object): object => ({
  apiVersion: "security.istio.io/v1",
  kind,
  metadata: { name, namespace },
  spec,
});

export const guardOf = (
  { name, namespace }: Pick<App, "name" | "namespace">,
  labels: object = { app: name },
  guests: readonly string[] = [],
): object =>
  securityManifest("AuthorizationPolicy", namespace, name, {
    selector: { matchLabels: labels },
    rules: [{ from: [{ source: { namespaces: [namespace, ...guests] } }] }],
  });

export function appManifests(app: App): object[] {
  const { name, namespace, annotations, address, ports } = app;
  const service = {
    apiVersion: "v1",
    kind: "Service",
    metadata: { name, namespace, annotations },
    spec: { clusterIP: address, selector: { app: name }, ports },
  };
  return [
    service,
    sliceManifest(app),
    ...app.pods.map((pod) => podManifest(app, pod)),
    ...istioManifests(app),
    ...extraManifests(app),
    ...(app.ambient === "guarded" ? [guardOf(app)] : []),
  ];
}

export const STRICT = securityManifest("PeerAuthentication", "istio-system", "default", { mtls: { mode: "STRICT" } });

export function clusterManifests({ nodes, apps }: Mesh): object[] {
  const manifest = (kind: string, name: string, labels: object): object => ({
    apiVersion: "v1",
    kind,
    metadata: { name, labels },
  });
  const namespaces = [...new Set(apps.map((app) => app.namespace))];
  const isAmbient = apps.some((app) => app.ambient);
  const mode = isAmbient ? { "istio.io/dataplane-mode": "ambient" } : { "istio-injection": "enabled" };
  return [
    ...namespaces.map((name) => manifest("Namespace", name, mode)),
    ...nodes.map((name) =>
      manifest("Node", name, {
        "topology.kubernetes.io/region": "north",
        "topology.kubernetes.io/zone": `north-${zoneOf(name)}`,
      }),
    ),
    ...(isAmbient ? [STRICT] : gatewayManifests()),
  ];
}

export const meshManifests = (mesh: Mesh): object[] => [...clusterManifests(mesh), ...mesh.apps.flatMap(appManifests)];

export const toYaml = (manifests: readonly object[]): string =>
  manifests.map((manifest) => dump(JSON.parse(JSON.stringify(manifest)))).join("---\n");

export const fileOf = (app: App): string => join(app.namespace, `${app.name}.yaml`);

export interface Layout {
  ofMesh(mesh: Mesh): object[];
  ofApp(app: App): object[];
}

/** As a cluster holds it, with Nodes, Pods and EndpointSlices. */
const RUNNING: Layout = { ofMesh: clusterManifests, ofApp: appManifests };

/** Writes a file for each service, in a folder for each namespace. */
export function writeMesh(mesh: Mesh, directory: string, layout = RUNNING): void {
  const write = (file: string, manifests: object[]): void => {
    mkdirSync(dirname(join(directory, file)), { recursive: true });
    writeFileSync(join(directory, file), toYaml(manifests));
  };
  write("cluster.yaml", layout.ofMesh(mesh));
  for (const app of mesh.apps) write(fileOf(app), layout.ofApp(app));
}
