/** Which servers share each of a router's sockets. Of two that cannot, the older keeps it. */
import { derive } from "../../graph/graph.ts";
import { type Gateway, gatewayKey, homeOf, type Server, tlsOf } from "../../model/gateway.ts";
import { type Entity, type Finding, type Origin, refKey } from "../../model/origin.ts";
import type { Addresses } from "../listeners.ts";
import type { Mesh } from "../mesh.ts";
import { gatewaysAt, type Router, targetPorts } from "./selection.ts";

/** A router, and what limits the sockets that it can open. */
export interface Binder extends Router {
  readonly wildcards: Addresses;
  readonly unprivileged: boolean;
  readonly reservedPorts: readonly number[];
}

/** A server on one socket. */
export interface Seat extends Pick<Gateway, "isolated"> {
  readonly server: Server;
  /** As route sets name it. */
  readonly gateway: string;
  /** Orders seats by the age of their gateway, then as they were written. */
  readonly owner: Entity;
  readonly index: number;
  readonly socket: string;
  /** The route table of a server of HTTP. */
  readonly table: string | undefined;
}

export interface Socket extends Addresses {
  readonly name: string;
  readonly port: number;
  /** Oldest first. */
  readonly seats: readonly Seat[];
}

const isPlain = (server: Server) => (server.type === "http" || server.type === "tcp") && !server.tls;

/** `*` among them takes every name, which makes the others moot. */
export function serverNames(hosts: readonly string[]): string[] {
  return hosts.includes("*") ? ["*"] : [...new Set(hosts)].toSorted();
}

export const hostsOf = (server: Server): string[] => server.hosts.map(({ host }) => host);

const writtenHosts = ({ hosts }: Server) =>
  hosts.map(({ namespace, host }) => (namespace === "*" ? host : `${namespace}/${host}`));

/**
 * What no two servers of a socket may share. Passthrough servers leave names to their routes. As in istiod, a server of
 * plain HTTP has its hosts to itself as soon as it has a `tls` block.
 */
function claimsOf(server: Server): string[] {
  if (tlsOf(server)) return [...writtenHosts(server), ...serverNames(hostsOf(server))];
  return !isPlain(server) || (server.type === "http" && server.httpsRedirect !== undefined) ? writtenHosts(server) : [];
}

/** The names are istiod's. */
function tableOf(gateway: Gateway, server: Server, port: number): string | undefined {
  if (server.type !== "http") return undefined;
  const bind = server.bind ? `.${server.bind}` : "";
  return server.tls
    ? `https.${server.port}.${server.portName}.${gateway.name}.${homeOf(gateway)}${bind}`
    : `http.${port}${bind}`;
}

export const placeText = (origin: Origin): string => `${refKey(origin)}${origin.field ? ` ${origin.field}` : ""}`;

class Seating {
  readonly seats: Seat[] = [];
  readonly #holders = new Map<string, Server>();
  #plain: Seat | undefined;

  /** Gives the reason if there is no room for it. */
  add(seat: Seat): string | undefined {
    const { server } = seat;
    const plain = this.#plain;
    if (plain && (!isPlain(server) || server.type !== "http" || plain.server.type !== "http")) {
      return `${placeText(plain.server.origin)} serves ${plain.server.type.toUpperCase()} there`;
    }
    const claims = claimsOf(server);
    const taken = (isPlain(server) && !plain ? ["*"] : claims).find((claim) => this.#holders.has(claim));
    if (taken !== undefined) return `${placeText(this.#holders.get(taken)!.origin)} serves host "${taken}" there`;
    for (const claim of claims) this.#holders.set(claim, server);
    if (isPlain(server)) this.#plain ??= seat;
    this.seats.push(plain ? { ...seat, table: plain.table } : seat);
    return undefined;
  }
}

function unbindable({ unprivileged, reservedPorts }: Binder, port: number): string | undefined {
  if (reservedPorts.includes(port)) return "the proxy itself listens there";
  return unprivileged && port > 0 && port < 1024 ? "the proxy has no right to a port below 1024" : undefined;
}

export const clash = (origin: Origin, message: string): Finding => ({
  severity: "warning",
  code: "gateway-conflict",
  message,
  origin,
});

export const socketsAt = derive((mesh: Mesh, binder: Binder): { sockets: Socket[]; findings: Finding[] } => {
  const { gateways, excluded } = gatewaysAt(mesh, binder);
  const findings = excluded.map(({ origin }) =>
    clash(origin, "is left out of a proxy that was deployed for a Gateway of another namespace"),
  );
  const sockets = new Map<string, Omit<Socket, "seats"> & { seating: Seating }>();
  for (const gateway of gateways) {
    const { id, origin, created, isolated } = gateway;
    const common = { gateway: gatewayKey(gateway), owner: { id, origin, created }, isolated };
    gateway.servers.forEach((server, index) => {
      for (const port of targetPorts(binder, gateway.runners, server.port)) {
        const address = server.bind ?? binder.wildcards.address;
        const name = `${address}_${port}`;
        if (!sockets.has(name)) sockets.set(name, { name, address, port, seating: new Seating() });
        const seat = { ...common, server, index, socket: name, table: tableOf(gateway, server, port) };
        const reason = unbindable(binder, port) ?? sockets.get(name)!.seating.add(seat);
        if (reason) findings.push(clash(server.origin, `is left off port ${port}, since ${reason}`));
      }
    });
  }
  const { twin } = binder.wildcards;
  const all = Array.from(sockets.values(), ({ seating: { seats }, ...socket }) => {
    const twinned = seats.every(({ server }) => !server.bind) && !sockets.has(`${twin}_${socket.port}`);
    return { ...socket, twin: twinned ? twin : undefined, seats };
  });
  return { sockets: all.filter(({ seats }) => seats.length > 0), findings };
});
