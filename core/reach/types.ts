import type { Source } from "../model/origin.ts";
import type { MeshRequest } from "../explain/types.ts";

export interface ReachQuery {
  /** The ids of the services to answer for. Absent, all of them. */
  readonly services?: readonly string[];
  /** The `next` of the page before. */
  readonly after?: string;
  /** A page ends with the service at which this many requests have been explained. Absent, there is one page. */
  readonly requests?: number;
}

/** What carries a workload's traffic. */
export type DataPlane = "sidecar" | "ambient" | "proxyless" | "gateway" | "none";

/** Something that calls, is called, or both. A service calls as the workloads behind it do. */
export interface ReachNode {
  /** `outside`, or `KIND/NAMESPACE/NAME`. */
  readonly id: string;
  /** A `workload` has no service, an `external` is a ServiceEntry's host, and `outside` is a client with no proxy. */
  readonly kind: "service" | "external" | "workload" | "gateway" | "outside";
  readonly namespace: string;
  readonly name: string;
  /** Present if it can be called. */
  readonly host?: string;
  readonly ports: readonly { readonly number: number; readonly protocol: string }[];
  /** `NAMESPACE/NAME` of one of each set of replicas. With none, it calls nothing. */
  readonly workloads: readonly string[];
  readonly dataPlanes: readonly DataPlane[];
  readonly source?: Source;
}

/** `partly`: some requests get through, and others are denied. `unreachable`: none does, yet none is denied. */
export type Access = "allowed" | "partly" | "denied" | "unreachable" | "unknown";

/** Of the requests that get through: whether all, some or none have the mesh's mutual TLS. */
export type Encryption = "mutual" | "mixed" | "none";

/** A request that shows one side of a grant. */
export interface Witness {
  readonly access: Exclude<Access, "partly">;
  /** Without `from`, any workload of the grant's callers will do. */
  readonly request: Omit<MeshRequest, "from"> & { readonly from?: string };
  /** What decided, unless a default did. */
  readonly source?: Source;
}

/** What some callers may do with one service. */
export interface Grant {
  readonly access: Access;
  /** Absent where nothing gets through. */
  readonly encryption?: Encryption;
  /** Node ids. Absent for one grant at most, which is for every other node that has workloads and is no gateway. */
  readonly callers?: readonly string[];
  readonly witnesses: readonly Witness[];
}

export interface ServiceReach {
  readonly id: string;
  /** A gateway is in one only if it has a route to the service. */
  readonly grants: readonly Grant[];
  /** Its rules call for more requests than were tried, so an `allowed` or a `denied` may really be `partly`. */
  readonly sampled?: true;
}

/** Who may call whom. */
export interface Reach {
  /** Only on the first page, and not where the query names services. */
  readonly nodes?: readonly ReachNode[];
  readonly services: readonly ServiceReach[];
  /** Absent on the last page. */
  readonly next?: string;
}
