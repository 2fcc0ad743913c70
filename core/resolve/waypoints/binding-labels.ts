/** Which waypoint the labels of an object, or else of its namespace, ask for. */
import type { Labels } from "../../base/labels.ts";
import { API_GATEWAY, type Origin, refKey } from "../../model/origin.ts";
import type { Mesh } from "../mesh.ts";
import { namespaceOf } from "../topology.ts";

export const USE_WAYPOINT = "istio.io/use-waypoint";
export const USE_CANARY = "istio.io/use-waypoint-canary";
export const INGRESS_USE_WAYPOINT = "istio.io/ingress-use-waypoint";

/** A service, a workload or a namespace. */
export interface Labelled {
  readonly origin: Origin;
  readonly labels: Labels;
  readonly canaryWeight?: string;
}

export interface Wish {
  /** Of the Gateway, which may not exist. */
  readonly id: string;
  /** `namespace/name`. */
  readonly name: string;
  /** Whose label it is. */
  readonly from: Origin;
  readonly label: string;
}

/** The object, if it has `label`, or else its namespace, if that has. */
export function bearerOf(mesh: Mesh, row: Labelled, label: string): Labelled | undefined {
  const bearer = label in row.labels ? row : namespaceOf(mesh, row.origin);
  return bearer && label in bearer.labels ? bearer : undefined;
}

/** The waypoint's namespace is read beside its name, and never inherited apart from it. */
export function wishOf(home: string, bearer: Labelled | undefined, label: string): Wish | undefined {
  const name = bearer?.labels[label];
  if (!bearer || name === undefined || name === "none") return undefined;
  const namespace = bearer.labels[`${label}-namespace`] ?? home;
  return {
    id: refKey({ kind: API_GATEWAY, namespace, name }),
    name: `${namespace}/${name}`,
    from: bearer.origin,
    label,
  };
}

export const wishedWaypoint = (mesh: Mesh, row: Labelled): Wish | undefined =>
  wishOf(row.origin.namespace, bearerOf(mesh, row, USE_WAYPOINT), USE_WAYPOINT);
