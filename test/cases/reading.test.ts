import { expect, test } from "vitest";
import { formatDiagnostic, parseCases } from "../../core/library.ts";

const faultsOf = (text) => {
  const { cases, diagnostics } = parseCases(text, { file: "cases.yaml" });
  expect(cases).toEqual([]);
  return diagnostics.map(formatDiagnostic);
};

const one = (fields) => `cases:\n  - from: shop/web\n    url: http://cart/\n    ${fields}\n`;

test("a case takes what it lacks from the defaults, and adds to their headers whatever their case", () => {
  const { cases, diagnostics } = parseCases(
    `defaults:
  from: shop/web
  headers: { X-Team: red, accept: text/html }
cases:
  - url: http://cart/
    expect: allowed
  - name: another team
    from: shop/admin
    url: http://cart/
    headers: { x-TEAM: [blue, green] }
    expect: 403
`,
    { file: "cases.yaml" },
  );
  expect(diagnostics).toEqual([]);
  expect(cases).toEqual([
    {
      name: "GET http://cart/ from shop/web, x-team: red, accept: text/html",
      request: { from: "shop/web", url: "http://cart/", headers: { "x-team": "red", accept: "text/html" } },
      expect: { verdict: ["allowed"] },
      file: "cases.yaml",
      line: 5,
    },
    {
      name: "another team",
      request: {
        from: "shop/admin",
        url: "http://cart/",
        headers: { "x-team": ["blue", "green"], accept: "text/html" },
      },
      expect: { status: 403 },
      file: "cases.yaml",
      line: 7,
    },
  ]);
});

test("lists of callers, methods and URLs give a case for each combination", () => {
  const text =
    "cases: [{ name: shut, from: [a/b, a/c], method: [PUT, POST], url: [http://d/, http://e/], expect: denied }]";
  const names = parseCases(text).cases.map(({ name }) => name);
  expect(new Set(names).size).toBe(8);
  expect(names).toContain("shut: POST http://e/ from a/c");
});

test("a gateway implies an outside client, and a credential stays out of a case's name", () => {
  const text = "cases: [{ via: a/edge, url: http://d/, headers: { Authorization: Bearer abc }, expect: denied }]";
  expect(parseCases(text).cases).toMatchObject([
    {
      name: "GET http://d/ from outside via a/edge, authorization: (hidden)",
      request: { from: "outside", headers: { authorization: "Bearer abc" } },
    },
  ]);
});

test("a case's own gateway overrides the default caller", () => {
  const text = "{ defaults: { from: a/web }, cases: [{ via: a/edge, url: http://d/, expect: denied }] }";
  expect(parseCases(text).cases).toMatchObject([{ request: { from: "outside", via: "a/edge" } }]);
});

test("a file saved on Windows, with several documents, anchors or as JSON, reads the same", () => {
  const clean = parseCases(one("expect: denied")).cases.map(({ request }) => request);
  const requestsIn = (text) => parseCases(text).cases.map(({ request }) => request);
  expect(clean).toHaveLength(1);
  expect(requestsIn(`\ufeff${one("expect: denied").replaceAll("\n", "\r\n")}`)).toEqual(clean);
  expect(requestsIn(JSON.stringify({ cases: [{ ...clean[0], expect: "denied" }] }))).toEqual(clean);
  expect(requestsIn(`---\n${one("expect: denied")}---\n${one("expect: denied")}`)).toEqual([...clean, ...clean]);
  const merged = "cases:\n  - &a { from: shop/web, url: http://cart/, expect: denied }\n  - { <<: *a, expect: 403 }";
  expect(requestsIn(merged)).toEqual([...clean, ...clean]);
});

test.each([
  ["", "cases.yaml: holds no case"],
  ["cases: []", "cases.yaml:1: cases: must not be empty"],
  ["- url: http://a/", 'cases.yaml:1: must be a mapping, with the list under "cases"'],
  ["apiVersion: v1\nkind: Service", "cases.yaml:1: is a manifest, not a file of cases"],
  ["cases: [{ url: http://a/, expect: denied }]", "cases.yaml:1: cases[0].from: is required, here or in defaults"],
  [one("name: nothing expected"), "cases.yaml:2: cases[0].expect: is required"],
  [one("expect: alowed"), 'cases.yaml:4: cases[0].expect: unknown value "alowed"; did you mean "allowed"?'],
  [one("expects: denied"), 'cases.yaml:4: cases[0].expects: unknown field; did you mean "expect"?'],
  [one("expect: { mTLS: true }"), 'cases.yaml:4: cases[0].expect.mTLS: unknown field; did you mean "mtls"?'],
  [one("expect: {}"), "cases.yaml:4: cases[0].expect: is empty, so it would check nothing"],
  [one("expect:\n      mtls:"), "cases.yaml:5: cases[0].expect.mtls: is empty, so it would check nothing"],
  [
    one("expect: { destinations: [{}] }"),
    "cases.yaml:4: cases[0].expect.destinations[0]: is empty, so it would check nothing",
  ],
  [one("expect: denied\n    expect: allowed"), "cases.yaml:5: this key is repeated"],
  [
    one("headers: { x-version: 1.10 }\n    expect: denied"),
    "cases.yaml:4: cases[0].headers.x-version: must be a string, not 1.1; put it in quotes",
  ],
])("%j is refused", (text, message) => {
  expect(faultsOf(text)).toEqual([message]);
});

test("lists that multiply past the limit are refused before they are expanded", () => {
  const list = JSON.stringify(Array.from({ length: 1000 }, (_, index) => `a/b${index}`));
  expect(faultsOf(`cases: [{ from: ${list}, method: ${list}, url: ${list}, expect: denied }]`)).toEqual([
    "cases.yaml:1: cases: stands for 1000000000 requests; the limit is 100000",
  ]);
});
