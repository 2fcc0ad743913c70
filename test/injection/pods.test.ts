import { execFileSync } from "node:child_process";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { injectPod, injectResource } from "../../core/index.ts";
import { runs } from "../support/arbitraries.ts";
import { attempt, containerOf, injected, injectorWith, podWith, variableOf } from "./helpers.ts";
import { INSTALLATIONS, PROXY_CONFIG_RESOURCES, randomPod } from "./random-pods.ts";

const INJECT = "sidecar.istio.io/inject";
const CONFIG = "proxy.istio.io/config";
const namesOf = (items) => items.map(({ name }) => name);
const annotated = (annotations) => podWith({ annotations });
const withOwnProxy = (proxy, app) =>
  podWith({
    containers: [
      { name: "app", ...app },
      { name: "istio-proxy", image: "auto", ...proxy },
    ],
  });
const node = (name, kubeletVersion) => ({
  apiVersion: "v1",
  kind: "Node",
  metadata: { name },
  status: { nodeInfo: { kubeletVersion } },
});

describe("the decision", () => {
  const web = [{ matchLabels: { app: "web" } }];
  test.each([
    ["by default", {}, {}, "injected"],
    ["the host's network", { hostNetwork: true, labels: { [INJECT]: "true" } }, {}, "skipped"],
    [
      "the label over the annotation",
      { labels: { [INJECT]: "true" }, annotations: { [INJECT]: "false" } },
      {},
      "injected",
    ],
    ["the annotation", { annotations: { [INJECT]: "false" } }, { alwaysInjectSelector: web }, "skipped"],
    ["the label over never", { labels: { [INJECT]: "true" } }, { neverInjectSelector: web }, "injected"],
    ["never over always", {}, { neverInjectSelector: web, alwaysInjectSelector: web }, "skipped"],
    ["always over the policy", {}, { policy: "disabled", alwaysInjectSelector: web }, "injected"],
    ["the policy", {}, { policy: "disabled" }, "skipped"],
    ["an empty selector", {}, { neverInjectSelector: [{}] }, "injected"],
    [
      "a status that no injector wrote",
      { annotations: { "sidecar.istio.io/status": '{"containers":["istio-proxy"]}' } },
      {},
      "injected",
    ],
  ])("%s", (_, pod, config, type) => expect(attempt(podWith(pod), { config }).type).toBe(type));

  test("spares kube-system, and warns of a label that means nothing", () => {
    expect(injectPod(injectorWith(), { spec: {} }, { namespace: "kube-system" }).reason).toContain("kube-system");
    expect(attempt(podWith({ labels: { [INJECT]: "no" } })).warnings).toEqual([
      expect.stringContaining('"no" is neither'),
    ]);
  });

  test.each([
    [[node("a", "v1.33.1-gke.1"), node("b", "v1.32.9")], undefined, false],
    [[node("a", "v1.33.1-gke.1"), node("b", "v1.32.9")], "a", true],
    [[node("a", "v1.34.0")], "gone", true],
    [[node("a", "unknown")], "a", false],
  ])("a sidecar is native if its nodes allow: %#", (resources, nodeName, native) => {
    expect(namesOf(injected(podWith({ nodeName }), { resources }).spec.containers)).toEqual(
      native ? ["app"] : ["app", "istio-proxy"],
    );
  });
});

