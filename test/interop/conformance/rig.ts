// The hosts of a conformance run. Each case starts its own Envoys, so one that is ready has that case's configuration.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http2";
import { join } from "node:path";
import { deframer, frame } from "../../../bench/framing.ts";
import { envoyBootstrap } from "../../../core/index.ts";
import { captureTraffic } from "../harness/capture.ts";
import { ADMIN_PORT, Envoy } from "../harness/envoy.ts";
import type { Host } from "../harness/host.ts";
import { Network } from "../harness/network.ts";
import { BACKENDS, Cluster, GATEWAYS, MESH_PODS, readManifests } from "./cluster.ts";
import { makeCredentials } from "./credentials.ts";

const CLASS = {
  apiVersion: "gateway.networking.k8s.io/v1",
  kind: "GatewayClass",
  metadata: { name: "istio" },
  spec: { controllerName: "istio.io/gateway-controller" },
};

/** Serves one pod's stream from the test's own control plane, which is where its statuses come from too. */
async function serveAds(plane, identity, path: string) {
  const server = createServer().on("stream", (call) => {
    const flush = () => {
      for (let next = stream.pull(); next; next = stream.pull()) call.write(frame(Buffer.concat(next.parts)));
    };
    const stream = plane.openStream({ protocol: "delta", identities: [identity], wake: () => setImmediate(flush) });
    call.respond({ "content-type": "application/grpc" });
    call.on(
      "data",
      deframer((request) => stream.receive(Uint8Array.from(request))),
    );
    for (const event of ["error", "close"]) call.on(event, () => stream.close());
  });
  await once(server.listen(path), "listening");
  return server;
}

export class Rig {
  readonly network = new Network();
  /** `gateway`, and each of `MESH_PODS`. The hub holds the backends, and is the gateways' client. */
  readonly hosts: Record<string, Host> = {};
  credentials;
  #base;
  readonly #running = new Map();

  async start() {
    const { hub } = this.network;
    await Promise.all(
      Object.entries({ gateway: { address: "10.244.3.1" }, ...MESH_PODS }).map(async ([name, { address }]) => {
        const host = (this.hosts[name] = await this.network.addHost(name, address));
        if (name !== "gateway") await Promise.all([host.listen([8080, 7070]), captureTraffic(host)]);
      }),
    );
    await hub.run(["ip", "route", "add", "local", BACKENDS, "dev", "lo"]);
    await this.hosts.gateway.run(["ip", "route", "add", "local", GATEWAYS, "dev", "lo"]);
    this.credentials = await makeCredentials(hub);
    this.#base = [CLASS, ...this.credentials.objects, ...["base/manifests", "mesh/manifests"].flatMap(readManifests)];
    const grpc = this.clusterWith([]).pods.filter(({ name }) => name.startsWith("grpc-"));
    const backend = hub.spawn([
      process.execPath,
      join(import.meta.dirname, "backend.ts"),
      ...grpc.map((it) => it.addresses[0]),
    ]);
    await backend.until(() => assert.match(backend.stdout, /listening/));
  }

  clusterWith(manifests) {
    const cluster = new Cluster();
    cluster.add(this.#base);
    cluster.add(manifests);
    cluster.sync();
    return cluster;
  }

  /** Runs the pod's proxy on that host, in place of any other. */
  async run(hostName: string, { plane }: Cluster, { namespace, name, addresses, labels, serviceAccount, proxy }) {
    if (this.#running.get(hostName)?.name === name) return;
    await this.#stop(hostName);
    const host = this.hosts[hostName];
    const socket = join(host.folder, "xds");
    const server = await serveAds(plane, { namespace, serviceAccount }, socket);
    const bootstrap = envoyBootstrap({
      role: proxy === "router" ? "router" : "sidecar",
      namespace,
      name,
      addresses,
      labels,
      domainSuffix: "cluster.local",
      server: { xds: socket, sds: socket },
      protocol: "delta",
      adminPort: ADMIN_PORT,
    });
    // A socket would otherwise mean that an agent gives it certificates.
    delete bootstrap.node.metadata.WORKLOAD_CERTIFICATES;
    const envoy = Envoy.start(host, JSON.stringify(bootstrap));
    this.#running.set(hostName, { name, server, envoy });
    await envoy.ready();
  }

  /** Fails if a proxy has rejected anything. */
  stopProxies() {
    return Promise.all(Array.from(this.#running.keys(), (hostName) => this.#stop(hostName)));
  }

  async #stop(hostName: string) {
    const running = this.#running.get(hostName);
    if (!this.#running.delete(hostName)) return;
    try {
      await running.envoy.expectSettled();
    } finally {
      await running.envoy.program.stop();
      await new Promise((resolve) => running.server.close(resolve));
    }
  }
}
