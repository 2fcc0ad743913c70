import { UnsecuredJWT } from "jose";
import { expect, test } from "vitest";
import { keySet, newKey } from "../jwt/support.ts";
import { openAds } from "../support/ads.ts";
import { planeOf, pod } from "../support/mesh.ts";
import { explaining, policy, resource, said, SHOP } from "./guards-support.ts";

const tokens = (id, app, ...rules) =>
  resource(
    "RequestAuthentication",
    id,
    `selector: { matchLabels: { app: ${app} } }\njwtRules:\n${rules.map((rule) => `- { jwksUri: "https://keys.test", ${rule} }`).join("\n")}`,
  );
const ANN = { iss: "staff", sub: "ann", groups: ["ops"], scope: "read write", level: 3 };
const needs = (claim, value) =>
  policy(
    "needs",
    `selector: { matchLabels: { app: till } }\nrules: [{ when: [{ key: "request.auth.claims[${claim}]", values: ["${value}"] }] }]`,
  );

test("names the rule that accepts a token, among those of several policies", () => {
  const elsewhere = tokens("shop/a", "web", "issuer: staff");
  const explanation = explaining(SHOP, [elsewhere, tokens("shop/b", "till", "issuer: zoo", "issuer: staff")])({
    claims: ANN,
  });
  expect(said(explanation, "jwt")).toEqual([
    "the token is accepted by jwtRules[1] of RequestAuthentication shop/b, and is not forwarded (1.yaml:8 spec.jwtRules[1])",
  ]);
});

test.for([
  { rule: "issuer: guests", claims: ANN, status: 401, why: "the token's issuer is staff, not guests" },
  {
    rule: "issuer: staff, audiences: [a, b]",
    claims: { ...ANN, aud: "c" },
    status: 403,
    why: "the token's audience is c, not one of a, b",
  },
  {
    rule: "issuer: staff",
    claims: { ...ANN, sub: 1 },
    status: 401,
    why: "the token's iss, sub and aud must be strings",
  },
  { rule: "issuer: staff, presence: REQUIRED", status: 401, why: "a token is required" },
])("$rule refuses: $why", ({ rule, claims, status, why }) => {
  expect(explaining(SHOP, [tokens("shop/t", "till", rule)])({ claims })).toMatchObject({
    status,
    last: { stage: "jwt", decision: `refused by jwtRules[0] of RequestAuthentication shop/t: ${why}` },
  });
});

