import { coveringKeys, covers } from "../../base/hosts.ts";
import type { RouteSet } from "../../model/route.ts";
import { hostsOf, type Seat } from "./ports.ts";

/** A seat, with the hosts that lie within its own and belong to another. */
export interface Share extends Seat {
  readonly cedes: readonly string[];
}

export function sharesOf(seats: readonly Seat[]): Share[] {
  const within = new Map<string, string[]>();
  for (const host of new Set(seats.flatMap(({ isolated, server }) => (isolated ? hostsOf(server) : [])))) {
    for (const wider of coveringKeys(host).filter((key) => key !== host)) {
      if (!within.get(wider)?.push(host)) within.set(wider, [host]);
    }
  }
  return seats.map((seat) => ({
    ...seat,
    cedes: seat.isolated ? hostsOf(seat.server).flatMap((host) => within.get(host) ?? []) : [],
  }));
}

const narrower = (a: string, b: string) => (covers(a, b) ? b : covers(b, a) ? a : []);

/** What `hosts` and a server have in common, for a route set of that namespace. */
export function commonHosts({ server, cedes }: Share, { origin }: RouteSet, hosts: readonly string[]): string[] {
  const common = server.hosts
    .filter(({ namespace }) => namespace === "*" || namespace === origin.namespace)
    .flatMap((own) => hosts.flatMap((host) => narrower(own.host, host)));
  return [...new Set(common)].filter((host) => !cedes.some((ceded) => covers(ceded, host)));
}
