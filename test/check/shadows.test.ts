import * as fc from "fast-check";
import { expect, test } from "vitest";
import { app, checked, planeWith, resource } from "./support.ts";

const mesh = [app("shop/cart"), app("shop/web")];

/** Route N answers with the status 200 + N. */
const routes = (matches, { id = "shop/cart", spec = "hosts: [cart]" } = {}) =>
  resource(
    "VirtualService",
    id,
    `${spec}, http: [${matches.map((match, index) => `{ match: [${match}], directResponse: { status: ${200 + index} } }`).join()}]`,
  );

const START = "warning shadowed-route VirtualService shop/cart: spec.http";
const URL = "http://cart.shop.svc.cluster.local";

test.each([
  [
    ["{ uri: { prefix: /api } }", "{ uri: { prefix: /api/v2 }, headers: { x-user: { exact: ann } } }"],
    `[1]: never applies: spec.http[0] takes all its traffic first, such as GET ${URL}/api/v2 with "x-user: ann"`,
  ],
  [
    ['{ uri: { regex: "/items/[0-9]+" } }', "{ uri: { exact: /items/7 }, method: { exact: POST } }"],
    `[1]: never applies: spec.http[0] takes all its traffic first, such as POST ${URL}/items/7`,
  ],
  [
    ["{ uri: { exact: /a } }", "{ uri: { exact: /b } }", '{ uri: { regex: "/(a|b)" } }'],
    `[2]: never applies: spec.http[0], spec.http[1] take all its traffic first, such as GET ${URL}/a`,
  ],
  [
    ["{ uri: { prefix: /API }, ignoreUriCase: true }", "{ uri: { prefix: /api/x } }"],
    `[1]: never applies: spec.http[0] takes all its traffic first, such as GET ${URL}/api/x`,
  ],
])("%j", (matches, finding) => expect(checked([mesh, routes(matches)].flat())).toEqual([START + finding]));

test.each([
  [["{ uri: { prefix: /api/v2 } }", "{ uri: { prefix: /api } }"]],
  [["{ uri: { prefix: /api } }", "{ uri: { prefix: /api }, ignoreUriCase: true }"]],
  [["{ sourceLabels: { app: web } }", "{ uri: { prefix: /a } }"]],
  [["{ port: 80 }", "{ uri: { prefix: /a } }"]],
  [["{ uri: { prefix: /b } }", '{ headers: { x: { exact: "é" } } }']],
  [["{ uri: { prefix: /a } }", '{ uri: { regex: "/a|/é" } }']],
])("%j leaves the second route some request", (matches) => expect(checked([mesh, routes(matches)].flat())).toEqual([]));

test("at a gateway, an older VirtualService shadows a newer one, but its catch-all does not", () => {
  const gateway = resource(
    "Gateway",
    "shop/door",
    "selector: { istio: ingressgateway }, servers: [{ port: { number: 80, name: http, protocol: HTTP }, hosts: [a.test] }]",
  );
  const spec = "hosts: [a.test], gateways: [door]";
  const older = routes(["{ uri: { prefix: /api } }", "{ uri: { prefix: / } }"], { id: "shop/a", spec });
  expect(
    checked([gateway, older, routes(["{ uri: { prefix: /web } }", "{ uri: { prefix: /api/v2 } }"], { spec })]),
  ).toEqual([
    `${START}[1]: never applies to a.test at Gateway shop/door: VirtualService shop/a spec.http[0] takes all its traffic first, such as GET http://a.test/api/v2`,
  ]);
});

const PATHS = [
  "",
  "prefix: /",
  "prefix: /a",
  "prefix: /a/b",
  "exact: /a",
  "exact: /a/b",
  'regex: "/a.*"',
  'regex: "/(a|c)"',
  'regex: "/a/[a-c]"',
];
const HEADERS = [
  "",
  "headers: { x: { exact: p } }",
  "headers: { x: { prefix: p } }",
  "headers: { x: {} }",
  "withoutHeaders: { x: { exact: p } }",
];
const MORE = ["", "", "method: { exact: POST }", "ignoreUriCase: true", "sourceLabels: { app: web }"];

const match = fc
  .tuple(fc.constantFrom(...PATHS), fc.constantFrom(...HEADERS), fc.constantFrom(...MORE))
  .map(([uri, ...rest]) => `{ ${[uri && `uri: { ${uri} }`, ...rest, "name: m"].filter(Boolean).join(", ")} }`);

const REQUESTS = ["shop/web", "shop/cart"].flatMap((from) =>
  ["/", "/a", "/A", "/ax", "/a/b", "/A/B", "/a/bx", "/a/c", "/c"].flatMap((path) =>
    [{}, { x: "p" }, { x: "pq" }, { x: "q" }].flatMap((headers) =>
      ["GET", "POST"].map((method) => ({ from, url: URL + path, headers, method })),
    ),
  ),
);

test("no request reaches a route that is reported, and its example is one of its own that an earlier route takes", async () => {
  let reported = 0;
  await fc.assert(
    fc.asyncProperty(fc.array(match, { minLength: 3, maxLength: 6 }), async (matches) => {
      const plane = planeWith([mesh, routes(matches)].flat());
      const explainer = plane.explainer();
      const reached = new Set(REQUESTS.map((request) => explainer.explain(request).status! - 200));
      for (const { source, message } of plane.check().filter(({ code }) => code === "shadowed-route")) {
        reported++;
        const index = Number(/\d+/.exec(source.field!));
        expect(reached).not.toContain(index);
        const [, method, url, value] = /such as (\w+) (\S+)(?: with "x: (.*)")?$/.exec(message)!;
        const example = { from: "shop/web", method, url, headers: value === undefined ? {} : { x: value } };
        expect(explainer.explain(example).status! - 200).toBeLessThan(index);
        const alone = planeWith([mesh, routes([matches[index]])].flat());
        expect(alone.explain(example).status).toBe(200);
      }
      explainer.close();
    }),
    { seed: 8, numRuns: 25 },
  );
  expect(reported).toBeGreaterThan(10);
});
