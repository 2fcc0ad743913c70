import type { Labels } from "../base/labels.ts";
import { derive } from "../graph/graph.ts";
import { type Entity, fromCluster } from "../model/origin.ts";
import type { Proxy } from "../model/proxy.ts";
import { isBatch, type Workload } from "../model/workload.ts";
import { atAddress } from "./endpoints.ts";
import type { Mesh } from "./mesh.ts";

/** A proxy's place in the mesh: the registry's word where it knows the workload, else the proxy's own. */
export interface Placed {
  readonly proxy: Proxy;
  readonly namespace: string;
  readonly labels: Labels;
  readonly addresses: readonly string[];
  readonly workload: Workload | undefined;
  /** Absent for the mesh's own. */
  readonly cluster: string | undefined;
}

const atName = ({ origin }: Workload) => [`${origin.namespace}/${origin.name}`];
const PRECEDENCE: readonly Workload["type"][] = ["pod", "entry", "template"];

/** Pods, then WorkloadEntries, then templates with those of Jobs last, from every cluster. */
function workloadsNamed(mesh: Mesh, namespace: string, name: string): Workload[] {
  const named = mesh.workloads.by(atName).get(`${namespace}/${name}`);
  return named.toSorted(
    (a, b) => PRECEDENCE.indexOf(a.type) - PRECEDENCE.indexOf(b.type) || Number(isBatch(a)) - Number(isBatch(b)),
  );
}

/** With no cluster: the mesh's own, else any cluster's. */
export function workloadNamed(mesh: Mesh, namespace: string, name: string, cluster?: string): Workload | undefined {
  const named = workloadsNamed(mesh, namespace, name);
  return named.find(fromCluster(cluster)) ?? (cluster === undefined ? named[0] : undefined);
}

const ofCluster = ({ origin }: Entity) => (origin.cluster ? [origin.cluster] : []);

const isKnown = derive((mesh: Mesh, cluster: string): boolean =>
  [mesh.services.by(ofCluster), mesh.workloads.by(ofCluster)].some((index) => index.keys().get(cluster)),
);

/** Two clusters may each have a `web-0`, but on one network only one has it at the proxy's address. */
function clusterOf(mesh: Mesh, proxy: Proxy, named: readonly Workload[]): string | undefined {
  const claimed = proxy.cluster !== undefined && isKnown(mesh, proxy.cluster) ? proxy.cluster : undefined;
  const addressed = named.filter(({ addresses }) => addresses.includes(proxy.addresses[0]!));
  // A sidecar can connect before its pod's address is reported.
  const starting =
    claimed === undefined && !named.some(fromCluster(undefined))
      ? named.filter(({ addresses }) => addresses.length === 0)
      : [];
  const [first, ...rest] = addressed.length > 0 ? addressed : starting;
  return !first || rest.some(fromCluster(claimed)) ? claimed : first.origin.cluster;
}

export function place(mesh: Mesh, proxy: Proxy): Placed {
  const { namespace } = proxy;
  const named = workloadsNamed(mesh, namespace, proxy.name);
  const cluster = clusterOf(mesh, proxy, named);
  const workload =
    named.find(fromCluster(cluster)) ??
    mesh.workloads.by(atAddress).get(`${namespace}/${proxy.addresses[0]}`).find(fromCluster(cluster));
  return {
    proxy,
    namespace,
    labels: { ...proxy.staticLabels, ...(workload ?? proxy).labels },
    addresses: workload?.addresses.length ? workload.addresses : proxy.addresses,
    workload,
    cluster,
  };
}

export function workloadNames(mesh: Mesh): string[] {
  const named = mesh.workloads.by(atName).keys().entries();
  return named.map(([name]) => name).toSorted();
}
