import { X509Certificate } from "node:crypto";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { BAD_REGEX, namesOf, pod, proxyOf, virtualService } from "../webhooks/support.ts";
import { backService } from "./harness/cluster-ip.ts";
import { eventually, LUFF, Network, PILOT_AGENT, PILOT_AGENT_TEMPLATE, startKubernetes } from "./harness/index.ts";
import { PROXY_METADATA, startInjected } from "./harness/injected-pod.ts";

const SYSTEM = "istio-system";
const INJECTOR = "mutatingwebhookconfiguration/istio-sidecar-injector";
const VALIDATOR = "validatingwebhookconfiguration/istio-validator-istio-system";
const FIELD = "VirtualService shop/cart: spec.http[0].match[0].uri.regex: ";

let network, kubernetes, kubectl, kubeconfig, host, luff, clusterIp;

const get = async (...args) => JSON.parse(await kubectl("get", ...args, "-o", "json"));
const creating = (object, ...flags) =>
  network.hub.spawn(["kubectl", `--kubeconfig=${kubernetes.kubeconfig}`, "create", "-f-", "-o=json", ...flags], {
    input: JSON.stringify(object),
  });
const create = async (object, ...flags) => JSON.parse(await creating(object, ...flags).output());
const tryPod = (metadata?) => create(pod({ name: "trial", ...metadata }), "--dry-run=server");
const patch = (name, body, ...flags) => kubectl("patch", name, "-p", JSON.stringify(body), ...flags);

const spoil = (name, webhook) =>
  patch(name, { webhooks: [{ name: webhook, clientConfig: { caBundle: btoa("own") } }] });

const namespace = (name, labels = {}) => ({ apiVersion: "v1", kind: "Namespace", metadata: { name, labels } });
const bundlesOf = async (name) => [
  ...new Set((await get(name)).webhooks.map((it) => atob(it.clientConfig.caBundle ?? ""))),
];
const policiesOf = async (name) => [...new Set((await get(name)).webhooks.map((it) => it.failurePolicy))];
const roots = async () => (await get("configmap/istio-ca-root-cert", "-n", SYSTEM)).data["root-cert.pem"];

/** It matches no request. Luff's role lets it update only some names. */
const idleInjector = (name, revision, home = SYSTEM) => ({
  apiVersion: "admissionregistration.k8s.io/v1",
  kind: "MutatingWebhookConfiguration",
  metadata: { name, labels: { "istio.io/rev": revision } },
  webhooks: [
    {
      name: "rev.namespace.sidecar-injector.istio.io",
      clientConfig: { service: { name: "istiod", namespace: home } },
      admissionReviewVersions: ["v1"],
      sideEffects: "None",
    },
  ],
});

async function start(env = {}) {
  await luff?.stop("SIGTERM");
  luff = host.spawn([...LUFF, "discovery", `--kubeconfig=${kubeconfig}`, "--log_output_level=debug"], { env });
  await luff.until(() => expect(luff.logged("leading")).toHaveLength(1));
  await luff.until(() => expect(luff.logged("serving")).toHaveLength(1));
}

beforeAll(async () => {
  network = new Network();
  await network.start();
  [kubernetes, host] = await Promise.all([startKubernetes(network.hub), network.addHost("luff", "10.244.9.1")]);
  ({ kubectl } = kubernetes);
  await kubernetes.installLuffCrds();
  const account = { apiVersion: "v1", kind: "ServiceAccount", metadata: { name: "default", namespace: "shop" } };
  await kubernetes.apply([namespace(SYSTEM), namespace("shop", { "istio-injection": "enabled" }), account]);
  await create(virtualService(BAD_REGEX, { name: "legacy", finalizers: ["example.com/keep"] }));
  const values = JSON.stringify({ meshConfig: { defaultConfig: { proxyMetadata: PROXY_METADATA } } });
  await kubernetes.apply(await network.hub.run([...LUFF, "install", "--offline", "-f", "-"], { input: values }));
  kubeconfig = kubernetes.kubeconfigFor("luff", {
    token: (await kubectl("create", "token", "luff", "-n", SYSTEM)).trim(),
  });
  clusterIp = await backService(kubernetes, host, "istiod");
});
afterAll(() => network?.close());

