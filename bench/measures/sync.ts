import type { Fleet, Traffic } from "../fleet.ts";
import { figure, median, zero, type Figure } from "../report.ts";
import type { Server } from "../server.ts";
import type { Meter } from "../usage.ts";

export interface Cost<Sent = Traffic> {
  readonly elapsedMs: number;
  /** Absent for a server that the benchmark did not start. */
  readonly serverCpuMs?: number;
  readonly clientCpuMs: number;
  readonly traffic: Sent;
}

/** The time runs until `work` resolves. The server's CPU runs on until it is idle, so that it includes the ACKs. */
export async function costFromIdle<Sent>(
  fleet: { takeTraffic(): Sent },
  server: Meter | undefined,
  work: () => Promise<void>,
): Promise<Cost<Sent>> {
  fleet.takeTraffic();
  const serverBefore = server?.cpuMs() ?? 0;
  const clientBefore = process.cpuUsage();
  const start = performance.now();
  await work();
  const elapsedMs = performance.now() - start;
  const { user, system } = process.cpuUsage(clientBefore);
  await server?.idle();
  return {
    elapsedMs,
    serverCpuMs: server && server.cpuMs() - serverBefore,
    clientCpuMs: (user + system) / 1000,
    traffic: fleet.takeTraffic(),
  };
}

export const costOf: typeof costFromIdle = async (fleet, server, work) => {
  await server?.idle();
  return costFromIdle(fleet, server, work);
};

export const costFigures = (id: string, label: string, cost: Omit<Cost, "traffic">, bytes: number): Figure[] => [
  figure(`${id}.time`, `${label}: time to the last ACK`, cost.elapsedMs, "ms"),
  ...(cost.serverCpuMs === undefined ? [] : [figure(`${id}.cpu`, `${label}: server CPU`, cost.serverCpuMs, "ms")]),
  figure(`${id}.clientCpu`, `${label}: load client CPU`, cost.clientCpuMs, "ms"),
  figure(`${id}.sent`, `${label}: sent`, bytes / 1e6, "MB"),
];

export function medianFigures(id: string, label: string, costs: readonly Cost<{ bytes: number }>[]): Figure[] {
  const middle = (of: (cost: (typeof costs)[number]) => number | undefined) =>
    median(costs.map((cost) => of(cost) ?? NaN));
  const typical = {
    elapsedMs: middle((cost) => cost.elapsedMs),
    serverCpuMs: middle((cost) => cost.serverCpuMs),
    clientCpuMs: middle((cost) => cost.clientCpuMs),
  };
  return costFigures(
    id,
    label,
    typical,
    middle((cost) => cost.traffic.bytes),
  );
}

/** Connects the whole fleet at once. */
export async function coldSync(fleet: Fleet, address: string, server?: Server): Promise<Figure[]> {
  const cost = await costOf(fleet, server, () => fleet.connect(address));
  const clusters = cost.traffic.resources.clusters / fleet.envoys.length;
  return [
    figure("sync.clusters", "Clusters for each sidecar", clusters),
    ...costFigures("sync", "Cold sync", cost, cost.traffic.bytes),
  ];
}

/** Connects a fleet that already holds its configuration. Only delta lets a proxy say what it holds. */
export async function reconnect(fleet: Fleet, address: string, server?: Server): Promise<Figure[]> {
  fleet.disconnect();
  const cost = await costOf(fleet, server, () => fleet.connect(address));
  const { clusters, endpoints, listeners, routes } = cost.traffic.resources;
  const resent = figure(
    "reconnect.resent",
    "Reconnect: clusters, listeners and routes resent",
    clusters + listeners + routes,
  );
  return [
    server && fleet.protocol === "delta" ? zero(resent) : resent,
    figure("reconnect.endpoints", "Reconnect: load assignments resent", endpoints),
    ...costFigures("reconnect", "Reconnect", cost, cost.traffic.bytes),
  ];
}
