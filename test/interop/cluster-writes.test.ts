import { join } from "node:path";
import { afterAll, assert, beforeAll, describe, expect, test } from "vitest";
import { eventually, Network, Replica, startKubernetes } from "./harness/index.ts";

const { ISTIO_SRC = "" } = process.env;
const MACHINE = join(import.meta.dirname, "harness/machine.ts");
const NETWORKING = "networking.istio.io/v1";

let network, kubernetes, kubeconfig, hosts;

beforeAll(async () => {
  network = new Network();
  hosts = [await network.addHost("a", "10.244.255.1"), await network.addHost("b", "10.244.255.2")];
  kubernetes = await startKubernetes(network.hub);
  kubeconfig = await kubernetes.admitLuff();
});
afterAll(() => network?.close());

const raw = async (path) => JSON.parse(await kubernetes.kubectl("get", `--raw=${path}`));
const conditionOf = (object, type) => object.status?.conditions?.find((it) => it.type === type);

const CRDS = {
  luff: () => kubernetes.installLuffCrds(),
  /** Put over Luff's, if those are there. */
  async istio() {
    const file = join(ISTIO_SRC, "manifests/charts/base/files/crd-all.gen.yaml");
    await kubernetes.kubectl("apply", "--server-side", "--force-conflicts", "-f", file);
  },
};