test.each([
  [annotated({ "inject.istio.io/templates": "gatway" }), 'there is no template "gatway"; did you mean "gateway"?'],
  [annotated({ "inject.istio.io/templates": "waypoint" }), "is for Gateway API deployments"],
  [annotated({ [CONFIG]: "drainDuration: 1.5s" }), 'config"].drainDuration: must be whole seconds'],
  [annotated({ [CONFIG]: "proxyMetadata: { A: true }" }), "proxyMetadata.A: must be"],
  [annotated({ [CONFIG]: "a: [" }), "not valid YAML"],
  [annotated({ [CONFIG]: "words" }), "must be a mapping"],
  [annotated({ "sidecar.istio.io/userVolume": "[1]" }), 'userVolume"][0]: must be a mapping'],
  [annotated({ "sidecar.istio.io/userVolume": '[{"emptyDir": {}}]' }), "[0].name: is required"],
  [annotated({ "sidecar.istio.io/userVolume": '{"a": {"name": 1}}' }), "a.name: must be a string"],
  [annotated({ "traffic.sidecar.istio.io/includeOutboundPorts": "80 -j RETURN" }), "is not ports"],
  [annotated({ "traffic.sidecar.istio.io/includeOutboundPorts": "$(PORT)" }), "is not ports"],
  [annotated({ "readiness.status.sidecar.istio.io/periodSeconds": "2147483648" }), "is not a whole number"],
  [annotated({ "sidecar.istio.io/proxyCPU": "1.2.3" }), "is not a quantity"],
  [annotated({ "sidecar.istio.io/userVolumeMount": '{"a": {}}' }), "mountPath: is required"],
  [annotated({ "traffic.sidecar.istio.io/excludeInterfaces": "eth0 -j ACCEPT" }), "is not names of network interfaces"],
  [annotated({ "sidecar.istio.io/proxyCPU": "1\nx: y" }), "is not a quantity"],
  [annotated({ "prometheus.io/port": "15090" }), "port 15090 is the proxy's"],
  [annotated({ "proxy.istio.io/overrides": '{"containers": 1}' }), "containers: must be a list"],
  [annotated({ "prometheus.io/scrape": true }), 'scrape"]: must be'],
  [{ spec: { containers: [{}] } }, "spec.containers[0].name: is required"],
  [{ spec: { containers: [{ name: "a" }, { name: "a" }] } }, '"a" is listed twice'],
  [{ spec: { containers: Array.from({ length: 1001 }, (_, at) => ({ name: `c${at}` })) } }, "at most 1000"],
  [null, "must be a mapping"],
])("a bad pod is refused with the cause: %#", (pod, message) => expect(attempt(pod).message).toContain(message));

test("a custom template refuses only the pods that would use it, by any name", () => {
  const config = { templates: { gateway: "spec: {{ .Mine }}" }, aliases: { door: ["gateway"] } };
  expect(attempt(podWith(), { config }).type).toBe("injected");
  expect(attempt(annotated({ "inject.istio.io/templates": "door" }), { config }).message).toContain(
    "Luff runs no Go templates",
  );
});

test("ProxyConfig rises from the mesh through the root, the namespace and the annotation to the selector", () => {
  const setup = {
    resources: PROXY_CONFIG_RESOURCES,
    mesh: { defaultConfig: { concurrency: 1, drain_duration: "1m", proxyMetadata: { M: "mesh" } } },
  };
  const configOf = (pod) => JSON.parse(variableOf(injected(pod, setup), "PROXY_CONFIG"));
  const common = { drainDuration: "60s", image: { imageType: "distroless" } };
  const annotations = { [CONFIG]: "{ concurrency: 4, proxyMetadata: { B_SIDE: pod } }" };
  const metadata = (B_SIDE) => ({ A_SIDE: "shop", B_SIDE, M: "mesh" });
  expect(configOf(podWith())).toEqual({ ...common, concurrency: 3, proxyMetadata: metadata("root") });
  expect(configOf(podWith({ annotations }))).toEqual({ ...common, concurrency: 4, proxyMetadata: metadata("pod") });
  expect(configOf(podWith({ annotations, labels: { app: "till" } }))).toEqual({
    ...common,
    concurrency: 5,
    proxyMetadata: metadata("till"),
  });
});

test("a misspelt field of ProxyConfig is passed over, as by istiod, with a warning", () => {
  const { warnings, resource } = attempt(annotated({ [CONFIG]: "concurency: 2" }));
  expect(warnings).toEqual([expect.stringContaining('did you mean "concurrency"?')]);
  expect(variableOf(resource, "PROXY_CONFIG")).toBe("{}\n");
});

test("a revision's proxies dial it, whatever the values were copied from", () => {
  const setup = { settings: { revision: "luff", systemNamespace: "mesh" }, values: { revision: "1-30" } };
  const pod = injected(podWith(), setup);
  expect(variableOf(pod, "CA_ADDR")).toBe("istiod-luff.mesh.svc:15012");
  expect(JSON.parse(variableOf(pod, "PROXY_CONFIG"))).toEqual({ discoveryAddress: "istiod-luff.mesh.svc:15012" });
  expect(pod.metadata.annotations["istio.io/rev"]).toBe("luff");
  const elsewhere = annotated({ [CONFIG]: "discoveryAddress: istiod.mesh.svc:15012" });
  expect(attempt(elsewhere, setup).warnings).toEqual([expect.stringContaining("not configured by the revision luff")]);
});

