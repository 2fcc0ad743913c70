import { describe, expect, test } from "vitest";
import { formatDiagnostic, parseManifests, shownStatus, statusPatch, storedStatus } from "../../core/index.ts";
import { api, httpRoute, refOf, statusOf, troubles } from "../gateway-api/support.ts";
import { meshConfig, planeOf, pod, put, service } from "../support/mesh.ts";
import { entry, namespace, policy, till, USE, waypoint, waypointGateway } from "./binding-support.ts";

const GATE = waypoint("shop/gate", 1);
const BOUND = "istio.io/WaypointBound";

const said = ({ conditions }) => conditions.map(({ type, status, reason }) => `${type}=${status} ${reason}`);
const findings = (plane, code) =>
  plane
    .findings()
    .flatMap((it) => (it.code === code ? formatDiagnostic({ ...it, source: { ...it.source, file: "" } }) : []));

describe("a service's status", () => {
  const STATIC = "hosts: [far.test]";
  const RACES = "istio.io/connect-strategy: RACE_FIRST_TCP_CONNECT";
  const PRIVATE = meshConfig("serviceEntryVisibility: { defaultVisibility: NAMESPACE }");

  test.each([
    ["no label", [entry(STATIC)], []],
    ["a waypoint", [entry('hosts: ["*.test"]', `${USE}: gate`)], [`${BOUND}=True WaypointAccepted`]],
    ["a faulty canary", [entry(STATIC, `${USE}: gate, ${USE}-canary: gate`)], [`${BOUND}=True WaypointAccepted`]],
    [
      "a wildcard, and no such waypoint",
      [entry('hosts: [far.test, "*.test"]', `${USE}: absent`)],
      [`${BOUND}=False WaypointIsNotReady`, "istio.io/WaypointMissing=True NoWaypointForWildcardService"],
    ],
    [
      "a race",
      [entry(`${STATIC}, resolution: DNS`, "", RACES)],
      ["istio.io/WaypointMissing=True NoWaypointForRacingConnectStrategy"],
    ],
    ["a limit", [entry(STATIC), PRIVATE], ["istio.io/VisibilityApplied=True Namespace"]],
  ])("with %s", (_, manifests, expected) => {
    expect(said(statusOf(planeOf([...GATE, ...manifests]), "ServiceEntry", "shop/far"))).toEqual(expected);
  });

  test("is emptied when ambient mode falls out of use, and not Luff's if that mode is turned off", () => {
    const manifests = [...GATE, till(`${USE}: gate`)];
    const plane = planeOf(manifests);
    const watch = plane.watchStatuses(() => {});
    watch.changes();
    plane.apply({ remove: [refOf("Gateway", "shop/gate")] });
    expect(watch.changes()).toContainEqual(refOf("Service", "shop/till"));
    expect(watch.get(refOf("Service", "shop/till"))).toEqual({ owned: [BOUND], conditions: [] });
    expect(statusOf(planeOf(manifests, { ambient: false }), "Service", "shop/till")).toBeUndefined();
  });

  const wanted = statusOf(planeOf([...GATE, till(`${USE}: gate`)]), "Service", "shop/till");
  const THEIRS = { type: "example.com/Ready", status: "True" };

  test("is patched in beside other writers', once, and taken out again", () => {
    const object = (status) => ({ metadata: { name: "till", generation: 3 }, status });
    const patch = statusPatch(object({ conditions: [THEIRS] }), wanted, "now");
    expect(patch).toEqual({
      conditions: [THEIRS, { ...wanted.conditions[0], observedGeneration: 3, lastTransitionTime: "now" }],
    });
    expect(statusPatch(object(patch), wanted, "later")).toBeUndefined();
    expect(statusPatch(object(patch), { ...wanted, conditions: [] }, "later")).toEqual({ conditions: [THEIRS] });
  });

  test.each([undefined, { loadBalancer: {} }, { conditions: [THEIRS] }])("is shown and not stored: %j", (stored) => {
    const shown = shownStatus(stored, wanted);
    expect(said(Object(shown)).at(-1)).toBe(`${BOUND}=True WaypointAccepted`);
    expect(storedStatus("Service", shown)).toEqual(stored);
  });
});

const GATEWAY_API = "group: gateway.networking.k8s.io";
const [TILL, CART, NOTHING] = ["till", "cart", "absent"].map((name) => `{ group: "", kind: Service, name: ${name} }`);
const ofClass = (name) => `{ ${GATEWAY_API}, kind: GatewayClass, name: ${name} }`;

test.each([
  ["shop", "", "ZtunnelAccepted=True Accepted"],
  ["shop", TILL, "WaypointAccepted=True Accepted"],
  ["shop", CART, "WaypointAccepted=False AncestorNotBound"],
  ["shop", NOTHING, "WaypointAccepted=False TargetNotFound"],
  ["shop", `${TILL}, ${CART}`, "WaypointAccepted=True PartiallyInvalid"],
  ["shop", `${NOTHING}, ${CART}`, "WaypointAccepted=False Invalid"],
  ["shop", `{ ${GATEWAY_API}, kind: Gateway, name: gate }`, "WaypointAccepted=True Accepted"],
  ["bank", `{ ${GATEWAY_API}, kind: Gateway, name: gate }`, "WaypointAccepted=False TargetNotFound"],
  ["shop", ofClass("istio-waypoint"), "WaypointAccepted=False Invalid"],
  ["istio-system", ofClass("istio-waypoint"), "WaypointAccepted=True Accepted"],
  ["istio-system", ofClass("istio"), "WaypointAccepted=False Invalid"],
])("a policy in %s for [%s] is %s", (home, targets, expected) => {
  const guard = policy(`targetRefs: [${targets}]`, `${home}/guard`);
  const plane = planeOf([...GATE, till(`${USE}: gate`), service("shop/cart", "10.96.0.3"), guard]);
  expect(said(statusOf(plane, "AuthorizationPolicy", `${home}/guard`))).toEqual([expected]);
});

