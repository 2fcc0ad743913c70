import { describe, expect, test } from "vitest";
import { ztunnelAcceptance } from "../../core/resolve/ambient/policy-limits.ts";
import { DRY_RUN, meshOf, policy, TILL } from "../authorization/support.ts";
import { manifest, planeOf, pod, put, service } from "../support/mesh.ts";
import { waypoint as deployed } from "./binding-support.ts";
import { admits, peers } from "./policy-support.ts";

const AMBIENT = "istio.io/dataplane-mode: ambient";
const OWN = "selector: { matchLabels: { app: till } }";
const namespace = (labels) => `apiVersion: v1\nkind: Namespace\nmetadata: { name: shop, labels: { ${labels} } }`;
const CAPTURED = manifest("Pod", "shop/till", "containers: [{ name: app }]", {
  metadata: "labels: { app: till }, annotations: { ambient.istio.io/redirection: enabled }",
  rest: "status: { phase: Running, podIP: 10.1.0.1 }",
});

const said = (plane, code) =>
  plane
    .findings()
    .filter((it) => it.code === code)
    .map(({ source, message }) => `${source.field}: ${message}`);
const warnings = (manifests, settings) => said(planeOf(manifests, settings), "ztunnel");
const matching = (...patterns) => patterns.map((pattern) => expect.stringMatching(pattern));

const acceptanceOf = (spec) => ztunnelAcceptance(meshOf([policy("shop/a", spec)]).authorizationPolicies.rows()[0]);

const PATH = "{ operation: { paths: [/admin] } }";
const PATH_AT_80 = '{ operation: { paths: [/admin], ports: ["80"] } }';
const BY_PATH = `rules: [{ to: [${PATH}] }]`;

test.for([
  ["ALLOW", `to: [${PATH_AT_80}]`, /paths, so this rule allows nothing/, []],
  ["DENY", `to: [${PATH}]`, /paths, so this rule denies nothing/, [80, 81]],
  ["DENY", `to: [${PATH_AT_80}]`, /so this rule denies every connection that passes its other tests/, [81]],
  ["DENY", `to: [${PATH}, ${PATH_AT_80}]`, /tests nothing else denies nothing, and the rest .* denies every/, [81]],
  [
    "DENY",
    `to: [${PATH_AT_80}], when: [{ key: "request.headers[a]", values: [b] }]`,
    /paths or headers, so this rule denies nothing/,
    [80, 81],
  ],
  ["DENY", 'from: [{ source: { namespaces: ["b*k"] } }]', /"b\*k" matches no namespace/, [80, 81]],
  ["CUSTOM, provider: { name: guard }", "", /^spec.action: .*lets connections in without asking/, [80, 81]],
  ["AUDIT", "", /^spec.action: .*audits nothing/, [80, 81]],
])("%s { %s } says what ztunnel does instead", ([action, rule, message, open]) => {
  const written = policy("shop/a", `${OWN}, action: ${action}, rules: [{ ${rule} }]`);
  expect(warnings([CAPTURED, written])).toEqual(matching(message));
  const mesh = meshOf([written]);
  expect([80, 81].filter((port) => admits(mesh, TILL, { port, principal: "a/ns/bank/sa/b" }))).toEqual(open);
});

test.for([
  [policy("shop/a", "rules: [{}]", DRY_RUN), /dry run/],
  [policy("shop/a", "selector: {}"), /^spec.selector: is empty/],
  [manifest("RequestAuthentication", "shop/a", "jwtRules: [{ issuer: https://id.test }]"), /checks no tokens/],
  [peers("istio-system/a", "mtls: { mode: DISABLE }"), /^spec.mtls.mode: DISABLE acts as PERMISSIVE/],
  [peers("shop/a", `${OWN}, portLevelMtls: { 80: { mode: DISABLE } }`), /^spec.portLevelMtls.80.mode: DISABLE/],
])("what else ztunnel cannot do is a warning (%#)", ([written, message]) => {
  expect(warnings([CAPTURED, written])).toEqual(matching(message));
  expect(warnings([pod("shop/till", "10.1.0.1", "app: till"), written], { ambient: true })).toEqual([]);
});

