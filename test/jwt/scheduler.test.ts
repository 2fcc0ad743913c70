import { afterEach, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { KeyScheduler } from "../../adapters/api/jwks/scheduler.ts";
import { KEY_SET_LIMITS } from "../../adapters/workers/limits.ts";
import { planeOf, put } from "../support/mesh.ts";
import { keySet, kidsOf, newKey, policy, TILL } from "./support.ts";

const [one, two] = [newKey("one"), newKey("two")];
const jwksUri = "https://keys.corp.test/jwks";
const MINUTE = 60_000;

beforeEach(() => void vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "Date"], now: 0 }));
afterEach(() => void vi.useRealTimers());

const silence = (_, { signal }) =>
  new Promise((_resolve, reject) => signal.addEventListener("abort", () => reject(signal.reason)));
const answering = (body, init) => async () => new Response(body, init);

function start(jwtRules, answer, limits?) {
  const plane = planeOf([...TILL, policy("shop/jwt", { jwtRules })]);
  const fetch = vi.fn<typeof answer>(answer);
  const events = [];
  const scheduler = new KeyScheduler(
    plane.keySets,
    fetch,
    (event) => events.push({ ...event, at: Date.now() }),
    limits,
  );
  onTestFinished(() => scheduler.close());
  return { plane, fetch, events, scheduler };
}

test("keys are fetched at once, refreshed, and kept through failures, which back off", async () => {
  const { plane, fetch, events, scheduler } = start([{ jwksUri }], answering(keySet(one.jwk)));
  await scheduler.firstAttempts(5000);
  expect(kidsOf(plane)).toEqual(["one"]);

  fetch.mockImplementationOnce(answering("<html>")).mockImplementation(answering("", { status: 503 }));
  await vi.advanceTimersByTimeAsync(24 * MINUTE);
  const failures = events.slice(1);
  expect(failures.map(({ at }) => (at - 20 * MINUTE) / 1000)).toEqual([0, 1, 3, 7, 15, 31, 63, 123, 183]);
  expect(failures.at(-1)).toMatchObject({ type: "failed", reason: "HTTP status 503", keptKeys: 1 });
  expect(kidsOf(plane)).toEqual(["one"]);

  fetch.mockImplementation(answering(keySet(two.jwk)));
  await vi.advanceTimersByTimeAsync(MINUTE);
  expect(kidsOf(plane)).toEqual(["two"]);
});

test("an issuer that publishes an empty set has withdrawn its keys, and is asked again soon", async () => {
  const { plane, fetch } = start([{ jwksUri }], answering(keySet(one.jwk)));
  fetch.mockImplementationOnce(answering(keySet()));
  await vi.advanceTimersByTimeAsync(20 * MINUTE);
  expect(kidsOf(plane)).toEqual([]);
  await vi.advanceTimersByTimeAsync(1000);
  expect(kidsOf(plane)).toEqual(["one"]);
});

test("a source that is no longer wanted is forgotten, and fetched afresh if it returns", async () => {
  const { plane, fetch } = start([{ jwksUri }], answering(keySet(one.jwk)));
  await vi.advanceTimersByTimeAsync(0);
  put(plane, TILL, { prune: true });
  await vi.advanceTimersByTimeAsync(60 * MINUTE);
  expect([fetch.mock.calls.length, vi.getTimerCount()]).toEqual([1, 0]);

  put(plane, [policy("shop/jwt", { jwtRules: [{ jwksUri }] })]);
  expect(kidsOf(plane)).toEqual([]);
  await vi.advanceTimersByTimeAsync(0);
  expect(kidsOf(plane)).toEqual(["one"]);
});

