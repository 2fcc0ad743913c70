import type { Labels } from "../base/labels.ts";
import type { Entity } from "./origin.ts";
import type { Backend } from "./route.ts";
import type { Protocol, ServicePort } from "./service.ts";
import type { ConnectionPool } from "./traffic-policy.ts";

/** One `namespace/host` entry of an egress listener. */
export interface HostImport {
  /** A name, `*` for any, or `.` for the proxy's own. */
  readonly namespace: string;
  readonly host: string;
  /** Written with a leading `~`: takes hosts away from what the other entries import. */
  readonly exclude: boolean;
}

export interface EgressListener {
  /** Absent on the catch-all listener, which is last. A Unix socket has the number 0. */
  readonly port?: Pick<ServicePort, "number" | "protocol" | "variant">;
  /** An IP address, or `unix://` and a path. */
  readonly bind?: string;
  /** It leads to every port of its hosts rather than to its own: an HTTP proxy, or a Unix socket. */
  readonly anyPort?: true;
  /** False for capture mode NONE, where the listener really binds its port. */
  readonly captured: boolean;
  readonly hosts: readonly HostImport[];
}

export type LocalEndpoint = { readonly address: string; readonly port: number } | { readonly path: string };

export interface IngressListener extends Pick<ServicePort, "variant"> {
  readonly port: number;
  readonly portName: string;
  readonly protocol: Protocol;
  /** Absent, the workload's own address. */
  readonly bind?: string;
  /** Absent, it is captured if the proxy's traffic is. */
  readonly captured?: boolean;
  /** A wildcard address stands for the workload's own. Absent, a connection goes where it was sent. */
  readonly endpoint?: LocalEndpoint;
  readonly connectionPool?: ConnectionPool;
}

/** `resolve` sends an HTTP request to the host that it names, and allows the rest. A backend takes it all. */
export type UnknownTraffic = "allow" | "block" | "resolve" | (Backend & { readonly port: number });

export interface Sidecar extends Entity {
  /** Absent, it is its namespace's default. Never empty. */
  readonly selector?: Labels;
  /** Empty means every host. */
  readonly egress: readonly EgressListener[];
  /** Unless empty, these take the place of the ports that services target. */
  readonly ingress: readonly IngressListener[];
  readonly unknownTraffic?: UnknownTraffic;
  readonly inboundConnectionPool?: ConnectionPool;
}
