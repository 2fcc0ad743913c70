import type { PeerMode } from "../model/peer-authentication.ts";
import type { Protocol } from "../model/service.ts";
import { type InboundPort, type Ingress, standIn } from "./inbound.ts";
import { modeAt, type PeerModes } from "./peers.ts";
import type { StatSubject } from "./streams.ts";

/** The ids of the policies that check each request to a workload. */
export interface Policies {
  readonly authorization: readonly string[];
  readonly jwt: readonly string[];
}

/** How a workload takes connections to one port. With no port, to every port that has no entrance of its own. */
export interface Entrance extends Pick<InboundPort, "variant"> {
  readonly port: number | undefined;
  readonly protocol: Protocol;
  /** A proxy without a certificate closes a port that demands mutual TLS. */
  readonly mode: PeerMode | "closed";
  /** Absent where no service targets the port, so that it passes through. */
  readonly service?: StatSubject;
  readonly ingress?: Ingress | undefined;
}

/** The one for all other ports comes first. */
export function entrancesOf(
  inbound: readonly InboundPort[],
  peers: PeerModes,
  hasCertificate: boolean,
  reserved: readonly number[],
): Entrance[] {
  const possible = (mode: PeerMode) => (hasCertificate ? mode : mode === "strict" ? "closed" : "disable");
  const served = inbound.map(({ port, protocol, variant, services, servicePort, portName, ingress }): Entrance => ({
    port,
    protocol,
    variant,
    mode: possible(modeAt(peers, port)),
    service: {
      service: ingress ? standIn(ingress.origin) : services[0]!,
      port: servicePort,
      portName,
      targetPort: port,
    },
    ingress,
  }));
  const excepted = peers.ports
    .filter(({ port }) => !inbound.some((own) => own.port === port))
    .map(({ port, mode }): Entrance => ({ port, protocol: "auto", mode: possible(mode) }));
  return [
    { port: undefined, protocol: "auto", mode: possible(peers.mode) },
    ...[...excepted, ...served].filter(({ port }) => !reserved.includes(port!)),
  ];
}
