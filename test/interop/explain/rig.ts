// Runs one random mesh after another on the same hosts, and sends their requests.
import assert from "node:assert/strict";
import { newKey } from "../../jwt/support.ts";
import type { Reply } from "../harness/agent/client.ts";
import { eventually, Mesh, type PodSpec } from "../harness/index.ts";
import { authority } from "../scenarios/origination.ts";
import { ALL_SERVICES, EGRESS_PORT, FAR, idOf, manifest, PODS, PORTS, SIDECARS, VISITOR } from "./cast.ts";
import type { Keys } from "./draft.ts";
import type { RandomMesh } from "./meshes.ts";
import { AUTHORIZER_PORT } from "./services.ts";
import { meterMutualTls, UNTUNNELLED } from "./meter.ts";
import type { Probe } from "./requests.ts";

export interface Observation extends Reply {
  /** Whether the last link had mutual TLS. Absent unless a watched pod answered. */
  readonly mtls?: boolean;
  /** `NAMESPACE/NAME` of each watched Envoy whose authorization filter refused it. */
  readonly deniers?: readonly string[];
}

export interface Watch {
  /** Where to measure mutual TLS. */
  readonly servers?: readonly PodSpec[];
  /** Whose Envoys to ask for their denials. */
  readonly guards?: readonly PodSpec[];
}

/** As kube-proxy does. It comes after the capture, so it takes only what no proxy is given or what one passes on. */
function kubeProxy(): string {
  const rules = ALL_SERVICES.flatMap(({ address, servers }) => {
    const endpoints = servers.map((server, index) => `${index} : ${server.address}`).join();
    return [...Object.values(PORTS), [EGRESS_PORT, EGRESS_PORT]].map(
      ([port, target]) =>
        `ip daddr ${address} tcp dport ${port} dnat to numgen inc mod ${servers.length} map { ${endpoints} } : ${target}`,
    );
  });
  return `table ip services {\n chain outbound {\n type nat hook output priority -90\n${rules.join("\n")}\n}\n}\n`;
}

export class Rig {
  readonly #mesh = new Mesh();
  #served = 0;
  keys: Keys;

  async start(): Promise<void> {
    const mesh = this.#mesh;
    const certificate = await (await authority("CN=corp")).issue("*.corp.test");
    this.keys = { signer: newKey("one"), certificate };
    await mesh.start({ files: [], pods: PODS, hosts: [VISITOR, ...FAR] });
    const load = (name: string, input: string) => mesh.host(name).run(["nft", "-f", "-"], { input });
    await Promise.all([
      ...[...PODS, VISITOR].map(({ name }) => load(name, kubeProxy() + UNTUNNELLED)),
      ...[...PODS, ...FAR].map(({ name }) => mesh.host(name).certify(certificate)),
      mesh.host(FAR[1].name).serveAuthorizer({ httpPort: AUTHORIZER_PORT, grpcPort: 8002, password: "open" }),
    ]);
    await mesh.stopEnvoys();
    for (const { name } of PODS) mesh.luff.remove(`${name}.json`);
  }

  close(): Promise<void> {
    return this.#mesh.close();
  }

  /** Envoys start afresh, since a pooled connection keeps the filters of the mesh that it was opened in. */
  async serve({ text, pods }: RandomMesh): Promise<void> {
    const mesh = this.#mesh;
    await mesh.stopEnvoys();
    const marker = `marker-${++this.#served}`;
    const unused = manifest("Sidecar", `elsewhere/${marker}`, { spec: { egress: [{ hosts: ["./*"] }] } });
    mesh.luff.write("mesh.yaml", `${text}---\n${JSON.stringify(unused)}`);
    await eventually(async () => assert.match(await this.#debug("configz"), new RegExp(`"${marker}"`)));
    await Promise.all(pods.filter((pod) => pod.sidecar).map(({ name }) => mesh.restartEnvoy(name)));
    await eventually(async () => {
      const types = JSON.parse(await this.#debug("syncz")).flatMap(({ resources }) => Object.values(resources));
      assert.deepEqual(
        types.filter(({ sent, acked }) => sent !== acked),
        [],
      );
    });
    await mesh.expectSettled();
  }

  /** What takes a look before and after is measured only where it is asked for. */
  async send({ sender, sent }: Probe, { servers = [], guards = [] }: Watch = {}): Promise<Observation> {
    const meters = await Promise.all(servers.map((pod) => meterMutualTls(this.#mesh, pod)));
    const denials = () => Promise.all(guards.map(({ name }) => this.#mesh.envoy(name).total("rbac\\.denied$")));
    const before = await denials();
    const reply = await this.#mesh.host(sender).request(sent.url, sent);
    const { seen } = reply;
    if (seen) return { ...reply, mtls: await meters[servers.findIndex(({ name }) => name === seen.host)]?.(seen) };
    const after = await denials();
    return { ...reply, deniers: guards.filter((_, index) => after[index] > before[index]).map(idOf) };
  }

  /** Whether the sender's sidecar hands this HTTP request to the address that was dialled. */
  async isPassedThrough(probe: Probe): Promise<boolean> {
    if (!SIDECARS.some(({ name }) => name === probe.sender)) return false;
    const passed = () =>
      this.#mesh.envoy(probe.sender).total("^cluster\\.PassthroughCluster;?\\.upstream_rq_completed$");
    const before = await passed();
    await this.send(probe);
    return (await passed()) > before;
  }

  async #debug(page: string): Promise<string> {
    return (await this.#mesh.network.hub.request(`http://127.0.0.1:15014/debug/${page}`)).body;
  }
}
