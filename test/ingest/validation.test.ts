import { describe, expect, test } from "vitest";
import { factsOf, read, TO_TILL, withPolicy, withRoute, withSpec } from "./read.ts";

const object = (apiVersion, kind, rest = "", metadata = "") =>
  `apiVersion: ${apiVersion}\nkind: ${kind}\nmetadata: {name: till, namespace: shop, ${metadata}}\n${rest}`;
const policy = (rest) => object("security.istio.io/v1", "AuthorizationPolicy", rest);
const kubernetes = (kind, spec) => object("networking.k8s.io/v1", kind, `spec: {${spec}}`);
const probe = (fields) => withSpec("WorkloadGroup", `template: {}, probe: {${fields}}`);

describe("what the API server and istiod accept", () => {
  test.each([
    ["security.istio.io/v1", "AuthorizationPolicy"],
    ["security.istio.io/v1", "PeerAuthentication"],
    ["security.istio.io/v1", "RequestAuthentication"],
    ["telemetry.istio.io/v1", "Telemetry"],
    ["networking.istio.io/v1alpha3", "EnvoyFilter"],
  ])("in %s, a %s with no spec has an empty one", (apiVersion, kind) => {
    const empty = factsOf(object(apiVersion, kind, "spec: {}"));
    expect(factsOf(object(apiVersion, kind))).toEqual(empty);
    expect(factsOf(object(apiVersion, kind, "spec:\n  # nothing yet"))).toEqual(empty);
  });

  test("a selector's value may have a comma, and then selects no pod in place of closing the namespace", () => {
    const { authorizationPolicies } = factsOf(policy('spec: {selector: {matchLabels: {app: "a,b"}}}'));
    expect(authorizationPolicies).toMatchObject([{ selector: { app: "a,b" } }]);
  });

  test("one CORS item may list several headers", () => {
    const facts = factsOf(withRoute(`${TO_TILL}, corsPolicy: {allowHeaders: ["x-a,x-b"]}`));
    expect(JSON.stringify(facts)).toContain('"headers":["x-a,x-b"]');
  });

  test("distribute wins over failoverPriority", () => {
    const rule = (more) =>
      withPolicy(`loadBalancer: {localityLbSetting: {distribute: [{from: a, to: {b: 100}}], ${more}}}`);
    expect(factsOf(rule("failoverPriority: [rack]"))).toEqual(factsOf(rule("")));
  });

  test("an empty from or to restricts nothing, with a warning", () => {
    const { facts, warnings } = read(policy("spec: {action: DENY, rules: [{from: [], to: []}]}"));
    expect(facts).toEqual(factsOf(policy("spec: {action: DENY, rules: [{}]}")));
    expect(warnings).toEqual([
      expect.stringContaining("spec.rules[0].from: is empty, so the rule matches every caller"),
      expect.stringContaining("spec.rules[0].to: is empty, so the rule matches every operation"),
    ]);
  });
});

test.each([
  ["spec.host", object("networking.istio.io/v1", "DestinationRule")],
  ["metadata.spec", object("security.istio.io/v1", "PeerAuthentication", "", "spec: {mtls: {mode: STRICT}}")],
  ["spec.probe", probe("periodSeconds: 5")],
  ["spec.probe.httpGet.httpHeaders[0].name", probe("httpGet: {port: 80, httpHeaders: [{value: a}]}")],
  ["spec.probe.httpGet.httpHeaders[0].name", probe("httpGet: {port: 80, httpHeaders: [{name: a_b}]}")],
  ["spec.ingressClassName", kubernetes("Ingress", "ingressClassName: Istio")],
  [
    "spec.defaultBackend.service.port.name",
    kubernetes("Ingress", "defaultBackend: {service: {name: till, port: {name: HTTP}}}"),
  ],
  [
    "spec.defaultBackend.service.port.name",
    kubernetes("Ingress", 'defaultBackend: {service: {name: till, port: {name: "80"}}}'),
  ],
  ["spec.tls[0].secretName", kubernetes("Ingress", "tls: [{secretName: bank/site}]")],
  ["spec.controller", kubernetes("IngressClass", "")],
  ["spec.controller", kubernetes("IngressClass", "controller: istio")],
])("what they refuse is refused at %s", (field, text) => {
  expect(read(text).diagnostics).toMatchObject([{ severity: "error", source: { field } }]);
});

describe("a private key that is pasted into a resource", () => {
  const key = JSON.stringify("-----BEGIN PRIVATE KEY-----\nc2VjcmV0\n-----END PRIVATE KEY-----");
  const server = (tls) =>
    withSpec("Gateway", `servers: [{port: {number: 443, name: a, protocol: HTTPS}, hosts: [a.test], tls: {${tls}}}]`);

  test.each([
    ["tls.privateKey", withPolicy(`tls: {mode: MUTUAL, clientCertificate: /a.pem, privateKey: ${key}}`)],
    ["tls.privateKey", server(`mode: SIMPLE, serverCertificate: /a.pem, privateKey: ${key}`)],
    ["spec.trafficPolicy.tls", withPolicy(`tls: ${key}`)],
  ])("at %s is refused, and not repeated", (field, text) => {
    const { errors } = read(text);
    expect(errors).toEqual([expect.stringContaining(`${field}: must be`)]);
    expect(errors[0]).not.toContain("c2VjcmV0");
  });
});

test.each(["*hunter2", "!hunter2!x y", "!hunter2^ y"])("the unquoted password %s is not repeated", (word) => {
  const { errors } = read(object("v1", "Secret", `stringData:\n  password: ${word}\n`));
  expect(errors).toEqual([expect.stringContaining("not valid YAML")]);
  expect(errors[0]).not.toContain("hunter2");
});
