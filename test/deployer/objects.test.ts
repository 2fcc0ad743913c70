import { describe, expect, test } from "vitest";
import { gatewaySteps, holdingOf, isDeployable, MANAGED, needsRepair, reportedFlaw } from "../../core/index.ts";
import { CAST, statusOf, troubles } from "../gateway-api/support.ts";
import { put, rendered } from "../support/mesh.ts";
import {
  API,
  build,
  byKind,
  configMapOf,
  gatewayOf,
  planeWith,
  refOf,
  waypointOf,
  WEB,
  withParameters,
} from "./support.ts";

const portsOf = (...args) =>
  byKind(build(args[0], args[1])).Service.spec.ports.map(({ name, port }) => `${name}:${port}`);
const patchedBy = (parameters, setup?) => build(gatewayOf(withParameters()), { parameters, ...setup });

describe("what a Gateway asks for", () => {
  test.each([
    ["names a Service", gatewayOf({ addresses: [{ type: "Hostname", value: "door" }] })],
    ["has two addresses", gatewayOf({ addresses: [{ value: "192.0.2.1" }, { value: "192.0.2.2" }] })],
    ["is remote", gatewayOf({ gatewayClassName: "istio-remote" })],
    ["is of an unknown class", gatewayOf({ gatewayClassName: "nginx" })],
    [
      "has parameters that are no ConfigMap",
      gatewayOf({ infrastructure: { parametersRef: { group: "", kind: "Secret", name: "a" } } }),
    ],
  ])("is nothing if it %s", (_, gateway) => expect(build(gateway)).toBeUndefined());

  test("without ambient mode, there is no waypoint and no opting out", () => {
    const settings = { ambient: false };
    expect(build(waypointOf(), { settings })).toBeUndefined();
    expect(byKind(build(gatewayOf(), { settings })).Deployment.metadata.labels).not.toHaveProperty([
      "istio.io/dataplane-mode",
    ]);
  });

  test("the first waypoint of a mesh changes no gateway's pods", () => {
    expect(build(gatewayOf(), { resources: [waypointOf({}, { name: "way" })] })).toEqual(build(gatewayOf()));
  });

  test("each port is there once, under a name that a Service takes", () => {
    const long = `${"a".repeat(62)}.b`;
    const names = ["a.b", "a-b", "status-port", long, `${long}c`];
    const listeners = [
      ...names.map((name, index) => ({ ...WEB, name, port: 81 + index })),
      { ...WEB, name: "again", port: 81, hostname: "again.test" },
      { ...WEB, name: "health", port: 15021 },
    ];
    expect(portsOf(gatewayOf({ listeners }))).toEqual([
      "status-port:15021",
      "a-b:81",
      "a-b-82:82",
      "status-port-83:83",
      `${"a".repeat(62)}:84`,
      `${"a".repeat(60)}-85:85`,
    ]);
  });

  test("a ListenerSet adds ports only where it is admitted", () => {
    const set = (namespace, port) => ({
      ...gatewayOf({}, { name: "more", namespace }),
      kind: "ListenerSet",
      spec: { parentRef: { name: "door", namespace: "edge" }, listeners: [{ ...WEB, port }] },
    });
    const resources = [set("edge", 81), set("shop", 82)];
    const admitting = (from) =>
      portsOf(gatewayOf({ allowedListeners: { namespaces: { from } } }), { resources }).slice(1);
    expect(["None", "Same", "All"].map(admitting)).toEqual([
      ["web:80"],
      ["web:80", "web-81:81"],
      ["web:80", "web-81:81", "web-82:82"],
    ]);
  });

  test("its labels cannot pass its pods off as another Gateway's", () => {
    const labels = { [`${API}/gateway-name`]: "other", [MANAGED]: "istio.io-mesh-controller" };
    expect(build(gatewayOf({}, { labels }))).toEqual(build(gatewayOf()));
  });

  test.each([
    [{ name: "door.v2" }, 'a Service cannot be named "door.v2-istio"'],
    [{ name: "d".repeat(60) }, "annotate gateway.istio.io/name-override"],
    [
      { annotations: { "networking.istio.io/service-type": "nodeport" } },
      "must be one of LoadBalancer, NodePort, ClusterIP",
    ],
  ])("%j is refused before anything is made", (metadata, message) => {
    expect(build(gatewayOf({}, metadata)).flaw).toEqual({
      reason: "Invalid",
      message: expect.stringContaining(message),
    });
  });

  test("beside the control plane, it gets neither its account nor a place behind its Service", () => {
    const asking = [
      ...["luff", "istiod-canary", "ztunnel"].map((it) => ({
        annotations: { "gateway.istio.io/service-account": it },
      })),
      { labels: { "app.kubernetes.io/name": "luff" } },
    ];
    const flawIn = (namespace, metadata) => build(gatewayOf({}, { ...metadata, namespace })).flaw?.message;
    for (const metadata of asking)
      expect([flawIn("istio-system", metadata), flawIn("edge", metadata)]).toEqual([
        expect.stringContaining("is reserved"),
        undefined,
      ]);
    expect(flawIn("istio-system", { name: "luff" })).toBeUndefined();
  });

  test("a custom template is refused, not ignored", () => {
    const config = { templates: { "kube-gateway": "kind: DaemonSet" } };
    expect(build(gatewayOf(), { config }).flaw.message).toContain("kube-gateway");
  });

  test("a stand-in has the name, the account, the labels and the ports of the real thing", () => {
    const annotations = { "gateway.istio.io/name-override": "front", "gateway.istio.io/service-account": "porter" };
    const gateway = gatewayOf({ infrastructure: { labels: { team: "red" } } }, { annotations });
    const { Deployment, Service } = byKind(build(gateway));
    const [assumed, given] = [
      [gateway],
      [gateway, Deployment, { ...Service, spec: { ...Service.spec, type: "ClusterIP" } }],
    ].map((all) => planeWith(all, { offline: true }));
    expect(assumed!.proxyOf("edge", "front")).toMatchObject({ labels: Deployment.spec.template.metadata.labels });
    const [sent, real] = [assumed, given].map((plane) => JSON.stringify(rendered(plane, "edge/front")));
    expect(sent).toContain("outbound|15021||front.edge.svc.cluster.local");
    expect(sent).toBe(real);
  });
});

