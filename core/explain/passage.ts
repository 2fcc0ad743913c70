import type { Resource } from "../model/resource.ts";
import type { Connection, Socket } from "./connection.ts";
import type { Station } from "./stations.ts";
import type { Trail } from "./trail.ts";
import type { Content, Wire } from "./wire.ts";

/** A connection as it comes to a listener. */
export interface Incoming extends Wire {
  /** What the tunnel that it came out of has shared. */
  readonly filterState?: Connection["filterState"];
  /** Where a tunnel for it must go, if not to its own destination. */
  readonly waypoint?: Socket | undefined;
}

/** One of the addresses that a connection may be sent to. */
export interface Choice {
  readonly weight: number;
  readonly socket: Socket;
  /** Choices that differ in this are followed apart, even if they lead to replicas. */
  readonly variant?: unknown;
}

/** Where a connection can go from a proxy. Each gives the trails that it ends in. */
export interface Exits {
  /** Follows one of each set of choices that lead to replicas of one workload. */
  among<T extends Choice>(choices: readonly T[], trail: Trail, go: (choice: T, trail: Trail) => Trail[]): Trail[];
  send(from: Station, wire: Wire, trail: Trail): Trail[];
  /** To the workload's own application. */
  deliver(to: Station, wire: Wire, trail: Trail): Trail[];
  /** To another listener of the same proxy. */
  enter(at: Station, listener: Resource, incoming: Incoming, trail: Trail): Trail[];
}

/** A connection inside one filter chain. */
export interface Passage {
  readonly station: Station;
  readonly exits: Exits;
  readonly listener: Resource;
  readonly incoming: Incoming;
  readonly connection: Connection;
  /** What is left once the chain has ended any TLS. */
  readonly content: Content;
}
