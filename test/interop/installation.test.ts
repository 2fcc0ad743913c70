import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { loadAll } from "js-yaml";
import { afterAll, beforeAll, expect, test } from "vitest";
import { buildImage } from "./harness/image.ts";
import { eventually, LUFF, Network, REPOSITORY, startKubernetes } from "./harness/index.ts";
import { runPod } from "./harness/kubelet.ts";

const { ISTIO_SRC = "", GATEWAY_API_SRC = "" } = process.env;
const CHART = join(REPOSITORY, "deploy/luff");
const ISTIOS_CHART = join(ISTIO_SRC, "manifests/charts/istio-control/istio-discovery");
const HOME = ["-n", "istio-system"];
const OURS = ["-l", "app.kubernetes.io/name=luff"];
/** As docs/install.md lists them for uninstalling. */
const KINDS = /^kubectl delete (\S+) /m.exec(readFileSync(join(REPOSITORY, "docs/install.md"), "utf8"))![1];
const CONTROLLERS = "deployment,replicaset,endpoint,endpointslice,horizontalpodautoscaling,disruption";

const network = new Network();
let kubernetes, kubectl, image, hosts, replicas, applied, kept;

const get = async (...args) => JSON.parse(await kubectl("get", ...args, "-o", "json"));
const luff = (...args) => network.hub.spawn([...LUFF, "install", "--kubeconfig", kubernetes.kubeconfig, ...args]);
const helm = (...args) => network.hub.run(["helm", `--kubeconfig=${kubernetes.kubeconfig}`, ...HOME, ...args]);
const piped = (input, ...args) =>
  network.hub.run(["kubectl", `--kubeconfig=${kubernetes.kubeconfig}`, ...args, "-f", "-"], { input });
const namespace = (name, labels) => ({ apiVersion: "v1", kind: "Namespace", metadata: { name, labels } });

async function createPod(where, labels = {}) {
  const spec = { serviceAccountName: "default", containers: [{ name: "app", image: "app" }] };
  const pod = { apiVersion: "v1", kind: "Pod", metadata: { generateName: "app-", namespace: where, labels }, spec };
  const created = JSON.parse(await piped(JSON.stringify(pod), "create", "-o", "json"));
  return [...(created.spec.initContainers ?? []), ...created.spec.containers];
}

const route = (name, more = {}) => ({
  apiVersion: "networking.istio.io/v1",
  kind: "VirtualService",
  metadata: { name, namespace: "shop" },
  spec: { hosts: [name], http: [{ route: [{ destination: { host: name } }], ...more }] },
});

/** Without what the API server allots, and each tool's own bookkeeping. */
async function installed() {
  const { items } = await get(KINDS, ...HOME, ...OURS);
  return items.map(({ metadata: { name, namespace: home, labels }, spec, ...rest }) => ({
    ...rest,
    status: undefined,
    metadata: { name, home, labels: { ...labels, "app.kubernetes.io/managed-by": undefined } },
    spec: { ...spec, clusterIP: undefined, clusterIPs: undefined, replicas: undefined },
  }));
}

/** What an operator would grieve for. */
async function belongings() {
  const { items } = await get("crd,namespace,secret,virtualservice", "-A");
  const { data } = await get("configmap", "istio-ca-root-cert", "-n", "shop");
  const lasting = items.filter(({ type }) => type !== "helm.sh/release.v1");
  const root = items.find(({ metadata }) => metadata.name === "istio-ca-secret").data;
  return {
    root,
    data,
    objects: lasting.map(({ metadata }) => [metadata.name, metadata.uid, metadata.deletionTimestamp]),
  };
}

async function startReplicas(count) {
  const pods = await eventually(async () => {
    const { items } = await get("pods", ...HOME, ...OURS);
    expect(items).toHaveLength(2);
    return items;
  });
  replicas = await Promise.all(pods.slice(0, count).map((pod, index) => runPod(kubernetes, hosts[index], image, pod)));
  await replicas[0].until(async () => expect(await failurePolicies()).toEqual(["Fail", "Fail"]));
}

/** There is no garbage collector or kubelet to do it, and an account that is gone cannot give up its Lease. */
async function stopReplicas() {
  expect(await Promise.all(replicas.map((it) => it.stop("SIGTERM")))).toEqual(replicas.map(() => 0));
  await kubectl("delete", "replicasets,leases", ...HOME, "--all");
  await kubectl("delete", "pods", ...HOME, "--all", "--force");
}

const failurePolicies = async () =>
  (await get("validatingwebhookconfiguration", "istio-validator-istio-system")).webhooks.map((it) => it.failurePolicy);

