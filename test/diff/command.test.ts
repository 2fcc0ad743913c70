import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { code, markdownOf } from "../../adapters/node/cli/diff-markdown.ts";
import { reportOf } from "../../adapters/node/cli/diff-report.ts";
import { folder, luff, serve, writeFiles } from "../support/cli.ts";
import { manifest, pod, service } from "../support/mesh.ts";
import { diffOf, policy, SHOP, webMay, yaml } from "./support.ts";

function versions(old, next) {
  const cwd = folder({
    "old/shop.yaml": yaml(SHOP),
    "new/shop.yaml": yaml(SHOP),
    "old/rules.yaml": old,
    "new/rules.yaml": next,
  });
  return (...args) => luff(["diff", ...args], { cwd });
}

test("the text gives outcomes, the opened first, then proxies and resources", async () => {
  const { code: exit, stdout, stderr } = await versions(webMay("GET"), webMay("POST"))("old", "new");
  expect([exit, stderr]).toEqual([0, ""]);
  expect(stdout.split("\n").slice(0, 12)).toEqual([
    "Newly opened access",
    "! shop/web → payments.shop:80  POST /charge",
    "    denied (403) → allowed",
    "    by AuthorizationPolicy shop/payments spec.rules[0].to[0].operation.methods[0]  new/rules.yaml:10",
    "",
    "No longer gets through",
    "- shop/web → payments.shop:80  GET /charge",
    "    allowed → denied (403)",
    "    by AuthorizationPolicy shop/payments spec.rules[0].to[0].operation.methods[0]  new/rules.yaml:10",
    "",
    "Proxies: 1 of 4 updated, 1 draining",
    "  shop/payments  listeners virtualInbound",
  ]);
});

test("--fail-on fails for the effects that it names, and for a limit, after printing the report", async () => {
  const diff = versions(webMay("GET"), webMay("GET, POST"));
  const results = await Promise.all([
    diff("old", "new", "--fail-on", "opened", "-o", "json"),
    diff("new", "old", "--fail-on", "opened,unencrypted"),
    diff("new", "old", "--fail-on", "any"),
    diff("old", "old", "--fail-on", "any"),
    diff("new", "old", "--fail-on", "opened", "--max-requests", "1"),
  ]);
  expect(results.map((it) => it.code)).toEqual([1, 0, 1, 0, 1]);
  expect(JSON.parse(results[0].stdout).outcomes).toMatchObject([{ effect: "opened" }]);
  expect(results[3].stdout).toBe("Nothing changes that the mesh reads.\n");
  expect(results[4].stdout).toContain("Outcomes: none changes. A limit kept some requests from being tried.");
});

test("--fail-on opened fails for a risk that no request can show", async () => {
  const diff = versions(
    ...(["istio-injection: enabled", ""].map(
      (labels) => `apiVersion: v1\nkind: Namespace\nmetadata: { name: shop, labels: { ${labels} } }`,
    ) as [string, string]),
  );
  const { code, stdout, stderr } = await diff("old", "new", "--fail-on", "opened");
  expect(stdout).toContain("none changes. Access may be opened");
  expect([code, stderr]).toEqual([1, expect.stringContaining("No label keeps these in the mesh any more: shop/cart")]);
});

test("a kustomization that is not applied is not covered, and fails any --fail-on", async () => {
  const cwd = folder({
    "old/shop.yaml": yaml(SHOP),
    "new/shop.yaml": yaml(SHOP),
    "new/kustomization.yaml": "{ resources: [shop.yaml], namespace: prod }",
  });
  const note = "new/kustomization.yaml is not applied";
  for (const paths of [
    ["old", "new"],
    ["new", "old"],
    ["-f", "old", "new"],
  ]) {
    expect(await luff(["diff", ...paths, "--fail-on", "opened"], { cwd })).toMatchObject({
      code: 1,
      stdout: expect.stringContaining(note),
      stderr: expect.stringContaining(`--fail-on: ${note}`),
    });
  }
});

test("an empty pipe is refused, and /dev/null is an empty mesh", async () => {
  const cwd = folder({ "shop.yaml": yaml(SHOP) });
  expect(await luff(["diff", "shop.yaml", "-"], { cwd, stdin: "" })).toMatchObject({
    code: 1,
    stderr: "error: standard input is empty; give /dev/null for an empty mesh\n",
  });
  expect(await luff(["diff", "shop.yaml", "/dev/null"], { cwd })).toMatchObject({ code: 0 });
});

test("an invalid new mesh is refused, an invalid old one is compared, and wrong usage exits with 2", async () => {
  const diff = versions(webMay("GET").replace("action: ALLOW", "action: PERMIT"), webMay("GET"));
  const [mistyped, mended, broken, ...misused] = await Promise.all([
    diff("odl", "new"),
    diff("old", "new"),
    diff("new", "old"),
    diff("old"),
    diff("old", "new", "more"),
    diff("-", "-"),
    diff("old", "new", "--fail-on", "open"),
    diff("old", "new", "--kubeconfig", "config"),
  ]);
  expect(mistyped).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining("odl: cannot be read") });
  expect(mended).toMatchObject({ code: 0, stdout: expect.stringContaining("old/rules.yaml:6") });
  expect(broken).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringMatching(/^old\/rules.yaml:6: AuthorizationPolicy/),
  });
  expect(misused.map((it) => it.code)).toEqual([2, 2, 2, 2, 2]);
});

