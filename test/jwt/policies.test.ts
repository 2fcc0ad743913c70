import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { ControlPlane, formatDiagnostic, parseManifests } from "../../core/index.ts";
import { meshConfig, planeOf, pod, put, rendered } from "../support/mesh.ts";
import { ALGORITHMS, filterOf, keySet, kidsOf, newKey, policy, providersOf, TILL } from "./support.ts";

const [one, two] = [newKey("one"), newKey("two")];
const jwksUri = "https://keys.corp.test/jwks";
const withRules = (...jwtRules) => planeOf([...TILL, policy("shop/jwt", { jwtRules })]);
const judge = (rule) =>
  new ControlPlane().apply({ put: parseManifests(policy("shop/jwt", { jwtRules: [rule] })).documents });

describe("which policies apply", () => {
  const issuing = (id, rest = {}) => policy(id, { ...rest, jwtRules: [{ issuer: id, jwksUri }] });
  const selecting = (app) => ({ selector: { matchLabels: { app } } });
  const issuers = (plane, id) => providersOf(plane, id).map(({ issuer }) => issuer);

  test("the namespace's and the root's accumulate, and those with targets are ignored", () => {
    const plane = planeOf([
      ...TILL,
      pod("istio-system/tool", "10.1.0.9"),
      issuing("shop/all"),
      issuing("shop/till", selecting("till")),
      issuing("shop/cart", selecting("cart")),
      issuing("shop/targets", { targetRefs: [{ kind: "Service", name: "till" }] }),
      issuing("shop/target", { targetRef: { group: "gateway.networking.k8s.io", kind: "Gateway", name: "edge" } }),
      issuing("bank/all"),
      issuing("istio-system/all"),
      issuing("istio-system/till", selecting("till")),
    ]);
    expect(issuers(plane)).toEqual(["istio-system/all", "istio-system/till", "shop/all", "shop/till"]);
    expect(issuers(plane, "istio-system/tool")).toEqual(["istio-system/all"]);
    put(plane, [meshConfig("rootNamespace: bank")]);
    expect(issuers(plane)).toEqual(["bank/all", "shop/all", "shop/till"]);
  });

  test("a policy with no rules adds no filter, and outbound traffic never has one", () => {
    expect(filterOf(withRules())).toBeUndefined();
    const { virtualInbound, ...outbound } = rendered(withRules({ jwksUri }), "shop/till").listeners;
    expect(JSON.stringify(virtualInbound)).toContain("jwt_authn");
    expect(JSON.stringify(outbound)).not.toContain("jwt_authn");
  });
});

test("every field of a rule reaches the filter", () => {
  const plane = withRules({
    issuer: "staff",
    audiences: ["till"],
    jwks: keySet(one.jwk),
    fromHeaders: [{ name: "x-token", prefix: "Token " }],
    fromParams: ["token"],
    fromCookies: ["session"],
    forwardOriginalToken: true,
    outputPayloadToHeader: "x-payload",
    outputClaimToHeaders: [{ header: "x-user", claim: "user.name" }],
    spaceDelimitedClaims: ["scope", "roles"],
  });
  const { providers, rules, bypassCorsPreflight } = filterOf(plane).typedConfig;
  expect(providers).toEqual({
    "origins-0": {
      issuer: "staff",
      audiences: ["till"],
      localJwks: { inlineString: expect.stringContaining(one.jwk.x) },
      fromHeaders: [{ name: "x-token", valuePrefix: "Token " }],
      fromParams: ["token"],
      fromCookies: ["session"],
      forward: true,
      forwardPayloadHeader: "x-payload",
      claimToHeaders: [{ headerName: "x-user", claimName: "user.name" }],
      payloadInMetadata: "payload",
      normalizePayloadInMetadata: { spaceDelimitedClaims: ["permission", "roles", "scope"] },
    },
  });
  const requirements = [{ providerName: "origins-0" }, { allowMissing: {} }];
  expect(rules).toEqual([{ match: { prefix: "/" }, requires: { requiresAny: { requirements } } }]);
  expect(bypassCorsPreflight).toBe(true);
});

