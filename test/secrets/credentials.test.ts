import { rootCertificates } from "node:tls";
import { expect, test } from "vitest";
import { credentialEssentials, credentialsNamedBy, ControlPlane, formatDiagnostic } from "../../core/index.ts";
import { checkKeyPair, checkRoots } from "../../core/identity/credentials.ts";
import { ingest } from "../../core/ingest/index.ts";
import { DEFAULT_SETTINGS } from "../../core/model/facts.ts";
import { base64, keyPairs, secret, tlsSecret } from "./support.ts";

const { good, bad, root, crl } = keyPairs();
const pair = good["RSA"];
const read = (value) => ingest({ value }, DEFAULT_SETTINGS);
const rowOf = (value) => read(value).facts.secrets?.[0];

test.each(Object.keys(good))("a key pair is usable: %s", (name) => {
  const { chain, key, staple } = checkKeyPair(good[name]);
  expect(chain).toMatch(/^(-----BEGIN CERTIFICATE-----\n[^-]+-----END CERTIFICATE-----\n)+$/);
  expect(key).toMatch(/^-----BEGIN [A-Z ]*PRIVATE KEY-----\n[^-]+-----END [A-Z ]*PRIVATE KEY-----\n$/);
  expect(staple).toBe(good[name].staple);
});

test.each(Object.keys(bad))("a key pair is not usable: %s", (name) => {
  expect(checkKeyPair(bad[name][0])).toContain(bad[name][1]);
});

test("a staple that is damaged or about another certificate is left out", () => {
  for (const staple of [base64("junk"), good.stapled.staple]) expect(checkKeyPair({ ...pair, staple })).toEqual(pair);
});

test("roots keep their revocation lists, and lose a private key pasted among them", () => {
  expect(checkRoots({ certificates: root + pair.key + crl, crl })).toEqual({ certificates: root + crl, crl });
  expect(checkRoots({ certificates: pair.key })).toContain("not PEM");
  expect(checkRoots({ certificates: root, crl: root })).toContain("the revocation list is not PEM");
});

test("every public root is usable", () => {
  expect(checkRoots({ certificates: rootCertificates.join("\n") })).toHaveProperty("certificates");
});

test("the generic keys win over Kubernetes' own, and stringData over data", () => {
  const data = { cert: "a", key: "b", "tls.crt": "c", "tls.key": "d", cacert: "e", "ca.crt": "f", "ca.crl": "g" };
  expect(rowOf(secret("shop/a", data, { stringData: { key: "h" } }))).toMatchObject({
    keyPair: { chain: "a", key: "h" },
    roots: { certificates: "e" },
  });
  expect(rowOf(secret("shop/a", { ...data, key: "", cacert: "" }))).toMatchObject({
    keyPair: { chain: "c", key: "d" },
    roots: { certificates: "f", crl: "g" },
  });
});

test("registry logins come only from a Secret of that type", () => {
  const logins = (type) => rowOf(secret("shop/a", { ".dockerconfigjson": "{}" }, { type })).registryLogins;
  expect([logins("kubernetes.io/dockerconfigjson"), logins("Opaque")]).toEqual(["{}", undefined]);
});

test("nothing is kept of what no proxy could use", () => {
  const password = secret("shop/a", { key: "hunter2", password: "hunter2" });
  expect(read(password)).toMatchObject({ facts: {}, diagnostics: [] });
  expect(credentialEssentials("Secret", password)).toBeUndefined();
  const mixed = tlsSecret("shop/a", pair, { password: "hunter2" });
  const kept = credentialEssentials("Secret", { ...mixed, metadata: { ...mixed.metadata, annotations: { a: "b" } } });
  expect(kept).toEqual(tlsSecret("shop/a", pair));
  expect(rowOf(kept)).toEqual(rowOf(mixed));
});

test("a tenant's ConfigMap of roots cannot carry settings for the mesh", () => {
  const object = { metadata: { name: "istio-x", namespace: "shop" }, data: { "ca.crt": root, mesh: "trustDomain: a" } };
  expect(Object.keys(read(credentialEssentials("ConfigMap", object)).facts)).toEqual(["secrets"]);
});

test.each([
  ["data: { tls.crt: hunter2!, tls.key: YQ== }", 'data["tls.crt"]: must be base64; plain text belongs in stringData'],
  ["stringData: { tls.crt: a, tls.key: 73310042 }", 'stringData["tls.key"]: must be a string'],
  ["data: hunter2\nstringData: { ca.crt: a }", "data: must be a mapping"],
  ["stringData: { tls.crt: a }\ntls.key: hunter2", '["tls.key"]: unknown field'],
])("an error names the field and not its value: %s", (body, message) => {
  const { diagnostics } = new ControlPlane().applyText(`apiVersion: v1\nkind: Secret\nmetadata: { name: a }\n${body}`);
  expect(diagnostics.map(formatDiagnostic)).toEqual([expect.stringContaining(message)]);
  expect(JSON.stringify(diagnostics)).not.toMatch(/hunter2|7331/);
});

test("the credentials that a resource names", () => {
  const spec = {
    servers: [{ tls: { credentialNames: ["a"], caCertCredentialName: "configmap://bank/b" } }],
    listeners: [{ tls: { certificateRefs: [{ name: "c" }, { name: "d", namespace: "bank" }] } }],
    validation: { caCertificateRefs: [{ kind: "ConfigMap", name: "e" }] },
  };
  expect(credentialsNamedBy({ metadata: { name: "x", namespace: "shop" }, spec })).toEqual([
    "Secret/*/a",
    "Secret/*/a-cacert",
    "ConfigMap/bank/b",
    "Secret/shop/c",
    "Secret/bank/d",
    "ConfigMap/shop/e",
  ]);
});
