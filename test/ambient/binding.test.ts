import { describe, expect, test } from "vitest";
import { parseManifests } from "../../core/index.ts";
import { DEFAULT_SETTINGS } from "../../core/model/facts.ts";
import { isAmbient } from "../../core/resolve/ambient/mode.ts";
import { Mesh } from "../../core/resolve/mesh.ts";
import { place } from "../../core/resolve/placement.ts";
import { servicesBehind, waypointsOf, workloadsBehind } from "../../core/resolve/waypoints/binding-members.ts";
import { serviceBinding, workloadBinding } from "../../core/resolve/waypoints/binding.ts";
import { Store } from "../../core/store.ts";
import { api, refOf } from "../gateway-api/support.ts";
import { manifest, meshConfig, pod, put, service } from "../support/mesh.ts";
import { entry, namespace, tagged, till, USE, waypoint, waypointGateway } from "./binding-support.ts";

function meshOf(manifests, settings = {}) {
  const mesh = new Mesh({ ...DEFAULT_SETTINGS, ...settings });
  const store = new Store(mesh);
  put(store, manifests);
  return { mesh, store };
}

const tillIn = (mesh) => mesh.read(() => serviceBinding(mesh, mesh.services.get("Service/shop/till")));
const outcome = ({ waypoint, refusal }) => waypoint?.name ?? refusal?.reason;
const ALL = { labels: "istio.io/waypoint-for: all" };

describe("a service", () => {
  const WAYPOINTS = [
    ...waypoint("shop/gate", 1),
    ...waypoint("shop/side", 2, ALL),
    ...waypoint("shop/pods", 3, { labels: "istio.io/waypoint-for: workload" }),
    ...waypoint("bank/shut", 4),
    ...waypoint("bank/open", 5, { from: "from: Selector, selector: { matchLabels: { trusted: sure } }" }),
  ];
  const inBank = (name) => `${USE}: ${name}, ${USE}-namespace: bank`;

  test.each([
    ["", "", undefined],
    ["", `${USE}: gate`, "gate"],
    [`${USE}: side`, `${USE}: gate`, "side"],
    [`${USE}: none`, `${USE}: gate`, undefined],
    [`${USE}: absent`, `${USE}: gate`, "WaypointIsNotReady"],
    [`${USE}: pods`, "", "UnsupportedTrafficType"],
    [inBank("shut"), "", "AttachmentDenied"],
    [inBank("open"), "", "AttachmentDenied"],
    [inBank("open"), "trusted: sure", "open"],
    [`${USE}: gate`, inBank("open"), "gate"],
    ["gateway.istio.io/managed: istio.io-mesh-controller", `${USE}: gate`, undefined],
  ])("labelled { %s } in a namespace labelled { %s } gives %s", (own, inherited, expected) => {
    expect(outcome(tillIn(meshOf([...WAYPOINTS, till(own), namespace("shop", inherited)]).mesh))).toBe(expected);
  });

  const weight = (text) => `${USE}-canary-weight: "${text}"`;
  test.each([
    ["", "", "side 10"],
    ["", weight(100), "side 100"],
    [`${USE}: gate`, "", undefined],
    [`${USE}: gate, ${USE}-canary: side`, "", "side 0"],
    [`${USE}-canary: none`, "", undefined],
    [`${USE}-canary: gate`, "", "CanarySameAsPrimary"],
    [`${USE}-canary: pods`, "", "UnsupportedTrafficType"],
    ["", weight(101), "CanaryInvalidWeight"],
    ["", weight("5%"), "CanaryInvalidWeight"],
  ])("with { %s } and { %s } has the canary %s", (labels, annotations, expected) => {
    const shop = namespace("shop", `${USE}: gate, ${USE}-canary: side`, weight(10));
    const { waypoint, canary, refusal } = tillIn(meshOf([...WAYPOINTS, till(labels, annotations), shop]).mesh);
    expect(waypoint.name).toBe("gate");
    expect(canary ? `${canary.waypoint.name} ${canary.weight}` : refusal?.reason).toBe(expected);
  });

  test("that is kept to its namespace uses no waypoint in another", () => {
    const { mesh } = meshOf([
      ...waypoint("bank/open", 1, { from: "from: All" }),
      meshConfig("serviceEntryVisibility: { defaultVisibility: NAMESPACE }"),
      namespace("shop", inBank("open")),
      entry("hosts: [far.test]"),
      till(),
    ]);
    const far = mesh.services.get("ServiceEntry/shop/far/far.test")!;
    expect(outcome(mesh.read(() => serviceBinding(mesh, far)))).toBe("CrossNamespaceWaypointForbidden");
    expect(outcome(tillIn(mesh))).toBe("open");
  });
});

test.each([
  ["", "gate", undefined],
  [`${USE}: gate`, "none", "UnsupportedTrafficType"],
  ["", "side", "side"],
  ["gateway.networking.k8s.io/gateway-name: gate", "side", undefined],
])("a pod labelled { %s } whose namespace uses %s gives %s", (own, inherited, expected) => {
  const { mesh } = meshOf([
    ...waypoint("shop/gate", 1),
    ...waypoint("shop/side", 2, ALL),
    namespace("shop", `${USE}: ${inherited}`),
    pod("shop/a", "10.1.0.1", own),
  ]);
  expect(outcome(mesh.read(() => workloadBinding(mesh, mesh.workloads.get("Pod/shop/a")!)))).toBe(expected);
});

