import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { PROXY_GID } from "./capture.ts";
import type { Host } from "./host.ts";
import { ENVOY } from "./peers.ts";
import type { Program } from "./program.ts";

export const ADMIN_PORT = 15000;

/** With one worker, balancing, ejection and limits are exact. Draining is as pilot-agent sets it. */
const FLAGS = ["--concurrency", "1", "--disable-hot-restart", "--drain-time-s", "45", "--drain-strategy", "immediate"];

/** A fetch timeout means that Envoy gave up on a resource that it was never sent. */
const FAULTS = "\\.(update_rejected|init_fetch_timeout|listener_create_failure)$";
const WARMING = "\\.(warming_clusters|total_listeners_warming)$";

/** An Envoy process, and its admin interface. */
export class Envoy {
  readonly program: Program;
  readonly #host: Host;

  /** `program` is Envoy, or the agent that runs it. */
  constructor(host: Host, program: Program) {
    this.#host = host;
    this.program = program;
  }

  /** Without a bootstrap, it has that of the host's last Envoy. */
  static start(host: Host, bootstrap?: string): Envoy {
    const file = join(host.folder, "bootstrap.json");
    if (bootstrap !== undefined) writeFileSync(file, bootstrap);
    return new Envoy(
      host,
      host.spawn([ENVOY, "--config-path", file, ...FLAGS, "--skip-deprecated-logs"], { gid: PROXY_GID }),
    );
  }

  /** Waits until it has its first whole configuration and takes traffic. */
  ready(): Promise<void> {
    return this.program.until(async () => {
      await this.admin("/ready");
      assert.equal(await this.total("^listener_manager\\.workers_started$"), 1);
    });
  }

  async admin(path: string, method = "GET"): Promise<string> {
    const {
      status,
      outcome,
      body = "",
    } = await this.#host.request(`http://127.0.0.1:${ADMIN_PORT}${path}`, { method });
    if (status !== 200) throw new Error(`${this.#host.name}: admin ${path}: ${outcome} ${body}`);
    return body;
  }

  /** Counters and gauges whose names match a regular expression. */
  async stats(pattern: string): Promise<Record<string, number>> {
    const lines = await this.admin(`/stats?filter=${encodeURIComponent(pattern)}`);
    return Object.fromEntries(
      Array.from(lines.matchAll(/^(.+): (\d+)$/gm), ([, name, value]) => [name, Number(value)]),
    );
  }

  /** The sum of the counters whose names match. */
  async total(pattern: string): Promise<number> {
    return Object.values(await this.stats(pattern)).reduce((sum, count) => sum + count, 0);
  }

  /** One counter of a cluster. In Istio's naming, a semicolon ends the cluster's name. */
  async clusterStat(cluster: string, counter: string): Promise<number> {
    const [value] = Object.values(await this.stats(`^cluster\\.${RegExp.escape(cluster)};?\\.${counter}$`));
    if (value === undefined) throw new Error(`${this.#host.name}: Envoy has no ${counter} for ${cluster}`);
    return value;
  }

  /** One section of the configuration in force, such as `dynamic_active_clusters`. */
  async configDump<Entry>(resource: string): Promise<Entry[]> {
    return JSON.parse(await this.admin(`/config_dump?resource=${resource}`)).configs ?? [];
  }

  async clusterNames(): Promise<string[]> {
    const dump = await this.configDump<{ cluster: { name: string } }>("dynamic_active_clusters");
    return dump.map(({ cluster }) => cluster.name);
  }

  /** Leaves out listeners that are only draining. */
  async listenerNames(): Promise<string[]> {
    const dump = await this.configDump<{ name: string; active_state?: unknown }>("dynamic_listeners");
    return dump.filter((listener) => listener.active_state).map(({ name }) => name);
  }

  /** Asserts that it has rejected no update since it started, and that nothing is left warming. */
  async expectSettled(): Promise<void> {
    const nonZero = async (pattern: string) => Object.entries(await this.stats(pattern)).filter(([, count]) => count);
    await this.program.until(async () => assert.deepEqual(await nonZero(WARMING), []));
    const faults = await nonZero(FAULTS);
    assert.ok(faults.length === 0, `${this.#host.name}: ${JSON.stringify(faults)}\n${this.program.tail()}`);
  }
}
