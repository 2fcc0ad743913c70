import { describe, expect, test } from "vitest";
import { planeOf, pod, put, rendered } from "../support/mesh.ts";
import { DRY_RUN, filtersOf, meshOf, messages, policy, read, TILL } from "./support.ts";

const from = (source) => `rules: [{ from: [{ source: { ${source} } }] }]`;
const to = (operation) => `rules: [{ to: [{ operation: { ${operation} } }] }]`;
const when = (condition) => `rules: [{ when: [{ ${condition} }] }]`;
const CUSTOM = "action: CUSTOM, provider: { name: guard }";

test.each([
  ["action: deny, rules: [{}]", 'spec.action: unknown value "deny"; did you mean "DENY"?'],
  ["action: DENY", "spec.rules: is required"],
  ["action: CUSTOM, rules: [{}]", "spec.provider: is required"],
  ["provider: { name: guard }", "spec.provider: needs action CUSTOM"],
  [`${CUSTOM}, ${from("namespaces: [a]")}`, "spec.rules[0]: with action CUSTOM"],
  [`${CUSTOM}, ${when("key: request.auth.audiences, values: [a]")}`, "spec.rules[0]: with action CUSTOM"],
  ["selector: {}, targetRefs: [{ kind: Service, name: a }]", "cannot be set together"],
  ["rules: [null]", "spec.rules[0]: must be a mapping"],
  ["rules: [{ to: [{}] }]", "operation: is required"],
  [from("principals: []"), "source: must have one of"],
  [from("principal: [a]"), 'did you mean "principals"?'],
  [from('notPrincipals: [""]'), "notPrincipals[0]: must be a string of 1 to 1024"],
  [from(`namespaces: [${"a".repeat(1025)}]`), "namespaces[0]: must be a string of 1 to 1024"],
  [from("ipBlocks: [10.0.0.0/33]"), "ipBlocks[0]: must be an IP address or CIDR block"],
  [from('serviceAccounts: ["a/*"]'), "with no wildcard"],
  [from("serviceAccounts: [a], notNamespaces: [b]"), "cannot set serviceAccounts with namespaces"],
  [from('trustDomains: ["a*b"]'), "must be a trust domain"],
  [to("ports: [80]"), "ports[0]: must be a port number in quotes"],
  [to('ports: ["65536"]'), "ports[0]: must be a port number"],
  ...["/{**}/{*}", "/a{*}", "/{id}", "/*/{*}", "a/{*}", "/a//{*}", `/{*}/${"a".repeat(254)}`].map((path) => [
    to(`paths: ["${path}"]`),
    "paths[0]: must be a path, or a template",
  ]),
  [when("key: source.ip"), "must have one of values, notValues"],
  [when("key: source.namspace, values: [a]"), 'did you mean "source.namespace"?'],
  [when('key: "request.headers[a b]", values: [a]'), "unknown key"],
  [when('key: "request.auth.claims[a][]", values: [a]'), "unknown key"],
  [when("key: destination.port, notValues: [http]"), "when[0].notValues[0]: must be a port number"],
])("%s is refused", (spec, message) => {
  expect(messages(policy("shop/a", spec))).toEqual([expect.stringContaining(message)]);
});

test("a rule that multiplies out too far is refused", () => {
  const operations = Array(400).fill("{ operation: { methods: [GET] } }").join();
  const values = Array(251).fill("a").join();
  const spec = `rules: [{ to: [${operations}], when: [{ key: connection.sni, values: [${values}] }] }]`;
  expect(messages(policy("shop/a", spec))).toEqual([expect.stringContaining("would repeat over 100000 values")]);
});

test("a dry run must be true or false, and of ALLOW or DENY", () => {
  const unclear = { metadata: 'annotations: { istio.io/dry-run: "yes" }' };
  expect(messages(policy("shop/a", "rules: [{}]", unclear))[0]).toContain('must be "true" or "false"');
  expect(messages(policy("shop/a", `${CUSTOM}, rules: [{}]`, DRY_RUN))[0]).toContain("only works with action");
});

test("a principal with its scheme gets a warning", () => {
  expect(messages(policy("shop/a", from("principals: [spiffe://td/ns/a/sa/b]")), "warning")).toEqual([
    expect.stringContaining('principals[0]: matches nobody; leave out "spiffe://"'),
  ]);
});

