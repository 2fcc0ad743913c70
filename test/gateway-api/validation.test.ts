import { describe, expect, test } from "vitest";
import { DEFAULT_SETTINGS } from "../../core/model/facts.ts";
import { ingest, parseManifests } from "../../core/ingest/index.ts";
import { SCHEMA_CASES } from "./schema-cases.ts";
import { api, gateway, TO_TILL } from "./support.ts";

const read = (text, more = {}) => ingest({ ...parseManifests(text).documents[0]!, ...more }, DEFAULT_SETTINGS)!;
const fields = (severity, text, more?) =>
  read(text, more).diagnostics.flatMap((it) => (it.severity === severity ? it.source.field : []));

test.each(SCHEMA_CASES.map(([text, field]) => ({ text, field, spec: text.split("spec:")[1]!.slice(0, 150) })))(
  "$spec is wrong at $field",
  ({ text, field }) => expect(fields("error", text)).toEqual(field ? [field] : []),
);

describe("a file gives what the API server's defaults would", () => {
  const PARENT = "group: gateway.networking.k8s.io, kind: Gateway";
  const ROOT = "matches: [{ path: { type: PathPrefix, value: / } }]";
  test.each([
    ["HTTPRoute", "parentRefs: [{ name: a }]", `parentRefs: [{ name: a, ${PARENT} }], rules: [{ ${ROOT} }]`],
    [
      "HTTPRoute",
      `rules: [{ ${TO_TILL}, filters: [{ type: CORS, cors: {} }] }, { filters: [{ type: RequestRedirect, requestRedirect: {} }] }]`,
      `rules: [{ ${ROOT}, backendRefs: [{ group: "", kind: Service, name: till, port: 80, weight: 1 }],
        filters: [{ type: CORS, cors: { maxAge: 5 } }] },
        { ${ROOT}, filters: [{ type: RequestRedirect, requestRedirect: { statusCode: 302 } }] }]`,
    ],
    [
      "Gateway",
      `gatewayClassName: a, addresses: [{ value: 192.0.2.1 }], allowedListeners: {},
        listeners: [{ name: a, port: 1, protocol: TLS, tls: { certificateRefs: [{ name: a }] } }]`,
      `gatewayClassName: a, addresses: [{ type: IPAddress, value: 192.0.2.1 }], allowedListeners: { namespaces: { from: None } },
        listeners: [{ name: a, port: 1, protocol: TLS, allowedRoutes: { namespaces: { from: Same } },
          tls: { mode: Terminate, certificateRefs: [{ group: "", kind: Secret, name: a }] } }]`,
    ],
  ])("%s %s", (kind, short, whole) => {
    const { facts } = read(api(kind, "edge/a", short));
    expect(facts).not.toEqual({});
    expect(facts).toStrictEqual(read(api(kind, "edge/a", whole)).facts);
  });
});

test("a TLSRoute needs no hostnames as v1alpha2, nor from a cluster, which serves those as v1", () => {
  const text = api("TLSRoute", "edge/a", `rules: [{ ${TO_TILL} }]`);
  expect(fields("error", text.replace("/v1", "/v1alpha2"))).toEqual([]);
  expect(fields("error", text, { discovered: true })).toEqual([]);
});

test("what has no effect is a warning", () => {
  expect(fields("warning", api("HTTPRoute", "edge/a", "rules: [{ sessionPersistence: {}, retry: {} }]"))).toEqual([
    "spec.rules[0].sessionPersistence",
  ]);
  const selector = "{ from: Selector, selector: { matchExpressions: [{ key: a, operator: In }] } }";
  const text = gateway(undefined, `allowedListeners: { namespaces: ${selector} }`);
  expect(fields("warning", text)).toEqual(["spec.allowedListeners.namespaces.selector"]);
  expect(read(text).facts.apiGateways![0]!.listenerSets).toBe("None");
});

test("a field of newer CRDs refuses a file, and only warns in a cluster", () => {
  const text = api("HTTPRoute", "edge/a", "rules: [{ novelty: true }]");
  expect(fields("error", text)).toEqual(["spec.rules[0].novelty"]);
  expect(fields("warning", text, { discovered: true })).toEqual(["spec.rules[0].novelty"]);
  expect(read(text, { discovered: true }).facts.apiRoutes).toHaveLength(1);
});

test("a misspelt terminate mode is a warning", () => {
  const tls = "{ certificateRefs: [{ name: a }], options: { gateway.istio.io/tls-terminate-mode: mutual } }";
  expect(fields("warning", gateway(`{ name: a, port: 1, protocol: HTTPS, tls: ${tls} }`))).toEqual([
    "spec.listeners[0].tls.options",
  ]);
});
