/** Runs in the API server's network namespace. It reads scenarios as JSON, and records istiod's side of each. */
import { json } from "node:stream/consumers";
import { KubeClient } from "../adapters/node/kubernetes/client.ts";
import { readKubeconfig } from "../adapters/node/kubernetes/kubeconfig.ts";
import { ApiServer } from "./api-server.ts";
import { type Recording, recordingFile, save } from "./cache.ts";
import { askIstiod } from "./istiod.ts";
import type { Scenario } from "./scenario.ts";
import { Schema } from "./schema.ts";

const kubeconfig = process.argv[2]!;
const client = new KubeClient(await readKubeconfig(kubeconfig));
const peers = { api: new ApiServer(client), kubeconfig, schema: new Schema() };

for (const scenario of (await json(process.stdin)) as Scenario[]) {
  const started = performance.now();
  try {
    const objects = await peers.api.load(scenario.objects);
    const recording: Recording = { objects, configs: await askIstiod(peers, scenario.clients) };
    save(recordingFile(scenario), JSON.stringify(recording));
    console.log(`recorded ${scenario.name} in ${((performance.now() - started) / 1000).toFixed(1)} s`);
  } catch (error) {
    console.log(`cannot record ${scenario.name}: ${(error as Error).message}`);
  }
}
client.close();