test("silent servers are bounded in number and time, and so is the wait for them", async () => {
  const rules = Array.from({ length: 40 }, (_, index) => ({ jwksUri: `${jwksUri}/${index}`, timeout: "1h" }));
  const { fetch, events, scheduler } = start(rules, silence);
  const waited = scheduler.firstAttempts(5000).then(Date.now);
  await vi.advanceTimersByTimeAsync(29_999);
  expect([await waited, fetch.mock.calls.length]).toEqual([5000, 16]);
  await vi.advanceTimersByTimeAsync(1);
  expect([events[0].reason, fetch.mock.calls.length]).toEqual(["no complete answer within 30000 ms", 32]);

  scheduler.close();
  await vi.advanceTimersByTimeAsync(0);
  expect([vi.getTimerCount(), events.length, fetch.mock.calls.length]).toEqual([0, 16, 32]);
});

test("fetched keys have a bound, of which one namespace can fill only its share", async () => {
  const rulesOf = (namespace) => [0, 1, 2].map((at) => ({ jwksUri: `${jwksUri}/${namespace}/${at}` }));
  const size = JSON.stringify(one.jwk).length;
  const limits = { fetches: 1, characters: 3 * size, charactersPerNamespace: 2 * size };
  const { plane, fetch, events } = start(rulesOf("shop"), answering(keySet(one.jwk)), limits);
  const outcomes = async (ms) => {
    await vi.advanceTimersByTimeAsync(ms);
    return events.splice(0).map(({ reason }) => reason ?? "fetched");
  };
  const [share, total] = [
    `${2 * size} characters of fetched keys in one namespace`,
    `${3 * size} characters of fetched keys`,
  ].map((limit) => `the response would pass the limit of ${limit}`);
  expect(await outcomes(0)).toEqual(["fetched", "fetched", share]);
  put(plane, [policy("bank/jwt", { jwtRules: rulesOf("bank") })]);
  expect(await outcomes(0)).toEqual(["fetched", total, total]);

  fetch.mockImplementation(answering(keySet(two.jwk)));
  await outcomes(20 * MINUTE);
  expect(kidsOf(plane)).toEqual(["two"]);

  put(plane, [policy("shop/jwt", { jwtRules: [] })]);
  expect(await outcomes(MINUTE)).toEqual(["fetched", share]);
});

/** As Cloudflare documents its `fetch`: six wait for an answer at a time, and the rest are queued. */
function sixAtATime(answer) {
  const turns = Array.from({ length: 6 }, () => Promise.resolve());
  return (url, init) => {
    const answered = turns.shift().then(() => (init.signal.throwIfAborted(), answer(url, init)));
    turns.push(answered.catch(() => {}));
    return answered;
  };
}

test("at the edge, issuers that are down do not use up the timeout of one that is up", async () => {
  const down = Array.from({ length: 10 }, (_, at) => ({ jwksUri: `https://down.corp.test/${at}`, timeout: "10s" }));
  const answer = (url, init) => (url.href === jwksUri ? answering(keySet(one.jwk), {})() : silence(url, init));
  const { events } = start([...down, { jwksUri }], sixAtATime(answer), KEY_SET_LIMITS);
  await vi.advanceTimersByTimeAsync(25_000);
  expect(events.filter(({ type }) => type === "fetched")).toHaveLength(1);
  expect(events.map(({ reason }) => reason)).not.toContain("no complete answer within 5000 ms");
});

test.each([
  [{ jwksUri }, answering("", { status: 302, headers: { location: "http://keys.corp.test" } }), "HTTPS to HTTP"],
  [{ issuer: "https://id.corp.test" }, answering('{"jwks_uri": "http://keys.corp.test"}'), "HTTPS to HTTP"],
  [{ issuer: "https://id.corp.test" }, answering('{"jwks_uri": "file:///keys"}'), "not a valid http"],
  [{ issuer: "https://id.corp.test" }, answering("null"), "not JSON with a jwks_uri"],
])("an answer that leads nowhere safe is not followed: %#", async (rule, answer, why) => {
  const { fetch, events, scheduler } = start([rule], answer);
  await scheduler.firstAttempts(5000);
  expect(events[0].reason).toContain(why);
  expect(fetch).toHaveBeenCalledOnce();
});
