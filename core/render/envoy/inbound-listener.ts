import { TrafficDirection } from "../../gen/envoy/config/core/v3/core_pb.ts";
import { ListenerSchema } from "../../gen/envoy/config/listener/v3/listener_pb.ts";
import { OriginalSrcSchema } from "../../gen/envoy/extensions/filters/listener/original_src/v3/original_src_pb.ts";
import { derive } from "../../graph/graph.ts";
import type { Resource } from "../../model/resource.ts";
import { type Entrance, entrancesOf } from "../../resolve/entrances.ts";
import { type Listening, reservedPortsOf, wildcards } from "../../resolve/listeners.ts";
import { type Mesh, meshConfig } from "../../resolve/mesh.ts";
import type { Inbound } from "../../resolve/sidecars.ts";
import type { View } from "../../resolve/view.ts";
import { type Extension, extension, type Piece, piece, resource } from "../encoding.ts";
import { blackHoleChain, entranceChains, VIRTUAL_INBOUND } from "./inbound-chains.ts";
import {
  ACCEPTING,
  balanced,
  httpInspector,
  inspecting,
  type ListenerFields,
  listeningAt,
  onPorts,
  originalDestination,
  tlsInspector,
} from "./listener-parts.ts";
import { listenerName } from "./names.ts";
import { type ChainOptions, chainOptionsOf, listenerAccessLogs } from "./network-filters.ts";

export interface InboundOptions extends Listening, ChainOptions {
  readonly balance: boolean;
}

export function inboundOptionsOf(view: View): InboundOptions {
  const { balanceInbound, balanceOutbound: _outbound, ...common } = view.listeners;
  return { ...common, ...chainOptionsOf(view, "inbound"), balance: balanceInbound };
}

/** Whether an inspector runs on most ports, and the ports where it is the other way. */
interface Inspection {
  readonly usually: boolean;
  readonly except: readonly number[];
}

/** An inspector waits for the client to speak, so it is kept from the ports where it has nothing to decide. */
function inspection(
  entrances: readonly Entrance[],
  ownPort: number,
  needs: (it: Entrance) => boolean,
  usually: boolean,
): Inspection {
  const except = entrances.filter((entrance) => needs(entrance) !== usually).map(({ port = 0 }) => port);
  return { usually, except: [...except, ...(usually ? [ownPort] : [])].toSorted((a, b) => a - b) };
}

function inspector(filter: Extension, { usually, except }: Inspection) {
  const listed = onPorts(except);
  return listed ? [{ ...filter, filterDisabled: usually ? listed : { notMatch: listed } }] : [];
}

const receiving = (mesh: Mesh, options: InboundOptions): ListenerFields => ({
  trafficDirection: TrafficDirection.INBOUND,
  ...ACCEPTING,
  ...balanced(options.balance),
  ...inspecting(meshConfig(mesh).protocolDetectionTimeout),
  accessLog: listenerAccessLogs(mesh, "inbound", options),
});

const head = derive((mesh: Mesh, tls: Inspection, http: Inspection, options: InboundOptions): Piece => {
  const { inboundPort } = meshConfig(mesh);
  const transparent = options.capture === "tproxy";
  const originalSource = () => extension("envoy.filters.listener.original_src", OriginalSrcSchema, { mark: 1337 });
  return piece(ListenerSchema, {
    name: VIRTUAL_INBOUND,
    ...listeningAt(wildcards(options), inboundPort),
    ...receiving(mesh, options),
    transparent: transparent || undefined,
    listenerFilters: [
      originalDestination(),
      ...(transparent ? [originalSource()] : []),
      ...inspector(tlsInspector(), tls),
      ...inspector(httpInspector(), http),
    ],
    // Passing on a connection made to this very port would loop.
    filterChains: [blackHoleChain(mesh, inboundPort, options)],
  });
});

const takesTls = ({ mode }: Entrance) => mode === "strict" || mode === "permissive";
const sniffs = ({ mode, protocol }: Entrance) => protocol === "auto" && (mode === "permissive" || mode === "disable");

/** For a listener whose entrance for all other ports sniffs, and which no one dials at a port of its own. */
export function sniffer(entrances: readonly Entrance[]) {
  const except = entrances.filter((entrance) => !sniffs(entrance)).map(({ port }) => port!);
  return { ...httpInspector(), filterDisabled: onPorts(except) };
}

/** Receives all captured inbound traffic. Workloads share the pieces that they have in common. */
function virtualInbound(mesh: Mesh, entrances: readonly Entrance[], inbound: Inbound, options: InboundOptions) {
  mesh.encoded.listeners++;
  const { inboundPort } = meshConfig(mesh);
  const tls = inspection(entrances, inboundPort, takesTls, takesTls(entrances[0]!));
  const http = inspection(entrances, inboundPort, sniffs, entrances.some(sniffs));
  const chains = entrances.map((entrance) => entranceChains(mesh, entrance, inbound.policies, options));
  const origins = inbound.ports.map((port) => port.ingress?.origin ?? port.services[0]!.origin);
  return resource(VIRTUAL_INBOUND, [head(mesh, tls, http, options), ...chains], { origins });
}

function boundListener(mesh: Mesh, entrance: Entrance, { policies }: Inbound, options: InboundOptions): Resource {
  mesh.encoded.listeners++;
  const [port, { address, origin }] = [entrance.port!, entrance.ingress!];
  const name = listenerName(address, port);
  const own = piece(ListenerSchema, {
    name,
    ...listeningAt({ address }, port),
    ...receiving(mesh, options),
    listenerFilters: [
      ...inspector(tlsInspector(), { usually: false, except: takesTls(entrance) ? [port] : [] }),
      ...(sniffs(entrance) ? [httpInspector()] : []),
    ],
  });
  return resource(name, [own, entranceChains(mesh, entrance, policies, options)], { origins: [origin] });
}

export const inboundListeners = derive((mesh: Mesh, inbound: Inbound, options: InboundOptions): Resource[] => {
  const reserved = reservedPortsOf(mesh, options);
  const entrances = entrancesOf(inbound.ports, inbound.peers, options.certificates !== "none", reserved);
  const captured = entrances.filter(({ ingress }) => !ingress?.binds);
  return [
    ...(options.capture === "none" ? [] : [virtualInbound(mesh, captured, inbound, options)]),
    ...entrances.filter(({ ingress }) => ingress?.binds).map((it) => boundListener(mesh, it, inbound, options)),
  ];
});