test("validation fails open until the API server reaches Luff, and injection never does", async () => {
  const reconnect = await host.drop("tcp dport 15017", "reject with tcp reset");
  await start({ DEFAULT_WORKLOAD_CERT_TTL: "8s" });
  await luff.until(() => expect(luff.logged("validation still fails open")).not.toEqual([]));
  await eventually(async () =>
    expect([await bundlesOf(INJECTOR), await bundlesOf(VALIDATOR)]).toEqual(Array(2).fill([await roots()])),
  );
  expect(await policiesOf(VALIDATOR)).toEqual(["Ignore"]);
  await expect(tryPod()).rejects.toThrow("failed calling webhook");
  await reconnect();
  await eventually(async () => expect(await policiesOf(VALIDATOR)).toEqual(["Fail"]));
  expect((await get("workloadentries", "-A")).items).toEqual([]);
});

test("a created pod comes back injected, and a dry run stores nothing", async () => {
  const trial = await tryPod({ name: "web" });
  expect(namesOf(trial)).toEqual(["istio-init", "istio-proxy", "app"]);
  // The API server has filled in its defaults, as it has when it invokes a webhook again.
  const { labels, annotations } = trial.metadata;
  expect((await create(pod({ labels, annotations }, trial.spec), "--dry-run=server")).spec).toEqual(trial.spec);
  expect((await create(pod())).spec).toEqual(trial.spec);
  expect(namesOf(await tryPod({ name: undefined, generateName: "web-" }))).toContain("istio-proxy");
  expect(namesOf(await tryPod({ namespace: "default" }))).toEqual(["app"]);
  await expect(tryPod({ annotations: { "traffic.sidecar.istio.io/excludeInboundPorts": "http" } })).rejects.toThrow(
    /denied the request: .*excludeInboundPorts/,
  );
  expect(await kubectl("get", "pods", "-A", "-o=name")).toBe("pod/web\n");
});

test("an invalid resource is refused with its field named, and a doubtful one admitted with a warning", async () => {
  for (const flags of [[], ["--dry-run=server"]]) {
    await expect(create(virtualService(BAD_REGEX), ...flags)).rejects.toThrow(`denied the request: ${FIELD}`);
  }
  const { spec, ...rest } = virtualService();
  const doubtful = creating({ ...rest, spec: { ...spec, http: [...spec.http, ...spec.http] } });
  await doubtful.output();
  expect(doubtful.stderr).toMatch(/^Warning: VirtualService shop\/cart: spec.http\[1\]: /);
  const edit = { spec: virtualService(BAD_REGEX).spec };
  await expect(patch("vs/cart", edit, "-n=shop", "--type=merge")).rejects.toThrow(FIELD);
});

test("a resource that was stored while invalid gets its status, and can be deleted", async () => {
  await eventually(async () =>
    expect((await get("vs/legacy", "-n=shop")).status.conditions).toMatchObject([{ status: "False" }]),
  );
  await kubectl("delete", "vs/legacy", "-n=shop", "--wait=false");
  await patch("vs/legacy", { metadata: { finalizers: null } }, "-n=shop", "--type=merge");
  expect(await kubectl("get", "vs", "-n=shop", "-o=name")).not.toContain("legacy");
});

test("a caBundle is put right, a tag's too, and none of another control plane's is touched", async () => {
  const others = [idleInjector("other-revision", "canary"), idleInjector("other-mesh", "default", "elsewhere")];
  await kubernetes.apply([...others, idleInjector("istio-revision-tag-default", "default")]);
  await spoil(INJECTOR, "namespace.sidecar-injector.istio.io");
  for (const name of [INJECTOR, "mutatingwebhookconfiguration/istio-revision-tag-default"]) {
    await eventually(async () => expect(await bundlesOf(name)).toEqual([await roots()]));
  }
  expect(luff.stderr).not.toMatch(/other-revision|other-mesh/);
});

