import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { ingest, locate, parseManifests } from "../../core/ingest/index.ts";
import { DEFAULT_SETTINGS } from "../../core/model/facts.ts";
import { factsOf, read, resource, TO_TILL, withRoute, withSpec } from "./read.ts";

const pod = (name) => ({ apiVersion: "v1", kind: "Pod", metadata: { name } });
const yaml = (name) => `apiVersion: v1\nkind: Pod\nmetadata:\n  name: ${name}\n`;
const json = (value) => JSON.stringify(value, null, "\t");
const list = (...items) => ({ apiVersion: "v1", kind: "List", items });

describe("the forms of a file", () => {
  test.each([
    ["several documents", `${yaml("a")}---\n${yaml("b")}`],
    ["empty documents and comments", `---\n# none\n--- # a\n${yaml("a")}---\n---  \n${yaml("b")}...\n---`],
    ["CRLF and byte order marks", `\uFEFF${yaml("a")}---\n\uFEFF${yaml("b")}`.replaceAll("\n", "\r\n")],
    ["concatenated JSON", `\uFEFF${json(pod("a"))}${json(pod("b"))}\n`],
    ["JSON among YAML", `${json(pod("a"))}\n---\n${yaml("b")}`],
    ["a List", json(list(pod("a"), pod("b")))],
    ["nested and empty Lists", json(list(list(pod("a")), { ...list(), items: null }, pod("b")))],
    ["a typed list", "apiVersion: v1\nkind: PodList\nitems:\n- metadata: {name: a}\n- metadata: {name: b}"],
    ["flow YAML", `{apiVersion: v1, kind: Pod, metadata: {name: a}}\n---\n${yaml("b")}`],
    [
      "anchors",
      "kind: List\nitems:\n- &a {apiVersion: v1, kind: Pod, metadata: {name: a}}\n- {<<: *a, metadata: {name: b}}",
    ],
  ])("%s", (_, text) => {
    expect(factsOf(text).workloads.map(({ id }) => id)).toEqual(["Pod/default/a", "Pod/default/b"]);
  });

  test("the given namespace is for resources that name none, and not for cluster-wide kinds", () => {
    const text = `${yaml("a")}---\n${resource("Pod", "")}---\napiVersion: v1\nkind: Node\nmetadata: {name: n1}`;
    const { documents } = parseManifests(text, { namespace: "web" });
    expect(documents.map((each) => ingest(each, DEFAULT_SETTINGS).ref.namespace)).toEqual(["web", "shop", ""]);
  });

  test.each([
    ["Helm values", "replicas: 2\nkind: Deployment\nimage: {tag: v1}"],
    ["a Helm chart", "apiVersion: v2\nname: shop"],
    ["a kustomization", "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nresources: [a.yaml]"],
    ["a JSON patch", "- {op: remove, path: /spec}"],
    ["plain text", "hello"],
    ["a Secret", "apiVersion: v1\nkind: Secret\nmetadata: {name: a}"],
    ["another ConfigMap", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {mesh: '['}"],
    ["Knative's Service", "apiVersion: serving.knative.dev/v1\nkind: Service\nmetadata: {name: a}"],
    ["a kind named like a built-in property", "apiVersion: constructor/v1\nkind: __proto__\nmetadata: {name: a}"],
  ])("%s is skipped", (_, text) => expect(factsOf(text)).toEqual({}));
});

// The expected values are what `kubectl label --local -o json` prints.
test.each([
  ["[y, Yes, on, Off, n, NO, tRue]", [true, true, true, false, false, false, "tRue"]],
  ["[~, Null, nULL]", [null, null, "nULL"]],
  ["[010, 0o10, 08, 0X1f, -0b11, 1_000, -010, +1]", [8, 8, 8, 31, -3, 1000, -8, 1]],
  ["[1e3, .5, 1., 09.5, 1e, 1e400, _1, 1:20]", [1000, 0.5, 1, 9.5, "1e", "1e400", "_1", "1:20"]],
  ["[2001-01-01, 2001-01-01T00:00:00Z, =, <<]", ["2001-01-01", "2001-01-01T00:00:00Z", "=", "<<"]],
  ["[!foo 12, !!binary aGk=, !!str 1, !!timestamp 2001-01-01, !x {a: 1}]", ["12", "hi", "1", "2001-01-01", { a: 1 }]],
  ["[fd00::, a: b, c::]", ["fd00::", { a: "b" }, "c::"]],
  ["{y: 1, 010: 2}", { true: 1, 8: 2 }],
  [
    "[&b {p: 1, q: 1}, {p: 2, <<: *b, q: 2}]",
    [
      { p: 1, q: 1 },
      { p: 1, q: 2 },
    ],
  ],
  ["{<<: [{p: 1}, {p: 2, q: 2}], <<: {r: 3}}", { p: 1, q: 2, r: 3 }],
  ["{<<: {8080: a, 9090: b}, 8080: c}", { 8080: "c", 9090: "b" }],
  ['{!!merge "<<": {p: 1}}', { p: 1 }],
  ["[&x {b: &x 1}, *x]", [{ b: 1 }, 1]],
  ['{"<<": x}', { "<<": "x" }],
  ['[!!int "3", !!bool "on", !!null "", !!float 1, ! 1]', [3, true, null, 1, "1"]],
  ['\n  a: [\n  1,\n2\n]\n  b: "x\ny"', { a: [1, 2], b: "x y" }],
])("%j reads as in kubectl", (written, value) => {
  expect(parseManifests(`value: ${written}\n`)).toMatchObject({ documents: [{ value: { value } }], diagnostics: [] });
});

describe("faults in the text", () => {
  test("each names its line, and the other documents are still read", () => {
    const { errors, facts } = read(`a: b: c\n---\n${yaml("a")}---\nx: 1\n\ty: 2\n---\n${json(pod("b"))}\n{"a":\n}}`);
    expect(errors.map((error) => error.split(": ")[0])).toEqual(["f.yaml:1", "f.yaml:9", "f.yaml:18"]);
    expect(facts.workloads[0].id).toBe("Pod/default/a");
  });

  test("a truncated JSON object is an error", () => {
    expect(read(`${json(pod("a"))}\n${json(pod("b")).slice(0, -2)}`).errors).toEqual([
      expect.stringContaining("not valid"),
    ]);
  });

  test.each(["x: {{ .Values.x }}\ny: 1", "{{- if .Values.x }}\ny: 1\n{{- end }}", "x: {{ a }}-b"])(
    "%j is named as a template",
    (lines) => {
      expect(read(`${yaml("a")}${lines}\n`).errors).toEqual([
        expect.stringMatching(/^f.yaml:5: .* unrendered template/),
      ]);
    },
  );

  test("a repeated key takes its last value, with a warning", () => {
    const { warnings, facts } = read(`${yaml("a")}  name: b\n`);
    expect(warnings).toEqual(["f.yaml:5: this key is repeated; as with kubectl, only its last value counts"]);
    expect(facts.workloads[0].id).toBe("Pod/default/b");
  });

  test("a key that only a merge has given is not repeated, and one that is written on both sides of it is", () => {
    expect(read("a: 1\n<<: {b: 2}\nb: 3").warnings).toEqual([]);
    expect(read("a: 1\n<<: {a: 2}\na: 3").warnings).toEqual([expect.stringMatching(/^f.yaml:3: this key is repeated/)]);
  });

  test.each([
    ["b: !!int x", "this is no !!int"],
    ["<<: x", "<< takes a mapping or a list of mappings"],
    ["b: *hunter2", "unidentified alias"],
    ["[b]: 1", "a key must be text, not a list or a mapping"],
  ])("%j is refused at its line", (line, reason) => {
    expect(read(`a: 1\n${line}\n`).errors).toEqual([`f.yaml:2: not valid YAML or JSON: ${reason}`]);
  });

  test("the key __proto__ is a key like any other", () => {
    const [{ value }] = parseManifests("__proto__: {a: 1}\nb: {<<: {__proto__: {a: 1}}}").documents;
    expect(JSON.stringify(value)).toBe('{"__proto__":{"a":1},"b":{"__proto__":{"a":1}}}');
  });

  const doubling = Array.from({ length: 40 }, (_, n) => `k${n + 1}: &a${n + 1} [*a${n}, *a${n}]`).join("\n");
  test.each([
    ["aliases that double", `k0: &a0 x\n${doubling}`, "aliases expand to more than 8 MiB"],
    ["an alias of itself", "a: &a [*a]", "nested more than 100 levels"],
    ["deep YAML", `a: ${"[".repeat(200)}${"]".repeat(200)}`, "nested more than 100 levels"],
    ["deep JSON", `{"a": ${"[".repeat(1e5)}${"]".repeat(1e5)}}`, "nested more than 100 levels"],
  ])("%s are refused", (_, text, message) => {
    expect(read(text).diagnostics).toMatchObject([{ code: "limit", message: expect.stringContaining(message) }]);
  });

  test("control characters never reach the terminal", () => {
    const { errors } = read('apiVersion: v1\nkind: Pod\nmetadata: {name: "a\\e[2J\\n\\x9b\\u202e"}');
    expect(errors).toEqual([
      expect.stringMatching(/^f\.yaml:3: Pod default\/a\\u001b\[2J\\u000a\\u009b\\u202e: [ -~]+$/),
    ]);
  });
});

describe("lines", () => {
  const text = `# routes
---
kind: List
items:
- {apiVersion: v1, kind: Pod, metadata: {name: a}}
- apiVersion: networking.istio.io/v1
  kind: VirtualService
  metadata:
    name: till
    labels:
      app.kubernetes.io/name: till
  spec:
    http:
    - name: first
    -
      name: second
`;
  test.each([
    [undefined, 6],
    ["spec.http", 13],
    ["spec.http[0]", 14],
    ["spec.http[1].name", 16],
    ["spec.http[1].absent[3]", 16],
    ['metadata.labels["app.kubernetes.io/name"]', 11],
  ])("%s is on line %d", (field, line) => {
    const origin = { kind: "VirtualService", namespace: "default", name: "till", field };
    for (const form of [text, text.replaceAll("\n", "\r\n")]) {
      const [, document] = parseManifests(form, { file: "f.yaml" }).documents;
      expect(locate(document, origin)).toEqual({ ...origin, file: "f.yaml", line });
    }
  });

  test("JSON has lines too", () => {
    const { errors } = read(`${json(pod("a"))}\n${json({ ...pod("b"), status: { podIP: "10.1" } })}`);
    expect(errors).toEqual(['f.yaml:15: Pod default/b: status.podIP: must be an IP address, not "10.1"']);
  });

  test("a bare value has none", () => {
    const { diagnostics } = ingest({ value: pod("A") }, DEFAULT_SETTINGS);
    expect(diagnostics[0].source).toStrictEqual({
      kind: "Pod",
      namespace: "default",
      name: "A",
      field: "metadata.name",
    });
  });
});

test("any value in any place gives facts or errors, never both and never an exception", async () => {
  const samples = [
    withRoute(`${TO_TILL}, match: [{headers: {a: {exact: b}}}], headers: {request: {set: {a: b}}}, timeout: 1s`),
    withSpec("DestinationRule", "host: a, subsets: [{name: a, trafficPolicy: {loadBalancer: {simple: RANDOM}}}]"),
    withSpec("ServiceEntry", "hosts: [a.b], resolution: DNS, ports: [{name: a, number: 1}], endpoints: [{address: c}]"),
    withSpec("Sidecar", "egress: [{port: {number: 80, protocol: HTTP}, bind: 0.0.0.0, hosts: [./*]}]"),
    withSpec("Service", "selector: {a: b}, ports: [{port: 80, targetPort: http}]"),
    withSpec("Pod", "containers: [{ports: [{name: a, containerPort: 1}]}]", "labels: {a: b}"),
  ];
  const places = (value) =>
    typeof value === "object" ? Object.keys(value).flatMap((key) => [[value, key], ...places(value[key])]) : [];
  const property = fc.property(fc.constantFrom(...samples), fc.nat(), fc.jsonValue(), (text, choice, junk) => {
    const [document] = parseManifests(text).documents;
    const all = places(document.value);
    const [parent, key] = all[choice % all.length];
    parent[key] = junk;
    const { facts = {}, diagnostics = [] } = ingest(document, DEFAULT_SETTINGS) ?? {};
    expect(diagnostics.some(({ severity }) => severity === "error") && Object.keys(facts).length > 0).toBe(false);
  });
  await fc.assert(property, { seed: 1, numRuns: 3000 });
});
