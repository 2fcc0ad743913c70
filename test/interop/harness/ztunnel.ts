import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { PROXY_GID } from "./capture.ts";
import { type Member, offerPods } from "./cni.ts";
import type { Host } from "./host.ts";
import type { Luff } from "./luff.ts";
import { ZTUNNEL } from "./peers.ts";
import { nodeOf } from "./pods.ts";
import type { Program } from "./program.ts";

export type ZtunnelKind = "stock" | "stand-in";

/** The closest to the real thing that this run has. */
export const ZTUNNEL_KIND: ZtunnelKind = ZTUNNEL ? "stock" : "stand-in";

const COMMANDS = { stock: [ZTUNNEL], "stand-in": [process.execPath, join(import.meta.dirname, "stand-in/main.ts")] };

/** For a ztunnel that has this pod's token. */
async function environmentOf(host: Host, luff: Luff, pod: Member["pod"]): Promise<Record<string, string>> {
  const { namespace, name, serviceAccount = "default", uid } = pod;
  const binding = uid ? ["--pod", name, "--pod-uid", uid] : [];
  const tokenFile = join(host.folder, "ztunnel.token");
  writeFileSync(tokenFile, (await luff.command("token", `${namespace}/${serviceAccount}`, ...binding)).trim());
  return {
    POD_NAME: name,
    POD_NAMESPACE: namespace,
    INSTANCE_IP: pod.address,
    NODE_NAME: nodeOf(pod) ?? "",
    XDS_ADDRESS: `https://${luff.secureAddress}`,
    CA_ADDRESS: `https://${luff.secureAddress}`,
    XDS_ROOT_CA: luff.rootCert,
    CA_ROOT_CA: luff.rootCert,
    AUTH_TOKEN: tokenFile,
    ISTIO_META_DNS_CAPTURE: "false",
    IPV6_ENABLED: "false",
    // Keeping a client's address takes policy routing, which the pods do not have.
    ENABLE_ORIG_SRC: "false",
  };
}

/** What both kinds put in `/config_dump`. */
interface Dump {
  readonly workloads: readonly { readonly uid: string }[];
  readonly services: readonly { readonly namespace: string; readonly hostname: string }[];
  readonly policies: readonly { readonly namespace: string; readonly name: string }[];
  readonly certificates: readonly { readonly identity: string }[];
}

/** Istio's ztunnel or the stand-in, and its admin interface. */
export class Ztunnel {
  readonly program: Program;
  readonly #host: Host;

  constructor(host: Host, program: Program) {
    this.#host = host;
    this.program = program;
  }

  /** One that runs in the pod that it serves. The stand-in has no other way, even with a node's token. */
  static async inPod({ host, pod }: Member, luff: Luff): Promise<Ztunnel> {
    const { namespace, name, serviceAccount = "default", ztunnel = ZTUNNEL_KIND, servedBy = pod } = pod;
    const own = { PROXY_MODE: "dedicated", PROXY_WORKLOAD_INFO: `${namespace}/${name}/${serviceAccount}` };
    const env = { ...(await environmentOf(host, luff, servedBy)), ...own };
    return new Ztunnel(host, host.spawn(COMMANDS[ztunnel], { gid: PROXY_GID, env }));
  }

  /** Istio's, in shared mode: it runs in a pod of its own, and opens its sockets in those that it serves. */
  static async onNode({ host, pod }: Member, members: readonly Member[], luff: Luff): Promise<Ztunnel> {
    const [env, socket] = await Promise.all([environmentOf(host, luff, pod), offerPods(host, members)]);
    return new Ztunnel(host, host.spawn(COMMANDS.stock, { gid: PROXY_GID, env: { ...env, INPOD_UDS: socket } }));
  }

  /** Waits until it has accepted both addresses and authorizations. */
  async ready(): Promise<void> {
    await this.program.until(() => this.#get("15021/healthz/ready"));
  }

  /** The names of the resources that it has, and the identities of its certificates. Each list is sorted. */
  async holds(): Promise<Record<keyof Dump, string[]>> {
    const { workloads, services, policies, certificates }: Dump = JSON.parse(await this.#get("15000/config_dump"));
    return {
      workloads: workloads.map(({ uid }) => uid).sort(),
      services: services.map(({ namespace, hostname }) => `${namespace}/${hostname}`).sort(),
      policies: policies.map(({ namespace, name }) => `${namespace}/${name}`).sort(),
      certificates: certificates.map(({ identity }) => identity).sort(),
    };
  }

  async #get(portAndPath: string): Promise<string> {
    const { status, outcome, body = "" } = await this.#host.request(`http://127.0.0.1:${portAndPath}`);
    assert.equal(status, 200, `${this.#host.name}: ${portAndPath}: ${outcome} ${body}`);
    return body;
  }
}