beforeAll(async () => {
  const building = buildImage(join(network.folder, "image"));
  hosts = await Promise.all([1, 2].map((n) => network.addHost(`luff-${n}`, `10.244.0.${n}`)));
  const policy = join(network.hub.folder, "audit.json");
  const rules = [{ level: "Metadata", userGroups: ["system:serviceaccounts"] }];
  writeFileSync(policy, JSON.stringify({ apiVersion: "audit.k8s.io/v1", kind: "Policy", rules }));
  // There is no kube-proxy, so the API server must dial a Service's endpoints itself.
  const flags = ["--enable-aggregator-routing", `--audit-policy-file=${policy}`, "--audit-log-path=audit.log"];
  kubernetes = await startKubernetes(network.hub, { flags });
  ({ kubectl } = kubernetes);
  const alone = ["--leader-elect=false", "--secure-port=0", `--kubeconfig=${kubernetes.kubeconfig}`];
  const controllers = [`--controllers=${CONTROLLERS}`, "--horizontal-pod-autoscaler-sync-period=500ms"];
  network.hub.spawn(["kube-controller-manager", ...alone, ...controllers]);
  image = await building;
}, 600_000);
afterAll(() => network.close());

test("on an empty cluster, luff install says what must come first", async () => {
  const run = luff();
  await run.output();
  expect(run.stderr).toMatch(/^warning: .*kubectl create namespace istio-system\nwarning: .*luff install --crds.*\n$/);
  await kubernetes.apply([
    namespace("istio-system", { "pod-security.kubernetes.io/enforce": "restricted", "istio-injection": "enabled" }),
    namespace("shop", { "istio-injection": "enabled" }),
  ]);
  const crd = (plural) => join(GATEWAY_API_SRC, `config/crd/standard/gateway.networking.k8s.io_${plural}.yaml`);
  if (GATEWAY_API_SRC) await kubectl("create", "-f", crd("gatewayclasses"), "-f", crd("gateways"));
  await piped(await luff("--crds").output(), "apply");
  await eventually(() => kubectl("wait", "--for=condition=Established", "crd", "--all"));
});

test("luff install --crds prints its own again, and none that is another's", async () => {
  const patch = [{ op: "remove", path: "/spec/versions/0/schema/openAPIV3Schema/description" }];
  await kubectl("patch", "crd", "wasmplugins.extensions.istio.io", "--type=json", "-p", JSON.stringify(patch));
  const run = luff("--crds");
  const names = loadAll(await run.output()).map(({ spec }) => spec.names.plural);
  expect([names.includes("sidecars"), names.includes("wasmplugins")]).toEqual([true, false]);
  expect(run.stderr).toContain("left out 1 of 15");
});

test("until Luff runs, only a pod that needs a sidecar waits for it", async () => {
  const run = luff();
  await piped(await run.output(), "apply");
  expect(run.stderr).toBe("");
  applied = await installed();
  expect(applied.map((it) => it.metadata.name).toSorted()).toEqual(
    loadAll(run.stdout)
      .map((it) => it.metadata.name)
      .toSorted(),
  );
  await eventually(() => expect(createPod("shop")).rejects.toThrow("failed calling webhook"));
  await kubectl("label", "namespace", "kube-system", "istio-injection=enabled");
  expect(await createPod("kube-system")).toHaveLength(1);
  expect(await createPod("default")).toHaveLength(1);
  await kubernetes.apply([route("early")]);
});

test("two replicas run from the Dockerfile's files, as no root and on a read-only file system", async () => {
  await startReplicas(2);
  for (const { child } of replicas) {
    const status = readFileSync(`/proc/${child.pid}/status`, "utf8");
    expect(status).toMatch(/^Uid:(\t65532){4}$/m);
    expect(status).toMatch(/^CapEff:\t0+$/m);
    expect(() => writeFileSync(`/proc/${child.pid}/root/opt/luff/a`, "")).toThrow("EROFS");
  }
  const { containers } = applied.find(({ kind }) => kind === "Deployment").spec.template.spec;
  expect(containers[0].ports.map((it) => it.containerPort)).toEqual(image.ports);
  await eventually(async () => expect((await get("pdb", "luff", ...HOME)).status.disruptionsAllowed).toBe(1));
});

test("a pod comes back injected, and an invalid VirtualService is refused with its field named", async () => {
  const proxy = (await eventually(() => createPod("shop"))).find(({ name }) => name === "istio-proxy");
  expect(proxy.env).toContainEqual({ name: "CA_ADDR", value: "istiod.istio-system.svc:15012" });
  await expect(kubernetes.apply([route("bad", { timeout: "soon" })])).rejects.toThrow("spec.http[0].timeout");
  await kubernetes.apply([route("good")]);
  await kubectl("wait", "--for=condition=LuffAccepted", "virtualservice/good", "-n", "shop");
});

test.skipIf(!GATEWAY_API_SRC)("a Gateway gets its Deployment and its status (needs GATEWAY_API_SRC)", async () => {
  const spec = { gatewayClassName: "istio", listeners: [{ name: "http", port: 80, protocol: "HTTP" }] };
  const metadata = { name: "door", namespace: "default" };
  await kubernetes.apply([{ apiVersion: "gateway.networking.k8s.io/v1", kind: "Gateway", metadata, spec }]);
  const deployment = await eventually(() => get("deployment", "door-istio"));
  expect(deployment.metadata.ownerReferences).toMatchObject([{ kind: "Gateway", name: "door" }]);
  await kubectl("wait", "--for=condition=Accepted", "gateways.gateway.networking.k8s.io/door");
});