test("a token of none of several issuers is told them all", () => {
  const { last } = explaining(SHOP, [tokens("shop/t", "till", "issuer: a", "issuer: b")])({ claims: ANN });
  expect(last.decision).toMatch(/the token's issuer is staff, not one of a, b$/);
});

test.for([
  ["groups", "ops", undefined],
  ["scope", "write", undefined],
  ["groups", "dev", 'claim groups is ["ops"], not dev'],
  ["team", "red", "claim team must be red, but the token lacks it"],
  ["level", "3", "claim level is 3 (only strings can match), not 3"],
])("a rule that needs %s to be %s", ([claim, value, failure]) => {
  const { outcome, last } = explaining(SHOP, [tokens("shop/t", "till", "issuer: staff"), needs(claim, value)])({
    claims: ANN,
  });
  expect([outcome, last.nearest?.failed[0]]).toEqual([failure ? "denied 403" : "allowed", failure]);
});

test("claims count for nothing where no RequestAuthentication verifies them", () => {
  const { last } = explaining(SHOP, [needs("groups", "ops")])({ claims: ANN });
  expect(last.nearest.failed).toEqual([
    "claim groups must be ops, but no RequestAuthentication verified the token here",
  ]);
});

test.for(["fromHeaders: [{ name: x-token, prefix: 'T ' }]", "fromParams: [t]", "fromCookies: [t]"])(
  "with %s, claims alone are sent there",
  (place) => {
    const explain = explaining(SHOP, [tokens("shop/t", "till", `issuer: staff, ${place}`), needs("groups", "ops")]);
    expect(explain({ claims: ANN }).outcome).toBe("allowed");
    expect(explain({ claims: ANN, headers: { authorization: "Bearer x" } }).outcome).toBe("denied 403");
  },
);

test("a token without claims is unknown only if its signature would decide", () => {
  const explain = explaining(SHOP, [tokens("shop/t", "till", "issuer: staff")]);
  const sent = ["opaque", `${new UnsecuredJWT({ iss: "other" }).encode()}x`, `${new UnsecuredJWT(ANN).encode()}x`];
  const explanations = sent.map((token) => explain({ headers: { authorization: `Bearer ${token}` } }));
  expect(explanations.map(({ outcome }) => outcome)).toEqual(["denied 401", "denied 401", "unknown"]);
  expect(explanations[2].last).toMatchObject({ stage: "jwt", source: { name: "t" } });
  expect(JSON.stringify(explanations)).not.toContain("eyJ");
});

test("a connected proxy refuses every token until its issuer's keys are fetched", () => {
  const plane = planeOf([...SHOP, tokens("shop/t", "till", "issuer: staff")]);
  const status = () => plane.explain({ from: "outside", url: "http://till.shop/", claims: ANN }).status;
  expect(status()).toBeUndefined();
  openAds(plane, "delta", { id: "sidecar~10.1.0.2~till.shop~shop.svc.cluster.local" }).ask("clusters");
  expect(status()).toBe(401);
  plane.keySets.set("jwks https://keys.test", keySet(newKey("one").jwk));
  expect(status()).toBeUndefined();
});

const DOOR = [
  pod("shop/door", "10.1.0.9", "app: door"),
  resource(
    "Gateway",
    "shop/door",
    'selector: { app: door }\nservers: [{ port: { number: 80, name: http, protocol: HTTP }, hosts: ["*"] }]',
  ),
  resource(
    "VirtualService",
    "shop/door",
    `
hosts: ["*"]
gateways: [door]
http:
- match: [{ headers: { "@request.auth.claims.groups": { exact: ops } } }]
  route: [{ destination: { host: till, port: { number: 80 } } }]
- match: [{ headers: { x-user: { exact: bob } } }]
  directResponse: { status: 202 }`,
  ),
];
const OUTSIDE = { from: "outside", via: "shop/door", url: "http://shop.test/" };

test("a gateway routes by claims and by the headers copied from them, which a client cannot forge", () => {
  const explain = explaining(
    [...SHOP, ...DOOR],
    [tokens("shop/t", "door", "issuer: staff, outputClaimToHeaders: [{ header: x-user, claim: sub }]")],
  );
  const requests = [
    { claims: ANN },
    { claims: { iss: "staff", sub: "bob" } },
    { claims: { iss: "staff" }, headers: { "x-user": "bob" } },
    {},
  ];
  expect(requests.map((it) => explain({ ...OUTSIDE, ...it }).outcome)).toEqual([
    "allowed",
    "responded 202",
    "no-route 404",
    "no-route 404",
  ]);
});

test.for([
  [true, "allowed"],
  [false, "denied 403"],
])("with forwardOriginalToken %s at the gateway, a server that needs the token answers %s", ([forward, outcome]) => {
  const rules = [
    tokens("shop/a", "door", `issuer: staff, forwardOriginalToken: ${forward}`),
    tokens("shop/b", "till", "issuer: staff"),
  ];
  expect(explaining([...SHOP, ...DOOR], [...rules, needs("groups", "ops")])({ ...OUTSIDE, claims: ANN }).outcome).toBe(
    outcome,
  );
});

test("a route sees the token that claims stand for, and can remove it", () => {
  const route = (fields) =>
    resource(
      "VirtualService",
      "shop/till",
      `hosts: [till]\nhttp: [{ ${fields}, route: [{ destination: { host: till, port: { number: 80 } } }] }]`,
    );
  const outcome = (fields) =>
    explaining(SHOP, [tokens("shop/t", "till", "issuer: staff"), needs("groups", "ops"), route(fields)])({
      claims: ANN,
    }).outcome;
  expect(outcome("match: [{ headers: { authorization: { prefix: Bearer } } }]")).toBe("allowed");
  expect(outcome("headers: { request: { remove: [authorization] } }")).toBe("denied 403");
});
