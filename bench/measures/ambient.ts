import { setTimeout as sleep } from "node:timers/promises";
import { writeMesh } from "../manifests.ts";
import { flipEndpoint, generateMesh, type Mesh } from "../mesh.ts";
import type { Options } from "../options.ts";
import { claim, figure, type Figure, zero } from "../report.ts";
import { Server } from "../server.ts";
import { type Delivered, Ztunnels } from "../ztunnels.ts";
import { save } from "./edits.ts";
import { type Cost, costFigures, costOf, medianFigures } from "./sync.ts";

const total = ({ names }: Delivered): number => [...names.values()].reduce((sum, count) => sum + count, 0);

/** Turns one pod unready and then ready, in its own status and in its slice, for each of `rounds` services. */
async function podChanges(mesh: Mesh, directory: string, server: Server, fleet: Ztunnels, rounds: number) {
  const changes: { cost: Cost<Delivered>; name: string; encoded: number }[] = [];
  for (const app of mesh.apps.filter(({ pods }) => pods.length > 0).slice(0, rounds)) {
    for (const state of [flipEndpoint(app), app]) {
      const before = await server.encodedOf("addresses");
      const cost = await costOf(fleet, server, () => {
        save(directory, state);
        return fleet.receive(1);
      });
      const encoded = (await server.encodedOf("addresses")) - before;
      changes.push({ cost, encoded, name: `Kubernetes//Pod/${app.namespace}/${app.pods[0]!.name}` });
    }
  }
  await sleep(500);
  const stragglers = total(fleet.takeTraffic());
  const most = (counts: readonly number[]) => Math.max(...counts);
  const sent = (most(changes.map(({ cost }) => total(cost.traffic))) + stragglers) / mesh.nodes.length;
  const reachedAll = changes.every(({ cost, name }) => cost.traffic.names.get(name) === mesh.nodes.length);
  const encoded = most(changes.map((change) => change.encoded));
  return [
    claim(
      figure("pod.resources", "One pod's change: resources sent to each ztunnel", sent),
      "that one",
      sent === 1 && reachedAll,
    ),
    claim(figure("pod.encoded", "One pod's change: resources encoded", encoded), "1", encoded === 1),
    ...medianFigures(
      "pod",
      "One pod's change",
      changes.map(({ cost }) => cost),
    ),
  ];
}

/** A mesh without sidecars, with a ztunnel on each node. */
export async function* ambientFigures(options: Options, directory: string): AsyncGenerator<Figure[]> {
  const mesh = generateMesh(options, options.ztunnels);
  writeMesh(mesh, directory);
  const fleet = new Ztunnels(mesh.nodes);
  {
    await using server = await Server.start(directory, { collectable: true });
    const loaded = await server.collectGarbage();
    const cost = await costOf(fleet, server, () => fleet.connect(server.addresses.grpc));
    const each = total(cost.traffic) / options.ztunnels;
    const encoded = (await server.encodedOf("addresses")) + (await server.encodedOf("authorizations"));
    const perPod = ((await server.collectGarbage()) - loaded) / options.pods / 1000;
    yield [
      figure("ambient.resources", "Resources for each ztunnel", each),
      claim(figure("ambient.encoded", "Resources encoded for the whole fleet", encoded), "the same", encoded === each),
      ...costFigures("ambient", "Cold sync", cost, cost.traffic.bytes),
      figure("ambient.memory", "Live heap and buffers that the fleet adds, for each pod", perPod, "KB"),
    ];
    yield await podChanges(mesh, directory, server, fleet, options.rounds);
    yield [figure("memory.peak", "Peak memory of the server", server.memory("VmHWM") / 1e6, "MB")];
    fleet.disconnect();
  }
  await using restarted = await Server.start(directory);
  const cost = await costOf(fleet, restarted, () => fleet.connect(restarted.addresses.grpc));
  fleet.disconnect();
  yield [
    zero(figure("reconnect.resent", "Reconnect: resources resent", total(cost.traffic))),
    ...costFigures("reconnect", "Reconnect", cost, cost.traffic.bytes),
  ];
}