test("applying it again keeps validation closed, and the webhooks' roots", async () => {
  const before = await installed();
  await piped(await luff().output(), "apply");
  await piped(await luff().output(), "apply", "--server-side");
  expect(await installed()).toEqual(before);
});

test("the API server has refused Luff nothing", () => {
  const events = readFileSync(join(network.hub.folder, "audit.log"), "utf8")
    .trim()
    .split("\n")
    .map((it) => JSON.parse(it));
  const forbidden = events.filter(({ annotations }) => annotations?.["authorization.k8s.io/decision"] === "forbid");
  const first = events.findIndex(
    ({ verb, objectRef }) => verb === "update" && objectRef.resource.startsWith("validat"),
  );
  expect(first).toBeGreaterThan(0);
  expect(forbidden.map(({ verb, requestURI }) => `${verb} ${requestURI}`)).toEqual([]);
});

test("deleting it leaves the root and users' resources, and admits pods again", async () => {
  kept = await belongings();
  await piped(await luff().output(), "delete");
  await stopReplicas();
  expect(await installed()).toEqual([]);
  expect(await belongings()).toEqual(kept);
  expect(await eventually(() => createPod("shop"))).toHaveLength(1);
});

test("Helm installs the same objects, which take up the same root, and upgrades and uninstalls them", async () => {
  await helm("install", "luff", CHART);
  expect(await installed()).toEqual(applied);
  await startReplicas(1);
  await helm("upgrade", "luff", CHART, "--set", "revisionTags={stable}");
  expect(await failurePolicies()).toEqual(["Fail", "Fail"]);
  await kubernetes.apply([namespace("shop", { "istio.io/rev": "stable" })]);
  await eventually(async () => expect((await createPod("shop")).map(({ name }) => name)).toContain("istio-proxy"));
  await helm("uninstall", "luff");
  await stopReplicas();
  expect(await installed()).toEqual([]);
  expect(await belongings()).toEqual(kept);
});

const refusal = async (...args) => {
  const run = luff(...args);
  expect([await run.exited, run.stdout]).toEqual([1, ""]);
  return run.stderr;
};

test("neither way of installing replaces another's Service of its name", async () => {
  await kubectl("create", "service", "clusterip", "istiod", "--tcp=15012", ...HOME);
  expect(await refusal()).toMatch(/^error: .*Service istiod.*--revision\n$/);
  await expect(helm("install", "luff", CHART)).rejects.toThrow("cannot be imported");
  await kubectl("delete", "service", "istiod", ...HOME);
});

test.skipIf(!existsSync(ISTIOS_CHART))(
  "beside istiod, it touches nothing else (needs Istio's charts in ISTIO_SRC)",
  async () => {
    const settings =
      "meshConfig.trustDomain=corp.test,meshConfig.outboundTrafficPolicy.mode=REGISTRY_ONLY,global.tag=1.2.3";
    await helm("install", "istiod", ISTIOS_CHART, "--set", `${settings},autoscaleEnabled=false,replicaCount=0`);
    const istiods = async () =>
      (await get(KINDS, ...HOME, "-l", "release=istiod")).items.map((it) => ({
        ...it,
        metadata: it.metadata.uid,
        status: undefined,
      }));
    const before = await istiods();
    expect(await refusal()).toMatch(/ConfigMap istio, .*Service istiod, .*--revision/);
    expect(await refusal("--revision=luff")).toMatch(/trust domain "corp\.test.*--like default/);
    const like = ["--revision=luff", "--like=default"];
    expect(await refusal(...like, "--set=revisionTags={default}")).toContain("istio-sidecar-injector also injects");

    const run = luff(...like);
    await piped(await run.output(), "apply");
    expect(run.stderr).toBe("warning: Luff does not act on PILOT_TRACE_SAMPLING\n");
    const [mesh] = loadAll((await get("configmap", "istio-luff", ...HOME)).data.mesh);
    expect(mesh).toMatchObject({
      trustDomain: "corp.test",
      outboundTrafficPolicy: { mode: "REGISTRY_ONLY" },
      defaultConfig: { discoveryAddress: "istiod-luff.istio-system.svc:15012" },
    });
    const { values } = (await get("configmap", "istio-sidecar-injector-luff", ...HOME)).data;
    expect(JSON.parse(values)).toMatchObject({ revision: "luff", global: { tag: "1.2.3" } });
    const byFlags = await installed();
    await kubectl("delete", KINDS, ...HOME, "-l", "app.kubernetes.io/name=luff,istio.io/rev=luff");
    expect(await installed()).toEqual([]);

    writeFileSync(join(network.hub.folder, "luff.yaml"), await luff(...like, "--print-values").output());
    await helm("install", "luff", CHART, "-f", "luff.yaml");
    expect(await installed()).toEqual(byFlags);
    await helm("uninstall", "luff");
    expect(await istiods()).toEqual(before);
    expect(await belongings()).toEqual(kept);
  },
);