describe("a rotation of the root", () => {
  const ca = async (command) =>
    JSON.parse(
      await network.hub.run([...LUFF, "ca", command, "--output=json", `--kubeconfig=${kubernetes.kubeconfig}`]),
    );
  const presented = async () => {
    const script = `const s = require("tls").connect({ host: "127.0.0.1", port: 15017, servername: "istiod.${SYSTEM}.svc", ca: process.argv[1] },
      () => s.end(() => console.log(s.getPeerX509Certificate().toString())))`;
    return new X509Certificate(await host.run([process.execPath, "-e", script, "--", await roots()]));
  };

  test("waits for a webhook that Luff may not update, and refuses no pod", async () => {
    const old = new X509Certificate(await roots());
    await eventually(tryPod);
    await kubernetes.apply([idleInjector("forbidden", "default")]);
    await luff.until(() => expect(luff.stderr).toContain("a rotation of the root waits"));
    const { until } = await ca("rotate");
    // Each call must succeed, so none is retried. Luff takes a step that is due within a second.
    while (Date.now() < Date.parse(until) + 2500) await tryPod();
    expect((await presented()).verify(old.publicKey)).toBe(true);
    await kubectl("delete", "mutatingwebhookconfiguration/forbidden");
    while ((await presented()).verify(old.publicKey)) await tryPod();
    // A change to the configuration leaves the API server with no connection from before.
    await patch(INJECTOR, {
      webhooks: [{ name: "namespace.sidecar-injector.istio.io", clientConfig: { service: { path: "/inject/" } } }],
    });
    expect(namesOf(await tryPod())).toContain("istio-proxy");
  });
});

test("follows the injector's ConfigMap, and keeps the last good one", async () => {
  const configure = (data) => patch("configmap/istio-sidecar-injector", { data }, "-n", SYSTEM);
  const { data } = await get("configmap/istio-sidecar-injector", "-n", SYSTEM);
  const image = async () => proxyOf(await tryPod()).image;
  await configure({ values: '{"global":{"hub":"images.test","tag":"7"}}' });
  await eventually(async () => expect(await image()).toBe("images.test/proxyv2:7"));
  await configure({ values: "{" });
  await luff.until(() => expect(luff.stderr).toContain("the last good one stays in service"));
  expect(await image()).toBe("images.test/proxyv2:7");
  await configure({ values: data.values, config: "templates: { sidecar: 'spec: {}' }" });
  await eventually(() => expect(tryPod()).rejects.toThrow(/denied the request: .*template/));
  await configure(data);
  await eventually(tryPod);
});

