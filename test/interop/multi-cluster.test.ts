import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Edge, WORKER_URL } from "./harness/edge.ts";
import { eventually, LUFF, Mesh, Network, Replica, REPOSITORY, startKubernetes } from "./harness/index.ts";
import { podManifest } from "./harness/pods.ts";

const pod = (name, app, address, more = {}) => ({
  name,
  namespace: "shop",
  address,
  labels: { app },
  serviceAccount: "default",
  ports: [8080],
  ...more,
});
const CLIENT = pod("client", "client", "10.244.1.1", { sidecar: "delta", agent: "luff" });
const PLAIN = pod("plain", "client", "10.244.1.2", { sidecar: "delta" });

/** Each cluster has a pod `echo-0`, and gives the cluster IP of the other's `echo` to something else. */
const SERVERS = { east: "10.244.1.10", west: "10.244.2.10", spare: "10.244.2.11" };
const CLUSTER_IPS = {
  east: { echo: "10.96.0.10", other: "10.96.0.20" },
  west: { echo: "10.96.0.20", other: "10.96.0.10" },
};

const object = (kind, name, rest = {}, namespace = "shop") => ({
  apiVersion: "v1",
  kind,
  metadata: { name, namespace },
  ...rest,
});
const service = ([name, clusterIP]) =>
  object("Service", name, {
    spec: { clusterIP, selector: { app: name }, ports: [{ name: "tcp", port: 80, targetPort: 8080 }] },
  });

async function addPods(kubernetes, ...pods) {
  const objects = pods.map((spec) => JSON.parse(podManifest(spec)));
  for (const { spec } of objects) spec.nodeName = "node";
  await kubernetes.apply(objects);
  await kubernetes.apply(objects, "--server-side", "--force-conflicts", "--subresource=status");
}

const deletePod = ({ kubectl }, name) => kubectl("delete", "pod", name, "-n", "shop", "--force", "--grace-period=0");

const tokenOf = async ({ kubectl }, name) =>
  (
    await kubectl(
      "create",
      "token",
      "default",
      "-n",
      "shop",
      "--audience=istio-ca",
      "--bound-object-kind=Pod",
      `--bound-object-name=${name}`,
    )
  ).trim();

const network = new Network();
let east, west;

async function startCluster(name, address, ...pods) {
  const kubernetes = await startKubernetes(await network.addHost(`api-${name}`, address), {
    controllers: ["endpointslice"],
  });
  await kubernetes.apply([
    ...["shop", "istio-system"].map((namespace) => object("Namespace", namespace, {}, "")),
    object("Node", "node", {}, ""),
    object("ServiceAccount", "default"),
    ...Object.entries(CLUSTER_IPS[name]).map(service),
  ]);
  await addPods(kubernetes, pod("echo-0", "echo", SERVERS[name]), ...pods);
  await kubernetes.apply(readFileSync(join(REPOSITORY, "deploy/remote-rbac.yaml"), "utf8"));
  const token = (await kubernetes.kubectl("create", "token", "luff-remote", "-n", "istio-system")).trim();
  return Object.assign(kubernetes, { name, remote: kubernetes.kubeconfigFor("remote", { token }) });
}

beforeAll(async () => {
  await network.start();
  [east, west] = await Promise.all([
    startCluster("east", "10.244.1.254", CLIENT, PLAIN),
    startCluster("west", "10.244.2.254"),
  ]);
  await Promise.all(
    Object.entries(SERVERS).map(async ([name, address]) => (await network.addHost(name, address)).listen([8080])),
  );
});
afterAll(() => network.close());

const expectServers = (host, servers) =>
  eventually(async () => expect(await host.reach("tcp://echo:80", { to: CLUSTER_IPS.east.echo })).toEqual(servers));

