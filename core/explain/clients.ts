/** How a request leaves the workload that sends it. */
import { HttpConnectionManagerSchema } from "../gen/envoy/extensions/filters/network/http_connection_manager/v3/http_connection_manager_pb.ts";
import { listenerAt } from "./arrival.ts";
import { outboundBypass } from "./capture.ts";
import { unpack } from "./decoding.ts";
import type { Network } from "./network.ts";
import { listenerIn } from "./resources.ts";
import { routeRequest } from "./router.ts";
import type { Station, Stations } from "./stations.ts";
import { noteAssumedSidecar } from "./surprises.ts";
import { type Trail, UNREACHABLE } from "./trail.ts";
import { type Content, socketText, type Wire } from "./wire.ts";
import { ztunnelOutbound } from "./ztunnel/index.ts";

function throughSidecar(network: Network, station: Station, wire: Wire, trail: Trail): Trail[] {
  const { address } = wire.destination;
  const own = address.startsWith("127.") || address === "::1" || station.workload.addresses.includes(address);
  const listener = listenerAt(station, wire.destination);
  const bound = listener && listenerIn(listener).bindToPort !== false;
  // The capture rules leave alone what a pod sends to itself.
  if (own && !bound) return network.deliver(station, wire, trail);
  const taking = listener ?? station.find("listeners", "virtualOutbound");
  if (!taking) return network.send(station, wire, trail);
  const bypass = !own && outboundBypass(station.workload, wire.destination);
  if (bypass) {
    trail.note("listener", "the connection is not captured, and goes round the sidecar", bypass.origin);
    return network.send(station, wire, trail);
  }
  trail.reach(station.name, "sidecar");
  noteAssumedSidecar(station, trail);
  return network.enter(station, taking, wire, trail);
}

function throughZtunnel(network: Network, stations: Stations, station: Station, wire: Wire, trail: Trail): Trail[] {
  const { workload, identity } = station;
  trail.reach(station.name, "ztunnel");
  const { notes, end, service, next, passthrough } = ztunnelOutbound(
    stations.ztunnel(workload),
    workload,
    wire.destination,
  );
  trail.add(notes);
  if (service) trail.heading = { host: service.host, port: service.port };
  if (end) return trail.finish(end);
  if (passthrough) {
    trail.passedThrough = true;
    return network.send(station, wire, trail);
  }
  const handshake = {
    serverName: undefined,
    protocols: ["h2"],
    shows: { identity },
    trusts: "mesh",
    expects: [],
  } as const;
  const choices = next.map(({ address, port, tunnel, weight }) => ({
    socket: { address, port },
    tunnel,
    weight,
    variant: tunnel?.port,
  }));
  // Of two waypoints that share a service, one may have no pod.
  const lost = 1 - next.reduce((sum, { weight }) => sum + weight, 0) / 100;
  const stranded =
    lost > 1e-6
      ? trail
          .fork(lost)
          .stop(UNREACHABLE, "cluster", "this share goes to a waypoint with no ready pod, or to another network")
      : [];
  const carried = network.among(
    choices,
    stranded.length > 0 ? trail.fork(1 - lost) : trail,
    ({ socket, tunnel: target }, own) => {
      const content: Content = target
        ? { type: "tls", handshake, inner: { type: "tunnel", target, inner: wire.content } }
        : wire.content;
      return network.send(station, { ...wire, destination: socket, content }, own);
    },
  );
  return [...carried, ...stranded];
}

/** A gRPC library asks the control plane for its target by name, and then routes each call itself. */
function throughChannel(network: Network, station: Station, wire: Wire, trail: Trail): Trail[] {
  const { source, destination, content } = wire;
  const listener = station.find("listeners", socketText({ ...destination, address: trail.heading.host }));
  const manager = listener && unpack(HttpConnectionManagerSchema, listenerIn(listener).apiListener?.apiListener);
  if (!listener || !manager) return trail.stop(UNREACHABLE, "listener", "its gRPC library is told of no such service");
  const connection = { source, destination, filterState: {}, metadata: {} };
  return routeRequest({ station, exits: network, listener, incoming: wire, connection, content }, manager, trail);
}

/** What a workload's application sends. Nothing captures the traffic of a gateway's or a waypoint's own pod. */
export function depart(network: Network, stations: Stations, station: Station, wire: Wire, trail: Trail): Trail[] {
  if (station.kind === "sidecar") return throughSidecar(network, station, wire, trail);
  if (station.kind === "ztunnel") return throughZtunnel(network, stations, station, wire, trail);
  const calls = station.kind === "grpc" && wire.content.type === "http" && wire.content.http2;
  return calls ? throughChannel(network, station, wire, trail) : network.send(station, wire, trail);
}