describe("a policy that ztunnel cannot enforce", () => {
  const plain = pod("shop/till", "10.1.0.1", "app: till");
  const template = manifest(
    "Deployment",
    "shop/till",
    "template: { metadata: { labels: { app: till } }, spec: { containers: [{ name: app }] } }",
  );

  test.for([
    ["covers an ambient namespace with no pods", 1, [namespace(AMBIENT), policy("shop/a", BY_PATH)]],
    ["covers the mesh", 1, [namespace(AMBIENT), policy("istio-system/a", BY_PATH)]],
    ["selects a captured pod from the root namespace", 1, [CAPTURED, policy("istio-system/a", `${OWN}, ${BY_PATH}`)]],
    ["selects an ambient template", 1, [namespace(AMBIENT), template, policy("shop/a", `${OWN}, ${BY_PATH}`)], true],
    ["selects a pod that is not captured", 0, [namespace(AMBIENT), plain, policy("shop/a", `${OWN}, ${BY_PATH}`)]],
    ["covers another namespace", 0, [namespace(AMBIENT), CAPTURED, policy("bank/a", BY_PATH)]],
    ["has targets", 0, [CAPTURED, policy("shop/a", `targetRefs: [{ kind: Service, name: till }], ${BY_PATH}`)]],
  ])("and that %s gives %i warnings", ([, count, manifests, offline = false]) => {
    expect(warnings(manifests, { offline })).toHaveLength(count);
  });

  test("is reported once its pod is captured", () => {
    const plane = planeOf([plain, policy("shop/a", `${OWN}, ${BY_PATH}`)]);
    const watch = plane.watchFindings(() => {});
    expect(watch.get()).toEqual([]);
    put(plane, [CAPTURED]);
    expect(watch.get()).toMatchObject([{ code: "ztunnel", source: { name: "a", field: "spec.rules[0]" } }]);
  });
});

test.for([
  ["rules: [{}]", { holds: true, reason: "Accepted" }],
  [BY_PATH, { holds: true, reason: "UnsupportedValue", message: expect.stringContaining("allows nothing") }],
  ["action: AUDIT", { holds: false, reason: "UnsupportedValue", message: expect.stringContaining("AUDIT") }],
  ["selector: {}", { holds: false, reason: "UnsupportedValue" }],
])("the status of { %s }", ([spec, expected]) => {
  expect(acceptanceOf(spec)).toMatchObject(expected);
});

test("a policy with targets has no status for ztunnel", () => {
  expect(acceptanceOf("targetRefs: [{ kind: Service, name: till }]")).toBeUndefined();
});

describe("a target", () => {
  const waypoint = `
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: way, namespace: shop }
spec: { gatewayClassName: istio-waypoint, listeners: [{ name: mesh, port: 15008, protocol: HBONE }] }`;
  const till = service("shop/till", "10.96.0.1");
  const bound = [namespace(`${AMBIENT}, istio.io/use-waypoint: way`), till];
  const served = [
    ...bound,
    waypoint,
    service("shop/way", "10.96.0.2", "{ name: mesh, port: 15008 }", {
      metadata: "labels: { gateway.networking.k8s.io/gateway-name: way }",
    }),
  ];
  const toService = policy("shop/a", "targetRefs: [{ kind: Service, name: till }]");
  const toGateway = (home) =>
    policy(`${home}/a`, "targetRefs: [{ group: gateway.networking.k8s.io, kind: Gateway, name: way }]");
  const toClass = (home, name = "istio-waypoint") =>
    policy(`${home}/a`, `targetRefs: [{ group: gateway.networking.k8s.io, kind: GatewayClass, name: ${name} }]`);

  test.for([
    [[toService], /Service shop.till does not exist/],
    [[toService, till], /not bound to a waypoint/],
    [[toService, ...bound], /not bound to a waypoint/],
    [
      [manifest("RequestAuthentication", "shop/a", "targetRef: { kind: Service, name: till }"), till],
      /not bound to a waypoint/,
    ],
    [[toGateway("bank"), ...served], /Gateway bank.way does not exist/],
    [[policy("shop/a", "selector: { matchLabels: { app: way } }"), ...deployed("shop/way", 1)], /ignores selectors/],
    [[toClass("istio-system")], /the mesh has no waypoint/],
    [[toClass("shop"), ...served], /only a policy in istio-system/],
    [[toClass("istio-system", "istio"), ...served], /only the class istio-waypoint/],
  ])("that no waypoint serves is a warning (%#)", ([manifests, message]) => {
    expect(said(planeOf(manifests), "unserved-target")).toEqual(matching(message));
  });

  test("that a waypoint serves is not", () => {
    expect(said(planeOf([toService, toClass("istio-system"), ...served]), "unserved-target")).toEqual([]);
    const others = [toGateway("shop"), policy("shop/b", OWN), policy("shop/c", "rules: [{}]")];
    expect(said(planeOf([...others, ...deployed("shop/way", 1)]), "unserved-target")).toEqual([]);
  });
});
