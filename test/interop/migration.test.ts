/** docs/migration.md, followed to the letter under traffic. Each test goes on from the last. */
import { copyFileSync, existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, assert, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { eventually, LUFF, Network, PILOT_AGENT, REPOSITORY } from "./harness/index.ts";
import { PROXY_METADATA } from "./harness/injected-pod.ts";
import * as cluster from "./revisions/cluster.ts";
import { APP_PORT, Node } from "./revisions/node.ts";
import { GATE_PORT, MESH, SPACES } from "./revisions/shop.ts";

const { ISTIOD_BIN, ISTIO_SRC = "", GATEWAY_API_SRC } = process.env;
const CHARTS = { base: "manifests/charts/base", istiod: "manifests/charts/istio-control/istio-discovery" };
const CONTROLLERS = ["deployment", "replicaset", "endpointslice", "garbagecollector"];
const ISTIOD_VALUES = {
  // So that istiod writes ambient mode's statuses too.
  env: { PILOT_ENABLE_AMBIENT: "true" },
  telemetry: { enabled: false },
  meshConfig: { defaultConfig: { proxyMetadata: PROXY_METADATA } },
};

const isPossible = ISTIOD_BIN && PILOT_AGENT && GATEWAY_API_SRC && existsSync(join(ISTIO_SRC, CHARTS.istiod));
const NEEDS = "needs ISTIOD_BIN, PILOT_AGENT_BIN, GATEWAY_API_SRC and an ISTIO_SRC with istiod's chart";

describe.skipIf(!isPossible)(`from istiod to Luff and back (${NEEDS})`, { timeout: 600_000 }, () => {
  let network, kubernetes, node, addresses, root;
  /** By the calling pod's name. */
  const flows = new Map();
  const outcomes = new Set<string>();

  const once = (kind, path, check) => cluster.once(kubernetes, kind, path, check);
  const appOf = ({ pod }) => pod.metadata.name.split("-")[0];
  const podOf = (app) => [...node.running.values()].find((it) => appOf(it) === app);
  const ask = (from, to, options?) => from.host.request(...target(to, options));
  const target = (to, options?) =>
    to === "gate"
      ? [`http://gate-istio.shop:${GATE_PORT}`, { to: addresses.gate, ...options }]
      : [`http://${to}.${to}:${APP_PORT}`, { to: addresses[to], ...options }];
  const calleesOf = (app) => ({ old: ["shop", "new", "gate"], new: ["shop", "old"], shop: ["old", "new"] })[app] ?? [];

  async function call(running) {
    const started = calleesOf(appOf(running)).map((to) => running.host.steady(...target(to, { paceMs: 60 })));
    flows.set(running.pod.metadata.name, await Promise.all(started));
  }

  async function hangUp(name) {
    const own = flows.get(name) ?? [];
    flows.delete(name);
    for (const flow of own) for (const outcome of await flow.stop()) outcomes.add(outcome);
  }

  function shell(script) {
    const luff = `luff() { ${LUFF.map((word) => `'${word}'`).join(" ")} "$@"; }`;
    // What the shell starts must end with it.
    const contained = ["unshare", "--pid", "--kill-child"];
    const program = network.hub.spawn([...contained, "bash", "-euo", "pipefail", "-c", `${luff}\n${script}`]);
    const broken = new Promise((_, reject) => {
      const timer = setInterval(() => node.faults.length > 0 && reject(node.faults[0]), 100);
      void program.exited.then(() => clearInterval(timer));
    });
    return Promise.race([program.output(), broken]);
  }

  /** Runs the commands under that heading, for another namespace if one is given. */
  function follow(heading, space = "shop") {
    const sections = readFileSync(join(REPOSITORY, "docs/migration.md"), "utf8").split(/^#+ /m);
    const [, script] = /^```sh\n(.*?)^```/ms.exec(sections.find((it) => it.startsWith(`${heading}\n`))!)!;
    return shell(script!.replaceAll(/\bshop\b/g, space));
  }

  /** Waits for the old pods' end, then checks whom each agent dialled, and that every call is still mutual TLS. */
  async function expectServedBy(wanted) {
    await eventually(async () => expect(await kubernetes.kubectl("get", "pods", "-A")).not.toContain("Terminating"));
    const serverOf = ({ program }) =>
      /connected to (?:delta )?upstream XDS server: (?:istiod-)?(\w+)/.exec(program.stdout)?.[1];
    expect(Object.fromEntries(Object.keys(wanted).map((app) => [app, serverOf(podOf(app))]))).toEqual(wanted);
    for (const from of SPACES) {
      for (const to of calleesOf(from)) {
        const { seen } = await ask(podOf(from), to);
        const caller = to === "gate" ? "shop/sa/gate-istio" : `${from}/sa/${from}`;
        expect(seen.headers["x-forwarded-client-cert"]).toContain(`URI=spiffe://cluster.local/ns/${caller}`);
      }
    }
    expect((await ask(podOf("new"), "shop", { method: "DELETE" })).outcome).toBe("status 403");
  }

  /** Only an application answers with the name of a pod. */
  async function expectNoFailure() {
    for (const flow of [...flows.values()].flat()) await flow.more(10);
    for (const name of flows.keys()) await hangUp(name);
    expect([...outcomes].filter((outcome) => !node.programs.has(outcome))).toEqual([]);
    expect(node.faults).toEqual([]);
    for (const { proxy } of node.running.values()) await proxy?.expectSettled();
  }

  const expectStanding = (standing) =>
    eventually(() => expect(podOf("luff").program.logged("revisions changed").at(-1)).toMatchObject(standing));
  const expectQuiet = () => cluster.expectQuiet(kubernetes);

  beforeAll(async () => {
    network = new Network();
    await network.start();
    kubernetes = await cluster.startAudited(network.hub, CONTROLLERS);
    node = new Node(network, kubernetes, {
      started: async (running) => addresses && call(running),
      stopping: ({ pod }) => hangUp(pod.metadata.name),
    });
    await node.start();
    const { folder } = network.hub;
    for (const name of [".kube", "istio"]) mkdirSync(join(folder, name), { recursive: true });
    copyFileSync(kubernetes.kubeconfig, join(folder, ".kube/config"));
    for (const [name, path] of Object.entries(CHARTS)) symlinkSync(join(ISTIO_SRC, path), join(folder, "istio", name));
    writeFileSync(join(folder, "istiod.yaml"), JSON.stringify(ISTIOD_VALUES));
    await shell(`helm install istio-base istio/base -n istio-system
      helm install istiod istio/istiod -n istio-system -f istiod.yaml
      kubectl -n istio-system rollout status deployment/istiod`);
    await eventually(() => kubernetes.apply(MESH));
    await eventually(() => [...SPACES, "gate"].forEach((app) => assert.isDefined(podOf(app), app)));
    const addressOf = async (path) => (await cluster.read(kubernetes, "service", path)).spec.clusterIP;
    const found = { gate: await addressOf("shop/gate-istio") };
    for (const app of SPACES) found[app] = await addressOf(`${app}/${app}`);
    addresses = found;
    await eventually(() => expectServedBy({ old: "istiod", new: "istiod", shop: "istiod", gate: "istiod" }));
    root = (await cluster.read(kubernetes, "secret", "istio-system/istio-ca-secret")).data;
  }, 600_000);

  beforeEach(async () => {
    outcomes.clear();
    await Promise.all(SPACES.map((app) => call(podOf(app))));
  });
  afterEach(() => expectNoFailure());
  afterAll(() => network?.close());

  test("Luff is installed beside istiod, and takes nothing of istiod's", async () => {
    expect(await follow("1. Check")).toMatch(/^Verdict: /m);
    await follow("2. Install beside istiod");
    await once("serviceentry", "old/far", ({ status }) => {
      expect(status.conditions.map(({ type }) => type)).toContain("LuffAccepted-luff");
      expect(status.addresses[0].value).toBe("240.240.0.1");
    });
    await expectQuiet();
    const own = cluster.writes(kubernetes).filter((it) => it.startsWith("luff") && !it.includes("-luff", 5));
    expect(own.sort()).toEqual([
      "luff-luff authorizationpolicies/status shop/no-deletes",
      "luff-luff peerauthentications/status istio-system/strict",
      "luff-luff secrets istio-system/luff-ca-state",
      "luff-luff serviceentries/status old/far",
    ]);
  });

  test("it serves one gateway alone", async () => {
    await follow("3. Move one gateway");
    await expectServedBy({ old: "istiod", new: "istiod", shop: "istiod", gate: "luff" });
    await expectQuiet();
  });

  test("a workload moves to Luff, with a caller of each kind", async () => {
    await follow("4. Move one namespace", "new");
    await expectServedBy({ old: "istiod", new: "luff", shop: "istiod", gate: "luff" });
    await follow("4. Move one namespace");
    await expectServedBy({ old: "istiod", new: "luff", shop: "luff", gate: "luff" });
    await expectQuiet();
  });

  test("the workload and the gateway move back", async () => {
    await follow("Move a namespace back");
    await expectServedBy({ old: "istiod", new: "luff", shop: "istiod", gate: "luff" });
    await follow("Move a gateway back");
    await expectServedBy({ old: "istiod", new: "luff", shop: "istiod", gate: "istiod" });
    await expectQuiet();
  });

  test("the rest move, istiod goes, and Luff does all its work", async () => {
    await follow("5. Move the rest");
    await follow("6. Remove istiod");
    await expectServedBy({ old: "luff", new: "luff", shop: "luff", gate: "luff" });
    const late = cluster.namespace("late", { "istio-injection": "enabled" });
    await kubernetes.apply([late, cluster.entry("late/far"), cluster.ingress("late/door")]);
    await once("serviceentry", "late/far", ({ status }) => expect(status.addresses).toHaveLength(2));
    await once("configmap", "late/istio-ca-root-cert", ({ data }) =>
      expect(btoa(data["root-cert.pem"])).toBe(root["ca-cert.pem"]),
    );
    await eventually(async () => {
      const spec = { serviceAccountName: "default", containers: [{ name: "app", image: "echo" }] };
      const pod = await kubernetes.apply(
        [cluster.object("v1", "Pod", "late/try", { spec })],
        "--dry-run=server",
        "-o=json",
      );
      expect(JSON.parse(pod).metadata.annotations["istio.io/rev"]).toBe("luff");
    });
    const spec = { hosts: ["shop"], http: [{ route: [{ destination: { host: "shop" }, weight: -1 }] }] };
    const invalid = cluster.object("networking.istio.io/v1", "VirtualService", "shop/invalid", { spec });
    await expect(kubernetes.apply([invalid])).rejects.toThrow(
      /denied the request.*spec\.http\[0\]\.route\[0\]\.weight/s,
    );
    // What istiod did comes to Luff when istiod's locks have run out.
    await expectStanding({ istiods: [] });
    await once("ingress", "late/door", ({ status }) =>
      expect(status.loadBalancer.ingress).toEqual([{ ip: "192.0.2.80" }]),
    );
  });

  test("istiod comes back, takes everything again, and Luff is removed", async () => {
    await follow("Bring istiod back");
    // It first waits out the locks that its last pod left.
    await expectStanding({ leftToIstiod: ["addresses", "ambient", "ingress", "roots"] });
    await expectQuiet();
    for (const space of SPACES) await follow("Move a namespace back", space);
    await follow("Remove Luff");
    await expectServedBy({ old: "istiod", new: "istiod", shop: "istiod", gate: "istiod" });
    expect((await cluster.read(kubernetes, "secret", "istio-system/istio-ca-secret")).data).toEqual(root);
  });
});