/** Each set of CRDs has a namespace of its own, named after it. */
function cases(namespace) {
  let replicas, ca, token;

  const resource = (kind, name, spec, metadata = {}) => ({
    apiVersion: NETWORKING,
    kind,
    metadata: { name, namespace, ...metadata },
    spec,
  });
  const entry = (name, hosts, metadata?) =>
    resource(
      "ServiceEntry",
      name,
      { hosts, resolution: "DNS", ports: [{ name: "a", number: 80, protocol: "HTTP" }] },
      metadata,
    );
  const list = async (plural) => (await raw(`/apis/${NETWORKING}beta1/namespaces/${namespace}/${plural}`)).items;
  const get = async (plural, name) => (await list(plural)).find(({ metadata }) => metadata.name === name);
  const holds = (plural, name, check) =>
    eventually(async () => {
      const object = await get(plural, name);
      check(object);
      return object;
    });
  const isHealthy = (status) => (it) => expect(conditionOf(it, "Healthy").status).toBe(status);
  const patch = (kind, name, body, ...flags) =>
    kubernetes.kubectl("patch", kind, name, "-n", namespace, "--type=merge", "-p", JSON.stringify(body), ...flags);
  const tokenOf = async (account) =>
    (await kubernetes.kubectl("create", "token", account, "-n", namespace, "--audience=istio-ca")).trim();

  function machine(replica, ip, metadata, options = {}) {
    const node = { id: `sidecar~${ip}~vm.${namespace}~${namespace}.svc.cluster.local`, metadata };
    const settings = { url: `https://${replica.secureAddress}`, ca, token, node, ...options };
    return network.hub.spawn([process.execPath, MACHINE, JSON.stringify(settings)]);
  }

  beforeAll(async () => {
    await CRDS[namespace]();
    await kubernetes.apply([
      { apiVersion: "v1", kind: "Namespace", metadata: { name: namespace } },
      ...["till", "other"].map((name) => ({ apiVersion: "v1", kind: "ServiceAccount", metadata: { name, namespace } })),
      resource("WorkloadGroup", "till", {
        metadata: { labels: { app: "till" } },
        template: { serviceAccount: "till", ports: { http: 8080 } },
        probe: { tcpSocket: { port: 8080 } },
      }),
    ]);
    replicas = hosts.map((host) => new Replica(host, kubeconfig, ["--lease-seconds=4", "--registration-grace=2"]));
    await replicas[0].start();
    await eventually(() => assert.isNotEmpty(replicas[0].logged("leading")));
    await replicas[1].start();
    token = await tokenOf("till");
    const roots = await eventually(() => raw(`/api/v1/namespaces/${namespace}/configmaps/istio-ca-root-cert`));
    ca = roots.data["root-cert.pem"];
  });
  afterAll(() => Promise.all(replicas?.map((replica) => replica.stop("SIGTERM")) ?? []));

  test("a resource says whether it was accepted, keeps what others wrote, and is then left alone", async () => {
    const route = (more) => ({ hosts: ["till"], http: [{ route: [{ destination: { host: "till" } }], ...more }] });
    await kubernetes.apply([
      resource("VirtualService", "till", route({ redirect: { uri: "/" } })),
      { ...resource("ProxyConfig", "door", { concurrency: 1 }), apiVersion: "networking.istio.io/v1beta1" },
    ]);
    const accepted = (name, fields) =>
      holds(name === "door" ? "proxyconfigs" : "virtualservices", name, (it) =>
        expect(conditionOf(it, "LuffAccepted")).toMatchObject(fields),
      );
    await accepted("door", { status: "True", reason: "Accepted" });
    const message = expect.stringMatching(/^error: spec\.http\[0\]/);
    const { status } = await accepted("till", { status: "False", reason: "Invalid", observedGeneration: 1, message });

    const theirs = { type: "Reviewed", status: "True" };
    const others = { status: { conditions: [theirs, ...status.conditions], observedGeneration: "1" } };
    await patch("vs", "till", others, "--subresource=status");
    await patch("vs", "till", { spec: route({}) });
    const settled = await accepted("till", { status: "True", reason: "Accepted", observedGeneration: 2 });
    expect(settled.status).toMatchObject({ conditions: [theirs, {}], observedGeneration: "1" });

    // Writes go in order, so by the time that a later object has its status, a loop would have shown.
    await kubernetes.apply([resource("VirtualService", "later", route({}))]);
    await accepted("later", { status: "True" });
    expect(await get("virtualservices", "till")).toEqual(settled);
  });

  test("a VM is refused without its group, its account or a credential", async () => {
    const group = { AUTO_REGISTER_GROUP: "till" };
    const refusals = [
      machine(replicas[1], "192.0.2.9", { AUTO_REGISTER_GROUP: "absent" }),
      machine(replicas[1], "192.0.2.9", group, { token: await tokenOf("other") }),
      machine(replicas[1], "192.0.2.9", group, { url: `http://${replicas[1].xdsAddress}` }),
    ];
    expect(await Promise.all(refusals.map((it) => it.output()))).toEqual([
      expect.stringMatching(/^9 WorkloadGroup .* does not exist/),
      expect.stringMatching(/^7 .* is not for the service account/),
      expect.stringMatching(/^7 only an authenticated stream/),
    ]);
    expect(await list("workloadentries")).toEqual([]);
  });

  test("a VM is registered, reports its health, moves between replicas and is removed", async () => {
    const name = "till-192.0.2.1-east";
    const metadata = { AUTO_REGISTER_GROUP: "till", NETWORK: "east", PROXY_CONFIG: { readinessProbe: {} } };
    const annotations = { "proxy.istio.io/health-checks-enabled": "true" };
    await kubernetes.apply([resource("WorkloadEntry", "fixed", { address: "192.0.2.2" }, { annotations })]);
    const first = machine(replicas[0], "192.0.2.1", metadata);
    const made = await holds("workloadentries", name, isHealthy("True"));
    expect(made).toMatchObject({
      metadata: { labels: { app: "till" }, annotations: { ...annotations, "istio.io/autoRegistrationGroup": "till" } },
      spec: { address: "192.0.2.1", network: "east", serviceAccount: "till", ports: { http: 8080 } },
    });

    const holder = (it) => it.metadata.annotations["istio.io/workloadController"];
    const second = machine(replicas[1], "192.0.2.1", metadata);
    const fixed = machine(replicas[1], "192.0.2.2", { WORKLOAD_ENTRY: "fixed" });
    await holds("workloadentries", name, (it) => expect(holder(it)).not.toBe(holder(made)));
    await first.stop();
    second.child.kill("SIGUSR2");
    await holds("workloadentries", "fixed", isHealthy("True"));
    await fixed.stop();
    // This takes a whole grace period, which the moved entry must outlast.
    await holds("workloadentries", "fixed", (it) => expect(conditionOf(it, "Healthy")).toBeUndefined());
    const moved = await holds("workloadentries", name, isHealthy("False"));
    expect([moved.metadata.uid, conditionOf(moved, "Healthy").message]).toEqual([
      made.metadata.uid,
      "the disk is full",
    ]);

    await second.stop();
    await holds("workloadentries", name, (it) => expect(it).toBeUndefined());
  });

  test("when the leader dies, addresses stay, new ones are distinct, and its VMs are cleared up", async () => {
    const optOut = { labels: { "networking.istio.io/enable-autoallocate-ip": "false" } };
    const addressed = async (name, count) =>
      (await holds("serviceentries", name, (it) => expect(it.status.addresses ?? []).toHaveLength(count))).status
        .addresses;
    const vm = machine(replicas[0], "192.0.2.3", { AUTO_REGISTER_GROUP: "till" });
    await kubernetes.apply([entry("a", ["a.example.com", "b.example.com"]), entry("out", ["c.example.com"])]);
    const before = await addressed("a", 4);
    expect(before.slice(0, 2)).toEqual([
      { host: "a.example.com", value: expect.stringMatching(/^240\.240\./) },
      { host: "a.example.com", value: expect.stringMatching(/^2001:2::/) },
    ]);
    await addressed("out", 2);
    await vm.whileAlive(holds("workloadentries", "till-192.0.2.3", isHealthy("True")));

    await replicas[0].stop("SIGKILL");
    await kubernetes.apply([entry("z", ["z.example.com"])]);
    await patch(
      "se",
      "z",
      { status: { addresses: [{ ...before[0], host: "z.example.com" }] } },
      "--subresource=status",
    );
    await kubernetes.apply([entry("out", ["c.example.com"], optOut)]);
    await addressed("out", 0);
    const fresh = await eventually(async () => {
      const addresses = await addressed("z", 2);
      expect(addresses[0].value).not.toBe(before[0].value);
      return addresses;
    });
    expect(await addressed("a", 4)).toEqual(before);
    expect(new Set([...before, ...fresh].map(({ value }) => value)).size).toBe(6);
    await holds("workloadentries", "till-192.0.2.3", (it) => expect(it).toBeUndefined());
    expect(replicas.flatMap((replica) => replica.log).filter((line) => /forbidden/.test(line))).toEqual([]);
  });
}

describe("on Luff's CRDs", () => {
  cases("luff");

  test("an unknown field is kept", async () => {
    const spec = { host: "till", trafficPolicy: { warp: 9 } };
    const rule = { apiVersion: NETWORKING, kind: "DestinationRule", metadata: { name: "new" }, spec };
    expect(JSON.parse(await kubernetes.apply([rule], "-o=json")).spec).toEqual(spec);
  });
});

describe.skipIf(!ISTIO_SRC)("on Istio's CRDs (needs ISTIO_SRC)", () => {
  cases("istio");
});