test.each([
  ["", "ZtunnelAccepted"],
  [TILL, "WaypointAccepted"],
])("an invalid policy for [%s] is not %s, though its stand-in is in force", (targets, type) => {
  const plane = planeOf([...GATE, till(`${USE}: gate`)]);
  const { documents } = parseManifests(policy(`targetRefs: [${targets}], action: DENY, rules: [{ form: [] }]`));
  plane.apply({ put: documents, contain: true });
  expect(said(statusOf(plane, "AuthorizationPolicy", "shop/guard"))).toEqual([`${type}=False Invalid`]);
});

test("a binding that fails is one finding, on whatever has the label", () => {
  const plane = planeOf([
    ...GATE,
    namespace("shop", `${USE}: gaet`),
    namespace("bank", `${USE}: gate, ${USE}-namespace: shop`),
    service("shop/cart", "10.96.0.3"),
    service("shop/door", "10.96.0.4"),
    till(`${USE}: gate, ${USE}-canary: next`),
    pod("shop/a", "10.1.0.1", `${USE}: gate`),
    pod("shop/b", "10.1.0.2"),
  ]);
  expect(findings(plane, "waypoint")).toEqual([
    expect.stringMatching(/^Namespace bank: .*admit namespace bank, so traffic bypasses its policies/),
    expect.stringMatching(/^Namespace shop: .*shop\/gaet does not exist, so traffic bypasses its policies/),
    expect.stringMatching(/^Pod shop\/a: .*takes no workload traffic/),
    expect.stringMatching(/^Service shop\/till: .*shop\/next does not exist, so all traffic stays with the primary/),
  ]);
});

describe("a waypoint's Gateway", () => {
  test("has both addresses of its Service, and is no ingress", () => {
    const plane = planeOf(GATE);
    const status = statusOf(plane, "Gateway", "shop/gate");
    expect(troubles(status)).toEqual({});
    expect(status.addresses.map(({ value }) => value)).toEqual(["10.96.9.1", "gate.shop.svc.cluster.local"]);
    expect(plane.findings()).toEqual([]);
  });

  test("has no status and a finding where ambient mode is turned off", () => {
    const plane = planeOf(GATE, { ambient: false });
    expect(statusOf(plane, "Gateway", "shop/gate")).toBeUndefined();
    expect(findings(plane, "unsupported")).toEqual([expect.stringContaining("ambient mode is turned off")]);
  });

  test("has a built-in class only in an ambient mesh", () => {
    const has = (plane) => plane.gatewayClasses().some(({ name }) => name === "istio-waypoint");
    expect([has(planeOf([])), has(planeOf(GATE))]).toEqual([false, true]);
  });

  test("is warned of a traffic type or a binding that means nothing", () => {
    const { diagnostics } = put(planeOf([]), [
      waypointGateway("shop/gate", { labels: "istio.io/waypoint-for: services" }),
      api("GatewayClass", "/own", "controllerName: istio.io/mesh-controller", {
        metadata: "annotations: { ambient.istio.io/waypoint-inbound-binding: TLS }",
      }).replace("namespace: ,", ""),
    ]);
    expect(diagnostics.map(({ message }) => message)).toEqual([
      expect.stringContaining('did you mean "service"'),
      expect.stringContaining("is not NONE or PROXY"),
    ]);
  });
});

describe("a route", () => {
  const toTill = httpRoute("shop/split", undefined, { parents: '{ group: "", kind: Service, name: till }' });
  const resolved = (plane) =>
    statusOf(plane, "HTTPRoute", "shop/split").parents[0].conditions.find(({ type }) => type === "ResolvedWaypoints");

  test("on a service says whether a waypoint applies it, once the mesh is ambient", () => {
    const plane = planeOf([till(), toTill]);
    expect(resolved(plane)).toBeUndefined();
    put(plane, [...GATE, namespace("shop", "istio.io/dataplane-mode: ambient")]);
    expect(resolved(plane)).toMatchObject({ status: "True", message: expect.stringContaining("has no waypoint") });
    expect(findings(plane, "status")).toEqual([expect.stringContaining("do not follow this route")]);
    put(plane, [till(`${USE}: gate`)]);
    expect([resolved(plane).message, plane.findings()]).toEqual(["No waypoint is missing", []]);
  });

  test("on the waypoint itself has no effect, and a finding", () => {
    const plane = planeOf([...GATE, till(), httpRoute("shop/split", undefined, { parents: "{ name: gate }" })]);
    expect(statusOf(plane, "HTTPRoute", "shop/split")).toEqual({ parents: [] });
    expect(findings(plane, "status")).toEqual([expect.stringContaining("name a Service that uses it")]);
  });
});