describe("two clusters synced to one Worker", () => {
  /** Gives the client's agent its pod's own token. */
  class SyncedEdge extends Edge {
    override command(...args) {
      return args[1] === "shop/default" ? tokenOf(east, CLIENT.name) : super.command(...args);
    }
  }
  const mesh = new Mesh();
  const syncs = {};
  let edge, client;

  async function sync({ name, remote }, ...flags) {
    const file = join(network.folder, `${name}.token`);
    writeFileSync(file, await edge.command("token", "--cluster", name));
    const run = network.hub.spawn([
      ...LUFF,
      "sync",
      "--kubeconfig",
      remote,
      "--server",
      WORKER_URL,
      "--token-file",
      file,
      ...flags,
    ]);
    await run.until(() => expect(run.logged("synced")).not.toEqual([]));
    syncs[name] = run;
  }

  /** The API answers 403 to a workload that it knows, and 401 to one that it does not. */
  async function statusOf(token) {
    const headers = { authorization: `Bearer ${token}` };
    return (await network.hub.request(`${WORKER_URL}/luff.v1.MeshService/List`, { method: "POST", headers })).status;
  }

  beforeAll(async () => {
    edge = new SyncedEdge(network.hub);
    edge.write("own.json", JSON.stringify(object("Namespace", "own")));
    mesh.attach(network, edge);
    [client] = await Promise.all([mesh.addHost(CLIENT), edge.start()]);
    await Promise.all([sync(east), sync(west)]);
    await (await mesh.startSidecar(CLIENT)).ready();
  });
  afterAll(() => Promise.all([edge.killWorker(), ...Object.values(syncs).map((run) => run.stop())]));

  test("give a sidecar with its pod's own token the endpoints of both, which an operator's prune leaves", async () => {
    await edge.apply();
    await expectServers(client, ["east", "west"]);
    await mesh.expectSettled();
    expect(syncs.east.stderr).not.toMatch(/"level":"(warn|error)"/);
  });

  test("follow a new pod, whose token is good until it is deleted", async () => {
    await addPods(west, pod("echo-1", "echo", SERVERS.spare));
    await expectServers(client, ["east", "spare", "west"]);
    const token = await tokenOf(west, "echo-1");
    expect(await statusOf(token)).toBe(403);
    await deletePod(west, "echo-1");
    await eventually(async () => expect(await statusOf(token)).toBe(401));
  });

  test("catch up with what changed while the Worker was away", async () => {
    await edge.killWorker();
    await addPods(west, pod("echo-1", "echo", SERVERS.spare));
    await syncs.west.until(() => expect(syncs.west.logged("cannot sync; trying again")).not.toEqual([]));
    await edge.startWorker();
    await expectServers(client, ["east", "spare", "west"]);
  });

  test("catch up with a deletion made while sync was stopped, and mirror only the credentials that are asked for", async () => {
    const tls = { type: "kubernetes.io/tls", stringData: { "tls.crt": "a", "tls.key": "b" } };
    await west.apply([
      object("Secret", "site", tls),
      object("Secret", "password"),
      ...["named", "unnamed"].flatMap((name) => [
        object("Secret", name, { stringData: { cacert: "a" } }),
        object("ConfigMap", name, { data: { "ca.crt": "a" } }),
      ]),
      object("Secret", "cacerts", tls, "istio-system"),
    ]);
    await west.kubectl("create", "clusterrole", "secrets", "--verb=list,watch", "--resource=secrets");
    await west.kubectl(
      "create",
      "clusterrolebinding",
      "secrets",
      "--clusterrole=secrets",
      "--serviceaccount=istio-system:luff-remote",
    );
    const secrets = async (kind = "secrets") =>
      JSON.parse(await edge.call("get", kind, "-A", "--cluster", "west", "-o", "json")).items.map(
        ({ metadata }) => metadata.name,
      );
    expect(await secrets()).toEqual([]);
    expect(await syncs.west.stop("SIGTERM")).toBe(0);
    await deletePod(west, "echo-1");
    await sync(west, "--secrets");
    await expectServers(client, ["east", "west"]);
    expect(await secrets()).toEqual(["site"]);
    expect(await secrets("configmaps")).toEqual([]);

    await west.installLuffCrds();
    const portLevelSettings = ["named", "configmap://shop/named"].map((credentialName, index) => ({
      port: { number: index + 1 },
      tls: { mode: "SIMPLE", credentialName },
    }));
    const spec = { host: "corp.test", trafficPolicy: { portLevelSettings } };
    await eventually(() =>
      west.apply([object("DestinationRule", "corp", { apiVersion: "networking.istio.io/v1", spec })]),
    );
    await eventually(async () => expect(await secrets()).toEqual(["named", "site"]));
    expect(await secrets("configmaps")).toEqual(["named"]);
    await west.kubectl("delete", "destinationrule", "corp", "-n", "shop");
    await eventually(async () => expect(await secrets()).toEqual(["site"]));
  });

  test("mirror one revision's policies and MeshConfig as the deployment's", async () => {
    const policy = (revision) => ({
      apiVersion: "security.istio.io/v1",
      kind: "AuthorizationPolicy",
      metadata: { name: revision, namespace: "shop", labels: { "istio.io/rev": revision } },
      spec: { action: "DENY", rules: [{ to: [{ operation: { ports: ["99"] } }] }] },
    });
    const config = object("ConfigMap", "istio-canary", { data: { mesh: "connectTimeout: 7s" } }, "istio-system");
    await eventually(() => west.apply([policy("canary"), policy("default"), config]));
    await syncs.west.stop();
    await sync({ name: "west", remote: west.kubeconfig }, "--revision", "canary");
    const dump = await eventually(async () => {
      const text = await mesh.envoy(CLIENT.name).admin("/config_dump");
      expect(text).toContain("policy[canary@west]");
      expect(text).toContain('"connect_timeout": "7s"');
      return text;
    });
    expect(dump).not.toContain("policy[default@west]");
  });
});

