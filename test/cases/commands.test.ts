import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { describe, expect, test } from "vitest";
import { folder, LUFF, luff, REPOSITORY } from "../support/cli.ts";
import { exampleText } from "./support.ts";

const PAYMENTS = ["-f", "examples/payments"];
const here = { cwd: REPOSITORY };
const explain = (...args) => luff(["explain", ...PAYMENTS, ...args], here);

const HOSTILE = '<b>&"\\e[2J\\uffff\\n]]>';
const CASES = `defaults: { from: pay/reports, method: POST }
cases:
  - { name: shut, url: http://payments/charge, expect: denied }
  - name: shut
    url: http://payments/refund
    headers: { cookie: hunter2 }
    expect: allowed
  - { name: "${HOSTILE.replace('"', '\\"')}", from: pay/gone, url: http://payments/, expect: denied }
`;

describe("luff explain", () => {
  test("a denial shows the nearest rule, the condition that failed and their lines, and exits 0", async () => {
    const { code, stdout, stderr } = await explain("--from", "pay/reports", "-X", "POST", "http://payments/charge");
    expect([code, stderr]).toEqual([0, ""]);
    expect(stdout).toMatch(/^POST http:\/\/payments\/charge from pay\/reports\n/);
    expect(stdout).toMatch(
      /nearest rule +AuthorizationPolicy pay\/payments spec\.rules\[0\] +examples\/payments\/security\.yaml:24\n +✗ .*sa\/reports.*sa\/web +\(line 25\)\n/,
    );
    expect(stdout).toMatch(/\n✗ denied \(403\) → payments\.pay\.svc\.cluster\.local:80\n$/);
  });

  test("a kustomization that would alter the files is pointed out", async () => {
    const overlay = folder({ "kustomization.yaml": "{ resources: [], namespace: prod }" });
    const { code, stderr } = await explain("-f", overlay, "--from", "pay/reports", "http://payments/");
    expect([code, stderr]).toEqual([0, expect.stringContaining("kustomization.yaml is not applied")]);
  });

  test("claims and repeated headers reach the request, and JSON is all that standard output holds", async () => {
    const claims = JSON.stringify({ iss: "https://login.pay.example", role: "support" });
    const refund = ["--from", "pay/web", "-X", "POST", "http://payments/refund", "-o", "json"];
    const canary = ["explain", "-f", "examples/shop", "--from", "shop/storefront", "http://catalog/"];
    const [without, withClaims, never, twice] = await Promise.all([
      explain(...refund),
      explain(...refund, "--claims", claims),
      luff([...canary, "-H", "X-Canary:never"], here),
      luff([...canary, "-H", "x-canary: always", "-H", "X-Canary: never"], here),
    ]);
    expect(JSON.parse(without.stdout)).toMatchObject({ verdict: "denied", status: 403 });
    expect(JSON.parse(withClaims.stdout)).toMatchObject({ verdict: "allowed", destinations: [{ weight: 100 }] });
    expect(twice.stdout).toContain("\n  x-canary: always\n  x-canary: never\n");
    expect(twice.stdout).toMatch(/\n✓ allowed → \S+ subset canary, mutual TLS\n$/);
    expect(never.stdout).toMatch(/├─ 90% → \S+ subset stable\n[^]*└─ 10% → \S+ subset canary\n/);
  });

  test("on a terminal it has colour and fits the width, and users' text cannot steer it", () => {
    const cwd = folder({ "a\u001b[2J.yaml": exampleText("payments") });
    const args = ["explain", "-f", ".", "--from", "pay/web", "-H", "x: \u001b]0;a\u0007", "http://payments/"];
    const asTerminal = `process.stdout.isTTY = true; process.stdout.columns = 72; process.stdout.getColorDepth = () => 8`;
    const run = (node, env) => execFileSync(LUFF[0], [...node, LUFF[1], ...args], { cwd, env, encoding: "utf8" });
    const coloured = run(["--import", `data:text/javascript,${asTerminal}`], {});
    const plain = stripVTControlCharacters(coloured);
    expect(plain).not.toBe(coloured);
    expect(
      coloured
        .split("\u001b")
        .slice(1)
        .filter((rest) => !/^\[\d+m/.test(rest)),
    ).toEqual([]);
    expect(plain).toContain("a\\u001b[2J.yaml:");
    expect(Math.max(...plain.split("\n").map((line) => line.length))).toBeLessThanOrEqual(72);
    expect(run([], {})).not.toMatch(/[^\P{Cc}\n]/u);
  });

  test("what is wrong is said in one line, with 1 for the input and 2 for the usage", async () => {
    const from = ["--from", "pay/web"];
    const mistakes = [
      [[...PAYMENTS, "--from", "pay/wep", "http://payments/"], 1, "the nearest names are pay/web"],
      [[...PAYMENTS, ...from, "ftp://payments/"], 1, "scheme"],
      [["-f", "nowhere", ...from, "http://a/"], 1, "nowhere: cannot be read"],
      [["--kubeconfig", "nowhere", ...from, "http://a/"], 1, "cannot read nowhere"],
      [[...PAYMENTS, "http://a/"], 2, "--from"],
      [[...PAYMENTS, ...from, "-H", "end-user=jason", "http://a/"], 2, "'name: value'"],
      [[...PAYMENTS, ...from, "--claims", "[]", "http://a/"], 2, "a JSON object"],
      [[...from, "http://a/"], 2, "one of -f PATH, --kubeconfig FILE and --server URL"],
      [[...PAYMENTS, "--kubeconfig", "k", ...from, "http://a/"], 2, "one of -f PATH"],
      [[...PAYMENTS, "--token-file", "t", ...from, "http://a/"], 2, "go with --server"],
      [["--kubeconfig", "k", "-n", "pay", ...from, "http://a/"], 2, "go with -f"],
    ] as const;
    const runs = await Promise.all(mistakes.map(([args]) => luff(["explain", ...args], here)));
    expect(runs).toEqual(
      mistakes.map(([, code, text]) => ({ code, stdout: "", stderr: expect.stringContaining(text) })),
    );
    expect(runs.map(({ stderr }) => stderr).join()).not.toContain("    at ");
  });
});

describe("luff test", () => {
  test.each(["payments", "shop"])("the cases of the example %s pass", async (name) => {
    const run = await luff(["test", "-f", `examples/${name}`, `examples/cases/${name}.yaml`], here);
    expect(run).toEqual({ code: 0, stdout: expect.stringMatching(/^(✓ .*\n)+\n\d+ passed\n$/), stderr: "" });
  });

  test("a failure shows its line and what decided, in text, JSON and JUnit", async () => {
    const cwd = folder({ "mesh.yaml": exampleText("payments"), "tests/pay.yaml": CASES });
    const args = ["test", "-f", ".", "tests"];
    const [text, json] = await Promise.all([
      luff([...args, "--junit", "out/report.xml"], { cwd }),
      luff([...args, "-o", "json"], { cwd }),
    ]);
    expect([text.code, text.stderr, json.code]).toEqual([1, "", 1]);
    expect(text.stdout).toMatch(
      /✗ shut {2}tests\/pay\.yaml:4\n {4}verdict: expected allowed, got denied\n[^]*nearest rule/,
    );
    expect(text.stdout).toMatch(/\n1 passed, 1 failed, 1 could not be explained\n$/);
    expect(JSON.parse(json.stdout)).toMatchObject({
      passed: 1,
      failed: 1,
      errors: 1,
      cases: [
        { outcome: "passed" },
        { outcome: "failed", line: 4, explanation: { status: 403 } },
        { outcome: "error" },
      ],
    });

    const xml = readFileSync(join(cwd, "out/report.xml"), "utf8");
    expect(xml).toContain('<testsuite name="tests/pay.yaml" tests="3" failures="1" errors="1">');
    expect(xml).toMatch(/name="shut #2".*line="4".*\n *<failure message="verdict: expected allowed, got denied">/);
    expect(xml).toContain('name="&#60;b&#62;&#38;&#34;\\u001b[2J\ufffd\\u000a]]&#62;"');
    expect(xml + text.stdout).not.toMatch(/hunter2|[^\P{Cc}\n]/u);
  });

  test("cases come from standard input too, and faulty ones stop the run", async () => {
    const cwd = folder({ "mesh.yaml": exampleText("payments"), "a.yaml": CASES, "empty.yaml": "# to do\n" });
    const run = (args, stdin?) => luff(["test", "-f", "mesh.yaml", ...args], { cwd, stdin });
    const [piped, faulty, overwriting] = await Promise.all([
      run(["-", "-q"], "cases: [{ from: pay/web, url: http://payments/, expect: denied }]"),
      run(["a.yaml", "empty.yaml", "lost.yaml"]),
      run(["--junit", "a.yaml", "empty.yaml"]),
    ]);
    expect(piped).toEqual({ code: 0, stdout: "1 passed\n", stderr: "" });
    expect(faulty).toEqual({
      code: 1,
      stdout: "",
      stderr: "empty.yaml: holds no case\nlost.yaml: cannot be read: no such file or directory\n",
    });
    expect([overwriting.code, readFileSync(join(cwd, "a.yaml"), "utf8")]).toEqual([2, CASES]);
  });
});
