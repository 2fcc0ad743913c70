import { describe, expect, test } from "vitest";
import { authorizationLayers } from "../../core/render/ztunnel/authorizations.ts";
import { DRY_RUN, meshOf, policy, TILL } from "../authorization/support.ts";
import { meshConfig } from "../support/mesh.ts";
import { admits, listedBy, peers, sentBy } from "./policy-support.ts";

const OWN = "selector: { matchLabels: { app: till } }";
const CART = "cluster.local/ns/bank/sa/cart";
const mode = (name) => `mtls: { mode: ${name} }`;
const from = (source) => `rules: [{ from: [{ source: { ${source} } }] }]`;

describe("mutual TLS", () => {
  const plaintextPorts = (...manifests) => {
    const mesh = meshOf(manifests);
    expect([80, 81, 82].filter((port) => !admits(mesh, TILL, { port, principal: CART }))).toEqual([]);
    return [80, 81, 82].filter((port) => admits(mesh, TILL, { port }));
  };
  const [mesh, namespace] = ["istio-system/default", "shop/default"];

  test.for([
    ["a permissive mesh", peers(mesh, mode("PERMISSIVE"))],
    ["a strict namespace", peers(namespace, mode("STRICT"))],
    ["a strict mesh", peers(mesh, mode("STRICT"))],
  ])("a permissive workload in %s refuses plaintext on each of two strict ports", ([, around]) => {
    const ports = "portLevelMtls: { 80: { mode: STRICT }, 81: { mode: STRICT } }";
    expect(plaintextPorts(around, peers("shop/till", `${OWN}, ${mode("PERMISSIVE")}, ${ports}`))).toEqual([82]);
  });

  test.for(["PERMISSIVE", "DISABLE"])("a %s port is the only exception to an inherited mode", (open) => {
    const own = peers("shop/till", `${OWN}, portLevelMtls: { 81: { mode: ${open} } }`);
    expect(plaintextPorts(peers(mesh, mode("STRICT")), own)).toEqual([81]);
    expect(plaintextPorts(peers(mesh, mode("STRICT")), peers(namespace, ""), own)).toEqual([81]);
  });
});

test("a workload lists the policies that select it by label, then the one for mutual TLS", () => {
  const mesh = meshOf([
    ...["shop/b", "shop/a", "istio-system/z", "bank/elsewhere"].map((id) => policy(id, OWN)),
    policy("shop/whole", "rules: [{}]"),
    policy("shop/trial", OWN, DRY_RUN),
    policy("shop/audit", `${OWN}, action: AUDIT`),
    peers("shop/default", mode("STRICT")),
  ]);
  const strict = "istio-system/istio_converted_static_strict";
  expect(listedBy(mesh, TILL)).toEqual(["istio-system/z", "shop/a", "shop/b", strict]);
});

test("cluster.local stands for the mesh's own trust domain", () => {
  const mesh = meshOf([meshConfig("trustDomain: corp.test"), policy("shop/a", from(`principals: [${CART}]`))]);
  expect(admits(mesh, TILL, { principal: "corp.test/ns/bank/sa/cart" })).toBe(true);
  expect(admits(mesh, TILL, { principal: "corp.test/ns/bank/sa/other" })).toBe(false);
});

describe("an invalid policy", () => {
  const instead = (...manifests) => meshOf(manifests, { fallBack: true });

  test.for(["ALLOW", "DENY"])("to %s closes what it selects, and nothing else", (action) => {
    const mesh = instead(policy("shop/a", `${OWN}, action: ${action}, ${from("ipBlocks: [nonsense]")}`));
    expect(admits(mesh, TILL, { principal: CART })).toBe(false);
    expect(admits(mesh, { ...TILL, labels: {} }, { principal: CART })).toBe(true);
  });

  test("that attaches in two ways has a resource for each", () => {
    const mesh = instead(policy("shop/a", `${OWN}, targetRefs: [{ kind: Nothing }], action: DENY, rules: [{}]`));
    expect(sentBy(mesh).map(({ name }) => name)).toEqual(expect.arrayContaining(["a", "a_1"]));
    expect(admits(mesh, { ...TILL, labels: {} }, { principal: CART })).toBe(false);
  });

  test("for peers demands mutual TLS", () => {
    const mesh = instead(peers("shop/a", `${OWN}, ${mode("LAX")}`));
    expect([admits(mesh, TILL, {}), admits(mesh, TILL, { principal: CART })]).toEqual([false, true]);
  });
});

test("a change encodes only the resources that it alters", () => {
  const ports = `${OWN}, portLevelMtls: { 80: { mode: STRICT } }`;
  const mesh = meshOf([policy("shop/a", OWN), policy("shop/b", OWN), peers("shop/till", ports)]);
  const watch = mesh.watch(
    () => authorizationLayers(mesh),
    () => {},
  );
  const encodedAfter = (table, ...manifests) => {
    const before = mesh.encoded.authorizations;
    for (const row of meshOf(manifests)[table].rows()) mesh[table].set(row.id, row);
    watch.get();
    return mesh.encoded.authorizations - before;
  };
  watch.get();
  expect(mesh.encoded.authorizations).toBe(4);
  expect(encodedAfter("authorizationPolicies", policy("shop/a", `${OWN}, rules: [{}]`))).toBe(1);
  expect(encodedAfter("authorizationPolicies", policy("shop/b", "selector: { matchLabels: { app: cart } }"))).toBe(0);
  expect(encodedAfter("meshConfigs", meshConfig("connectTimeout: 3s"))).toBe(0);
  expect(encodedAfter("peerAuthentications", peers("shop/default", mode("PERMISSIVE")))).toBe(0);
});