test.each(["/inject/cluster/east/net/a--slash--b/", "/inject/:ENV:cluster=east:ENV:net=a/b"])(
  "the path %s sets variables",
  (path) => {
    const pod = injected(podWith(), {}, path);
    expect(["ISTIO_META_CLUSTER_ID", "ISTIO_META_NETWORK"].map((name) => variableOf(pod, name))).toEqual([
      "east",
      "a/b",
    ]);
  },
);

test("what a user wrote stays text, and fields that Luff does not know are kept", () => {
  const odd = 'a"\\n\n- name: x';
  const pod = podWith({
    annotations: { "sidecar.istio.io/logLevel": odd, [CONFIG]: JSON.stringify({ proxyMetadata: { A: odd } }) },
    app: { future: [null] },
    later: {},
  });
  const result = injected(pod);
  expect(variableOf(result, "A")).toBe(odd);
  expect(containerOf(result).args).toContain(`--proxyLogLevel=${odd}`);
  expect(result.spec).toMatchObject({ later: {}, containers: [{ future: [null] }] });
});

test("an override replaces a variable's source or a probe's action, and keeps one port for two protocols", () => {
  const ports = ["TCP", "UDP"].map((protocol) => ({ containerPort: 443, protocol }));
  const env = [{ name: "GOMEMLIMIT", value: "1GiB" }];
  const proxy = containerOf(injected(withOwnProxy({ ports, env, readinessProbe: { tcpSocket: { port: 1 } } })));
  expect(proxy.ports.filter(({ containerPort }) => containerPort === 443)).toEqual(ports);
  expect(proxy.env.filter(({ name }) => name === "GOMEMLIMIT")).toEqual(env);
  expect(proxy.readinessProbe).toEqual({
    tcpSocket: { port: 1 },
    periodSeconds: 15,
    timeoutSeconds: 3,
    failureThreshold: 4,
  });
});

test("a status port from ProxyConfig is probed, scraped, drained and left out of capture", () => {
  const pod = injected(
    podWith({ annotations: { [CONFIG]: "statusPort: 15025" }, app: { livenessProbe: { tcpSocket: { port: 80 } } } }),
  );
  expect(containerOf(pod, "app").livenessProbe.httpGet.port).toBe(15025);
  expect(pod.metadata.annotations["prometheus.io/port"]).toBe("15025");
  expect(containerOf(pod).lifecycle.preStop.exec.command).toContain("--debug-port=15025");
  expect(containerOf(pod, "istio-init").args).toContain("15090,15021,15025");
});

test("a probe that the agent could not make is left alone", () => {
  const app = {
    livenessProbe: { httpGet: { port: "nowhere" } },
    readinessProbe: { httpGet: { port: 15020, path: "/healthz/ready" } },
  };
  expect(containerOf(injected(podWith({ app })), "app")).toMatchObject(app);
});

test("an application that runs as the proxy's user is warned about", () => {
  expect(attempt(podWith({ securityContext: { runAsUser: 1337 } })).warnings).toEqual([
    expect.stringContaining("bypasses the proxy"),
  ]);
  expect(
    attempt(podWith({ securityContext: { runAsUser: 1337 }, app: { securityContext: { runAsUser: 7 } } })).warnings,
  ).toEqual([]);
});

test("an agent from before 1.29 is told its CPU limit", () => {
  const namesWith = (tag) => namesOf(containerOf(injected(podWith(), { values: { global: { tag } } })).env);
  expect(namesWith("1.28.3-distroless")).toContain("GOMAXPROCS");
  expect(namesWith("1.29.0")).not.toContain("GOMAXPROCS");
});

test("grpc-simple's init container writes a bootstrap for its revision", () => {
  const pod = injected(annotated({ "inject.istio.io/templates": "grpc-simple" }), { settings: { revision: "luff" } });
  const { command, env } = containerOf(pod, "grpc-bootstrap-init");
  const fields = { INSTANCE_IP: "10.0.0.1", POD_NAME: "web", POD_NAMESPACE: "shop" };
  const BOOTSTRAP = env.at(-1).value.replaceAll(/\$\((\w+)\)/g, (_, name) => fields[name]);
  const written = execFileSync("/bin/sh", [command[1], command[2].replace(/ > \S+$/, "")], {
    env: { BOOTSTRAP },
    encoding: "utf8",
  });
  expect(JSON.parse(written)).toMatchObject({
    xds_servers: [{ server_uri: "dns:///istiod-luff.istio-system.svc:15010" }],
    node: { id: "sidecar~10.0.0.1~web.shop~shop.svc.cluster.local" },
  });
});

