/** `main_internal`, where a waypoint's tunnels come out. */
import { compact, nonEmpty } from "../../../base/records.ts";
import { TrafficDirection } from "../../../gen/envoy/config/core/v3/core_pb.ts";
import { ListenerSchema } from "../../../gen/envoy/config/listener/v3/listener_pb.ts";
import { deriveEach, type Entry } from "../../../graph/each.ts";
import { derive } from "../../../graph/graph.ts";
import type { Origin, ResourceRef } from "../../../model/origin.ts";
import type { Resource } from "../../../model/resource.ts";
import type { Protocol, ServicePort } from "../../../model/service.ts";
import { speaks } from "../../../resolve/dialect.ts";
import type { Mesh } from "../../../resolve/mesh.ts";
import { type Front, frontOf, treatmentOf } from "../../../resolve/waypoints/fronts.ts";
import { layersOf } from "../../../resolve/waypoints/routes.ts";
import { servedHosts, servedInOrder, workloadAddresses } from "../../../resolve/waypoints/served.ts";
import type { Post, WaypointView } from "../../../resolve/waypoints/view.ts";
import { type Extension, type Piece, piece, resource } from "../../encoding.ts";
import { internalListener } from "../hbone/internal.ts";
import { MAIN_INTERNAL } from "../hbone/names.ts";
import { httpInspector, onPorts, originalDestination, tlsInspector } from "../listener-parts.ts";
import { type ChainOptions, listenerAccessLogs } from "../network-filters.ts";
import { chainName, DIRECT, type Handling, serviceChains, workloadChains } from "./chains.ts";
import { atAddresses, byAddress, byPort, byProtocol, toChain } from "./matcher.ts";

function handlingOf(mesh: Mesh, waypoint: WaypointView, options: ChainOptions, service?: ResourceRef): Handling {
  const { policies, telemetry, plugins } = treatmentOf(mesh, waypoint, service);
  const server = compact({
    ...telemetry.conduct,
    plugins: nonEmpty(plugins) && { ids: plugins, loads: waypoint.loader.loads },
  });
  return { options: { ...options, server }, policies, spans: telemetry.spans, namesClients: waypoint.namesClients };
}

/** One service's share of the listener. */
interface Share {
  readonly chains: Piece;
  readonly match: Uint8Array;
  readonly ports: readonly ServicePort[];
  readonly origins: readonly Origin[];
}

const shareOf = derive((mesh: Mesh, front: Front, handling: Handling): Share => {
  mesh.encoded.listeners++;
  const { options } = handling;
  const ports = front.ports.map(({ port }) => port);
  const choice = (port: ServicePort) =>
    port.protocol === "auto"
      ? byProtocol(chainName(front, port, "http"), chainName(front, port, "tcp"), options.http10)
      : toChain(chainName(front, port, layersOf(port.protocol)[0]!));
  const addresses = front.addresses.filter(({ address }) => speaks(options, address));
  const routes = front.ports.flatMap(({ connections, requests = [] }) => [connections, ...requests]);
  return {
    chains: serviceChains(mesh, front, handling),
    match: atAddresses(addresses, byPort(ports.map((port) => [port.number, choice(port)]))),
    ports,
    origins: [front.service.origin, ...routes.flatMap((route) => route?.origin ?? [])],
  };
});

const shares = deriveEach(
  (mesh: Mesh, { post }: WaypointView, _options: ChainOptions) => servedHosts(mesh, post),
  (mesh, _, host, waypoint, options): Entry<Share>[] => {
    const front = frontOf(mesh, waypoint.post, host);
    if (!front?.ports.length) return [];
    return [[host, shareOf(mesh, front, handlingOf(mesh, waypoint, options, front.service.origin))]];
  },
);

const workloadMatch = derive((mesh: Mesh, post: Post, http10: boolean) => {
  const addresses = workloadAddresses(mesh, post);
  return addresses && atAddresses(addresses, byProtocol(DIRECT.http, DIRECT.tcp, http10));
});

/** An inspector waits for the client to speak, so it is kept from each port on which no service needs it. */
function inspector(filter: Extension, ports: readonly ServicePort[], needing: Protocol) {
  const needed = new Set(ports.filter(({ protocol }) => protocol === needing).map(({ number }) => number));
  const spared = [...new Set(ports.map(({ number }) => number))].filter((number) => !needed.has(number));
  return { ...filter, filterDisabled: onPorts(spared.toSorted((a, b) => a - b)) };
}

export const mainListener = derive((mesh: Mesh, waypoint: WaypointView, options: ChainOptions): Resource => {
  const byHost = shares(mesh, waypoint, options);
  const services = servedInOrder(mesh, waypoint.post).flatMap(([host]) => byHost.get(host) ?? []);
  const workloads = workloadMatch(mesh, waypoint.post, options.http10);
  const ports = services.flatMap((share) => share.ports);
  const head = piece(ListenerSchema, {
    ...internalListener(MAIN_INTERNAL),
    trafficDirection: TrafficDirection.INBOUND,
    listenerFilters: [
      originalDestination(),
      // A workload may be called on any port.
      inspector(httpInspector(), workloads ? [] : ports, "auto"),
      ...(ports.some(({ protocol }) => protocol === "tls") ? [inspector(tlsInspector(), ports, "tls")] : []),
    ],
    filterChainMatcher: byAddress([...services.map(({ match }) => match), ...(workloads ? [workloads] : [])]),
    accessLog: listenerAccessLogs(mesh, "inbound", options),
  });
  const direct = workloadChains(mesh, handlingOf(mesh, waypoint, options));
  const origins = services.flatMap((share) => share.origins);
  return resource(MAIN_INTERNAL, [head, ...services.map(({ chains }) => chains), direct], { origins });
});
