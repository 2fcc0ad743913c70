/** Valid pods that use the injector's features together. */
import * as fc from "fast-check";

const one = (...choices) => fc.constantFrom(...choices);
const rarely = (arbitrary) => fc.oneof({ arbitrary: fc.constant(undefined), weight: 4 }, { arbitrary, weight: 1 });
const some = (fields) =>
  fc.record(
    Object.fromEntries(
      Object.entries(fields).map(([key, each]) => [key, rarely(Array.isArray(each) ? one(...each) : each)]),
    ),
  );

const PROXY_CONFIGS = [
  "holdApplicationUntilProxyStarts: true",
  "concurrency: 0\ndrainDuration: 2m\nterminationDrainDuration: 5s\nnoSuchField: 1",
  "proxyMetadata: { B_SIDE: pod, ISTIO_META_ENABLE_HBONE: 'true', ENVOY_SECURE_MERGED_METRICS_PORT: '15091' }",
  '{"proxy_stats_matcher": {"inclusion_prefixes": ["cluster"]}, "tracingServiceName": "CANONICAL_NAME_ONLY"}',
  "proxyHeaders: { server: { disabled: true } }\ngatewayTopology: { numTrustedProxies: 2 }",
  "image: { imageType: debug }\ntracing: { sampling: 5, zipkin: { address: 'zipkin:9411' } }",
  "proxyMetadata: { IPTABLES_TRACE_LOGGING: 'true' }\nruntimeValues: { envoy.a_b: 'false' }",
];

const annotations = some({
  "inject.istio.io/templates": ["gateway", "grpc-agent", "sidecar"],
  "proxy.istio.io/config": one(...PROXY_CONFIGS),
  "sidecar.istio.io/interceptionMode": ["REDIRECT", "TPROXY", "NONE"],
  "sidecar.istio.io/nativeSidecar": ["true", "false"],
  "sidecar.istio.io/capNetBindService": ["true", "false"],
  "sidecar.istio.io/proxyImage": ["example.com/proxy:1", "short"],
  "sidecar.istio.io/proxyImageType": ["distroless", "default"],
  "sidecar.istio.io/logLevel": ["debug"],
  "sidecar.istio.io/agentLogLevel": ["dns:debug,default:warn"],
  "sidecar.istio.io/proxyCPU": ["50m"],
  "sidecar.istio.io/proxyMemoryLimit": ["300Mi"],
  "sidecar.istio.io/bootstrapOverride": ["my-bootstrap"],
  "sidecar.istio.io/rewriteAppHTTPProbers": ["true", "false"],
  "sidecar.istio.io/userVolume": ['{"z": {"secret": {"secretName": "z"}}, "extra": {"emptyDir": {}}}'],
  "readiness.status.sidecar.istio.io/periodSeconds": ["7"],
  "traffic.sidecar.istio.io/includeOutboundIPRanges": ["", "*", "10.0.0.0/8,fd00::/8"],
  "traffic.sidecar.istio.io/excludeOutboundIPRanges": ["", "192.0.2.0/24"],
  "traffic.sidecar.istio.io/includeInboundPorts": ["", "80,81"],
  "traffic.sidecar.istio.io/excludeInboundPorts": ["", "15020,9", "9"],
  "traffic.sidecar.istio.io/includeOutboundPorts": ["443"],
  "traffic.sidecar.istio.io/excludeOutboundPorts": ["", "3306"],
  "traffic.sidecar.istio.io/excludeInterfaces": ["eth1"],
  "istio.io/reroute-virtual-interfaces": ["br0,br1"],
  "k8s.v1.cni.cncf.io/networks": ["a/b", '[{"name": "b"}]'],
  "kubectl.kubernetes.io/default-container": ["app"],
  "prometheus.io/scrape": ["true", "false"],
  "prometheus.io/port": ["9090"],
  prometheus_io_path: ["/own"],
  "prometheus.istio.io/scrape-targets": ["9091:/a, 9092"],
  "prometheus.istio.io/merge-metrics": ["true", "false"],
  "resource.opentelemetry.io/service.version": ["9"],
});

const labels = some({
  app: ["web", "till"],
  version: ["v1"],
  "app.kubernetes.io/name": ["shop-web"],
  "app.kubernetes.io/version": ["1.2"],
  "service.istio.io/workload-name": ["named"],
  "security.istio.io/tlsMode": ["disabled"],
  "topology.istio.io/network": ["own"],
  "sidecar.istio.io/inject": ["true"],
});

const HOOKS = [{ httpGet: { port: "http", path: "/x", scheme: "HTTPS" } }, { exec: { command: ["true"] } }];
const PROBES = [
  ...HOOKS,
  { httpGet: { port: 81, httpHeaders: [{ name: "a", value: "<b>" }] }, timeoutSeconds: 4 },
  { tcpSocket: { port: "http" } },
  { grpc: { port: 82, service: "health" } },
];