describe("a remote-cluster Secret", () => {
  const mesh = new Mesh();
  let luff, client;

  /** West's kubeconfig with its root inline, after an edit. */
  function nameWest(edit = (_config) => {}) {
    const config = JSON.parse(readFileSync(west.remote, "utf8"));
    const { server, "certificate-authority": ca } = config.clusters[0].cluster;
    config.clusters[0].cluster = { server, "certificate-authority-data": readFileSync(ca, "base64") };
    edit(config);
    const secret = object("Secret", "remote", { stringData: { west: JSON.stringify(config) } }, "istio-system");
    return east.apply([{ ...secret, metadata: { ...secret.metadata, labels: { "istio/multiCluster": "true" } } }]);
  }

  beforeAll(async () => {
    luff = new Replica(await network.addHost("luff", "10.244.1.253"), await east.admitLuff(), ["--remote-wait", "1"]);
    mesh.attach(network, luff);
    [client] = await Promise.all([mesh.addHost(PLAIN), luff.start()]);
    await (await mesh.startSidecar(PLAIN)).ready();
  });

  test("adds its cluster's endpoints", async () => {
    await expectServers(client, ["east"]);
    await nameWest();
    await expectServers(client, ["east", "west"]);
  });

  test("has its cluster review the tokens that name it", async () => {
    const roots = join(network.folder, "roots.pem");
    const published = () =>
      east.kubectl("get", "cm", "istio-ca-root-cert", "-n", "shop", "-o", "jsonpath={.data.root-cert\\.pem}");
    writeFileSync(roots, await eventually(published));
    const authorization = `Bearer ${await tokenOf(west, "echo-0")}`;
    const script = "fetch(process.argv[1], JSON.parse(process.argv[2])).then(({ status }) => console.log(status))";
    const statusAs = async (clusterid) => {
      const call = [
        `https://${luff.secureAddress}/luff.v1.MeshService/List`,
        JSON.stringify({ method: "POST", headers: { authorization, clusterid } }),
      ];
      return Number(
        await network.hub.run([process.execPath, "-e", script, ...call], { env: { NODE_EXTRA_CA_CERTS: roots } }),
      );
    };
    expect(await Promise.all(["west", "Kubernetes", "north"].map(statusAs))).toEqual([403, 401, 401]);
  });

  test("that names a program is refused, and the last good one stays", async () => {
    await nameWest(({ users }) => (users[0].user = { exec: { apiVersion: "v1", command: "true" } }));
    const refusal = { cluster: "west", reason: "the kubeconfig: must hold its credentials inline" };
    await eventually(() => expect(luff.logged("cannot use a remote cluster's Secret")).toMatchObject([refusal]));
    await addPods(west, pod("echo-1", "echo", SERVERS.spare));
    await expectServers(client, ["east", "spare", "west"]);
  });

  test("keeps an unreachable cluster's endpoints, and a later kubeconfig brings what changed meanwhile", async () => {
    await nameWest(({ clusters }) => (clusters[0].cluster.server = `https://${west.host.address}:1`));
    await eventually(() =>
      expect(luff.logged("watch failed")).toContainEqual(expect.objectContaining({ cluster: "west" })),
    );
    await deletePod(west, "echo-1");
    await expectServers(client, ["east", "spare", "west"]);
    await nameWest();
    await expectServers(client, ["east", "west"]);
  });

  test("takes its endpoints with it", async () => {
    await east.kubectl("delete", "secret", "remote", "-n", "istio-system");
    await expectServers(client, ["east"]);
    await mesh.expectSettled();
  });

  test("of an unreachable cluster does not stop the start", async () => {
    await Promise.all([nameWest(), west.stopServer()]);
    expect(await luff.stop("SIGTERM")).toBe(0);
    await luff.start();
    expect(luff.logged("starting without the remote clusters that have not answered")).toHaveLength(1);
  });
});