test("a change that spoils a policy is refused, and the policy stays in force", () => {
  const plane = planeOf([pod("shop/a", "10.1.0.1"), policy("shop/a", `action: DENY, ${to("paths: [/admin]")}`)]);
  expect(() => put(plane, [policy("shop/a", `action: DENY, ${to("path: [/admin]")}`)], { prune: true })).toThrow(
    "paths",
  );
  expect(JSON.stringify(rendered(plane, "shop/a").listeners.virtualInbound)).toContain('"exact":"/admin"');
});

describe("the fallback of an invalid policy", () => {
  const BAD = to("ports: [http]");
  const CHOSEN = "selector: { matchLabels: { app: till } }";
  const NOTHING = { permissions: [{ notRule: { any: true } }], principals: [{ notId: { any: true } }] };
  const EVERYTHING = {
    permissions: [{ andRules: { rules: [{ any: true }] } }],
    principals: [{ andIds: { ids: [{ any: true }] } }],
  };
  const ALLOW_NOTHING = [["ALLOW", NOTHING]];
  const DENY_EVERYTHING = [["DENY", EVERYTHING]];

  const effect = (text, workload, layer) =>
    filtersOf(meshOf([text], { fallBack: true }), layer, workload).flatMap(({ typedConfig: { rules } }) =>
      Object.values(rules?.policies ?? {}).map((rule) => [rules.action ?? "ALLOW", rule]),
    );

  test.each([
    [`${CHOSEN}, ${BAD}`, ALLOW_NOTHING, []],
    [`${CHOSEN}, action: DENY, ${BAD}`, DENY_EVERYTHING, []],
    [`${CHOSEN}, action: DENY, targetRefs: [], ${BAD}`, DENY_EVERYTHING, []],
    [`${CHOSEN}, action: CUSTOM, rules: [{}]`, DENY_EVERYTHING, []],
    [`${CHOSEN}, ${CUSTOM}, ${BAD}`, DENY_EVERYTHING, []],
    [`${CHOSEN}, action: REJECT, rules: [{}]`, DENY_EVERYTHING, []],
    [`${CHOSEN}, actoin: DENY, rules: [{}]`, DENY_EVERYTHING, []],
    [`${CHOSEN}, provider: { name: guard }, rules: [{}]`, DENY_EVERYTHING, []],
    [`${CHOSEN}, targetRef: { kind: Service, name: a }, rules: [{}]`, ALLOW_NOTHING, []],
    ["selector: { matchLabels: { app: 1 } }, rules: [{}]", ALLOW_NOTHING, ALLOW_NOTHING],
    ["selector: { app: cart }, action: DENY, rules: [{}]", DENY_EVERYTHING, DENY_EVERYTHING],
    ["selecter: { matchLabels: { app: cart } }, rules: [{}]", ALLOW_NOTHING, ALLOW_NOTHING],
    ["targetRefs: [{ kind: Pod, name: a }], rules: [{}]", ALLOW_NOTHING, ALLOW_NOTHING],
    [`targetRefs: [{ kind: Service, name: a }], ${BAD}`, [], []],
    [`action: AUDIT, ${BAD}`, [], []],
  ])("%s", (spec, onTill, onNeighbour) => {
    const text = policy("shop/a", spec);
    expect(read(text)[0].facts).toEqual({});
    for (const layer of ["http", "tcp"]) {
      expect(effect(text, TILL, layer)).toEqual(onTill);
      expect(effect(text, { ...TILL, labels: {} }, layer)).toEqual(onNeighbour);
      expect(effect(text, { ...TILL, namespace: "bank" }, layer)).toEqual([]);
    }
  });

  test("of CUSTOM keeps its provider", () => {
    expect(read(policy("shop/a", `${CUSTOM}, ${BAD}`))[0].fallback.authorizationPolicies).toMatchObject([
      { action: "custom", provider: "guard", rules: [{ callers: [{ allOf: [] }], operations: [{ allOf: [] }] }] },
    ]);
  });

  test("of a dry run still enforces nothing", () => {
    expect(effect(policy("shop/a", `action: DENY, ${BAD}`, DRY_RUN), TILL, "http")).toEqual([]);
  });

  test("is absent for a valid policy", () => {
    expect(read(policy("shop/a", "rules: [{}]"))[0].fallback).toBeUndefined();
  });
});
