import { compareText } from "../base/order.ts";

/** Names a resource. `namespace` is empty for a cluster-wide kind. */
export interface ResourceRef {
  /** As `kindName` gives it. */
  readonly kind: string;
  readonly namespace: string;
  readonly name: string;
  /** The other cluster that it comes from. Absent for the mesh's own resources. */
  readonly cluster?: string;
}

/** For what comes from no one resource, such as a fault in a file's text. */
export const NO_RESOURCE: ResourceRef = { kind: "", namespace: "", name: "" };

/** Istio has a Gateway too, so Gateway API's is named with its group, as kubectl takes it. */
export const API_GATEWAY = "Gateway.gateway.networking.k8s.io";

export const kindName = (group: string, kind: string): string =>
  `${kind}.${group}` === API_GATEWAY ? API_GATEWAY : kind;

/** A resource, or one field of it, such as `spec.http[0]`. It holds no line, so moving text changes no model. */
export interface Origin extends ResourceRef {
  readonly field?: string;
}

/** An origin, with its place in a file where that is known. */
export interface Source extends Origin {
  readonly file?: string;
  readonly line?: number;
}

export interface Diagnostic {
  readonly severity: "error" | "warning" | "info";
  readonly code: string;
  readonly message: string;
  readonly source: Source;
}

/** A diagnostic that only several resources together give. Its file and line are added when it is reported. */
export interface Finding extends Omit<Diagnostic, "source"> {
  readonly origin: Origin;
}

/** What every record translated from a resource has. */
export interface Entity {
  /** Unique within its table: `refKey(origin)`, with a suffix where one resource gives several records. */
  readonly id: string;
  readonly origin: Origin;
  /** Creation time in milliseconds since 1970, or 0 if the resource has none. */
  readonly created: number;
  /** It was not written, but made up for an offline tool, for what a cluster would have. */
  readonly standIn?: true;
}

/** Unique among the resources of one kind and namespace. */
export const qualifiedName = ({ name, cluster }: ResourceRef): string => (cluster ? `${name}@${cluster}` : name);

/** A field below the origin's own. */
export const within = (origin: Origin, field: string): Origin => ({
  ...origin,
  field: origin.field ? `${origin.field}.${field}` : field,
});

export const refKey = (ref: ResourceRef): string => `${ref.kind}/${ref.namespace}/${qualifiedName(ref)}`;

/** What Kubernetes allows as a key of a Secret, which is where Istio names clusters. */
export const isClusterName = (name: string): boolean => /^[a-z\d][\w.-]{0,252}$/i.test(name);

export const fromCluster =
  (cluster: string | undefined) =>
  (row: Entity): boolean =>
    row.origin.cluster === cluster;

/** Istio's tie-break, made total: creation time, then name, then namespace. */
export function byAge(a: Entity, b: Entity): number {
  return (
    a.created - b.created ||
    compareText(a.origin.name, b.origin.name) ||
    compareText(a.origin.namespace, b.origin.namespace) ||
    compareText(a.id, b.id)
  );
}

/** The namespaces that may see a resource: names, or `*` for all and `.` for its own. Empty means none. */
export type ExportTo = readonly string[];
