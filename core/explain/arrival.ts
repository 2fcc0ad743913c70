/** What meets a connection at the workload that it is sent to. */
import type { Resource } from "../model/resource.ts";
import { HBONE_PORT } from "../model/workload.ts";
import { CONNECT_TERMINATE } from "../render/envoy/hbone/names.ts";
import { VIRTUAL_INBOUND } from "../render/envoy/inbound-chains.ts";
import { listenerName } from "../render/envoy/names.ts";
import { SERVER_PREFIX } from "../render/grpc/servers.ts";
import { isStandIn } from "../resolve/stand-ins.ts";
import { inboundBypass } from "./capture.ts";
import type { Socket } from "./connection.ts";
import { objection } from "./handshake.ts";
import type { Exits } from "./passage.ts";
import { listenerIn } from "./resources.ts";
import type { Station, Stations } from "./stations.ts";
import { noteAssumedSidecar } from "./surprises.ts";
import { type Trail, UNREACHABLE } from "./trail.ts";
import { type Content, identityOf, type Wire } from "./wire.ts";
import { ztunnelInbound } from "./ztunnel/index.ts";

/** The listener with a socket of its own, or with an address to which another hands connections. */
export function listenerAt(station: Station, { address: dialled, port }: Socket): Resource | undefined {
  for (const address of [dialled, "0.0.0.0", "::"]) {
    const isThere = (listener: Resource) => {
      const own = listenerIn(listener).address?.socketAddress;
      return own?.address === address && own.portValue === port;
    };
    const found = station.find("listeners", listenerName(address, port)) ?? station.added().find(isThere);
    if (found) return found;
  }
  return undefined;
}

function listenerFor(station: Station, destination: Socket): Resource | undefined {
  const { kind } = station;
  if (kind === "grpc") return station.find("listeners", `${SERVER_PREFIX}0.0.0.0:${destination.port}`);
  const tunnels = destination.port === HBONE_PORT ? station.find("listeners", CONNECT_TERMINATE) : undefined;
  const captures = kind === "sidecar" ? station.find("listeners", VIRTUAL_INBOUND) : undefined;
  return tunnels ?? captures ?? listenerAt(station, destination);
}

const tunnelIn = (content: Content) =>
  content.type === "tls" && content.inner.type === "tunnel"
    ? { ...content.inner, handshake: content.handshake }
    : undefined;

function throughZtunnel(exits: Exits, stations: Stations, station: Station, wire: Wire, trail: Trail): Trail[] {
  const { source, content } = wire;
  const tunnel = wire.destination.port === HBONE_PORT ? tunnelIn(content) : undefined;
  const refused = tunnel && objection(tunnel.handshake, { identity: station.identity });
  if (refused) return trail.stop(UNREACHABLE, "tls", `the caller refuses the server's certificate: ${refused}`);
  const destination = tunnel?.target ?? wire.destination;
  const tls = tunnel && { peer: identityOf(tunnel.handshake) };
  const connection = { source, destination, tls, filterState: {}, metadata: {} };
  const { notes, end } = ztunnelInbound(stations.ztunnel(station.workload), station.workload, connection);
  trail.add(notes);
  if (end) return trail.finish(end);
  return exits.deliver(station, { source, destination, content: tunnel?.inner ?? content }, trail);
}

export function arrive(exits: Exits, stations: Stations, station: Station, wire: Wire, trail: Trail): Trail[] {
  const { kind, name, workload } = station;
  const { port } = wire.destination;
  if (kind === "gateway" || kind === "waypoint") trail.workloads = undefined;
  else if (!trail.workloads?.includes(name)) trail.workloads = [name];
  if (kind === "none") return exits.deliver(station, wire, trail);
  trail.reach(name, kind === "grpc" ? "server" : kind);
  if (trail.awaiting === "connection" && (kind === "ztunnel" || listenerFor(station, wire.destination)))
    trail.awaiting = "answer";
  if (kind === "ztunnel") return throughZtunnel(exits, stations, station, wire, trail);
  const bypass = kind === "sidecar" && inboundBypass(workload, wire.destination);
  if (bypass) {
    trail.note("listener", `port ${port} is not captured, so no policy applies to it`, bypass.origin);
    return exits.deliver(station, wire, trail);
  }
  noteAssumedSidecar(station, trail);
  if (isStandIn(workload)) trail.note("listener", `no pod of this ${kind} is among the inputs, so one is assumed`);
  const listener = listenerFor(station, wire.destination);
  if (listener) return exits.enter(station, listener, wire, trail);
  return trail.stop(UNREACHABLE, "listener", `nothing listens on port ${port}, so the connection is refused`);
}
