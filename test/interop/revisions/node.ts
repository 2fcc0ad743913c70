/** A node for a cluster that has none: it runs control planes, injected pods and gateways as processes. */
import assert from "node:assert/strict";
import { createInterface } from "node:readline";
import { matches } from "../../../core/base/labels.ts";
import { backService } from "../harness/cluster-ip.ts";
import type { Host } from "../harness/host.ts";
import { eventually, type Kubernetes, LUFF, type Network } from "../harness/index.ts";
import { startInjected, valueOf } from "../harness/injected-pod.ts";
import { podManifest } from "../harness/pods.ts";
import type { Program } from "../harness/program.ts";
import { kubeconfigOf, object, SYSTEM } from "./cluster.ts";

export const APP_PORT = 9080;

/** Upstream Envoy lacks Istio's filters, and the test network has no DNS. */
const ISTIOD_ENVIRONMENT = {
  PILOT_ENABLE_METADATA_EXCHANGE: "false",
  PILOT_ENABLE_ALPN_FILTER: "false",
  RESOLVE_HOSTNAME_GATEWAYS: "false",
};

export interface Running {
  readonly pod;
  readonly host: Host;
  readonly program: Program;
  readonly proxy?: Awaited<ReturnType<typeof startInjected>>;
}

export interface Hooks {
  /** Before the pod is reported ready. */
  started(running: Running): Promise<void>;
  /** As soon as the pod is being deleted. */
  stopping(running: Running): Promise<void>;
}

export class Node {
  /** By the pod's name, those that are not being deleted. */
  readonly running = new Map<string, Running>();
  readonly faults: unknown[] = [];
  /** Every program that has run, by its pod's name. */
  readonly programs = new Map<string, Program>();
  readonly #network: Network;
  readonly #kubernetes: Kubernetes;
  readonly #hooks: Hooks;
  readonly #starts = new Map<string, Promise<Running | undefined>>();
  readonly #stops = new Set<string>();

  constructor(network: Network, kubernetes: Kubernetes, hooks: Hooks) {
    this.#network = network;
    this.#kubernetes = kubernetes;
    this.#hooks = hooks;
  }

  async start(): Promise<void> {
    const { host, kubeconfig } = this.#kubernetes;
    await this.#kubernetes.apply([object("v1", "Node", "/node")]);
    const watch = host.spawn([
      "kubectl",
      `--kubeconfig=${kubeconfig}`,
      "get",
      "--raw=/api/v1/pods?watch=1&resourceVersion=0",
    ]);
    createInterface({ input: watch.child.stdout! }).on("line", (line) => {
      const { type, object: pod } = JSON.parse(line);
      if (type === "ERROR") this.faults.push(new Error(line));
      else this.#follow(pod).catch((error: unknown) => this.faults.push(error));
    });
  }

  async #follow(pod): Promise<void> {
    const { name, deletionTimestamp } = pod.metadata;
    if (!this.#starts.has(name)) await this.#starts.set(name, this.#start(pod)).get(name);
    if (!deletionTimestamp || this.#stops.has(name)) return;
    this.#stops.add(name);
    const running = await this.#starts.get(name);
    if (running) await this.#stop(running);
  }

  /** False for a pod that was deleted first, as when a Deployment changes twice. */
  async #bind({ metadata: { name, namespace } }): Promise<boolean> {
    const { host, kubeconfig } = this.#kubernetes;
    const input = JSON.stringify(object("v1", "Binding", `${namespace}/${name}`, { target: { name: "node" } }));
    const binding = host.spawn(["kubectl", `--kubeconfig=${kubeconfig}`, "create", "-f", "-"], { input });
    if ((await binding.exited) !== 0 && /not found|being deleted/.test(binding.stderr)) return false;
    await binding.output();
    return true;
  }

  async #start(stored): Promise<Running | undefined> {
    const { kubectl } = this.#kubernetes;
    const { name, namespace, labels } = stored.metadata;
    const address = `10.244.0.${this.#starts.size + 1}`;
    if (!(await this.#bind(stored))) return undefined;
    const host = await this.#network.addHost(name, address);
    const pod = { ...stored, spec: { ...stored.spec, nodeName: "node" } };
    const report = (ready: boolean) => {
      const { status } = JSON.parse(podManifest({ name, namespace, labels, address, ready }));
      return kubectl("patch", "pod", name, "-n", namespace, "--subresource=status", "-p", JSON.stringify({ status }));
    };
    await report(false);
    const { items: services } = JSON.parse(await kubectl("get", "services", "-n", SYSTEM, "-o", "json"));
    const isControlPlane = pod.spec.containers[0].args?.[0] === "discovery";
    const running = await (isControlPlane
      ? this.#runControlPlane(pod, host, services)
      : this.#runProxy(pod, host, services));
    await this.#hooks.started(running);
    await report(true);
    this.running.set(name, running);
    return running;
  }

  async #runProxy(pod, host: Host, services): Promise<Running> {
    if (pod.spec.containers.some(({ image }) => image === "echo")) await host.listen([APP_PORT]);
    const names = services.map(({ metadata, spec }) => [`${metadata.name}.${SYSTEM}.svc`, spec.clusterIP]);
    const proxy = await startInjected(host, this.#kubernetes, pod, Object.fromEntries(names));
    this.programs.set(pod.metadata.name, proxy.program);
    await proxy.ready();
    return { pod, host, program: proxy.program, proxy };
  }

  /** With its Deployment's arguments, variables and account. As its Service's only pod, it takes that address. */
  async #runControlPlane(pod, host: Host, services): Promise<Running> {
    const [{ args, env, readinessProbe }] = pod.spec.containers;
    const isLuff = pod.metadata.labels["app.kubernetes.io/name"] === "luff";
    const kubeconfig = await kubeconfigOf(this.#kubernetes, pod.spec.serviceAccountName);
    const variables = Object.fromEntries(env.map((it) => [it.name, valueOf(pod, it)]));
    const program = host.spawn(
      [...(isLuff ? LUFF : [process.env.ISTIOD_BIN!]), ...args, `--kubeconfig=${kubeconfig}`],
      {
        env: { ...variables, ...(!isLuff && ISTIOD_ENVIRONMENT) },
      },
    );
    this.programs.set(pod.metadata.name, program);
    for (const { metadata, spec } of services)
      if (spec.selector && matches(spec.selector, pod.metadata.labels))
        await backService(this.#kubernetes, host, metadata.name);
    const probe = `http://127.0.0.1:8080${readinessProbe.httpGet.path}`;
    await program.until(async () => assert.equal((await host.request(probe)).status, 200));
    return { pod, host, program };
  }

  async #stop(running: Running): Promise<void> {
    const { pod, host, program, proxy } = running;
    const { name, namespace } = pod.metadata;
    this.running.delete(name);
    await this.#hooks.stopping(running);
    // In place of the few seconds' preStop sleep that any rolling update needs, under either control plane.
    const isUsed = new RegExp(`::${RegExp.escape(host.address)}:\\d+::health_flags::healthy`);
    await eventually(async () => {
      for (const other of this.running.values())
        assert.doesNotMatch((await other.proxy?.admin("/clusters")) ?? "", isUsed);
    });
    await (proxy ? proxy.terminate() : program.stop("SIGTERM"));
    await host.close();
    await this.#kubernetes.kubectl("delete", "pod", name, "-n", namespace, "--force", "--ignore-not-found");
  }
}
