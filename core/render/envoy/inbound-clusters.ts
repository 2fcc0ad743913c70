import { Cluster_DiscoveryType as DiscoveryType } from "../../gen/envoy/config/cluster/v3/cluster_pb.ts";
import { derive } from "../../graph/graph.ts";
import type { Resource } from "../../model/resource.ts";
import type { Families } from "../../resolve/dialect.ts";
import { type InboundPort, standIn } from "../../resolve/inbound.ts";
import { type Mesh, meshConfig } from "../../resolve/mesh.ts";
import type { Sender } from "../../resolve/sender.ts";
import { ORIGINAL_DESTINATION } from "./cluster-discovery.ts";
import { type ClusterFields, connectionFields, httpFields, httpVersion } from "./cluster-policy.ts";
import { cluster, istioMetadata, passthroughFields } from "./clusters.ts";
import * as names from "./names.ts";
import { statNameOf } from "./stat-names.ts";

/** Capture rules let traffic from these source addresses through to the application. */
const fromSidecar = ({ ipv6, dualStack }: Families): ClusterFields => ({
  upstreamBindConfig: {
    sourceAddress: { address: ipv6 ? "::6" : "127.0.0.6", portValue: 0 },
    extraSourceAddresses: dualStack && [{ address: { address: "::6", portValue: 0 } }],
  },
});

/** The longest that Envoy takes. A workload's own address never goes away, so neither should its connections. */
const NEVER = { seconds: 9_223_372_035n };

function delivery({ port, endpoint }: InboundPort, families: Families): ClusterFields {
  if (!endpoint) return { ...ORIGINAL_DESTINATION, ...fromSidecar(families), cleanupInterval: NEVER };
  const address = "path" in endpoint ? { pipe: endpoint } : names.socketAddress(endpoint.address, endpoint.port);
  const local = "address" in endpoint && ["127.0.0.1", "::1"].includes(endpoint.address);
  return {
    type: DiscoveryType.STATIC,
    loadAssignment: {
      clusterName: names.inboundClusterName(port),
      endpoints: [{ lbEndpoints: [{ endpoint: { address } }] }],
    },
    ...(!local && fromSidecar(families)),
  };
}

const inboundCluster = derive((mesh: Mesh, port: InboundPort, sender: Sender): Resource => {
  const { connectionPool: pool, protocol, services, rules } = port;
  // An upgrade is between sidecars: the application is spoken to as its port declares.
  const version = httpVersion(protocol, { useClientProtocol: pool?.useClientProtocol }, false);
  const keepsHeaderCase = sender.keepsHeaderCase && (protocol === "http" || protocol === "auto");
  const config = meshConfig(mesh);
  const subject = {
    service: services[0] ?? standIn(port.ingress!.origin),
    port: port.servicePort,
    portName: port.portName,
    targetPort: port.port,
  };
  const statName = config.inboundStatName && statNameOf(config.inboundStatName, subject);
  const fields: ClusterFields = {
    ...delivery(port, sender),
    ...(statName && { altStatName: names.statName(statName) }),
    ...connectionFields(config, pool, port.retryBudget),
    ...httpFields(version, pool, { keepsHeaderCase }),
    commonLbConfig: {},
    metadata: services.length > 0 ? { filterMetadata: { istio: istioMetadata(services, port.cited) } } : undefined,
  };
  const origins = [...services.map((service) => service.origin), ...rules];
  return cluster(mesh, names.inboundClusterName(port.port), fields, { origins });
});

const inboundPassthrough = derive((mesh: Mesh, sender: Sender): Resource =>
  cluster(mesh, names.INBOUND_PASSTHROUGH_CLUSTER, { ...passthroughFields(mesh, sender), ...fromSidecar(sender) }),
);

export const inboundClusters = (mesh: Mesh, ports: readonly InboundPort[], sender: Sender): Resource[] => [
  inboundPassthrough(mesh, sender),
  ...ports.map((port) => inboundCluster(mesh, port, sender)),
];
