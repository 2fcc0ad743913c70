// Our own run of the Gateway API's conformance manifests. What each should give is in conformance/*.yaml.
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { load } from "js-yaml";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { type Cluster, MESH_PODS, readManifests } from "./conformance/cluster.ts";
import { expectReply, type Path } from "./conformance/requests.ts";
import { Rig } from "./conformance/rig.ts";
import { expectStatus, expectUsualStatuses } from "./conformance/statuses.ts";
import { eventually } from "./harness/eventually.ts";

const SOURCE = process.env.GATEWAY_API_SRC;

const read = (file: string) => load(readFileSync(join(import.meta.dirname, "conformance", file), "utf8"));
const CASES = Object.entries({ ...read("http.yaml"), ...read("streams.yaml"), ...read("gateways.yaml") });

/** `set` has a value for each dotted path. Null removes an item of a list. */
function change(cluster: Cluster, { add, edit, remove, set = {} }) {
  if (add) cluster.add([add]);
  const object = (edit ?? remove) && cluster.find(...(edit ?? remove).split("/"));
  if (remove) cluster.objects = cluster.objects.filter((it) => it !== object);
  if (edit) {
    const next = structuredClone(object);
    next.metadata.generation++;
    for (const [path, value] of Object.entries(set)) {
      const keys = path.split(".");
      const parent = keys.slice(0, -1).reduce((it, key) => it[key], next);
      if (value === null) parent.splice(keys.at(-1), 1);
      else parent[keys.at(-1)] = value;
    }
    cluster.objects = cluster.objects.map((it) => (it === object ? next : it));
  }
  cluster.sync();
}

describe.skipIf(!SOURCE)("Gateway API conformance manifests (needs GATEWAY_API_SRC)", () => {
  let rig: Rig;
  beforeAll(() => (rig = new Rig()).start());
  afterEach(() => rig.stopProxies());
  afterAll(() => rig.network.close());

  async function throughGateway(cluster: Cluster, name: string): Promise<Path> {
    const { addresses } = cluster.statusOf(cluster.find("Gateway", name));
    await rig.run(
      "gateway",
      cluster,
      cluster.pods.find((pod) => pod.name === `${name}-istio`),
    );
    return { client: rig.network.hub, host: "gateway.test", addressOf: () => addresses[0].value };
  }

  async function throughSidecars(cluster: Cluster, client: string): Promise<Path> {
    const podAt = (name: string) => cluster.pods.find((pod) => pod.addresses[0] === MESH_PODS[name].address);
    await Promise.all(
      Array.from(new Set([client, "echo-v1", "echo-v2"]), (name) => rig.run(name, cluster, podAt(name))),
    );
    const addressOf = (host: string) =>
      cluster.services.find(({ metadata }) => metadata.name === host.split(".")[0])?.spec.clusterIP ?? host;
    return { client: rig.hosts[client], host: "echo", addressOf };
  }

  test.for(CASES)("%s", async ([name, listed]) => {
    const steps = listed.flat();
    const cluster = rig.clusterWith(name === "mesh/none" ? [] : readManifests(`tests/${name}`));
    const isMesh = name.startsWith("mesh/");
    let via = isMesh ? "echo-v1" : "same-namespace";
    let hasChanged = false;
    expectUsualStatuses(cluster, steps);
    for (const step of steps) {
      const send = async () =>
        expectReply(rig, cluster, await (isMesh ? throughSidecars : throughGateway)(cluster, via), step);
      try {
        if (typeof step === "object") {
          change(cluster, step);
          expectUsualStatuses(cluster, steps);
          hasChanged = true;
        } else if (step.startsWith("via ")) via = step.slice(4);
        else if (step.includes(" -> ")) await (hasChanged ? eventually(send) : send());
        else expectStatus(cluster, step);
      } catch (error) {
        throw new Error(`${JSON.stringify(step)}: ${error.message}`, { cause: error });
      }
    }
  });

  test("every manifest is run, or is listed in the docs as left out", () => {
    const files = globSync("**/*.yaml", { cwd: join(SOURCE, "conformance/tests") }).map((file) => file.slice(0, -5));
    const docs = readFileSync(join(import.meta.dirname, "../../docs/parity.md"), "utf8");
    const isListed = (name: string) => docs.includes(`\`${name.replace(/^udproute-.*/, "udproute-*")}\``);
    expect(files.filter((name) => CASES.some(([run]) => run === name) === isListed(name))).toEqual([]);
  });
});
