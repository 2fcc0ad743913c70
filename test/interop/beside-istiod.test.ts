/** Where a real istiod and Luff have most reason to disagree. Each test goes on from the last. */
import { join } from "node:path";
import { afterAll, assert, beforeAll, describe, expect, test } from "vitest";
import { ca, istioLayout } from "../identity/authorities.ts";
import { writeFiles } from "../support/cli.ts";
import { eventually, Network, Replica } from "./harness/index.ts";
import * as cluster from "./revisions/cluster.ts";
import { entry, gateway, ingress, namespace, object, policy, route, SYSTEM } from "./revisions/cluster.ts";
import { admitInstalled } from "./revisions/privileges.ts";

const { ISTIOD_BIN = "", ISTIO_SRC, GATEWAY_API_SRC } = process.env;
const NEEDS = "needs ISTIOD_BIN, ISTIO_SRC and GATEWAY_API_SRC";

describe.skipIf(!ISTIOD_BIN || !ISTIO_SRC || !GATEWAY_API_SRC)(`beside istiod (${NEEDS})`, () => {
  let network, kubernetes, cacerts, saved, root;

  const once = (kind, path, check) => cluster.once(kubernetes, kind, path, check);
  const hasRoots = (space, text) =>
    once("configmap", `${space}/istio-ca-root-cert`, ({ data }) => expect(data["root-cert.pem"]).toBe(text));

  async function startLuff(revision, address) {
    const flag = `--revision=${revision}`;
    const host = await network.addHost(revision, address);
    const luff = new Replica(host, await admitInstalled(kubernetes, flag), [flag, `--ca-dir=${cacerts}`]);
    await luff.start();
    await eventually(() => assert.isNotEmpty(luff.logged("leading")));
    return luff;
  }

  beforeAll(async () => {
    network = new Network();
    await network.start();
    kubernetes = await cluster.startAudited(network.hub);
    await kubernetes.installIstioCrds();
  });
  afterAll(() => network?.close());

  test("istiod publishes a plugged-in root byte for byte", async () => {
    root = ca("root");
    saved = `# Our root\n${root.cert}`.replaceAll("\n", "\r\n");
    cacerts = join(network.folder, "cacerts");
    writeFiles(cacerts, { ...istioLayout(ca("signer", root), root), "root-cert.pem": saved });
    const mesh = JSON.stringify({ discoverySelectors: [{ matchLabels: { seen: "yes" } }] });
    await kubernetes.apply([
      namespace(SYSTEM, { seen: "yes" }),
      namespace("old", { seen: "yes", "istio.io/dataplane-mode": "ambient" }),
      namespace("unseen"),
      object("v1", "ServiceAccount", `${SYSTEM}/istiod`),
      object("v1", "ConfigMap", `${SYSTEM}/istio`, { data: { mesh } }),
      cluster.INGRESS_SERVICE,
      gateway("old/gate"),
      route("old/way", "gate"),
      ingress("old/door"),
      policy("old/open", {}),
      entry("old/far"),
      entry("unseen/far"),
    ]);
    await kubernetes.kubectl(
      "create",
      "clusterrolebinding",
      "istiod",
      "--clusterrole=cluster-admin",
      `--serviceaccount=${SYSTEM}:istiod`,
    );
    const env = {
      POD_NAME: "istiod",
      POD_NAMESPACE: SYSTEM,
      REVISION: "default",
      ROOT_CA_DIR: cacerts,
      PILOT_ENABLE_AMBIENT: "true",
      RESOLVE_HOSTNAME_GATEWAYS: "false",
    };
    const flags = [`--kubeconfig=${await cluster.kubeconfigOf(kubernetes, "istiod")}`];
    const istiod = network.hub.spawn([ISTIOD_BIN, "discovery", ...flags], { env });
    await istiod.whileAlive(hasRoots("old", saved));
    await once("httproute", "old/way", ({ status }) => expect(status.parents).toHaveLength(1));
  });

  test("Luff leaves that as it is, and serves a namespace that istiod does not see", async () => {
    const luff = await startLuff("luff", "10.244.255.1");
    await hasRoots("unseen", root.cert);
    await once("serviceentry", "unseen/far", ({ status }) => expect(status.addresses).toHaveLength(2));
    await kubernetes.apply([namespace("unseen", { seen: "yes" })]);
    await hasRoots("unseen", saved);
    await cluster.expectQuiet(kubernetes);
    expect(cluster.writes(kubernetes)).not.toContain("luff-luff configmaps old/istio-ca-root-cert");
    await luff.stop("SIGTERM");
  });

  test("under istiod's own revision, as when it replaces istiod in place, Luff waits its turn", async () => {
    const luff = await startLuff("default", "10.244.255.2");
    await cluster.expectQuiet(kubernetes);
    const own = cluster.writes(kubernetes).filter((it) => it.startsWith("luff "));
    expect(own.filter((it) => / (gateway|httproute|ingress|deployment|configmap)/.test(it))).toEqual([]);
    await luff.stop("SIGTERM");
  });
});
