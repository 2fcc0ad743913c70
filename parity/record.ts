import { spawn } from "node:child_process";
import { once } from "node:events";
import { globSync, mkdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { type Kubernetes, startKubernetes } from "../test/interop/harness/kubernetes.ts";
import { Network } from "../test/interop/harness/network.ts";
import { CACHE } from "./cache.ts";
import type { Scenario } from "./scenario.ts";

/** One recording at a time. The lock ends with this process, however that ends. */
async function lock(): Promise<() => void> {
  mkdirSync(CACHE, { recursive: true });
  const holder = spawn("flock", [join(CACHE, "lock"), "cat"], { stdio: ["pipe", "pipe", "inherit"] });
  holder.stdin.write("\n");
  await once(holder.stdout, "data");
  return () => holder.stdin.end();
}

/** The Gateway API's standard CRDs, and Istio's. */
export async function installCrds(kubernetes: Kubernetes): Promise<void> {
  const crds = globSync(resolve(process.env.GATEWAY_API_SRC!, "config/crd/standard/*s.yaml"));
  await kubernetes.kubectl("create", ...crds.filter((file) => !file.includes("_vap_")).flatMap((file) => ["-f", file]));
  await kubernetes.installIstioCrds();
}

/** Has istiod answer these scenarios, in a network namespace with no way out. Gives the faults of each, by name. */
export async function record(scenarios: readonly Scenario[]): Promise<Record<string, string[]>> {
  const unlock = await lock();
  const network = new Network();
  try {
    await network.start();
    const flags = ["--service-cluster-ip-range=10.96.0.0/16,fd00:96::/112"];
    const kubernetes = await startKubernetes(network.hub, { flags });
    await installCrds(kubernetes);
    const recorder = network.hub.spawn(
      [process.execPath, join(import.meta.dirname, "recorder.ts"), kubernetes.kubeconfig],
      {
        input: JSON.stringify(scenarios),
        env: { ISTIOD_BIN: resolve(process.env.ISTIOD_BIN!) },
      },
    );
    recorder.child.stderr!.pipe(process.stderr, { end: false });
    return JSON.parse(await recorder.output()) as Record<string, string[]>;
  } finally {
    await network.close();
    unlock();
  }
}
