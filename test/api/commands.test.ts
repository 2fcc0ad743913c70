import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { authenticateToken, Tokens } from "../../adapters/api/tokens.ts";
import { misspelt, POD, service } from "../node/manifests.ts";
import { folder, luff, REPOSITORY, until } from "../support/cli.ts";
import { Sidecar } from "./proxy.ts";
import { RUNTIMES } from "./runtimes.ts";
import { actionsOf, padded, SECRET, serviceRef } from "./target.ts";

const done = (stdout: string, stderr = "") => ({ code: 0, stdout, stderr });
const failed = (code: number, stderr: RegExp) => ({ code, stdout: "", stderr: expect.stringMatching(stderr) });

const nested = (depth: number) => (depth === 0 ? 1 : { a: nested(depth - 1) });
const AWKWARD = `---\n${JSON.stringify({
  apiVersion: "future.istio.io/v1",
  kind: "Anything",
  metadata: { name: "awkward", namespace: "bank" },
  spec: {
    texts: [
      "yes",
      "n",
      "on",
      "0x1f",
      "0755",
      "1e3",
      "1_000",
      "1:30",
      "2027-01-01",
      "~",
      "",
      " a",
      "a\n---\nb\n",
      "é😀",
    ],
    controls: "\u001b[2J\u009b\u0085\r\t\u2028",
    values: [null, 1.5, 1e21, true, {}, []],
    deep: nested(60),
  },
})}\n`;

describe.each(RUNTIMES)("the command line against $name", ({ start, transports }) => {
  test("apply, get and delete print as kubectl does", async () => {
    const target = await start();
    const cwd = folder({
      "in/a.yaml": service("cart", "") + service("till", ""),
      "mesh.yaml": "trustDomain: a.example\n",
    });
    const run = (line: string) => target.luff(line.split(" "), { cwd });
    expect(await run("apply -f in -n shop --dry-run")).toEqual(
      done("service/cart created (dry run)\nservice/till created (dry run)\n"),
    );
    expect(await run("apply -f in -n shop --mesh-config mesh.yaml --if-version 0")).toEqual(
      done("service/cart created in shop\nservice/till created in shop\nconfigmap/istio created in istio-system\n"),
    );
    expect(await run("apply -f in --if-version 0")).toEqual(failed(1, /^error: the mesh is at version 1, not 0\n$/));
    expect(await run("get SERVICES -n shop")).toEqual(done("NAME   VERSION\ncart   1\ntill   1\n"));
    expect(await run("get svc")).toEqual(done("", "No resources found in default namespace.\n"));
    expect(JSON.parse((await run("get cm/istio -n istio-system -o json")).stdout).data.mesh).toMatch(/a\.example/);
    expect(await run("delete svc cart none -n shop")).toEqual(
      failed(1, /^error: Service shop\/none does not exist\n$/),
    );
    expect(await run("delete service cart -n shop")).toEqual(done("service/cart deleted\n"));
    expect(await run("delete -f in -n shop --ignore-not-found")).toEqual(done("service/till deleted\n"));
    expect(await run("get")).toEqual(
      done("NAMESPACE      NAME              VERSION\nistio-system   configmap/istio   1\n"),
    );
  });

  test("every error is listed with its file and line", async () => {
    const target = await start();
    const cwd = folder({ "a.yaml": "a: [\n", "b.yaml": misspelt("rule"), "mesh.yaml": "\nconnectTimeout: soon\n" });
    const { code, stderr } = await target.luff(["apply", "-f", ".", "--mesh-config", "mesh.yaml"], { cwd });
    expect([code, stderr.match(/^[\w.]+:\d+(?=: )/gm)]).toEqual([
      1,
      [expect.stringMatching(/^a\.yaml/), "mesh.yaml:2", "b.yaml:6"],
    ]);
  });

  test.each(["yaml", "json"])("what get prints as %s applies without a change", async (format) => {
    const target = await start();
    await target.luff(["apply", "-f", join(REPOSITORY, "examples/shop"), "-f", "-"], { stdin: SECRET + AWKWARD });
    const { stdout } = await target.luff(["get", "-o", format]);
    expect(stdout).toContain(format === "yaml" ? "name: awkward" : '"name": "awkward"');
    expect(stdout).not.toMatch(/hunter2|aHVudGVy|[^\P{Cc}\n]/u);
    const again = await target.luff(["apply", "-f", "-", "--prune", "-o", "json"], { stdin: stdout });
    const { version, changes } = JSON.parse(again.stdout);
    expect([version, changes.filter(({ action }) => action !== "unchanged")]).toEqual([1, []]);

    for (const note of ['"a\\u202e"', '"0X1F"']) {
      await target.apply(padded("odd", 1, note));
      const odd = (await target.luff(["get", "svc/odd", "-n", "shop", "-o", format])).stdout;
      expect(odd).not.toContain("\u202e");
      expect(actionsOf(await target.apply(odd))).toEqual(["odd unchanged"]);
    }
  });

  test("get --watch prints each change", async () => {
    const target = await start();
    await target.apply(service("cart"));
    const watch = target.run(["get", "svc", "-n", "shop", "--watch"]);
    await until(() => expect(watch.stdout).toContain("ADDED"));
    await target.apply(service("cart").replace("80", "81"));
    await until(() => expect(watch.stdout).toContain("MODIFIED"));
    await target.api.delete({ refs: [serviceRef("cart")] });
    const lines = [
      "EVENT      NAME   VERSION",
      "ADDED      cart   1",
      "MODIFIED   cart   2",
      "DELETED    cart   3",
      "",
    ];
    await until(() => expect(watch.stdout.split("\n")).toEqual(lines));
  });

  test("status shows a rejection without its control characters", async () => {
    const target = await start();
    await target.apply(POD);
    const proxy = new Sidecar(target, transports.at(-1), "delta", await target.workload());
    proxy.rejection = "bad\u001b[2J\u009b\nline";
    proxy.subscribe();
    await until(async () => expect((await target.api.proxyStatus({})).proxies[0].types[0].state).toBe("rejected"));
    expect((await target.luff(["status"])).stdout.split("\n")).toEqual([
      "The mesh is at version 1. Proxies connected: 1.",
      "NAMESPACE   NAME   PROTOCOL   CLUSTERS   ENDPOINTS   LISTENERS   ROUTES",
      "shop        web    delta      rejected   -           -           -",
      "shop/web rejected its clusters: bad\\u001b[2J\\u009b; line",
      "  not traced to any resource",
      "",
    ]);
    const { stdout } = await target.luff(["status", "-o", "json"]);
    expect(stdout).not.toContain("\u009b");
    expect(JSON.parse(stdout).proxies[0].types).toEqual({ clusters: { state: "rejected", error: proxy.rejection } });
  });

  test("status shows a ztunnel", async () => {
    const target = await start();
    await target.apply(POD);
    const node = { id: "ztunnel~10.1.0.1~web.shop~shop.svc.cluster.local" };
    const ztunnel = new Sidecar(target, transports.at(-1), "delta", await target.workload(), node);
    await ztunnel.subscribe("addresses").subscribe("authorizations").received("authorizations");
    await until(async () =>
      expect((await target.api.proxyStatus({})).proxies[0].types).toMatchObject([
        { state: "synced" },
        { state: "synced" },
      ]),
    );
    expect((await target.luff(["status"])).stdout.split("\n").slice(1, 3)).toEqual([
      "NAMESPACE   NAME   PROTOCOL   CLUSTERS   ENDPOINTS   LISTENERS   ROUTES   ADDRESSES   AUTHORIZATIONS",
      "shop        web    delta      -          -           -           -        synced      synced",
    ]);
  });

  test("ca shows and rotates the root", async () => {
    const target = await start();
    const { fingerprint } = (await target.roots.status({})).status.roots[0];
    expect((await target.luff(["ca", "status"])).stdout).toMatch(new RegExp(`^stable: .*\nroot ${fingerprint} `));
    expect(JSON.parse((await target.luff(["ca", "rotate", "-o", "json"])).stdout).roots).toHaveLength(2);
  });
});