test("documents that only move are no change, and one path is applied over -f", async () => {
  const other = policy("  - {}", "DENY").replace("name: payments", "name: shut");
  const cwd = folder({
    "old.yaml": yaml([...SHOP, "# nothing"]),
    "base.yaml": yaml(SHOP),
    "new.yaml": yaml([other, ...SHOP]),
  });
  const [whole, over] = await Promise.all([
    luff(["diff", "old.yaml", "new.yaml", "-o", "json"], { cwd }),
    luff(["diff", "-f", "base.yaml", "-", "-o", "json"], { cwd, stdin: other }),
  ]);
  expect(JSON.parse(whole.stdout).resources).toMatchObject([
    { change: "added", source: { file: "new.yaml", line: 1 } },
  ]);
  expect(JSON.parse(over.stdout).outcomes[0]).toMatchObject({
    effect: "closed",
    cause: { source: { file: "<stdin>", line: 8 } },
  });
});

test("over a running Luff, a Service keeps its address and a Deployment without pods is not covered", async () => {
  const account = (name) => ({ spec: `serviceAccountName: ${name}, containers: [{ name: app }]` });
  const injected = (name, ip) =>
    pod(`shop/${name}`, ip, `app: ${name}, security.istio.io/tlsMode: istio`, account(name));
  const running = [
    injected("web", "10.1.0.1"),
    injected("payments", "10.1.0.2"),
    service("shop/payments", "10.96.0.1"),
    webMay("GET"),
  ];
  const cwd = folder({
    "running.yaml": yaml(running),
    "new.yaml": yaml([...SHOP.slice(0, 3), SHOP[4], webMay("GET, POST")]),
  });
  const { http, stateDir } = await serve(["-f", join(cwd, "running.yaml")]);
  writeFiles(cwd, { token: (await luff(["token", "--admin", "--state-dir", stateDir])).stdout });
  const { stdout, stderr } = await luff(
    ["diff", "--server", `http://${http}`, "--token-file", "token", "new.yaml", "-o", "json"],
    { cwd },
  );
  expect(stderr).toBe("");
  expect(JSON.parse(stdout)).toMatchObject({
    outcomes: [{ effect: "opened", callers: ["shop/web"], cause: { source: { file: "new.yaml" } } }],
    resources: [{ change: "changed", source: { kind: "AuthorizationPolicy" } }],
    notCovered: [{ code: "source", message: expect.stringContaining("of Deployment shop/cart.") }],
  });
});

const HOSTILE = "/`<img src=x>``[a](b)|@team\u001b[2J\u202e";

test("a manifest's text stays text in Markdown and on a terminal", async () => {
  const value = HOSTILE.replace(/[^ -~]/g, "");
  const routes = manifest(
    "VirtualService",
    "shop/payments",
    `hosts: [payments], http: [{ match: [{ headers: { x: { exact: ${JSON.stringify(value)} } } }], directResponse: { status: 418 } }]`,
  );
  const name = `${HOSTILE.slice(1)}.yaml`;
  const cwd = folder({ "shop.yaml": yaml(SHOP), [name]: routes });
  const [text, markdown] = await Promise.all(
    ["text", "markdown"].map((format) => luff(["diff", "-f", "shop.yaml", name, "-o", format], { cwd })),
  );
  for (const { stdout } of [text, markdown]) {
    expect(stdout).toContain(value);
    expect(stdout).not.toMatch(/[^\n\P{C}]/u);
  }
  // As CommonMark reads a code span: it ends at the next run of as many backticks.
  const prose = markdown.stdout.replaceAll(/(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)/g, "");
  expect(prose).not.toMatch(/img|@team|`|\]\(/);
  expect(code("a\n# b")).toBe("`a\\u000a# b`");
});

test("Markdown fits a pull-request comment, and says how much it leaves out", () => {
  const diff = diffOf(webMay("GET"), webMay("POST"));
  const outcomes = Array.from({ length: 2000 }, (_, at) => ({
    ...diff.outcomes[0],
    callers: [`shop/w${at}`],
    host: `h${at}.test`,
  }));
  const markdown = markdownOf(reportOf({ ...diff, outcomes }, "cluster.local")).join("\n");
  expect(markdown.length).toBeLessThan(65_536);
  expect(markdown).toMatch(/- and \d+ more/);
  expect(markdown).toContain("This change opens access.");
});

const BOOKINFO = join(process.env.ISTIO_SRC ?? "", "samples/bookinfo");

test.skipIf(!existsSync(BOOKINFO))(
  "between two of Bookinfo's rule sets, jason goes back and everyone is split",
  async () => {
    const base = ["platform/kube/bookinfo.yaml", "networking/destination-rule-all.yaml"].flatMap((file) => [
      "-f",
      file,
    ]);
    const rules = ["test-v2", "50-v3"].map((name) => `networking/virtual-service-reviews-${name}.yaml`);
    const { stdout } = await luff(["diff", ...base, ...rules], { cwd: BOOKINFO });
    expect(stdout).toContain(
      "reviews.default:9080  GET /\n    allowed at subset v1 → allowed 50% at subset v1, 50% at subset v3",
    );
    expect(stdout).toContain(
      "GET / [end-user: jason]\n    allowed at subset v2 → allowed 50% at subset v1, 50% at subset v3",
    );
  },
);
