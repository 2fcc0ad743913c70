import * as fc from "fast-check";
import * as any from "./arbitraries-names.ts";
import { manifest, maybe, pick, seldom, some } from "./arbitraries-names.ts";

const portName = pick("http", "grpc", "tcp", "https", "web");

export const Namespace = manifest("v1", "Namespace", {
  name: any.namespace,
  labels: maybe(fc.record({ "istio-injection": pick("enabled", "disabled") })),
  annotations: seldom(fc.record({ "networking.istio.io/traffic-distribution": pick("PreferClose", "PreferSameNode") })),
});

export const Node = manifest("v1", "Node", {
  name: any.nodeName,
  labels: fc.record({
    "topology.kubernetes.io/region": pick("north", "south"),
    "topology.kubernetes.io/zone": maybe(pick("a", "b")),
  }),
});

const podSpec = fc.record({
  nodeName: maybe(any.nodeName),
  subdomain: maybe(any.serviceName),
  serviceAccountName: maybe(any.serviceName),
  containers: fc
    .tuple(any.targetPort, pick(["istio-proxy"], ["istio-proxy"], []))
    .map(([containerPort, sidecars]) => [
      { name: "app", image: "app", ports: [{ name: "main", containerPort }] },
      ...sidecars.map((name) => ({ name, image: "proxy" })),
    ]),
});

const podStatus = fc
  .tuple(any.podAddress, seldom(pick("fd00:1::1", "fd00:1::2")), pick("True", "True", "False"))
  .map(([podIP, second, status]) => ({
    phase: "Running",
    podIP,
    podIPs: [podIP, second].filter(Boolean).map((ip) => ({ ip })),
    conditions: [{ type: "Ready", status }],
  }));

export const Pod = manifest(
  "v1",
  "Pod",
  {
    name: any.podName,
    namespace: any.namespace,
    labels: fc
      .tuple(any.labels, maybe(pick("istio")))
      .map(([labels, mode]) => ({ ...labels, "security.istio.io/tlsMode": mode })),
    deletionTimestamp: seldom(maybe(pick("2024-07-01T00:00:00Z"))),
  },
  {
    spec: podSpec,
    status: fc.oneof({ arbitrary: podStatus, weight: 8 }, pick({ phase: "Pending" }, { phase: "Succeeded" })),
  },
);

export const Deployment = manifest(
  "apps/v1",
  "Deployment",
  { name: any.serviceName, namespace: any.namespace },
  {
    spec: fc
      .tuple(any.labels, podSpec)
      .map(([labels, spec]) => ({ selector: { matchLabels: labels }, template: { metadata: { labels }, spec } })),
  },
);

const ports = some(
  fc.record({
    name: portName,
    port: any.portNumber,
    targetPort: maybe(fc.oneof(any.targetPort, pick("main"))),
    appProtocol: seldom(pick("http", "http2", "tcp")),
  }),
  3,
  (port) => port.port,
).map((list) => list.filter((port, index) => list.findIndex(({ name }) => name === port.name) === index));

const selecting = {
  ports,
  selector: fc.option(any.selector, { nil: undefined }),
  publishNotReadyAddresses: seldom(pick(true)),
  trafficDistribution: seldom(pick("PreferSameZone", "PreferSameNode")),
  internalTrafficPolicy: seldom(pick("Local", "Cluster")),
};

export const Service = manifest(
  "v1",
  "Service",
  {
    name: any.serviceName,
    namespace: any.namespace,
    annotations: seldom(fc.record({ "networking.istio.io/exportTo": pick(".", "*", "~", "bank") })),
  },
  {
    spec: fc.oneof(
      {
        arbitrary: fc.record({ clusterIP: fc.option(any.virtualAddress, { nil: undefined }), ...selecting }),
        weight: 4,
      },
      fc.record({ clusterIP: pick("None"), ...selecting }),
      fc.record({
        type: pick("ExternalName"),
        externalName: fc.oneof(any.serviceHost, any.outsideHost),
        ports: maybe(ports),
      }),
    ),
  },
);

export const EndpointSlice = manifest(
  "discovery.k8s.io/v1",
  "EndpointSlice",
  {
    name: any.ruleName,
    namespace: any.namespace,
    labels: fc.record({ "kubernetes.io/service-name": any.serviceName }),
  },
  {
    addressType: pick("IPv4"),
    ports: some(fc.record({ name: portName, port: any.targetPort }), 5, (port) => port.name),
    endpoints: fc.array(
      fc.record({
        addresses: fc.tuple(any.podAddress),
        conditions: maybe(pick({ ready: true }, { ready: false }, { ready: false, serving: true, terminating: true })),
        nodeName: maybe(any.nodeName),
        targetRef: maybe(fc.record({ kind: pick("Pod"), name: any.podName, namespace: maybe(any.namespace) })),
      }),
      { maxLength: 3 },
    ),
  },
);
