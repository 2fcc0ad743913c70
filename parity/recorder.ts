/**
 * Runs in the API server's network namespace. It reads scenarios as JSON, records istiod's side of each, and writes
 * what went wrong with each as JSON.
 */
import { json } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { KubeClient } from "../adapters/node/kubernetes/client.ts";
import { Cluster } from "../adapters/node/kubernetes/cluster.ts";
import { readKubeconfig } from "../adapters/node/kubernetes/kubeconfig.ts";
import { planeSink } from "../adapters/node/kubernetes/source-plane.ts";
import { ClusterSource } from "../adapters/node/kubernetes/source.ts";
import { createLogger } from "../adapters/node/log.ts";
import { ControlPlane } from "../core/index.ts";
import { ApiServer } from "./api-server.ts";
import { type Recording, recordingFile, save } from "./cache.ts";
import { askIstiod } from "./istiod.ts";
import { disagreements, planeOf } from "./luff.ts";
import type { Scenario } from "./scenario.ts";
import { Schema } from "./schema.ts";

const kubeconfig = process.argv[2]!;
const connection = await readKubeconfig(kubeconfig);
const client = new KubeClient(connection);
const peers = { api: new ApiServer(client), kubeconfig, schema: new Schema() };

/** Luff as it reads the API server itself. It takes no part in elections, and so writes nothing. */
async function followCluster({ ambient }: Scenario): Promise<ControlPlane> {
  const [plane, log] = [new ControlPlane({ ambient }), createLogger("silent")];
  const settings = { namespace: "istio-system", revision: "default", replica: "parity" };
  const cluster = new Cluster(new KubeClient(connection), settings, log);
  const synced = new ClusterSource(cluster, planeSink(plane, log)).synced.then(() => true);
  const isReady = await Promise.race([synced, setTimeout(30_000, false, { ref: false })]);
  cluster.close();
  if (!isReady) throw new Error("Luff does not become ready, as when its MeshConfig is invalid");
  return plane;
}

async function record(scenario: Scenario): Promise<string[]> {
  const objects = await peers.api.load(scenario.objects);
  const recording: Recording = { objects, configs: await askIstiod(peers, scenario) };
  save(recordingFile(scenario), JSON.stringify(recording));
  const paths = await disagreements(
    await followCluster(scenario),
    planeOf(objects, scenario.ambient),
    scenario.clients,
  );
  return paths.map((path) => `Luff differs when it reads the API server itself: ${path}`);
}

const faults: Record<string, string[]> = {};
for (const scenario of (await json(process.stdin)) as Scenario[]) {
  console.error(`recording ${scenario.name}`);
  faults[scenario.name] = await record(scenario).catch((error: Error) => [error.message]);
}
client.close();
console.log(JSON.stringify(faults));
