import * as fc from "fast-check";
import * as any from "./arbitraries-names.ts";
import { manifest, maybe, pick, seldom, some } from "./arbitraries-names.ts";

const networking = (kind, spec, metadata = {}) =>
  manifest("networking.istio.io/v1", kind, { name: any.ruleName, namespace: any.namespace, ...metadata }, { spec });

const failover = [{ from: "north", to: "south" }];
const locality = pick(
  { localityLbSetting: { enabled: false } },
  { localityLbSetting: { failover } },
  { localityLbSetting: { failoverPriority: ["version", "topology.kubernetes.io/zone"] } },
  { localityLbSetting: { failoverPriority: ["topology.istio.io/cluster", "kubernetes.io/hostname"] } },
  { localityLbSetting: { failoverPriority: ["version=v2"], failover } },
  { localityLbSetting: { distribute: [{ from: "north/*", to: { "north/a": 70, south: 30 } }] } },
  { localityLbSetting: { distribute: [{ from: "*", to: { "south/b": 100 } }] } },
  { zoneAwareLbSetting: { failover, minClusterSize: 1 } },
  { zoneAwareLbSetting: { enabled: false } },
);

const outlierDetection = pick({ consecutive5xxErrors: 3 }, { minHealthPercent: 20 });
const balancing = pick({}, { warmup: { duration: "10s" } }, { consistentHash: { useSourceIp: true, ringHash: {} } });

const trafficPolicy = fc
  .tuple(
    fc.record({
      loadBalancer: fc.tuple(locality, balancing).map(([where, how]) => ({ ...where, ...how })),
      outlierDetection: fc.option(outlierDetection, { nil: undefined }),
      retryBudget: seldom(pick({}, { percent: 50, minRetryConcurrency: 1, budgetInterval: "1s" })),
      connectionPool: seldom(pick({ http: { http2KeepAlive: { interval: "10s", timeout: "1s" } } })),
      tls: seldom(pick({ mode: "ISTIO_MUTUAL" }, { mode: "SIMPLE", insecureSkipVerify: true, sni: "corp.test" })),
    }),
    pick({}, {}, { proxyProtocol: { version: "V2" } }, { tunnel: { targetHost: "fd00::1", targetPort: 443 } }),
  )
  .map(([policy, wrapping]) => ({ ...policy, ...wrapping }));

const subsetLabels = fc.oneof(any.selector, pick({ "topology.kubernetes.io/region": "north" }));

export const LocalityRule = networking(
  "DestinationRule",
  fc.record({
    host: any.hostPattern,
    exportTo: any.exportTo,
    trafficPolicy,
    subsets: maybe(
      fc.tuple(fc.record({ name: any.subsetName, labels: subsetLabels, trafficPolicy: seldom(trafficPolicy) })),
    ),
  }),
);

const port = fc
  .tuple(any.portNumber, pick("HTTP", "GRPC", "TLS"))
  .map(([number, protocol]) => ({ name: `port-${number}`, number, protocol }));
const ports = some(port, 2, ({ number }) => number);

export const DynamicEntry = networking(
  "ServiceEntry",
  fc.record({
    hosts: fc.tuple(any.wildcardHost),
    ports,
    location: maybe(pick("MESH_INTERNAL")),
    resolution: pick("DYNAMIC_DNS"),
    exportTo: any.exportTo,
  }),
);

const located = fc.record({
  address: any.podAddress,
  locality: pick("north/a", "north/b", "south/b"),
  labels: any.labels,
});

export const LocatedEntry = networking(
  "ServiceEntry",
  fc.record({
    hosts: fc.tuple(any.outsideHost),
    ports,
    resolution: pick("STATIC", "DNS"),
    endpoints: some(located, 3),
  }),
  {
    annotations: maybe(
      pick(
        { "networking.istio.io/traffic-distribution": "PreferSameZone" },
        { "istio.io/connect-strategy": "RACE_FIRST_TCP_CONNECT" },
      ),
    ),
  },
);

const settings = fc
  .tuple(
    locality,
    fc.record({
      defaultTrafficPolicy: maybe(
        fc.record({ outlierDetection, connectionPool: pick({ tcp: { maxConnections: 9 } }) }),
      ),
      outboundClusterStatName: seldom(pick("%SERVICE%_%SERVICE_PORT_NAME%")),
      serviceSettings: maybe(
        fc.tuple(fc.record({ settings: pick({ clusterLocal: true }), hosts: fc.tuple(any.hostPattern) })),
      ),
    }),
  )
  .map(([where, rest]) => JSON.stringify({ ...where, ...rest }));

export const UpstreamMeshConfig = manifest(
  "v1",
  "ConfigMap",
  { name: pick("istio"), namespace: pick("istio-system") },
  { data: fc.record({ mesh: settings }) },
);
