import { describe, expect, test } from "vitest";
import { ControlPlane, parseManifests } from "../../core/index.ts";
import { read } from "../ingest/read.ts";
import { manifest, meshConfig } from "../support/mesh.ts";
import { apiGateway, app, checked, deployment, namespace, planeWith, resource } from "./support.ts";

const web = app("shop/web");
const other = (apiVersion, kind, name, spec, metadata = "") =>
  `{ apiVersion: ${apiVersion}, kind: ${kind}, metadata: { name: ${name}, namespace: shop, ${metadata} }, spec: { ${spec} } }`;
const template = (labels, annotations = "") =>
  `template: { metadata: { labels: { ${labels} }, annotations: { ${annotations} } } }`;
const selecting = (labels, id = "shop/p") =>
  resource("AuthorizationPolicy", id, `selector: { matchLabels: { ${labels} } }, rules: [{}]`);
const routeTo = (host) =>
  manifest("VirtualService", "shop/web", `hosts: [web], http: [{ route: [{ destination: { host: ${host} } }] }]`);
const gradesOf = (manifests) => checked(manifests).map((line) => line.split(" ", 2).join(" "));

describe("pod templates", () => {
  const cronJob = (pod, name = "task") => other("batch/v1", "CronJob", name, `jobTemplate: { spec: { ${pod} } }`);

  test.each([
    other("batch/v1", "Job", "task", template("app: task")),
    other("apps/v1", "ReplicaSet", "task", template("app: task")),
    other("argoproj.io/v1alpha1", "Rollout", "task", template("app: task")),
    cronJob(template("app: task")),
  ])("%s is a workload", (maker) => {
    expect(checked([web, maker, selecting("app: task")])).toEqual([]);
    expect(checked([web, maker, selecting("app: tsak")])).toEqual([expect.stringMatching(/^warning .* "task"\?$/)]);
  });

  test("a ReplicaSet that a Deployment has left behind is none", () => {
    const old = other("apps/v1", "ReplicaSet", "web-1", template("app: old"), "ownerReferences: [{ name: web }]");
    expect(gradesOf([web, old, selecting("app: old")])).toEqual(["warning unmatched-selector"]);
  });

  test("a fault in a CronJob's is shown at its field", () => {
    expect(checked([cronJob(template("", "sidecar.istio.io/proxyCpu: 1m"))])).toEqual([
      expect.stringContaining('spec.jobTemplate.spec.template.metadata.annotations["sidecar.istio.io/proxyCpu"]'),
    ]);
  });

  test("a Job with an application's name and labels does not stand for it", () => {
    const job = cronJob(template('app: web, sidecar.istio.io/inject: "false"'), "web");
    const rule = manifest("DestinationRule", "shop/web", "host: web, trafficPolicy: { tls: { mode: ISTIO_MUTUAL } }");
    expect(checked([web, job, rule])).toEqual([]);
    const explained = (manifests) => planeWith(manifests).explain({ from: "shop/web", url: "http://web/" });
    expect(explained([web, job])).toEqual(explained([web]));
  });

  test("a server reads none of them", () => {
    const { documents } = parseManifests(other("batch/v1", "Job", "task", "template: 5"));
    expect(new ControlPlane().apply({ put: documents })).toEqual({ accepted: true, changed: 0, diagnostics: [] });
  });
});

describe("what an operator makes", () => {
  test.each([
    [other("helm.toolkit.fluxcd.io/v2", "HelmRelease", "grafana", ""), "grafana", "warning"],
    [other("postgresql.cnpg.io/v1", "Cluster", "db", ""), "db-rw", "warning"],
    [other("serving.knative.dev/v1", "Service", "fn", ""), "fn", "warning"],
    [other("postgresql.cnpg.io/v1", "Cluster", "db", ""), "dbs", "error"],
    [other("monitoring.coreos.com/v1", "ServiceMonitor", "cart", ""), "cart", "error"],
  ])("beside %s, a route to %s is graded %s", (operated, host, severity) => {
    expect(gradesOf([web, operated, routeTo(host)])).toEqual([`${severity} missing-host`]);
  });

  test("a selector may be for Flagger's primary", () => {
    const canary = other("flagger.app/v1beta1", "Canary", "web", "");
    expect(gradesOf([web, canary, selecting("app: web-primary")])).toEqual(["info unmatched-selector"]);
  });
});