describe("overlays", () => {
  const defaults = (name, year, className, deployment) =>
    configMapOf(
      { deployment },
      {
        name,
        creationTimestamp: `${year}-01-01T00:00:00Z`,
        labels: { "gateway.istio.io/defaults-for-class": className },
      },
    );

  test("the oldest defaults of the class come first, then the Gateway's own", () => {
    const all = [
      defaults("a", 2022, "istio", "spec: { paused: true }"),
      defaults("b", 2021, "istio", "spec: { replicas: 2, minReadySeconds: 5 }"),
      defaults("c", 2020, "istio-waypoint", "spec: { paused: true }"),
    ];
    const {
      selector: _,
      template: __,
      ...rest
    } = byKind(patchedBy({ deployment: "spec: { replicas: 3 }" }, { defaults: all })).Deployment.spec;
    expect(rest).toEqual({ replicas: 3, minReadySeconds: 5 });
  });

  test("ports merge by number, and an empty key is enough to make a budget", () => {
    const service =
      "\uFEFFspec:\r\n  ports:\r\n  - { port: 15021, $patch: delete }\r\n  - { port: 80, nodePort: 30080 }\r\n";
    const made = byKind(patchedBy({ service, podDisruptionBudget: "# none\n" }));
    expect(made.Service.spec.ports).toEqual([
      { name: "web", port: 80, protocol: "TCP", appProtocol: "http", nodePort: 30080 },
    ]);
    expect(Object.keys(made)).toEqual(["ServiceAccount", "Deployment", "Service", "PodDisruptionBudget"]);
  });

  test("the label by which objects are found stays", () => {
    expect(byKind(patchedBy({ service: "metadata: { labels: null }" })).Service.metadata.labels).toEqual({
      [MANAGED]: "istio.io-gateway-controller",
    });
  });

  test.each([
    [undefined, "ConfigMap edge/options does not exist"],
    [{ Deployment: "" }, 'unknown key "Deployment"; did you mean "deployment"?'],
    [{ service: "spec:\n  ports: [" }, "service: line 2: not valid YAML"],
    [{ service: "- a" }, "must be a part of a Service"],
    [{ service: "spec: { type: NodePort }\n---\nspec: { type: ClusterIP }" }, "more than one document"],
    [{ service: "metadata: { labels: a }" }, "metadata.labels must be a mapping"],
    [{ deployment: "kind: DaemonSet" }, "may not change kind"],
    [{ deployment: "metadata: { namespace: kube-system }" }, "may not change metadata.namespace"],
    [{ serviceAccount: "metadata: { ownerReferences: null }" }, "may not change metadata.ownerReferences"],
    [{ service: "metadata: { finalizers: [a/b] }" }, "may not change metadata.finalizers"],
    [{ service: "metadata: 1" }, "may not change metadata.name"],
    [{ service: "$patch: replace" }, "may not change apiVersion"],
    [{ service: "$patch: delete" }, "cannot delete"],
  ])("%j is refused", (parameters, message) => {
    expect(patchedBy(parameters).flaw).toEqual({
      reason: "InvalidParameters",
      message: expect.stringContaining(message),
    });
  });
});

