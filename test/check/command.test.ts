import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { folder, luff, serve } from "../support/cli.ts";
import { app, resource } from "./support.ts";

const ROUTES = `apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: cart, namespace: shop }
spec:
  hosts: [cart]
  http:
    - route:
        - destination:
            host: cart
            subset: v2
`;

const APP = app("shop/cart").join("\n---\n");
const UNMATCHED = resource("AuthorizationPolicy", "shop/p", "selector: { matchLabels: { app: none } }");
const MISSING =
  'VirtualService shop/cart: spec.http[0].route[0].destination.subset: its traffic fails: no DestinationRule for cart.shop.svc.cluster.local has a subset "v2"';

const check = (files, ...args) => luff(["check", "-f", ".", ...args], { cwd: folder({ "app.yaml": APP, ...files }) });
const codesIn = ({ stdout }) => JSON.parse(stdout).diagnostics.map(({ code }) => code);

test("a sound mesh passes", async () => {
  expect(await check({})).toEqual({ code: 0, stdout: "No problems found\n", stderr: "" });
});

test("a kustomization that would alter the files is pointed out", async () => {
  expect((await check({ "kustomization.yaml": "resources: [app.yaml]" })).stderr).toBe("");
  const { stderr } = await check({ "kustomization.yaml": "{ resources: [app.yaml], namespace: prod }" });
  expect(stderr).toBe(
    "note: kustomization.yaml is not applied; give Luff what it builds, as with <(kubectl kustomize DIR)\n",
  );
});

test("an error is shown at its line, and fails the run", async () => {
  expect(await check({ "routes.yaml": ROUTES })).toEqual({
    code: 1,
    stdout: `routes.yaml:10: ${MISSING} [error missing-subset]\n\n1 error\n`,
    stderr: "",
  });
});

test("one run reports broken text, invalid resources, duplicates and findings, each once, and no flag hides the first three", async () => {
  const invalid = resource("Sidecar", "shop/s", 'egress: [{ hosts: ["./*"] }], ingres: []');
  const files = { "a.yaml": "a: [", "b.yaml": invalid, "c.yaml": ROUTES, "d.yaml": ROUTES.replace("v2", "v3") };
  expect(codesIn(await check(files, "-o", "json"))).toEqual(["syntax", "unknown-field", "missing-subset", "duplicate"]);
  expect(codesIn(await check(files, "-o", "json", "-S", "*"))).toEqual(["syntax", "unknown-field", "duplicate"]);
});

describe("a warning", () => {
  test.each([
    [[], 0, "1 warning"],
    [["--failure-threshold", "Warning"], 1, "1 warning"],
    [["--output-threshold", "error"], 0, "No problems found (1 not shown)"],
    [["--output-threshold", "error", "--failure-threshold", "warning"], 1, "1 warning"],
    [
      ["--failure-threshold", "warning", "-S", "IST0127=AuthorizationPolicy shop/*"],
      0,
      "No problems found (1 not shown)",
    ],
    [["--failure-threshold", "warning", "-S", "unmatched-selector=* bank/*"], 1, "1 warning"],
  ])("with %j", async (args, code, summary) => {
    const run = await check({ "p.yaml": UNMATCHED }, ...args);
    expect([run.code, run.stdout.trim().split("\n").at(-1)]).toEqual([code, summary]);
  });
});

test("empty input does not pass", async () => {
  expect(await luff(["check", "-f", "-"], { stdin: "\n" })).toEqual({
    code: 1,
    stdout: "",
    stderr: "error: the inputs are empty\n",
  });
});

test("a kind that was typed at full width is not skipped as unrelated", async () => {
  expect(codesIn(await check({ "app.yaml": APP.replace("Service", "Ｓｅｒｖｉｃｅ") }, "-o", "json"))).toEqual([
    "unknown-kind",
  ]);
});

test("a code that does not exist is wrong usage", async () => {
  expect(await check({}, "-S", "missing-hots")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("missing-hots"),
  });
});

test("SARIF names the rule, the file and the line", async () => {
  const { version, runs } = JSON.parse((await check({ "my routes/#1.yaml": ROUTES }, "-o", "sarif")).stdout);
  expect(version).toBe("2.1.0");
  expect(runs[0].tool.driver.rules).toMatchObject([{ id: "missing-subset", properties: { tags: ["IST0101"] } }]);
  expect(runs[0].results).toEqual([
    {
      ruleId: "missing-subset",
      ruleIndex: 0,
      level: "error",
      message: { text: MISSING },
      locations: [
        {
          physicalLocation: { artifactLocation: { uri: "my%20routes/%231.yaml" }, region: { startLine: 10 } },
          logicalLocations: [{ name: "cart", fullyQualifiedName: "VirtualService shop/cart", kind: "resource" }],
        },
      ],
    },
  ]);
});

test("a user's text stays text", async () => {
  const files = { "p.yaml": UNMATCHED.replace("none", String.raw`"\e[2J{0}[a](http://b)"`) };
  expect((await check(files)).stdout).toContain(String.raw`app=\u001b[2J`);
  const [{ message }] = JSON.parse((await check(files, "-o", "sarif")).stdout).runs[0].results;
  expect(message.text).toContain(String.raw`{{0}}\[a\](http://b)`);
});

test("a running server is checked where it runs", async () => {
  const root = folder({ "app.yaml": APP, "routes.yaml": ROUTES });
  const server = await serve(["-f", root]);
  const { stdout: token } = await luff(["token", "--admin", "--state-dir", server.stateDir]);
  const run = await luff([
    "check",
    "--server",
    `http://${server.http}`,
    "--token-file",
    join(folder({ token }), "token"),
  ]);
  expect(run).toMatchObject({ code: 1, stdout: expect.stringContaining(`routes.yaml:10: ${MISSING}`) });
});
