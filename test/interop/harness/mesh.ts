import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { afterAll, afterEach, beforeAll } from "vitest";
import { captureTraffic } from "./capture.ts";
import { Edge } from "./edge.ts";
import { ADMIN_PORT, Envoy } from "./envoy.ts";
import type { Host } from "./host.ts";
import { LUFF, Luff } from "./luff.ts";
import { Network } from "./network.ts";
import { type HostSpec, type PodSpec, podManifest, roleOf } from "./pods.ts";
import { Agent, startPilotAgent } from "./workload-agents.ts";
import { Ztunnel } from "./ztunnel.ts";

export interface MeshSpec {
  /** Paths of manifests. Luff serves a copy of each, under its base name. */
  readonly files: readonly string[];
  /** Each is written to `NAME.json` beside the manifests. */
  readonly pods: readonly PodSpec[];
  /** Hosts with no Pod: virtual machines, and servers outside the mesh. */
  readonly hosts?: readonly HostSpec[];
  /** More flags for `luff serve`. */
  readonly flags?: readonly string[];
  /** Runs the Worker and a relay in place of `luff serve`. Every sidecar then needs an agent. */
  readonly edge?: boolean;
}

/** Luff, pods and their sidecars on a private network. */
export class Mesh {
  #running: { readonly network: Network; readonly luff: Luff } | undefined;
  readonly #hosts = new Map<string, Host>();
  readonly #envoys = new Map<string, Envoy>();
  readonly #agents = new Map<string, Agent>();
  readonly #ztunnels = new Map<string, Ztunnel>();

  get network(): Network {
    return found(this.#running, "running network").network;
  }

  get luff(): Luff {
    return found(this.#running, "running Luff").luff;
  }

  get edge(): Edge {
    return found(this.luff instanceof Edge ? this.luff : undefined, "Worker");
  }

  get envoys(): Envoy[] {
    return [...this.#envoys.values()];
  }

  get ztunnels(): Ztunnel[] {
    return [...new Set(this.#ztunnels.values())];
  }

  ztunnel(name: string): Ztunnel {
    return found(this.#ztunnels.get(name), `ztunnel in ${name}`);
  }

  host(name: string): Host {
    return found(this.#hosts.get(name), `host ${name}`);
  }

  envoy(name: string): Envoy {
    return found(this.#envoys.get(name), `sidecar in ${name}`);
  }

  agent(name: string): Agent {
    return found(this.#agents.get(name), `agent in ${name}`);
  }

  /** In place of `start`, for a control plane that the test runs itself. */
  attach(network: Network, luff: Luff): void {
    this.#running = { network, luff };
  }

  async start({ files, pods, hosts = [], flags, edge }: MeshSpec): Promise<void> {
    const network = new Network();
    const luff = edge ? new Edge(network.hub) : new Luff(network.hub, flags);
    this.attach(network, luff);
    await network.start();
    for (const file of files) luff.write(basename(file), readFileSync(file, "utf8"));
    for (const pod of pods) this.writePod(pod);
    await Promise.all([luff.start(), ...[...pods, ...hosts].map((host) => this.addHost(host))]);
    const sidecars = pods.filter((pod) => pod.sidecar).map(async (pod) => (await this.startSidecar(pod)).ready());
    await Promise.all([...sidecars, this.startZtunnels(pods.filter((pod) => pod.ztunnel))]);
  }

  writePod(pod: PodSpec): void {
    this.luff.write(`${pod.name}.json`, podManifest(pod));
  }

  async addHost({ name, address, ports = [] }: HostSpec): Promise<Host> {
    const host = await this.network.addHost(name, address);
    await host.listen(ports);
    this.#hosts.set(name, host);
    return host;
  }

  /** Returns before the sidecar is ready. */
  async startSidecar(pod: Omit<PodSpec, "labels">): Promise<Envoy> {
    const { name } = pod;
    const host = this.host(name);
    if (roleOf(pod) === "sidecar") await captureTraffic(host);
    const envoy = await (pod.agent === "pilot-agent"
      ? startPilotAgent(host, this.luff, pod)
      : this.#startEnvoy(host, pod));
    this.#envoys.set(name, envoy);
    return envoy;
  }

  /** Ends every Envoy, and with it every connection that it has pooled. Agents and ztunnels stay. */
  async stopEnvoys(): Promise<void> {
    await Promise.all(this.envoys.map(({ program }) => program.stop()));
    this.#envoys.clear();
  }

  /** Starts a stopped Envoy again, and returns once it is ready. */
  restartEnvoy(name: string): Promise<void> {
    const envoy = Envoy.start(this.host(name));
    this.#envoys.set(name, envoy);
    return envoy.ready();
  }

  /** Returns once each pod's ztunnel is ready. */
  async startZtunnels(pods: readonly PodSpec[]): Promise<void> {
    const member = (pod: PodSpec) => ({ pod, host: this.host(pod.name) });
    const groups = Map.groupBy(pods, (pod) => (pod.ztunnel === "stock" && pod.servedBy) || pod);
    const started = Array.from(groups, async ([own, served]) => {
      await Promise.all(served.map(({ name }) => captureTraffic(this.host(name), "ztunnel")));
      const ztunnel = await (own.ztunnel
        ? Ztunnel.inPod(member(own), this.luff)
        : Ztunnel.onNode(member(own), served.map(member), this.luff));
      for (const { name } of served) this.#ztunnels.set(name, ztunnel);
      await ztunnel.ready();
    });
    await Promise.all(started);
  }

  /** Asserts that no proxy has rejected an update, and that none has anything left warming. */
  async expectSettled(): Promise<void> {
    await Promise.all(this.envoys.map((envoy) => envoy.expectSettled()));
    assert.deepEqual(this.luff.logged("nack"), []);
  }

  async close(): Promise<void> {
    await this.#running?.network.close();
  }

  async #startEnvoy(host: Host, pod: Omit<PodSpec, "labels">): Promise<Envoy> {
    const agent = pod.agent && (await Agent.start(host, this.luff, pod));
    if (agent) this.#agents.set(pod.name, agent);
    const identity = [
      "--proxy",
      `${pod.namespace}/${pod.name}`,
      "--ip",
      pod.address,
      ...(pod.gateway ? ["--gateway"] : []),
      ...(pod.waypoint ? ["--waypoint"] : []),
      ...(pod.bootstrapFlags ?? []),
    ];
    const server = agent ? ["--agent", agent.dir] : ["--xds-addr", this.luff.xdsAddress];
    const rest = ["--admin-port", String(ADMIN_PORT), ...(pod.sidecar === "sotw" ? ["--sotw"] : [])];
    const bootstrap = await host.run([...LUFF, "bootstrap", ...identity, ...server, ...rest]);
    await agent?.ready();
    return Envoy.start(host, bootstrap);
  }
}

/** One mesh for the enclosing file or suite, checked to be settled after each test. */
export function useMesh(spec: MeshSpec): Mesh {
  const mesh = new Mesh();
  beforeAll(() => mesh.start(spec));
  afterEach(async ({ task }) => {
    if (task.result?.state === "fail") console.error(["Luff's log ends:", ...mesh.luff.log.slice(-10)].join("\n"));
    await mesh.expectSettled();
  });
  afterAll(() => mesh.close());
  return mesh;
}

function found<T>(value: T | undefined, what: string): T {
  if (value === undefined) throw new Error(`The mesh has no ${what}`);
  return value;
}