describe("injecting again", () => {
  test.each(Object.entries(INSTALLATIONS))("changes nothing: %s", async (_, { meshConfig: mesh, ...values }) => {
    const config = { injectedAnnotations: values.sidecarInjectorWebhook?.injectedAnnotations };
    const injector = injectorWith({ values, config, mesh, resources: PROXY_CONFIG_RESOURCES });
    const holds = (pod) => {
      const before = structuredClone(pod);
      const { resource } = injectPod(injector, pod, { namespace: "shop" });
      expect(pod).toEqual(before);
      expect(containerOf(resource).image).toContain("/");
      expect(injectPod(injector, structuredClone(resource), { namespace: "shop" }).resource).toStrictEqual(resource);
    };
    await fc.assert(fc.property(randomPod, holds), runs(100));
  });

  test("keeps the pod's overrides and what another webhook added, and takes in a new container", () => {
    const pod = injected(
      withOwnProxy({ resources: { limits: { cpu: "7" } } }, { livenessProbe: { tcpSocket: { port: 80 } } }),
    );
    containerOf(pod).env.push({ name: "AWS_ROLE_ARN", value: "role" });
    pod.spec.containers.push({ name: "vault", livenessProbe: { tcpSocket: { port: 81 } } });
    const again = injected(pod);
    expect(containerOf(again).resources.limits.cpu).toBe("7");
    expect(variableOf(again, "AWS_ROLE_ARN")).toBe("role");
    expect(variableOf(again, "ISTIO_META_APP_CONTAINERS")).toBe("app,vault");
    expect(JSON.parse(variableOf(again, "ISTIO_KUBE_APP_PROBERS"))).toEqual({
      "/app-health/app/livez": { tcpSocket: { port: 80 } },
      "/app-health/vault/livez": { tcpSocket: { port: 81 } },
    });
  });

  test("follows a change of revision, of capture and of the sidecar's kind", () => {
    const next = {
      settings: { revision: "luff" },
      options: { nativeSidecars: false },
      values: { pilot: { cni: { enabled: true } } },
    };
    const again = injected(injected(podWith()), next);
    expect(again.spec).toEqual(injected(podWith(), next).spec);
  });
});

describe("a workload", () => {
  const inject = (resource) => injectResource(injectorWith(), resource, { namespace: "shop" });
  const workload = (apiVersion, kind, template) => ({
    apiVersion,
    kind,
    metadata: { name: "till" },
    spec: { template },
  });

  test("names its pods' owner", () => {
    const { resource } = inject(
      workload("argoproj.io/v1alpha1", "Rollout", { spec: { containers: [{ name: "app" }] } }),
    );
    expect(variableOf(resource.spec.template, "ISTIO_META_OWNER")).toBe(
      "kubernetes://apis/argoproj.io/v1alpha1/namespaces/shop/rollouts/till",
    );
  });

  test("is refused with the field's whole path, and left alone if it is of another group or has no template", () => {
    const items = [{}, workload("apps/v1", "Deployment", { spec: { containers: 1 } })];
    expect(inject({ kind: "List", items }).message).toMatch(/^items\[1\]\.spec\.template\.spec\.containers: /);
    expect(inject(workload("batch.volcano.sh/v1alpha1", "Job", {})).type).toBe("unrelated");
    expect(inject(workload("argoproj.io/v1alpha1", "Rollout")).type).toBe("skipped");
  });
});

test("volumes and mounts may be lists, and one volume may be mounted twice", () => {
  const volume = { name: "certs", secret: { secretName: "certs" } };
  const mounts = ["/a", "/b"].map((mountPath) => ({ name: "certs", mountPath }));
  const annotations = {
    "sidecar.istio.io/userVolume": JSON.stringify([volume]),
    "sidecar.istio.io/userVolumeMount": JSON.stringify(mounts),
  };
  const pod = injected(podWith({ annotations }));
  expect(pod.spec.volumes.at(-1)).toEqual(volume);
  expect(containerOf(pod).volumeMounts.slice(-2)).toEqual(mounts);
  expect(injected(pod)).toEqual(pod);
});

test("outbound ports to capture may be ranges", () => {
  const annotations = { "traffic.sidecar.istio.io/includeOutboundPorts": "80, 8000:8100" };
  expect(containerOf(injected(podWith({ annotations })), "istio-init").args.join(" ")).toContain("-q 80,8000:8100 ");
});
