import http from "node:http";
import { setTimeout } from "node:timers/promises";
import { type Reply, type Request, send } from "./client.ts";

/** The number of requests with each outcome. */
export type Tally = Record<string, number>;

/** Keeps steady traffic to a few hundred requests a second, which leaves the proxies a processor. */
const PACE_MS = 5;

const flows: { readonly counts: Tally; readonly stop: () => Promise<unknown> }[] = [];

function record(counts: Tally, { outcome }: Reply): void {
  counts[outcome] = (counts[outcome] ?? 0) + 1;
}

export async function tally({ request, count }: { request: Request; count: number }): Promise<Tally> {
  const counts: Tally = {};
  for (let sent = 0; sent < count; sent++) record(counts, await send(request));
  return counts;
}

export function startTraffic({ paceMs = PACE_MS, ...request }: Request & { paceMs?: number }): number {
  const counts: Tally = {};
  const kept = new http.Agent({ keepAlive: true });
  let running = true;
  const senders = [kept, kept, undefined].map(async (agent) => {
    while (running) {
      record(counts, await send(request, agent));
      await setTimeout(paceMs);
    }
  });
  const stop = async () => {
    running = false;
    await Promise.all(senders);
    kept.destroy();
  };
  return flows.push({ counts, stop }) - 1;
}

export function readTraffic(id: number): Tally {
  return flows[id]?.counts ?? {};
}

export async function stopTraffic(id: number): Promise<Tally> {
  await flows[id]?.stop();
  return readTraffic(id);
}
