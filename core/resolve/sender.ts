import type { Labels } from "../base/labels.ts";
import { sortedSet } from "../base/order.ts";
import { compact } from "../base/records.ts";
import { derive } from "../graph/graph.ts";
import { type LocalityPolicy, LOCALITY_LABELS, TOPOLOGY } from "../model/locality.ts";
import { fromCluster } from "../model/origin.ts";
import type { Service } from "../model/service.ts";
import { type DestinationRule, portPoliciesOf } from "../model/traffic-policy.ts";
import { type Dialect, dialectOf, type MountedFiles, mountedFiles } from "./dialect.ts";
import type { EndpointQuery } from "./endpoints.ts";
import { type Tunnelling, tunnellingOf } from "./hbone.ts";
import { selecting } from "./indexes.ts";
import { labelsWeighedBy } from "./locality.ts";
import { type Mesh, meshConfig } from "./mesh.ts";
import type { Placed } from "./placement.ts";
import { proxySettingsOf } from "./telemetry/proxy-settings.ts";
import { labelsAt, localityOf } from "./topology.ts";

/** What a cluster must know of its proxy, and a listener need not. */
export interface Sender extends Dialect {
  readonly router?: true;
  readonly waypoint?: true;
  /** Absent outside an ambient mesh. */
  readonly tunnelling?: Tunnelling;
  readonly keepsHeaderCase?: true;
  readonly clientFiles?: MountedFiles;
}

/** A proxy's fellow replicas in its region. Envoy weighs their spread over zones against that of an upstream. */
export interface Replicas {
  readonly query: EndpointQuery;
  readonly workloadName: string;
}

export interface SenderView {
  readonly sender: Sender;
  /** Where it runs, in no more labels than some policy of the mesh asks about. */
  readonly vantage: Labels;
  /** Only for a proxy whose bootstrap asks for them. */
  readonly replicas: Replicas | undefined;
}

const weighed = (policy: LocalityPolicy | undefined) => (policy ? labelsWeighedBy(policy) : []);

const ruleLabels = (rule: DestinationRule): string[] =>
  sortedSet(portPoliciesOf(rule).flatMap(({ loadBalancer }) => weighed(loadBalancer?.locality)));

const nodeLabel = ({ preference, nodeLocal }: Pick<Service, "preference" | "nodeLocal">): string[] =>
  nodeLocal || preference === "node" ? [TOPOLOGY.node] : [];

const labelsInUse = derive((mesh: Mesh): string[] => {
  const indexes = [mesh.destinationRules.by(ruleLabels), mesh.services.by(nodeLabel), mesh.namespaces.by(nodeLabel)];
  const named = indexes.flatMap((index) => index.keys().entries()).map(([label]) => label);
  return sortedSet([...LOCALITY_LABELS, TOPOLOGY.network, ...weighed(meshConfig(mesh).locality), ...named]);
});

function vantageOf(mesh: Mesh, { proxy, workload, labels, cluster }: Placed): Labels {
  const nodeName = workload?.nodeName ?? proxy.nodeName;
  const labelled = LOCALITY_LABELS.some((label) => label in labels);
  const place = {
    labels,
    locality: localityOf(mesh, workload, nodeName, cluster) || (labelled ? "" : (proxy.locality ?? "")),
    nodeName,
    clusterId: cluster ?? mesh.settings.clusterId,
    network: workload ? workload.network : proxy.metadata?.["NETWORK"],
  };
  return labelsAt(place, labelsInUse(mesh));
}

const TEMPLATE_HASHES = ["pod-template-hash", "rollouts-pod-template-hash"];

function replicasOf(mesh: Mesh, { namespace, labels, workload, proxy, cluster }: Placed, vantage: Labels): Replicas {
  const [service] = selecting(mesh.services, namespace, labels).filter(fromCluster(cluster));
  const same = [...TEMPLATE_HASHES.map((name) => [name, labels[name]]), [TOPOLOGY.region, vantage[TOPOLOGY.region]]];
  return {
    query: {
      services: service ? [service.id] : [],
      port: service?.ports[0]?.number ?? 0,
      labels: compact(Object.fromEntries(same) as Labels),
    },
    workloadName: workload?.workloadName ?? proxy.metadata?.["WORKLOAD_NAME"] ?? "",
  };
}

export function senderView(mesh: Mesh, placed: Placed): SenderView {
  const { proxy } = placed;
  const vantage = vantageOf(mesh, placed);
  return {
    sender: compact<Sender>({
      ...dialectOf(mesh, placed),
      router: proxy.role === "router" || undefined,
      waypoint: proxy.role === "waypoint" || undefined,
      tunnelling: tunnellingOf(mesh, proxy),
      keepsHeaderCase: proxySettingsOf(mesh, proxy).headers.preserveCase || undefined,
      clientFiles: mountedFiles(proxy, "CLIENT"),
    }),
    vantage,
    replicas: proxy.metadata?.["ENABLE_SELF_DISCOVERY"] === "true" ? replicasOf(mesh, placed, vantage) : undefined,
  };
}
