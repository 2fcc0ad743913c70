import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { logFindings } from "../../adapters/node/findings.ts";
import { writeStatuses } from "../../adapters/node/kubernetes/route-status.ts";
import { secretReviewer } from "../../adapters/node/kubernetes/secret-reviews.ts";
import { ControlPlane, standingOf } from "../../core/index.ts";

// Fake timers do not reach this module's own.
vi.mock("node:timers/promises", () => ({
  setTimeout: (ms, _, { signal } = {}) =>
    new Promise((resolve, reject) => {
      setTimeout(resolve, ms);
      signal?.addEventListener("abort", () => reject(signal.reason));
    }),
}));

const spy = (work?) => vi.fn<(...args) => unknown>(work);

let log;
beforeEach(() => {
  vi.useFakeTimers();
  log = { debug: spy(), warn: spy(), error: spy() };
});
afterEach(() => vi.useRealTimers());

const ACCOUNT = { namespace: "edge", serviceAccount: "door" };

test("a verdict is refreshed, stands while the API server is away, and is no until there is one", async () => {
  const replies = ["away", true, "away", false, false];
  const call = spy(async () => {
    const allowed = replies.shift();
    if (allowed === "away") throw new Error("no route to host");
    return { status: { allowed } };
  });
  const answers = [];
  const stop = secretReviewer(() => ({ call }), log)(ACCOUNT, (allowed) => answers.push(allowed));
  expect(answers).toEqual([]);
  await vi.advanceTimersByTimeAsync(61_000);
  expect(answers).toEqual([false, true, true, false]);
  stop();
  await vi.advanceTimersByTimeAsync(600_000);
  expect(call).toHaveBeenCalledTimes(4);
  expect(log.error).not.toHaveBeenCalled();
});

test("an account of a cluster that has left is refused", async () => {
  const answer = spy();
  const stop = secretReviewer(() => undefined, log)({ ...ACCOUNT, cluster: "west" }, answer);
  await vi.advanceTimersByTimeAsync(0);
  stop();
  expect(answer.mock.calls).toEqual([[false]]);
});

const REF = { kind: "Ingress", namespace: "shop", name: "a" };
const ingress = (spec = {}) => ({
  apiVersion: "networking.k8s.io/v1",
  kind: "Ingress",
  metadata: { name: "a", namespace: "shop", annotations: { "kubernetes.io/ingress.class": "istio" } },
  spec,
});

test("a status that another controller undoes at once is written less and less often", async () => {
  const plane = new ControlPlane();
  plane.apply({ put: [{ value: ingress() }] });
  let [version, tell] = [1, undefined];
  const status = { loadBalancer: { ingress: [{ ip: "192.0.2.1" }] } };
  const source = {
    get: () => ({
      object: { metadata: { name: "a", resourceVersion: `${version}` }, status },
      collection: { apiVersion: "v1", plural: "a" },
    }),
    all: () => [],
    namespaces: () => [],
    listen: (listener) => ((tell = listener), () => {}),
  };
  const call = spy(async () => {
    setTimeout(() => ((version += 2), tell([REF])), 5);
    return { metadata: { resourceVersion: `${version + 1}` } };
  });
  const term = new AbortController();
  const revisions = { standing: standingOf("default", []), listen() {} };
  writeStatuses({ client: { call }, log, revisions }, source, plane, term.signal);
  await vi.advanceTimersByTimeAsync(3_600_000);
  term.abort();
  expect(call.mock.calls.length).toBeGreaterThan(10);
  expect(call.mock.calls.length).toBeLessThan(20);
  expect(log.warn).toHaveBeenCalledOnce();
});

test("a finding is logged once, again if it comes back, and not if it is gone before anyone looks", async () => {
  const plane = new ControlPlane();
  const stop = logFindings(plane, log);
  const faulty = { tls: [{ hosts: ["a.test"] }] };
  async function loggedAfter(...specs) {
    for (const spec of specs) plane.apply({ put: [{ value: ingress(spec) }] });
    await vi.advanceTimersByTimeAsync(1000);
    return log.warn.mock.calls.length;
  }
  expect(await loggedAfter(faulty, {})).toBe(0);
  expect(await loggedAfter(faulty)).toBe(1);
  expect(await loggedAfter({ ...faulty, ingressClassName: "any" })).toBe(1);
  expect(await loggedAfter({})).toBe(1);
  expect(await loggedAfter(faulty)).toBe(2);
  stop();
});