describe("key sets", () => {
  const served = (jwks) => providersOf(withRules({ issuer: "staff", jwks }))[0].localJwks.inlineString;

  test.each(ALGORITHMS)("of a private %s key, only the public members are served", (alg) => {
    const { jwk, privateKey } = newKey("k", alg);
    const jwks = JSON.stringify({ note: "a", keys: [{ ...jwk, ...privateKey.export({ format: "jwk" }), x5c: ["b"] }] });
    expect(JSON.parse(served(jwks))).toEqual({ keys: [jwk] });
    expect(judge({ issuer: "staff", jwks }).diagnostics).toMatchObject([
      { message: expect.stringContaining("is a private key") },
    ]);
  });

  test("order, repeats, padding, the base64 alphabet and leading zeros change no byte", () => {
    const { jwk } = newKey("rsa", "RS256");
    const n = Buffer.concat([Buffer.of(0), Buffer.from(jwk.n, "base64url")]).toString("base64");
    const reversed = Object.fromEntries(Object.entries(two.jwk).toReversed());
    const messy = `\uFEFF${keySet(reversed, { ...jwk, n }, one.jwk, two.jwk)}\r\n`;
    expect(served(messy)).toBe(served(keySet(one.jwk, two.jwk, jwk)));
  });

  test.each([
    [{ kty: "oct", k: "c2VjcmV0" }, "shared secret"],
    [{ ...two.jwk, y: one.jwk.y }, "not a point on P-256"],
    [{ ...two.jwk, alg: "ES384" }, "crv and alg"],
    [{ ...two.jwk, use: "enc" }, "for encryption"],
    [{ ...two.jwk, kid: "\ud800" }, "kid"],
    [{ kty: "RSA", n: "AQAB", e: "AQAB" }, "modulus"],
    [null, "kty"],
  ])("an unusable key is left out, with a warning: %#", (key, why) => {
    const jwks = keySet(key, one.jwk);
    expect(served(jwks)).toBe(served(keySet(one.jwk)));
    const warning = { severity: "warning", message: expect.stringContaining(why) };
    expect(judge({ issuer: "staff", jwks })).toMatchObject({ accepted: true, diagnostics: [warning] });
  });

  test("with no keys, the one served is a point made from a hash", () => {
    const x = createHash("sha256").update("nobody").digest("base64url");
    expect(JSON.parse(served(keySet())).keys).toMatchObject([{ kty: "EC", x }]);
  });

  test("fetched keys are an input, which a malformed document leaves alone", () => {
    const plane = withRules({ jwksUri });
    const [{ id }] = plane.keySets.watch(() => {}).get();
    expect(kidsOf(plane)).toEqual([]);
    plane.keySets.set(id, keySet(two.jwk, { kty: "oct", kid: "secret", k: "c2VjcmV0" }, one.jwk));
    expect(plane.keySets.set(id, "<html>")).toContain("is not a JSON Web Key Set");
    expect(kidsOf(plane)).toEqual(["one", "two"]);
    plane.keySets.forget(id);
    expect(kidsOf(plane)).toEqual([]);
  });

  test("the watch names each source once, and wakes only for policies", () => {
    const plane = withRules({ jwksUri }, { jwks_uri: jwksUri, timeout: "9s" }, { issuer: "https://id.corp.test/" });
    const wake = vi.fn<() => void>();
    const watch = plane.keySets.watch(wake);
    expect(watch.get()).toMatchObject([
      { type: "discovery", url: "https://id.corp.test/.well-known/openid-configuration", timeout: 5000 },
      { type: "jwks", url: jwksUri, timeout: 9000 },
    ]);
    put(plane, [pod("shop/other", "10.1.0.2")]);
    expect(wake).not.toHaveBeenCalled();
    put(plane, TILL, { prune: true });
    expect(wake).toHaveBeenCalledOnce();
    expect(watch.get()).toEqual([]);
  });
});

test.each([
  [{ audiences: ["till"] }, "must have one of issuer, jwksUri"],
  [{ jwksUri, jwks: keySet() }, "jwks: cannot be set together with jwksUri"],
  [{ jwksUri: "ftp://user:hunter2@keys.corp.test" }, "jwksUri: must be an http:// or https:// URL"],
  [{ issuer: "staff", jwks: '{"keys": [{"d": "hunter2"' }, "jwks: is not a JSON Web Key Set"],
  [{ issuer: "staff", jwks: keySet(...Array(257).fill(one.jwk)) }, "jwks: has more than 256 keys"],
  [{ jwksUri, fromHeaders: [{ name: "x-token", prefix: "a\nb" }] }, "prefix: must be one line"],
  [{ jwksUri, outputPayloadToHeader: "a\nb" }, "outputPayloadToHeader: must be an HTTP header name"],
])("an invalid rule is refused, and no secret is quoted: %#", (rule, why) => {
  const { accepted, diagnostics } = judge(rule);
  const text = diagnostics.map(formatDiagnostic).join("\n");
  expect(accepted).toBe(false);
  expect(text).toContain(why);
  expect(text).not.toContain("hunter2");
});

const { ISTIO_SRC = "" } = process.env;

describe.skipIf(!ISTIO_SRC)("Istio's validation cases (needs ISTIO_SRC)", () => {
  const outcomes = (name) =>
    parseManifests(readFileSync(join(ISTIO_SRC, "pkg/config/validation/testdata/crds", name), "utf8")).documents.map(
      ({ value: { _err, ...value } }) => ({
        name: value.metadata.name,
        ...new ControlPlane().apply({ put: [{ value }] }),
      }),
    );

  test("the valid one is accepted", () => {
    expect(outcomes("reqauth-valid.yaml")).toMatchObject([{ accepted: true, diagnostics: [] }]);
  });

  test("all 20 invalid ones are refused, for a fault in the spec", () => {
    const refused = outcomes("reqauth-invalid.yaml").filter(
      ({ accepted, diagnostics }) => !accepted && diagnostics.every(({ source }) => source.field.startsWith("spec")),
    );
    expect(refused).toHaveLength(20);
  });
});