describe("what is in the way", () => {
  const gateway = gatewayOf();
  const made = build(gateway);
  const own = byKind(made);
  const held = (kind, metadata = {}) => ({ [kind]: holdingOf({ metadata: { ...own.Service.metadata, ...metadata } }) });
  const outcome = (holdings) => {
    const { steps, flaw } = gatewaySteps(gateway, made.objects, holdings);
    return [...steps.map(({ type, kind }) => `${type} ${kind.kind}`), ...(flaw ? [flaw.reason] : [])];
  };
  const ALL = ["apply ServiceAccount", "apply Deployment", "apply Service"];
  const BY_HAND = { ownerReferences: [] };

  test.each([
    ["its own", held("Service"), ALL],
    [
      "its own, orphaned",
      held("Service", { ...BY_HAND, managedFields: [{ manager: "istio.io/gateway-controller" }] }),
      ALL,
    ],
    ["its own, on its way out", held("Service", { deletionTimestamp: "2020-01-01T00:00:00Z" }), ALL.slice(0, 2)],
    ["a labelled Service made by hand", held("Service", BY_HAND), ["NameTaken"]],
    [
      "another Gateway's Deployment",
      held("Deployment", { ownerReferences: [{ apiVersion: `${API}/v1`, kind: "Gateway", name: "b" }] }),
      ["NameTaken"],
    ],
    [
      "its own, with the label taken off one",
      { ...held("Service", { labels: {} }), ...held("Deployment") },
      [ALL[1], "NameTaken"],
    ],
    ["another's account", held("ServiceAccount", BY_HAND), ALL.slice(1)],
    ["an autoscaler no longer asked for", held("HorizontalPodAutoscaler"), [...ALL, "delete HorizontalPodAutoscaler"]],
    ["another's autoscaler", held("HorizontalPodAutoscaler", BY_HAND), ALL],
  ])("%s", (_, holdings, expected) => expect(outcome(holdings)).toEqual(expected));

  test("a Gateway is left to a newer controller, and to its deletion", () => {
    const marked = ["4", "5", "6", "v6"].map((version) => ({
      annotations: { "gateway.istio.io/controller-version": version },
    }));
    const all = [{}, ...marked, { deletionTimestamp: "2020-01-01T00:00:00Z" }];
    expect(all.map((metadata) => isDeployable(gatewayOf({}, metadata)))).toEqual([
      true,
      true,
      true,
      false,
      false,
      false,
    ]);
  });
});

test.each([
  ["InvalidParameters", { Accepted: "InvalidParameters" }, true],
  ["NoResources", { Programmed: "NoResources" }, true],
  ["NameTaken", {}, false],
])("a Gateway that serves, and is reported as %s, shows %j", (reason, expected, isKept) => {
  const plane = planeWith([gatewayOf()]);
  put(plane, CAST);
  const flaw = { reason: Object(reason).valueOf(), message: "why" };
  plane.gatewayDeployments.report(refOf(gatewayOf()), flaw);
  const status = statusOf(plane, "Gateway", "edge/door");
  expect([troubles(status), status.addresses.length]).toEqual([expected, 1]);
  expect(reportedFlaw({ ...gatewayOf(), status })).toEqual(isKept ? flaw : undefined);
});

describe("pod repair", () => {
  const exited = (exitCode) => ({ terminated: { exitCode } });
  const pod = (status, metadata = {}) => ({
    metadata: { name: "till", annotations: { "sidecar.istio.io/status": "{}" }, ...metadata },
    status: { initContainerStatuses: [{ name: "istio-validation", ...status }] },
  });
  const LOOPING = { state: { waiting: {} }, lastState: exited(126) };

  test.each([
    ["has just failed", pod({ state: exited(126) }), [true, true]],
    ["waits to try again", pod(LOOPING), [true, true]],
    ["is already labelled", pod(LOOPING, { labels: { "cni.istio.io/uninitialized": "true" } }), [false, true]],
    ["has since passed", pod({ ...LOOPING, state: exited(0) }), [false, false]],
    ["failed otherwise", pod({ lastState: exited(1) }), [false, false]],
    ["fails in another container", pod({ ...LOOPING, name: "migrate" }), [false, false]],
    ["was never injected", pod(LOOPING, { annotations: {} }), [false, false]],
    ["is being deleted", pod(LOOPING, { deletionTimestamp: "2020-01-01T00:00:00Z" }), [false, false]],
  ])("a pod that %s", (_, given, expected) => {
    expect([needsRepair(given, "label"), needsRepair(given, "delete")]).toEqual(expected);
  });
});
