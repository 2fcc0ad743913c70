import { sortedSet } from "../../../base/order.ts";
import { Trie } from "../../../base/trie.ts";
import { TrafficDirection } from "../../../gen/envoy/config/core/v3/core_pb.ts";
import { ListenerSchema } from "../../../gen/envoy/config/listener/v3/listener_pb.ts";
import { ProxyProtocolSchema } from "../../../gen/envoy/extensions/filters/listener/proxy_protocol/v3/proxy_protocol_pb.ts";
import { deriveEach, type Entry } from "../../../graph/each.ts";
import { derive } from "../../../graph/graph.ts";
import type { Layers, Resource } from "../../../model/resource.ts";
import type { Entryway } from "../../../resolve/gateways/attachments.ts";
import { chainsOf } from "../../../resolve/gateways/chains.ts";
import { hostsOf, type Socket, socketsAt } from "../../../resolve/gateways/ports.ts";
import type { Mesh } from "../../../resolve/mesh.ts";
import { extension, piece, resource } from "../../encoding.ts";
import { ACCEPTING, balanced, listeningAt, tlsInspector } from "../listener-parts.ts";
import { listenerAccessLogs } from "../network-filters.ts";
import { autoPassthroughChains, gatewayChain, type GatewayChainOptions } from "./chains.ts";

interface Options {
  readonly proxyProtocol: boolean | undefined;
  readonly bufferLimit: number | undefined;
  readonly chains: GatewayChainOptions;
  readonly balance: boolean;
}

/** Envoy refuses a listener with no chain, so a port whose servers have no routes stays closed. */
function listenerOf(mesh: Mesh, way: Entryway, socket: Socket, options: Options): Resource | undefined {
  const { name, port, seats } = socket;
  const { filters } = options.chains;
  const plan = chainsOf(mesh, way, socket);
  const chains = plan.chains.flatMap((chain) => {
    const encoded = gatewayChain(mesh, { name, port }, chain, options.chains);
    return encoded ? { ...chain, encoded } : [];
  });
  const passed = sortedSet(seats.flatMap(({ server }) => (server.type === "auto-passthrough" ? hostsOf(server) : [])));
  const passing = passed.length > 0 ? autoPassthroughChains(mesh, way.scope, passed, filters) : [];
  if (chains.length + passing.length === 0) return undefined;
  mesh.encoded.listeners++;
  const head = piece(ListenerSchema, {
    name,
    ...listeningAt(socket, port),
    trafficDirection: TrafficDirection.OUTBOUND,
    ...ACCEPTING,
    ...balanced(options.balance),
    perConnectionBufferLimitBytes: options.bufferLimit,
    listenerFilters: [
      ...(options.proxyProtocol ? [extension("envoy.filters.listener.proxy_protocol", ProxyProtocolSchema, {})] : []),
      ...(passing.length > 0 || chains.some(({ names }) => names.length > 0) ? [tlsInspector()] : []),
    ],
    accessLog: listenerAccessLogs(mesh, "gateway", filters),
  });
  const needs = chains.flatMap((chain) => (chain.type === "http" ? chain.table : []));
  return resource(name, [head, ...chains.map(({ encoded }) => encoded), ...passing], { needs, origins: plan.origins });
}

const listeners = deriveEach(
  (mesh: Mesh, { binder }: Entryway, _options: Options) =>
    Trie.of(socketsAt(mesh, binder).sockets.map((socket) => [socket.name, socket])),
  (mesh, socket, name, way, options): Entry<Resource>[] => {
    const listener = listenerOf(mesh, way, socket, options);
    return listener ? [[name, listener]] : [];
  },
);

export const gatewayListeners = derive((mesh: Mesh, way: Entryway, options: Options): Layers => [
  listeners(mesh, way, options),
]);