describe("a waypoint's address", () => {
  const [gateway, own, instance] = waypoint("shop/gate", 1);
  const HOST = { host: "gate.shop.svc.cluster.local" };
  const written = (address, className?) =>
    waypointGateway("shop/gate", { className, rest: `status: { addresses: [${address}] }` });
  const addressIn = (mesh) => tillIn(mesh).waypoint?.address;

  test("outlasts its pods without a cluster, so that nothing gets past it", () => {
    expect(addressIn(meshOf([gateway, own, till(`${USE}: gate`)]).mesh)).toEqual(HOST);
    expect(addressIn(meshOf([gateway, till(`${USE}: gate`)]).mesh)).toBeUndefined();
  });

  test("in a cluster waits for a pod, and then lasts as long as its status", () => {
    const { mesh, store } = meshOf([own, till(`${USE}: gate`)]);
    const discover = (text) =>
      store.apply({ put: parseManifests(text).documents.map((it) => ({ ...it, discovered: true })) });
    discover(gateway);
    expect(addressIn(mesh)).toBeUndefined();
    put(store, [instance]);
    expect(addressIn(mesh)).toEqual(HOST);
    discover(written(`{ type: Hostname, value: ${HOST.host} }`));
    store.apply({ remove: [{ kind: "Pod", namespace: "shop", name: "gate" }] });
    expect(addressIn(mesh)).toEqual(HOST);
  });

  test("may be another controller's, past what is malformed", () => {
    const theirs = written("7, { value: nonsense }, { value: 10.0.0.7 }", "theirs");
    expect(addressIn(meshOf([theirs, till(`${USE}: gate`)], { ambient: true }).mesh)).toEqual({ ip: "10.0.0.7" });
  });
});

test("a proxy is the waypoint whose Service selects it, and wakes only for what is behind that", () => {
  const { mesh, store } = meshOf([
    ...waypoint("shop/gate", 1, ALL),
    ...waypoint("shop/side", 2, ALL),
    namespace("shop", `${USE}: gate`),
    till(`${USE}: side, ${USE}-canary: gate`),
    entry("hosts: [a.test, b.test], resolution: STATIC, endpoints: [{ address: 10.2.0.1 }]"),
    pod("shop/a", "10.1.0.1"),
  ]);
  const proxy = { namespace: "shop", name: "gate", addresses: ["10.1.9.1"], labels: {}, staticLabels: {} };
  const ids = mesh.read(() => waypointsOf(mesh, place(mesh, proxy as never)));
  expect(ids).toEqual([`${refOf("Gateway", "shop/gate").kind}/shop/gate`]);
  let runs = 0;
  const behind = () => (runs++, [...servicesBehind(mesh, ids), ...workloadsBehind(mesh, ids)].map(({ id }) => id));
  const watch = mesh.watch(behind, () => {});
  const services = ["ServiceEntry/shop/far/a.test", "ServiceEntry/shop/far/b.test", "Service/shop/till"];
  expect(watch.get()).toEqual([...services, "Pod/shop/a", "ServiceEntry/shop/far/0"]);
  put(store, [pod("shop/b", "10.1.0.2", `${USE}: side`), service("bank/vault", "10.96.0.3")]);
  watch.get();
  expect(runs).toBe(1);
  put(store, [namespace("shop")]);
  expect(watch.get()).toEqual(["Service/shop/till"]);
});

describe("ambient mode", () => {
  const LABEL = "istio.io/dataplane-mode: ambient";
  const ownClass = api("GatewayClass", "/own", "controllerName: istio.io/mesh-controller").replace("namespace: ,", "");
  const captured = manifest("Pod", "shop/a", "", tagged("", "ambient.istio.io/redirection: enabled"));

  test.each([
    ["a namespace", [namespace("shop", LABEL)]],
    ["a labelled pod", [pod("shop/a", "10.1.0.1", LABEL)]],
    ["a captured pod", [captured]],
    ["a waypoint", [waypointGateway("shop/gate")]],
    ["a waypoint of a class of its own", [ownClass, waypointGateway("shop/gate", { className: "own" })]],
    ["MeshConfig", [meshConfig('defaultConfig: { proxyMetadata: { ISTIO_META_ENABLE_HBONE: "true" } }')]],
  ])("is on for %s, unless the settings say otherwise", (_, manifests) => {
    const under = (settings) => isAmbient(meshOf(manifests, settings).mesh);
    expect([under({}), under({ ambient: false })]).toEqual([true, false]);
  });

  test("is off until then, and only the first and the last pod to show it wake its readers", () => {
    const { mesh, store } = meshOf([ownClass, till(`${USE}: gate`), pod("shop/z", "10.1.0.9")]);
    let wakes = 0;
    const watch = mesh.watch(
      () => isAmbient(mesh),
      () => wakes++,
    );
    const after = (name, labels) => (put(store, [pod(`shop/${name}`, "10.1.0.1", labels)]), [watch.get(), wakes]);
    expect(watch.get()).toBe(false);
    expect(after("a", "")).toEqual([false, 0]);
    expect(after("a", LABEL)).toEqual([true, 1]);
    expect(after("a", `${LABEL}, more: labels`)).toEqual([true, 1]);
    expect(after("b", LABEL)).toEqual([true, 1]);
    expect(after("a", "")).toEqual([true, 1]);
    expect(after("b", "")).toEqual([false, 2]);
  });
});
