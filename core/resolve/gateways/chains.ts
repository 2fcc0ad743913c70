/** What each connection to a router's socket meets. No server name leads to two chains, which Envoy would refuse. */
import { groupBy } from "../../base/order.ts";
import { deriveGroups, type Entry } from "../../graph/each.ts";
import { derive } from "../../graph/graph.ts";
import { type Server, type ServerTls, tlsOf } from "../../model/gateway.ts";
import type { Finding, Origin } from "../../model/origin.ts";
import type { RouteSet } from "../../model/route.ts";
import { Caller } from "../caller.ts";
import type { Mesh } from "../mesh.ts";
import { bindStreams, type TcpForward } from "../streams.ts";
import {
  type Attachment,
  attachmentsOf,
  byStanding,
  type Entryway,
  routeSetsAt,
  type Standing,
} from "./attachments.ts";
import { commonHosts } from "./isolation.ts";
import { clash, hostsOf, placeText, type Seat, serverNames, type Socket } from "./ports.ts";

export type GatewayChain = {
  /** `*` alone takes any connection. Empty for a server without TLS, which does too. */
  readonly names: readonly string[];
  readonly tls: ServerTls | undefined;
  readonly variant?: Server["variant"];
} & (
  | { readonly type: "http"; readonly table: string; readonly statPrefix?: string }
  | { readonly type: "tcp"; readonly forward: TcpForward }
);

/** One route of connections, at one server. */
interface Stream {
  readonly socket: string;
  readonly standing: Standing;
  /** Empty for a TCP route, which takes all that its server does. */
  readonly names: readonly string[];
  readonly forward: TcpForward;
}

/** Envoy takes a wildcard only for whole labels. */
const isServerName = (name: string) => !/^\*[^.]/.test(name);

function streamsOf(mesh: Mesh, caller: Caller, routeSet: RouteSet, { share, standing }: Attachment): Stream[] {
  const { server, gateway, socket } = share;
  const bind = (layer: "tcp" | "tls") => bindStreams(mesh, caller, routeSet, layer, server.port, gateway);
  const whole = server.type === "tcp" ? bind("tcp").slice(0, 1) : [];
  const byName = server.type === "passthrough" || (server.type === "tcp" && server.routesByName) ? bind("tls") : [];
  return [
    ...whole.map(({ forward }) => ({ socket, standing, names: [], forward })),
    ...byName.flatMap(({ serverNames: written, forward }) => {
      const own = share.isolated ? commonHosts(share, routeSet, written) : written;
      const names = serverNames(own.filter(isServerName));
      return names.length > 0 ? { socket, standing, names, forward } : [];
    }),
  ];
}

const streamsBySocket = deriveGroups(
  (mesh: Mesh, { binder }: Entryway) => routeSetsAt(mesh, binder, "streams"),
  (mesh, _, id, way): Entry<Stream[]>[] => {
    const routeSet = mesh.routeSets.get(id)!;
    const caller = new Caller(mesh, way.scope);
    const streams = attachmentsOf(mesh, way, routeSet).flatMap((it) => streamsOf(mesh, caller, routeSet, it));
    return [...groupBy(streams, ({ socket }) => socket)];
  },
);

const streamsAt = derive((mesh: Mesh, way: Entryway, socket: string) => streamsBySocket(mesh, way).get(socket));

const seatKey = ({ owner, index }: Seat | Standing) => `${index} ${owner.id}`;

/** A chain that wants its names. */
interface Bid {
  readonly chain: GatewayChain;
  readonly origin: Origin;
}

function serverBid({ server, table }: Seat, first: Stream | undefined): Bid[] {
  const tls = tlsOf(server);
  const common = { tls, variant: server.variant, names: tls ? serverNames(hostsOf(server)) : [] };
  const { origin } = server;
  if (server.type !== "http")
    return first ? [{ origin, chain: { ...common, type: "tcp", forward: first.forward } }] : [];
  const details = { table: table!, statPrefix: tls && server.name };
  return [{ origin, chain: { ...common, type: "http", ...details } }];
}

const routeBid = ({ server }: Seat, { names, forward, standing }: Stream): Bid => ({
  origin: standing.routeSet.origin,
  chain: { type: "tcp", tls: tlsOf(server), names, forward },
});

export interface Chains {
  readonly chains: readonly GatewayChain[];
  readonly origins: readonly Origin[];
  readonly findings: readonly Finding[];
}

/** Servers bid before routes do, so that no route takes a name from a server that holds its certificate. */
export function chainsOf(mesh: Mesh, way: Entryway, { name, port, seats }: Socket): Chains {
  const streams = (streamsAt(mesh, way, name)?.values().flat() ?? []).toSorted((a, b) =>
    byStanding(a.standing, b.standing),
  );
  const bySeat = groupBy(streams, ({ standing }) => seatKey(standing));
  const streamsFor = (seat: Seat, named: boolean) =>
    (bySeat.get(seatKey(seat)) ?? []).filter(({ names }) => named === names.length > 0);
  const [, ...sharing] = seats.filter(({ server }) => server.type === "http" && !server.tls);
  const merged = new Set(sharing);
  const bids = [
    ...seats.flatMap((seat) => (merged.has(seat) ? [] : serverBid(seat, streamsFor(seat, false)[0]))),
    ...seats.flatMap((seat) => streamsFor(seat, true).map((stream) => routeBid(seat, stream))),
  ];
  const holders = new Map<string, Origin>();
  const findings: Finding[] = [];
  const won = bids.filter(({ chain, origin }) => {
    const names = chain.names.length > 0 ? chain.names : ["*"];
    const taken = names.find((it) => holders.has(it));
    if (taken === undefined) {
      for (const it of names) holders.set(it, origin);
      return true;
    }
    const holder = placeText(holders.get(taken)!);
    if (holder !== placeText(origin)) {
      findings.push(clash(origin, `has a route that is left off port ${port}, since ${holder} takes "${taken}" there`));
    }
    return false;
  });
  return { chains: won.map(({ chain }) => chain), origins: won.map(({ origin }) => origin), findings };
}