test("warns of a pod whose namespace the mesh leaves out", async () => {
  const { data } = await get("configmap/istio", "-n", SYSTEM);
  const warnings = async () => {
    const trial = creating(pod({ name: "trial" }), "--dry-run=server");
    await trial.output();
    return trial.stderr;
  };
  const selectors = `discoverySelectors: [{ matchLabels: { kubernetes.io/metadata.name: ${SYSTEM} } }]`;
  await patch("configmap/istio", { data: { mesh: `${data.mesh}\n${selectors}` } }, "-n", SYSTEM);
  await eventually(async () => expect(await warnings()).toMatch(/^Warning: the mesh's discoverySelectors/));
  await patch("configmap/istio", { data }, "-n", SYSTEM);
  await eventually(async () => expect(await warnings()).toBe(""));
});

test("leaves each caBundle to an istiod of its own revision, until that one's lease lapses", async () => {
  const before = luff.stderr.length;
  const events = () => luff.stderr.slice(before).match(/"istiods":\[[^\]]*\]|webhook patched/g) ?? [];
  const metadata = { name: "istio-gateway-deployment-default", namespace: SYSTEM };
  const spec = { holderIdentity: "istiod-0", leaseDurationSeconds: 3 };
  await create({ apiVersion: "coordination.k8s.io/v1", kind: "Lease", metadata, spec });
  await luff.until(() => expect(events()).toContain('"istiods":["default"]'));
  await spoil(INJECTOR, "object.sidecar-injector.istio.io");
  await eventually(async () => expect(await bundlesOf(INJECTOR)).toEqual([await roots()]));
  await luff.until(() => expect(events().join()).toContain('"istiods":["default"],"istiods":[],webhook patched'));
});

test("the old root leaves each caBundle at the end of a rotation", () =>
  eventually(async () => {
    const bundle = await roots();
    expect(bundle.match(/BEGIN/g)).toHaveLength(1);
    expect([await bundlesOf(INJECTOR), await bundlesOf(VALIDATOR)]).toEqual([[bundle], [bundle]]);
  }));

test.skipIf(!PILOT_AGENT || !PILOT_AGENT_TEMPLATE)(
  "the proxies of injected pods become ready, and carry mutual TLS (needs PILOT_AGENT_BIN and PILOT_AGENT_TEMPLATE)",
  async () => {
    await start();
    const readinessProbe = { httpGet: { path: "/healthy", port: 8100 } };
    const containers = [{ name: "app", image: "app", ports: [{ containerPort: 8100 }], readinessProbe }];
    const service = {
      selector: { app: "cart" },
      clusterIP: "10.96.0.80",
      ports: [{ name: "http", port: 80, targetPort: 8100 }],
    };
    const metadata = { name: "cart", namespace: "shop" };
    await kubectl("delete", "vs", "--all", "-n=shop");
    await kubernetes.apply([
      { apiVersion: "v1", kind: "Service", metadata, spec: service },
      { apiVersion: "security.istio.io/v1", kind: "PeerAuthentication", metadata, spec: { mtls: { mode: "STRICT" } } },
    ]);
    const [front, cart] = await Promise.all(
      ["front", "cart"].map(async (name, index) => {
        const own = await network.addHost(name, `10.244.1.${index + 1}`);
        await own.listen([8100]);
        const stored = await create(pod({ name, labels: { app: name } }, { containers }));
        const status = { phase: "Running", podIP: own.address, conditions: [{ type: "Ready", status: "True" }] };
        await patch(`pod/${name}`, { status }, "-n=shop", "--subresource=status");
        const envoy = await startInjected(own, kubernetes, stored, { [`istiod.${SYSTEM}.svc`]: clusterIp });
        // As the kubelet would probe both containers.
        for (const { httpGet } of [proxyOf(stored).readinessProbe, stored.spec.containers[0].readinessProbe]) {
          const probe = () => network.hub.request(`http://${own.address}:${httpGet.port}${httpGet.path}`);
          await envoy.program.until(async () => expect((await probe()).status).toBe(200));
        }
        return { host: own, envoy };
      }),
    );
    const { seen } = await eventually(async () => {
      const reply = await front.host.request("http://cart", { to: service.clusterIP });
      expect(reply.outcome).toBe("cart");
      return reply;
    });
    expect(seen.headers["x-forwarded-client-cert"]).toContain("URI=spiffe://cluster.local/ns/shop/sa/default");
    expect((await network.hub.request(`http://${cart.host.address}:8100`)).outcome).toBe("closed");
    await Promise.all([front, cart].map(({ envoy }) => envoy.expectSettled()));
  },
);

test("istiod's variables turn patching off, and choose ordinary sidecars", async () => {
  await start({ VALIDATION_WEBHOOK_CONFIG_NAME: "", ENABLE_NATIVE_SIDECARS: "false" });
  await spoil(VALIDATOR, "validation.istio.io");
  await spoil(INJECTOR, "object.sidecar-injector.istio.io");
  await eventually(async () => expect(await bundlesOf(INJECTOR)).toEqual([await roots()]));
  expect(namesOf(await tryPod())).toEqual(["istio-init", "app", "istio-proxy"]);
  expect(await luff.stop("SIGTERM")).toBe(0);
  expect(await bundlesOf(VALIDATOR)).toContain("own");
});
