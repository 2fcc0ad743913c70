import { canonicalIp } from "../base/ip.ts";
import { type Labels, matches } from "../base/labels.ts";
import { compareText, groupBy, uniqueBy } from "../base/order.ts";
import { derive } from "../graph/graph.ts";
import type { Identity } from "../identity/spiffe.ts";
import { fromCluster, refKey } from "../model/origin.ts";
import type { Resolution, Service, ServicePort, Slice, SliceEndpoint } from "../model/service.ts";
import { type Health, type Locality, withoutBatch, type Workload } from "../model/workload.ts";
import { hasSidecar, takesHbone } from "./ambient/tunnel.ts";
import { isTunnelledAt } from "./ambient/tunnelled-addresses.ts";
import { labelKeys } from "./indexes.ts";
import type { Mesh } from "./mesh.ts";
import { acceptsMeshTls } from "./peers.ts";
import { labelsAt, localityOf, type Whereabouts } from "./topology.ts";

/** Names the endpoints of one cluster. */
export interface EndpointQuery {
  /** Ids of the services that share the host. */
  readonly services: readonly string[];
  readonly port: number;
  readonly labels: Labels;
  /** Leaves out the endpoints of any other cluster. */
  readonly cluster?: string;
  /** The labels to report of each endpoint. */
  readonly reported?: readonly string[];
}

/** Only what a proxy is told, so that other changes to a workload stop here. */
export interface Endpoint {
  /** One for each IP family that it has. */
  readonly addresses: readonly string[];
  readonly port: number;
  readonly healthy: boolean;
  readonly weight: number;
  readonly locality: Locality;
  readonly meshTls: boolean;
  /** Whether it takes HBONE. It says so even in a mesh that is not ambient. */
  readonly hbone: boolean;
  readonly sidecar: boolean;
  readonly account: Identity | undefined;
  readonly labels: Labels | undefined;
  readonly dnsName: string | undefined;
  /** For telemetry: workload, namespace, canonical service, revision and cluster. */
  readonly telemetry: readonly [string, string, string, string, string];
}

/** One address behind a service, before a port is chosen. */
interface Instance {
  readonly addresses: readonly string[];
  readonly workload: Workload | undefined;
  readonly health: Health;
  readonly nodeName: string | undefined;
  readonly port: number | undefined;
  readonly cluster: string | undefined;
}

export const atAddress = (workload: Workload): string[] =>
  workload.hostNetwork ? [] : workload.addresses.map((address) => `${workload.origin.namespace}/${address}`);
const withLabels = (workload: Workload) => labelKeys(workload.origin.namespace, workload.labels);
const ofService = (slice: Slice) => [`${slice.origin.namespace}/${slice.service}`];

/** The port on which `workload` serves `port`, unless it lacks the named port that the service targets. */
export function targetPort(service: Service, port: ServicePort, workload?: Workload): number | undefined {
  const named = (name: string) => (workload && Object.hasOwn(workload.ports, name) ? workload.ports[name] : undefined);
  // Kubernetes goes by targetPort alone. Istio's own kinds also match the service port's name.
  const byName = service.registry === "entry" || workload?.type === "entry" ? named(port.name) : undefined;
  return byName ?? (typeof port.target === "number" ? port.target : named(port.target));
}

/** A selector reaches the pods of its own cluster, and WorkloadEntries wherever they were written. */
function selected(mesh: Mesh, { origin, selector }: Service): Workload[] {
  if (!selector) return [];
  const workloads = mesh.workloads
    .by(withLabels)
    .narrowest(labelKeys(origin.namespace, selector))
    .filter((workload) => matches(selector, workload.labels))
    .filter((workload) => workload.type === "entry" || workload.origin.cluster === origin.cluster);
  // A template stands for its pods only while none of them is known.
  const running = new Set(workloads.filter(({ type }) => type === "pod").map((pod) => pod.workloadName));
  return withoutBatch(workloads).filter(
    (workload) => workload.type !== "template" || !running.has(workload.workloadName),
  );
}

function sliceInstances(mesh: Mesh, slice: Slice, portName: string): Instance[] {
  const port = slice.ports.find(({ name }) => name === portName)?.number;
  const { namespace, cluster } = slice.origin;
  const podOf = ({ pod, address }: SliceEndpoint) =>
    pod
      ? mesh.workloads.get(refKey({ ...pod, cluster }))
      : mesh.workloads.by(atAddress).get(`${namespace}/${address}`).find(fromCluster(cluster));
  return slice.endpoints.flatMap((endpoint) => {
    const workload = podOf(endpoint);
    // Without its pod an endpoint has no labels or identity, so it waits for the pod to arrive.
    if (endpoint.pod && !workload) return [];
    const { address, health, nodeName = workload?.nodeName } = endpoint;
    return [{ addresses: [address], workload, health, nodeName, port, cluster }];
  });
}