const container = (name, fields = {}) =>
  some({
    readinessProbe: PROBES,
    livenessProbe: PROBES,
    startupProbe: PROBES,
    lifecycle: some({ preStop: HOOKS, postStart: HOOKS }),
    env: [[{ name: "GRPC_XDS_BOOTSTRAP", value: "/own" }], [{ name: "A", value: "b" }]],
  }).map((rest) => ({
    name,
    image: `${name}:2`,
    ports: [{ name: "http", containerPort: 80 + name.length }],
    ...fields,
    ...rest,
  }));

const ownProxy = some({
  resources: [{ requests: { cpu: "10m" } }],
  env: [
    [
      { name: "EXTRA", value: "1" },
      { name: "TRUST_DOMAIN", value: "own" },
    ],
  ],
  ports: [[{ containerPort: 8443 }]],
  securityContext: [{ runAsUser: 4000, runAsGroup: 4001 }],
  lifecycle: [{ preStop: { exec: { command: ["sleep", "9"] } } }],
}).map((rest) => ({ name: "istio-proxy", image: "auto", ...rest }));

const owned = (apiVersion, kind, name) => ({
  generateName: `${name}-`,
  ownerReferences: [{ apiVersion, kind, name, uid: "1", controller: true }],
});

export const randomPod = fc
  .record({
    annotations,
    labels,
    namespace: one("shop", "bank"),
    identity: one(
      { name: "web" },
      owned("apps/v1", "ReplicaSet", "web-5d9"),
      owned("batch/v1", "Job", "tick-28000000"),
    ),
    containers: fc.tuple(container("app"), rarely(container("helper")), rarely(ownProxy)),
    initContainers: fc.tuple(
      rarely(one({ name: "setup", image: "setup" })),
      rarely(container("logs", { restartPolicy: "Always" })),
    ),
    rest: some({
      imagePullSecrets: [[{ name: "own" }]],
      securityContext: [{ fsGroup: 5 }],
      volumes: [[{ name: "data", emptyDir: {} }], [{ name: "workload-socket", csi: { driver: "csi.spiffe.io" } }]],
    }),
  })
  .map(({ identity, containers, initContainers, rest, ...metadata }) =>
    JSON.parse(
      JSON.stringify({
        apiVersion: "v1",
        kind: "Pod",
        metadata: { ...metadata, ...identity, labels: { ...metadata.labels, "pod-template-hash": "5d9" } },
        spec: {
          ...rest,
          serviceAccountName: "till",
          containers: containers.filter(Boolean),
          initContainers: initContainers.filter(Boolean),
        },
      }),
    ),
  );

const proxyConfig = (path, spec) => {
  const [namespace, name] = path.split("/");
  return { apiVersion: "networking.istio.io/v1beta1", kind: "ProxyConfig", metadata: { namespace, name }, spec };
};

export const PROXY_CONFIG_RESOURCES = [
  proxyConfig("istio-system/all", { concurrency: 3, environmentVariables: { A_SIDE: "root", B_SIDE: "root" } }),
  proxyConfig("shop/all", { environmentVariables: { A_SIDE: "shop" }, image: { imageType: "distroless" } }),
  proxyConfig("shop/till", {
    selector: { matchLabels: { app: "till" } },
    concurrency: 5,
    environmentVariables: { B_SIDE: "till" },
  }),
];

/** Values for Istio's chart, which the injector's ConfigMap repeats. */
export const INSTALLATIONS = {
  defaults: {},
  cni: {
    pilot: { cni: { enabled: true, provider: "multus" } },
    global: {
      network: "east",
      meshID: "mesh1",
      multiCluster: { clusterName: "Kubernetes" },
      nativeNftables: true,
      variant: "distroless",
    },
    meshConfig: { enablePrometheusMerge: false, inboundTrafficPolicy: { mode: "LOCALHOST" }, proxyListenPort: 15101 },
  },
  tuned: {
    global: {
      tag: "1.31.2-debug",
      imagePullPolicy: "Never",
      imagePullSecrets: ["hub"],
      logAsJson: true,
      mountMtlsCerts: true,
      caAddress: "ca.example:443",
      sts: { servicePort: 15463 },
      proxy_init: { forceApplyIptables: true, image: "example.com/init:1" },
      proxy: {
        holdApplicationUntilProxyStarts: true,
        privileged: true,
        outlierLogPath: "/dev/stdout",
        excludeOutboundPorts: "5432",
        seccompProfile: { type: "RuntimeDefault" },
        startupProbe: { enabled: false },
        resources: { limits: null },
      },
    },
    sidecarInjectorWebhook: { injectedAnnotations: { "example.com/added": "yes" } },
    meshConfig: {
      trustDomain: "example.org",
      defaultConfig: {
        proxyHeaders: { requestId: { disabled: true } },
        proxyMetadata: { A_SIDE: "mesh" },
        meshId: "m",
      },
      extensionProviders: [
        {
          name: "otel",
          opentelemetry: {
            service: "otel.x.svc.cluster.local",
            port: 4317,
            serviceAttributeEnrichment: "OTEL_SEMANTIC_CONVENTIONS",
          },
        },
      ],
    },
  },
};
