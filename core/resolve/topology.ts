import type { Labels } from "../base/labels.ts";
import { TOPOLOGY } from "../model/locality.ts";
import { type Origin, refKey } from "../model/origin.ts";
import type { Locality, Namespace, Workload } from "../model/workload.ts";
import type { Mesh } from "./mesh.ts";

/** Where a caller or an endpoint runs. */
export interface Whereabouts {
  readonly labels: Labels;
  readonly locality: Locality;
  readonly nodeName: string | undefined;
  readonly clusterId: string;
  readonly network: string | undefined;
}

export const namespaceOf = (mesh: Mesh, { namespace: name, cluster }: Origin): Namespace | undefined =>
  mesh.namespaces.get(refKey({ kind: "Namespace", namespace: "", name, cluster }));

export function localityOf(mesh: Mesh, workload: Workload | undefined, name?: string, cluster?: string): Locality {
  if (workload?.locality) return workload.locality;
  return (name && mesh.nodes.get(refKey({ kind: "Node", namespace: "", name, cluster }))?.locality) ?? "";
}

function implied({ locality, nodeName, clusterId, network }: Whereabouts, label: string): string | undefined {
  switch (label) {
    case TOPOLOGY.region:
      return locality.split("/")[0];
    case TOPOLOGY.zone:
      return locality.split("/")[1];
    case TOPOLOGY.subzone:
      return locality.split("/")[2];
    case TOPOLOGY.node:
      return nodeName;
    case TOPOLOGY.cluster:
      return clusterId;
    default:
      return label === TOPOLOGY.network ? network : undefined;
  }
}

/** Those of `names` that it has a value for, by where it runs or else as a label of its own. */
export function labelsAt(place: Whereabouts, names: readonly string[]): Labels {
  const own = (name: string) => (Object.hasOwn(place.labels, name) ? place.labels[name] : undefined);
  const pairs = names.map((name) => [name, implied(place, name) || own(name)] as const);
  return Object.fromEntries(pairs.filter((pair): pair is [string, string] => pair[1] !== undefined));
}
