/** A patch finds a route table by what the table's name says. */
import { groupBy } from "../../../base/order.ts";
import { derive } from "../../../graph/graph.ts";
import type { PatchMatch } from "../../../model/envoy-filter.ts";
import { type Binder, socketsAt } from "../../../resolve/gateways/ports.ts";
import type { Mesh } from "../../../resolve/mesh.ts";
import { has, is } from "./attempt.ts";

/** By the port in the name of a gateway's table, the ports that its servers are declared with. */
export type ServerPorts = Readonly<Record<number, readonly number[]>>;

/** A sidecar's table is named for its port, or for an inbound cluster. One that is named for a host has no port. */
export const isSidecarTable = ({ name, port }: PatchMatch, table: string): boolean =>
  is(name, table) && is(port, Number(/^(?:inbound(?:-vip)?\|)?(\d+)(?:\||$)/.exec(table)?.[1]));

function gatewayTable(table: string) {
  const [, plain, secure, portName, name, namespace] =
    /^(?:http\.(\d+)|https\.(\d+)\.([^.]*)\.([^.]*)\.([^.]*))$/.exec(table) ?? [];
  return { port: Number(plain ?? secure ?? 0), portName, gateway: name && `${namespace}/${name}` };
}

export const serverPortsAt = derive((mesh: Mesh, binder: Binder): ServerPorts => {
  const seats = socketsAt(mesh, binder).sockets.flatMap((socket) => socket.seats.filter(({ table }) => table));
  const byPort = groupBy(seats, ({ table }) => gatewayTable(table!).port);
  return Object.fromEntries(Array.from(byPort, ([port, own]) => [port, [...new Set(own.map((it) => it.server.port))]]));
});

export function isGatewayTable(match: PatchMatch, table: string, ports: ServerPorts): boolean {
  const { port, portName, gateway } = gatewayTable(table);
  return (
    is(match.name, table) &&
    is(match.portName, portName) &&
    is(match.gateway, gateway) &&
    has(match.port, ports[port] ?? [port])
  );
}