function instancesOf(mesh: Mesh, service: Service, portNumber: number): Instance[] {
  const port = service.ports.find(({ number }) => number === portNumber);
  if (!port) return [];
  const { namespace, name, cluster } = service.origin;
  const slices =
    service.registry === "kubernetes"
      ? mesh.slices.by(ofService).get(`${namespace}/${name}`).filter(fromCluster(cluster))
      : [];
  // Slices speak for the pods, but Kubernetes knows nothing of WorkloadEntries.
  const workloads = selected(mesh, service).filter(({ type }) => slices.length === 0 || type === "entry");
  const direct = [...service.workloads, ...workloads].map((workload) => ({
    addresses: workload.addresses,
    workload,
    health: service.publishNotReady ? "healthy" : workload.health,
    nodeName: workload.nodeName,
    port: targetPort(service, port, workload),
    cluster: workload.origin.cluster,
  }));
  return [...slices.flatMap((slice) => sliceInstances(mesh, slice, port.name)), ...direct];
}

/** The service and the revision that telemetry counts a workload under. */
export const canonicalOf = (labels: Labels, workloadName: string): [name: string, revision: string] => [
  labels["service.istio.io/canonical-name"] ?? labels["app.kubernetes.io/name"] ?? labels["app"] ?? workloadName,
  labels["service.istio.io/canonical-revision"] ?? labels["app.kubernetes.io/version"] ?? labels["version"] ?? "latest",
];

function telemetryOf(mesh: Mesh, { workload, cluster = mesh.settings.clusterId }: Instance): Endpoint["telemetry"] {
  if (!workload) return ["", "", "", "", cluster];
  const { labels, workloadName, origin } = workload;
  const [name, revision] = canonicalOf(labels, workloadName);
  return [workloadName, origin.namespace, name, revision === "latest" ? "" : revision, cluster];
}

const whereaboutsOf = (mesh: Mesh, { workload, nodeName, cluster }: Instance): Whereabouts => ({
  labels: workload?.labels ?? {},
  locality: localityOf(mesh, workload, nodeName, cluster),
  nodeName,
  clusterId: cluster ?? mesh.settings.clusterId,
  network: workload?.network,
});

export const resolvesNames = (resolution: Resolution | undefined): boolean =>
  resolution === "dns" || resolution === "logical-dns";

export const endpointsOf = derive((mesh: Mesh, query: EndpointQuery): Endpoint[] => {
  const services = query.services.flatMap((id) => mesh.services.get(id) ?? []);
  const named = resolvesNames(services[0]?.resolution);
  const selecting = Object.keys(query.labels);
  const isWanted = (instance: Instance) =>
    (query.cluster === undefined || query.cluster === (instance.cluster ?? mesh.settings.clusterId)) &&
    (selecting.length === 0 || matches(query.labels, labelsAt(whereaboutsOf(mesh, instance), selecting)));
  const usable = (address: string) =>
    address.startsWith("unix://") ? !named : named || canonicalIp(address) !== undefined;
  const portName = (service: Service) => service.ports.find(({ number }) => number === query.port)?.name;
  // An entry adds to a Kubernetes Service only on a port that it also names alike.
  const joins = (service: Service) =>
    service.registry === services[0]!.registry || portName(service) === portName(services[0]!);
  const instances = services
    .filter(joins)
    .flatMap((service) => instancesOf(mesh, service, query.port))
    .filter(
      ({ addresses, port, health, workload }) =>
        addresses.length > 0 &&
        addresses.every(usable) &&
        port !== undefined &&
        health !== "terminating" &&
        !workload?.labels["istio.io/draining"],
    )
    .filter(isWanted);
  // A dual-stack pod is in one slice for each family, yet it is one endpoint.
  const byWorkload = groupBy(instances, (it) => (it.workload?.type === "pod" ? `${it.workload.id}:${it.port}` : it));
  const endpoints = Array.from(byWorkload.values(), (same): Endpoint => {
    const [first] = same;
    const { workload } = first;
    const whereabouts = whereaboutsOf(mesh, first);
    return {
      addresses: [...new Set(same.flatMap((instance) => instance.addresses))],
      port: first.port!,
      healthy: first.health === "healthy",
      weight: workload?.weight || 1,
      locality: whereabouts.locality,
      meshTls: workload !== undefined && acceptsMeshTls(mesh, workload, first.port!),
      sidecar: workload !== undefined && hasSidecar(mesh, workload),
      hbone:
        (workload !== undefined && takesHbone(mesh, workload)) ||
        (workload?.type !== "pod" && first.addresses.some((address) => isTunnelledAt(mesh, address))),
      account: workload?.serviceAccount
        ? { namespace: workload.origin.namespace, serviceAccount: workload.serviceAccount }
        : undefined,
      labels: query.reported && labelsAt(whereabouts, query.reported),
      dnsName: workload?.dnsName,
      telemetry: telemetryOf(mesh, first),
    };
  });
  const place = (endpoint: Endpoint) => `${endpoint.addresses[0]} ${endpoint.port}`;
  const ordered = endpoints.toSorted(
    (a, b) => compareText(place(a), place(b)) || Number(b.healthy) - Number(a.healthy),
  );
  return uniqueBy(ordered, place);
});