test.each([
  ["get --server http://luff.invalid:8080", /Expected https/],
  ["get --server http://127.0.0.1.invalid", /Expected https/],
  ["get --server localhost:8080", /Expected a URL/],
  ["get virtualservise", /no kind "virtualservise"; did you mean virtualservice/],
  ["get vss", /no kind "vss"; did you mean vs\?/],
  ["console -f . --context staging", /--context goes with --kubeconfig/],
  ["get svc cart -A", /give -n/],
  ["get svc shop/cart", /KIND NAME/],
  ["delete svc", /KIND NAME\.\.\. or -f/],
  ["apply --mesh-config mesh.yaml --prune", /-f PATH/],
  ["apply -f a.yaml --if-version latest", /Expected a version/],
  ["ca rotate --token-file token", /--server/],
  ["token --admin --mesh A_B", /DNS label/],
  ["token --print-key --admin", /cannot be used with/],
])("luff %s is wrong usage", async (line, message) => {
  const args = line.split(" ");
  const nowhere = /^(get|delete|apply) (?!--server)/.test(line) ? ["--server", "https://luff.invalid"] : [];
  expect(await luff([...args, ...nowhere], { cwd: folder() })).toEqual(failed(2, message));
});

test("a server's words reach the terminal as text, and a server that is gone is named", async () => {
  const server = createServer((_request, response) => {
    response.writeHead(400, { "content-type": "application/json", connection: "close" });
    response.end(JSON.stringify({ code: "aborted", message: "\u001b]0;title\u0007\r" }));
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const args = ["status", "--server", `http://127.0.0.1:${server.address().port}`];
  expect((await luff(args)).stderr).toBe("error: \\u001b]0;title\\u0007\\u000d\n");
  server.close();
  expect(await luff(args)).toEqual(failed(1, /^error: the connection to http:\S+ failed: connection refused\n$/));
});

test("a token is bound to its mesh, and the printed key verifies it", async () => {
  const cwd = folder();
  const token = async (...args) => (await luff(["token", ...args], { cwd })).stdout.trim();
  const [key, bearer] = [await token("--print-key"), `Bearer ${await token("--admin", "--mesh", "staging")}`];
  expect(await authenticateToken([await Tokens.open(key, "staging")], bearer)).toMatchObject({ kind: "admin" });
  await expect(authenticateToken([await Tokens.open(key)], bearer)).rejects.toThrow(/issuer/);
});
