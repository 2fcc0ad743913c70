// What Linux knows of a process.
import type { ChildProcess } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

/** Resident memory in bytes: now, or at its highest. */
export function memoryOf({ pid }: ChildProcess, field: "VmRSS" | "VmHWM"): number {
  const status = readFileSync(`/proc/${pid}/status`, "utf8");
  return Number(new RegExp(`${field}:\\s+(\\d+)`).exec(status)?.[1]) * 1024;
}

export interface Meter {
  /** Time on a processor so far, over all threads. */
  readonly cpuMs: () => number;
  /** Waits until the process has used under 2% of a core for a tenth of a second, or for a minute. */
  readonly idle: () => Promise<void>;
}

export function meterOf({ pid }: ChildProcess): Meter {
  const tasks = `/proc/${pid}/task`;
  const nanoseconds = (id: string) => parseInt(readFileSync(join(tasks, id, "schedstat"), "utf8"));
  const cpuMs = () => readdirSync(tasks).reduce((sum, id) => sum + nanoseconds(id), 0) / 1e6;
  async function idle(): Promise<void> {
    for (let round = 0; round < 600; round++) {
      const before = cpuMs();
      await sleep(100);
      if (cpuMs() - before < 2) return;
    }
  }
  return { cpuMs, idle };
}

export function ownCpuMs(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}
