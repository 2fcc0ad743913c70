import { join } from "node:path";
import { Code } from "@connectrpc/connect";
import { describe, expect, onTestFinished, test } from "vitest";
import { Ticks } from "../../adapters/api/insight/ticks.ts";
import { Turns } from "../../adapters/api/insight/turns.ts";
import { insightApi } from "../../core/index.ts";
import { exampleText } from "../cases/support.ts";
import { manyServices, POD, service } from "../node/manifests.ts";
import { folder, luff, REPOSITORY, until, writeFiles } from "../support/cli.ts";
import { planeOf } from "../support/mesh.ts";
import { Sidecar } from "./proxy.ts";
import { RUNTIMES, startEdge } from "./runtimes.ts";
import { refusalOf, SECRET, startNode } from "./target.ts";

const { InsightService } = insightApi;
const SHOP = exampleText("shop");
const CANARY = { from: "shop/storefront", url: "http://catalog/", headers: { "x-canary": "always" } };

const LOST_SUBSET = `---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: checkout, namespace: shop }
spec: { hosts: [checkout], http: [{ route: [{ destination: { host: checkout, subset: lost } }] }] }
`;

/** A stored resource has no file or line. */
const placeless = (value) =>
  JSON.parse(JSON.stringify(value, (key, item) => (["file", "line"].includes(key) ? undefined : item)));

describe.each(RUNTIMES)("InsightService on $name", ({ start, transports }) => {
  test("it answers as the library does, follows changes, and serves the commands", async () => {
    const target = await start();
    const insight = target.client(InsightService);
    await target.apply(SHOP);
    const plane = planeOf([SHOP]);
    const { results } = await insight.explain({ requests: [CANARY, { ...CANARY, from: "shop/gone" }] });
    expect(results[0].explanation).toMatchObject({ verdict: "allowed", destinations: [{ subset: "canary" }] });
    expect(results[0].explanation).toEqual(placeless(plane.explain(CANARY)));
    expect(results[1]).toMatchObject({ error: expect.stringContaining("shop/gone") });
    const { reach } = await insight.reach({ query: {} });
    expect(reach.nodes).toEqual(placeless(plane.reach({}).nodes));

    const cases = await target.luff(["test", join(REPOSITORY, "examples/cases/shop.yaml"), "-q"]);
    expect(cases).toEqual({ code: 0, stdout: "4 passed\n", stderr: "" });
    const explained = await target.luff(["explain", "--from", CANARY.from, CANARY.url, "-H", "x-canary: always"]);
    expect(explained.stdout).toMatch(/VirtualService shop\/catalog spec\.http\[0\][^]*allowed.*subset canary/);

    const change = join(folder({ "lost.yaml": LOST_SUBSET }), "lost.yaml");
    const { outcomes } = JSON.parse((await target.luff(["diff", change, "-o", "json"])).stdout);
    expect(outcomes).toMatchObject([{ host: "checkout.shop.svc.cluster.local", after: { verdict: "unreachable" } }]);

    const lost = async () => (await insight.check({})).diagnostics.filter(({ message }) => message.includes("lost"));
    expect(await lost()).toEqual([]);
    await target.apply(LOST_SUBSET + "---\n" + SHOP.replace("exact: always", "exact: never"));
    expect(await lost()).toMatchObject([{ source: { kind: "VirtualService", name: "checkout" } }]);
    expect((await insight.explain({ requests: [CANARY] })).results[0].explanation.destinations).toHaveLength(2);
  });

  test("only an operator may ask, and a malformed or oversized question is refused", async () => {
    const target = await start();
    await target.apply(SHOP);
    const tokens = [
      ["", Code.Unauthenticated],
      [await target.workload(), Code.PermissionDenied],
    ] as const;
    for (const [token, code] of tokens) {
      const stranger = target.client(InsightService, token);
      const calls = ["explain", "check", "reach", "export"].map((method) => stranger[method]({}));
      calls.push(stranger.watch({})[Symbol.asyncIterator]().next());
      for (const refusal of await Promise.all(calls.map(refusalOf))) expect(refusal).toMatchObject({ code });
    }
    const insight = target.client(InsightService);
    const malformed = [
      {},
      { from: 7, url: [] },
      { ...CANARY, url: "ftp://catalog" },
      { ...CANARY, headers: { a: {} } },
      { ...CANARY, claims: "x" },
      { ...CANARY, method: 1 },
    ];
    const { results } = await insight.explain({ requests: malformed });
    expect(results.map(({ error }) => error !== "")).toEqual(malformed.map(() => true));
    expect(await refusalOf(insight.reach({ query: { services: 7 } }))).toMatchObject({ code: Code.InvalidArgument });
    for (const requests of [Array(101).fill(CANARY), [{ ...CANARY, url: "x".repeat(2 << 20) }]]) {
      expect(await refusalOf(insight.explain({ requests }))).toMatchObject({ code: Code.ResourceExhausted });
    }
  });

  test("Export gives every resource, in pages, and no Secret's data", async () => {
    const target = await start();
    await target.apply(manyServices().split("---").slice(0, 1101).join("---") + SECRET);
    const insight = target.client(InsightService);
    const first = await insight.export({});
    const last = await insight.export({ pageToken: first.nextPageToken });
    const manifests = [...first.resources, ...last.resources].map(({ manifest }) => manifest);
    expect([new Set(manifests).size, last.nextPageToken]).toEqual([1101, ""]);
    expect(first.settings).toMatchObject({ domainSuffix: "cluster.local", offline: false });
    expect(manifests.filter((each) => each.includes('"Secret"'))).toHaveLength(1);
    expect(manifests.join()).not.toMatch(/hunter2|aHVudGVyMg/);
  });

  test("Watch ticks at once, then for the mesh, and then for a proxy", async () => {
    const target = await start();
    await target.apply(POD + service("cart"));
    const leaving = new AbortController();
    onTestFinished(() => leaving.abort());
    const ticks = target.client(InsightService).watch({}, { signal: leaving.signal })[Symbol.asyncIterator]();
    const next = async (last?) => {
      const { value } = await ticks.next();
      return value.mesh === last?.mesh && value.proxies === last.proxies ? next(last) : value;
    };
    const first = await next();
    await target.apply(service("till"));
    const second = await next(first);
    expect([second.mesh === first.mesh, second.proxies === first.proxies]).toEqual([false, true]);
    new Sidecar(target, transports[0], "delta", await target.workload()).subscribe();
    const third = await next(second);
    expect([third.mesh === second.mesh, third.proxies === second.proxies]).toEqual([true, false]);
  });
});

