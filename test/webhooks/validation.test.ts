import { describe, expect, test } from "vitest";
import {
  ControlPlane,
  formatDiagnostic,
  ownWebhooks,
  readReview,
  validateAdmission,
  withOwnWebhooks,
} from "../../core/index.ts";
import { BAD_REGEX, reviewOf, virtualService } from "./support.ts";

const { settings } = new ControlPlane();
const judge = (object, request?) => validateAdmission(readReview(reviewOf(object, request)) as never, settings);
const update = (oldObject, object, request?) => judge(object, { operation: "UPDATE", oldObject, ...request });

const ALLOWED = { type: "allowed", warnings: [] };
const refusal = (text) => ({ type: "refused", message: expect.stringContaining(text) });
const INVALID = virtualService(BAD_REGEX, { finalizers: ["example.com/keep"] });
const FIELD = "VirtualService shop/cart: spec.http[0].match[0].uri.regex: ";

test("refuses in the words of luff check", () => {
  const { diagnostics } = new ControlPlane().apply({ put: [{ value: INVALID }] });
  expect(judge(INVALID)).toEqual({ type: "refused", message: formatDiagnostic(diagnostics[0]) });
  expect(judge(INVALID)).toEqual(refusal(FIELD));
  expect(judge(virtualService())).toEqual(ALLOWED);
});

test("refuses an invalid security policy, which the server would only close", () => {
  const spec = { rules: [{ from: [{ source: { ipBlocks: ["10.0.0.0/99"] } }] }] };
  const policy = { ...virtualService(), apiVersion: "security.istio.io/v1", kind: "AuthorizationPolicy", spec };
  expect(judge(policy)).toEqual(refusal("spec.rules[0].from[0].source.ipBlocks[0]: "));
});

test.each([
  ["a tag's label", virtualService(BAD_REGEX, { labels: { "istio.io/rev": "stable" } })],
  ["a version that Luff does not know", { ...INVALID, apiVersion: "networking.istio.io/v2" }],
])("%s lets nothing past", (_, object) => {
  expect(judge(object)).toEqual(refusal(FIELD));
  expect(judge({ ...object, spec: virtualService().spec })).toEqual(ALLOWED);
});

test("admits a kind that it does not know, with a warning if the group is the mesh's", () => {
  expect(judge({ ...INVALID, kind: "Novelty" })).toEqual({
    type: "allowed",
    warnings: ["Luff does not support the kind Novelty, so it has no effect"],
  });
  expect(judge({ ...INVALID, apiVersion: "example.com/v1" })).toEqual(ALLOWED);
});

test("warns of what luff check finds in the resource alone, unless its annotation suppresses that", () => {
  const { spec, ...rest } = virtualService();
  const doubtful = (first, annotations = {}) => ({
    ...rest,
    metadata: { ...rest.metadata, annotations },
    spec: { ...spec, http: [{ ...spec.http[0], match: [first] }, ...spec.http] },
  });
  const everything = { uri: { prefix: "/" } };
  const object = doubtful(everything, { "networking.istio.io/exportto": "." });
  const plane = new ControlPlane();
  plane.apply({ put: [{ value: object }] });
  const checked = plane.check().map(formatDiagnostic).join("\n");
  const { warnings } = judge(object) as never as { warnings: string[] };
  expect(warnings).toEqual([expect.stringContaining("spec.http[1]: never"), expect.stringContaining("exportto")]);
  for (const warning of warnings) expect(checked).toContain(warning);
  expect(judge(doubtful(everything, { "galley.istio.io/analyze-suppress": "shadowed-route" }))).toEqual(ALLOWED);
  const narrower = [
    { port: 80 },
    { gateways: ["edge"] },
    { sourceLabels: { a: "b" } },
    { sourceNamespace: "a" },
    { method: { exact: "GET" } },
  ];
  for (const more of narrower) expect(judge(doubtful({ ...everything, ...more }))).toEqual(ALLOWED);
});

test("lists ten faults at most, and none with a control character", () => {
  const headers = Object.fromEntries(Array.from({ length: 25 }, (_, at) => [`h${at}`, { regex: "\u009b(" }]));
  const { message } = judge(virtualService({ match: [{ headers }] })) as never as { message: string };
  expect(message.match(/VirtualService shop/g)).toHaveLength(10);
  expect(message).toMatch(/^\P{Cc}+; and 15 more$/u);
});

describe("a resource that is stored and invalid", () => {
  const edited = (metadata) => ({ ...INVALID, metadata: { ...INVALID.metadata, ...metadata } });

  test.each([{ finalizers: [] }, { labels: { team: "a" } }])("may be given %j, and is told of", (metadata) => {
    const warnings = [expect.stringContaining(`still invalid: ${FIELD}`)];
    expect(update(INVALID, edited(metadata))).toEqual({ type: "allowed", warnings });
  });

  test("may be corrected, deleted, or given a status", () => {
    expect(update(INVALID, virtualService())).toEqual(ALLOWED);
    expect(judge(INVALID, { operation: "DELETE", object: null, oldObject: INVALID })).toEqual(ALLOWED);
    expect(update(virtualService(), INVALID, { subResource: "status" })).toEqual(ALLOWED);
  });

  test("may not be edited into another invalid one, nor moved to this revision", () => {
    expect(update(INVALID, virtualService({ ...BAD_REGEX, timeout: "1s" }))).toEqual(refusal(FIELD));
    expect(update(edited({ labels: { "istio.io/rev": "old" } }), INVALID)).toEqual(refusal(FIELD));
    expect(update(INVALID, { ...INVALID, hosts: [] })).toEqual(refusal(": hosts: "));
  });

  test("may lose its finalizer however deeply it nests", () => {
    const deep = () => ({ ...INVALID, spec: JSON.parse(`${'{"a":'.repeat(9000)}1${"}".repeat(9000)}`) });
    expect(judge(deep()).type).toBe("refused");
    expect(update(deep(), { ...deep(), metadata: virtualService().metadata }).type).toBe("allowed");
  });
});

test("a control plane keeps only Istio's webhooks, of its revision, that lead to its namespace or a URL", () => {
  const webhooks = [
    { name: "rev.validation.istio.io", clientConfig: { service: { namespace: "istio-system" } } },
    { name: "sidecar-injector.istio.io", clientConfig: {} },
    { name: "validation.istio.io", clientConfig: { service: { namespace: "other-mesh" } } },
    { name: "policy.example.com", clientConfig: { service: { namespace: "istio-system" } } },
  ];
  const configuration = { metadata: { name: "all", labels: { "istio.io/rev": "luff" } }, webhooks };
  expect(ownWebhooks(configuration, { namespace: "istio-system", revision: "luff" })).toEqual(webhooks.slice(0, 2));
  expect(ownWebhooks(configuration, { namespace: "istio-system", revision: "default" })).toEqual([]);
  const closed = withOwnWebhooks(configuration, { namespace: "istio-system", revision: "luff" }, (it) => ({
    ...it,
    failurePolicy: "Fail",
  }));
  expect(closed.webhooks?.map((it) => it.failurePolicy)).toEqual(["Fail", "Fail", undefined, undefined]);
});
