import * as fc from "fast-check";
import { extensionProviders } from "./arbitraries-authorization.ts";
import * as any from "./arbitraries-names.ts";
import { exportTo, manifest, maybe, pick, seldom, some } from "./arbitraries-names.ts";
import { providerSettings } from "./arbitraries-providers.ts";
import { connectionPool, networking, port } from "./arbitraries-routes.ts";

export { Sidecar, VirtualService } from "./arbitraries-routes.ts";

const workload = (address, rest = {}) =>
  fc.record({
    address,
    labels: maybe(any.labels),
    locality: seldom(pick("north/a", "south")),
    weight: seldom(pick(2, 5)),
    ...rest,
  });

export const WorkloadEntry = networking(
  "WorkloadEntry",
  workload(pick("10.2.0.1", "10.1.0.4"), {
    ports: seldom(fc.record({ "port-80": any.targetPort, http: any.targetPort })),
  }),
  pick("vm", "pod-c"),
);

const entry = (resolution, host, rest = {}) =>
  fc
    .record({
      hosts: some(host, 2),
      addresses: maybe(some(fc.oneof(any.virtualAddress, any.podAddress), 2)),
      ports: some(port, 2, ({ number }) => number),
      location: maybe(pick("MESH_INTERNAL", "MESH_EXTERNAL")),
      resolution: pick(resolution),
      exportTo,
      ...rest,
    })
    .map((spec) =>
      // Istio refuses several hosts on a TCP port, which cannot tell them apart, unless it does not resolve them.
      resolution !== "NONE" && spec.ports.some(({ protocol }) => protocol === "TCP")
        ? { ...spec, hosts: spec.hosts.slice(0, 1) }
        : spec,
    );
const namedHost = fc.oneof({ arbitrary: any.outsideHost, weight: 2 }, any.serviceHost);
const entryHost = fc.oneof(namedHost, any.wildcardHost);

export const ServiceEntry = networking(
  "ServiceEntry",
  fc.oneof(
    entry("NONE", entryHost, {
      addresses: maybe(some(fc.oneof(any.virtualAddress, pick("10.96.0.0/24", "10.0.0.0/8")), 2)),
    }),
    entry("STATIC", entryHost, { endpoints: some(workload(any.podAddress), 2) }),
    entry("STATIC", entryHost, { workloadSelector: fc.record({ labels: any.selector }) }),
    entry("DNS", namedHost, { endpoints: maybe(some(workload(any.outsideHost), 2)) }),
    entry("DNS_ROUND_ROBIN", namedHost),
  ),
);

const portPolicy = {
  loadBalancer: maybe(
    pick(
      { simple: "ROUND_ROBIN", warmupDurationSecs: "10s" },
      { simple: "RANDOM" },
      { simple: "PASSTHROUGH" },
      { consistentHash: { httpHeaderName: "x-user" } },
      { consistentHash: { useSourceIp: true, maglev: { tableSize: 101 } } },
    ),
  ),
  connectionPool: maybe(connectionPool),
  tls: seldom(pick({ mode: "ISTIO_MUTUAL" }, { mode: "DISABLE" }, { mode: "SIMPLE", insecureSkipVerify: true })),
  outlierDetection: seldom(pick({ consecutive5xxErrors: 3 }, { interval: "5s", minHealthPercent: 50 })),
};
const trafficPolicy = fc
  .record({
    ...portPolicy,
    portLevelSettings: seldom(
      fc.tuple(fc.record({ ...portPolicy, port: fc.record({ number: any.portNumber }), connectionPool })),
    ),
  })
  .filter((policy) => Object.values(policy).some(Boolean));
const subset = fc.record({ name: any.subsetName, labels: any.selector, trafficPolicy: seldom(trafficPolicy) });
const rule = { trafficPolicy: maybe(trafficPolicy), subsets: maybe(some(subset, 2, ({ name }) => name)) };

export const DestinationRule = networking(
  "DestinationRule",
  fc.oneof(
    { arbitrary: fc.record({ host: any.hostPattern, ...rule, exportTo }), weight: 4 },
    fc.record({ host: any.exactHost, ...rule, workloadSelector: fc.record({ matchLabels: any.selector }) }),
  ),
);

const meshConfig = fc.record({
  extensionProviders,
  enableAutoMtls: seldom(fc.boolean()),
  trustDomainAliases: seldom(pick(["old.test"])),
  rootNamespace: seldom(pick("bank")),
  trustDomain: seldom(pick("corp.test")),
  connectTimeout: seldom(pick("3s")),
  accessLogFile: seldom(pick("/dev/stdout")),
  outboundTrafficPolicy: seldom(fc.record({ mode: pick("REGISTRY_ONLY", "ALLOW_ANY", "ALLOW_ANY_DYNAMIC_DNS") })),
  inboundTrafficPolicy: seldom(pick({ mode: "LOCALHOST" })),
  proxyHttpPort: seldom(pick(15002, 8080)),
  defaultServiceExportTo: exportTo,
  defaultVirtualServiceExportTo: exportTo,
  defaultDestinationRuleExportTo: exportTo,
});

function withProviders([config, more = {}]) {
  const extensionProviders = [...(config.extensionProviders ?? []), ...(more.extensionProviders ?? [])];
  return JSON.stringify({ ...config, ...more, extensionProviders });
}

export const MeshConfig = manifest(
  "v1",
  "ConfigMap",
  { name: pick("istio"), namespace: pick("istio-system") },
  { data: fc.record({ mesh: fc.tuple(meshConfig, maybe(providerSettings)).map(withProviders) }) },
);

const mtls = fc.record({ mode: pick("STRICT", "PERMISSIVE", "DISABLE", "UNSET") });

export const PeerAuthentication = manifest(
  "security.istio.io/v1",
  "PeerAuthentication",
  { name: any.ruleName, namespace: any.namespace },
  {
    spec: fc.oneof(
      fc.record({ mtls }),
      fc.record({
        selector: fc.record({ matchLabels: any.selector }),
        mtls: maybe(mtls),
        portLevelMtls: maybe(fc.dictionary(any.portNumber.map(String), mtls, { minKeys: 1, maxKeys: 2 })),
      }),
    ),
  },
);