test("the Worker, which is not told that a watcher has left, makes room for more", async () => {
  const insight = (await startEdge()).client(InsightService);
  async function glance() {
    const leaving = new AbortController();
    await insight.watch({}, { signal: leaving.signal })[Symbol.asyncIterator]().next();
    leaving.abort();
  }
  for (let count = 0; count < 110; count++) await until(async () => expect(await refusalOf(glance())).toBe("accepted"));
});

test("a server that follows files names their lines, as they are now, and stops with a watch open", async () => {
  const cwd = folder({ "mesh/shop.yaml": SHOP });
  const { plain, server } = await startNode(["-f", "mesh"], { cwd });
  const args = ["explain", "--from", CANARY.from, CANARY.url, "-o", "json"];
  const [served, offline] = await Promise.all([plain.luff(args), luff([...args, "-f", "mesh"], { cwd })]);
  const routeIn = (explanation) => explanation.steps.find(({ source }) => source?.kind === "VirtualService").source;
  const route = routeIn(JSON.parse(served.stdout));
  expect(route).toEqual({ ...routeIn(JSON.parse(offline.stdout)), file: "mesh/shop.yaml" });

  writeFiles(cwd, { "mesh/shop.yaml": `# A new line.\n${SHOP}` });
  const insight = plain.client(InsightService);
  await until(async () => {
    const { results } = await insight.explain({ requests: [{ from: CANARY.from, url: CANARY.url }] });
    expect(routeIn(results[0].explanation).line).toBe(route.line + 1);
  });
  await insight.watch({})[Symbol.asyncIterator]().next();
  expect(await server.stop()).toBe(0);
});

test("other work runs between any two pieces, a caller that has left costs nothing, and the queue is bounded", async () => {
  const turns = new Turns();
  const { signal } = new AbortController();
  const order: string[] = [];
  const piece = (name) => () => {
    order.push(name);
    setImmediate(() => order.push("xDS"));
  };
  const calls = [turns.take(signal, piece("a")), turns.take(AbortSignal.abort(), piece("left"))];
  for (let index = 0; index < 31; index++) calls.push(turns.take(signal, piece("b")));
  const outcomes = await Promise.all(calls.map(refusalOf));
  expect(order.slice(0, 4)).toEqual(["a", "xDS", "b", "xDS"]);
  expect(outcomes.map((outcome) => outcome.code)).toEqual([
    undefined,
    Code.Canceled,
    ...Array(30),
    Code.ResourceExhausted,
  ]);
  expect(await turns.take(signal, () => "room again")).toBe("room again");
});

test("watches are bounded, and one whose reader has gone makes room", async () => {
  const ticks = new Ticks(async () => ({ mesh: "a", proxies: "b" }));
  const [leaving, staying] = [new AbortController(), new AbortController()];
  onTestFinished(() => staying.abort());
  const watches = Array.from({ length: 100 }, (_, index) => ticks.watch((index ? staying : leaving).signal));
  await Promise.all(watches.map((watch) => watch.next()));
  const [left] = watches.map((watch) => watch.next());
  const another = () => refusalOf(ticks.watch(staying.signal).next());
  expect(await another()).toMatchObject({ code: Code.ResourceExhausted });
  leaving.abort();
  expect([(await left).done, await another()]).toEqual([true, "accepted"]);
});