describe("proxies that are deployed apart", () => {
  const edge = apiGateway("edge/public", "gatewayClassName: istio, listeners: [{ name: a, port: 80, protocol: HTTP }]");
  const filter = (id, attachment) =>
    resource(
      "EnvoyFilter",
      id,
      `${attachment} configPatches: [{ applyTo: LISTENER, match: { context: GATEWAY }, patch: { operation: MERGE, value: { per_connection_buffer_limit_bytes: 1 } } }]`,
    );
  const target = (name) => `targetRefs: [{ group: gateway.networking.k8s.io, kind: Gateway, name: ${name} }],`;

  test.each([
    filter("istio-system/f", "workloadSelector: { labels: { istio: ingressgateway } },"),
    filter("istio-system/f", ""),
    filter("edge/f", ""),
    filter("edge/f", target("public")),
    selecting("app.kubernetes.io/name: istio-ingressgateway", "istio-system/p"),
    resource("AuthorizationPolicy", "edge/p", ""),
  ])("%s is sound", (policy) => expect(checked([web, edge, policy])).toEqual([]));

  test.each([
    [filter("shop/f", "workloadSelector: { labels: { app: wbe } },"), "warning unmatched-patch"],
    [filter("shop/f", "workloadSelector: { labels: { app: web } },"), "warning unmatched-patch"],
    [filter("bank/f", "workloadSelector: { labels: { app: vault } },"), "info unmatched-patch"],
    [filter("edge/f", target("pubilc")), "warning unenforced-policy"],
  ])("%s is not", (policy, grade) => expect(gradesOf([web, edge, policy])).toEqual([grade]));

  test("a Service may have its waypoint from a Namespace that is not among the files", () => {
    const mesh = [
      web,
      apiGateway(
        "shop/waypoint",
        "gatewayClassName: istio-waypoint, listeners: [{ name: m, port: 15008, protocol: HBONE }]",
      ),
      resource("AuthorizationPolicy", "shop/p", 'targetRefs: [{ group: "", kind: Service, name: web }]'),
    ];
    expect(gradesOf(mesh)).toEqual(["info unserved-target"]);
    expect(gradesOf([...mesh, namespace("shop", "istio.io/dataplane-mode: ambient")])).toEqual([
      "warning unserved-target",
    ]);
  });
});

test.each([
  ["team-1", "team-2", "info"],
  ["payments-eu", "payments-us", "info"],
  ["team-1", "taem-1", "warning"],
])("in %s, a rule for the namespace %s is graded %s", (home, named, severity) => {
  const policy = resource(
    "AuthorizationPolicy",
    `${home}/p`,
    `rules: [{ from: [{ source: { namespaces: [${named}] } }] }]`,
  );
  expect(gradesOf([deployment(`${home}/a`, "app: a"), policy])).toEqual([`${severity} missing-namespace`]);
});

test("a Secret that SOPS has encrypted is present among files, and refused by a server", () => {
  const sealed = `{ apiVersion: v1, kind: Secret, metadata: { name: tls, namespace: shop }, sops: { version: 3.9.0 },
    data: { tls.crt: "ENC[AES256_GCM,data:a]", tls.key: "ENC[AES256_GCM,data:b]" } }`;
  const gateway = resource(
    "Gateway",
    "shop/g",
    "selector: { istio: ingressgateway }, servers: [{ hosts: [a.example], port: { number: 443, name: a, protocol: HTTPS }, tls: { mode: SIMPLE, credentialName: tls } }]",
  );
  expect(gradesOf([gateway])).toEqual(["info missing-secret"]);
  expect(checked([gateway, sealed])).toEqual([]);
  expect(read(sealed).errors).toEqual([expect.stringContaining("encrypted with SOPS; decrypt it first")]);
});

test("only a MeshConfig proves that a telemetry provider is missing", () => {
  const telemetry = resource("Telemetry", "shop/t", "tracing: [{ providers: [{ name: otel }] }]");
  expect(gradesOf([telemetry])).toEqual(["info provider"]);
  expect(gradesOf([telemetry, meshConfig("enableAutoMtls: true")])).toEqual(["warning provider"]);
});
