import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { manifest, pod, service } from "../support/mesh.ts";
import { Host } from "./harness/host.ts";
import { eventually, PILOT_AGENT, PILOT_AGENT_TEMPLATE } from "./harness/index.ts";
import { Luff } from "./harness/luff.ts";
import { HUB_ADDRESS } from "./harness/network.ts";
import type { ProgramOptions } from "./harness/program.ts";
import { startPilotAgent } from "./harness/workload-agents.ts";

/** It has only loopback. The agent would pass a name that it lacks to the machine's resolver, so none is asked for. */
class CapturingHost extends Host {
  override spawn(command: readonly string[], options?: ProgramOptions) {
    return super.spawn(command, { ...options, env: { ...options?.env, ISTIO_META_DNS_CAPTURE: "true" } });
  }
}

const LOOK_UP = `
  const resolver = new dns.promises.Resolver({ timeout: 1000, tries: 1 });
  resolver.setServers(["127.0.0.1:15053"]);
  Promise.all(process.argv.slice(1).map((name) => resolver.resolve4(name))).then((all) => console.log(JSON.stringify(all)));
`;

const manifests = (till: string, replica: string) =>
  [
    pod("shop/web", HUB_ADDRESS),
    service("shop/till", till),
    service("shop/db", "None"),
    pod("shop/db-0", "10.244.1.1", "app: db", { spec: "subdomain: db" }),
    pod("shop/db-1", replica, "app: db", { spec: "subdomain: db" }),
    manifest("ServiceEntry", "shop/corp", 'hosts: ["*.corp.test"], addresses: [192.0.2.1]'),
  ].join("\n---\n");

describe.skipIf(!PILOT_AGENT || !PILOT_AGENT_TEMPLATE).each(["delta", "sotw"] as const)(
  "pilot-agent's DNS over %s (needs PILOT_AGENT_BIN and PILOT_AGENT_TEMPLATE)",
  (sidecar) => {
    let [folder, host, luff] = [] as unknown as [string, Host, Luff];

    beforeAll(async () => {
      folder = mkdtempSync(join(tmpdir(), "luff-names-"));
      host = new CapturingHost("web", HUB_ADDRESS, folder);
      luff = new Luff(host);
      await host.started;
      await host.run(["ip", "-batch", "-"], { input: `link set lo up\naddress add ${HUB_ADDRESS}/32 dev lo\n` });
      luff.write("mesh.yaml", manifests("10.96.0.1", "10.244.1.2"));
      await luff.start();
      const envoy = await startPilotAgent(host, luff, {
        name: "web",
        namespace: "shop",
        address: HUB_ADDRESS,
        sidecar,
      });
      await envoy.ready();
    });

    afterAll(async () => {
      await host.close();
      rmSync(folder, { recursive: true, force: true });
    });

    const expectAnswers = (expected: Record<string, string[]>) =>
      eventually(async () => {
        const answers: string[][] = JSON.parse(
          await host.run([process.execPath, "-e", LOOK_UP, ...Object.keys(expected)]),
        );
        expect(answers.map((addresses) => addresses.toSorted())).toEqual(Object.values(expected));
      });

    test("answers for services, pods and entries, and follows changes", async () => {
      await expectAnswers({
        "till.shop.svc.cluster.local": ["10.96.0.1"],
        "till.shop": ["10.96.0.1"],
        "db.shop.svc.cluster.local": ["10.244.1.1", "10.244.1.2"],
        "db-1.db.shop.svc.cluster.local": ["10.244.1.2"],
        "db-0.db": ["10.244.1.1"],
        "api.corp.test": ["192.0.2.1"],
      });
      luff.write("mesh.yaml", manifests("10.96.0.2", "10.244.1.3"));
      await expectAnswers({ till: ["10.96.0.2"], "db-1.db.shop": ["10.244.1.3"] });
      expect(luff.logged("nack")).toEqual([]);
    });
  },
);
