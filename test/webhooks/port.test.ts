import { once } from "node:events";
import { request } from "node:https";
import { text } from "node:stream/consumers";
import { applyPatch } from "fast-json-patch";
import pino from "pino";
import { Registry } from "prom-client";
import { expect, onTestFinished, test } from "vitest";
import { listen } from "../../adapters/node/address.ts";
import { Keeper } from "../../adapters/node/identity/keeper.ts";
import { type Judges, webhookApp } from "../../adapters/node/webhooks/app.ts";
import { MAX_BODY_BYTES } from "../../adapters/node/webhooks/bodies.ts";
import { webhookMetrics } from "../../adapters/node/webhooks/metrics.ts";
import { drain, webhookServer } from "../../adapters/node/webhooks/server.ts";
import { ControlPlane, injectAdmission, injectPod, readInjectorConfig, validateAdmission } from "../../core/index.ts";
import { folder } from "../support/cli.ts";
import { BAD_REGEX, envOf, pod, reviewOf, virtualService } from "./support.ts";

const plane = new ControlPlane();
const injector = plane.injector(readInjectorConfig(undefined).config!, {});
const JSON_TYPE = { "content-type": "application/json" };

async function open(judges: Partial<Judges> = {}) {
  const [registry, log] = [new Registry(), pino({ level: "silent" })];
  const all: Judges = {
    inject: (asked, path) => injectAdmission(asked, { path, injector }),
    validate: (asked) => validateAdmission(asked, plane.settings),
    isReady: () => true,
    ...judges,
  };
  const server = webhookServer(webhookApp(all, webhookMetrics(registry), log));
  const present = (settings) => server.setSecureContext(settings);
  const keeper = await Keeper.start({ stateDir: folder(), names: ["127.0.0.1"], lifetime: 3600, log, present });
  const address = await listen(server, { host: "127.0.0.1", port: 0 }, "webhooks");
  onTestFinished(() => drain(server).then(() => keeper.close()));
  const ca = keeper.authority.roots.map(({ pem }) => pem);

  function begin(path, options = {}) {
    const outgoing = request(`https://${address}${path}`, { ca, method: "POST", headers: JSON_TYPE, ...options });
    const answer = once(outgoing, "response").then(async ([it]) => ({ status: it.statusCode, body: await text(it) }));
    return { outgoing: outgoing.on("error", () => {}), answer };
  }
  function send(path, body?, options?) {
    const { outgoing, answer } = begin(path, options);
    outgoing.end(typeof body === "object" ? JSON.stringify(body) : body);
    return answer;
  }
  const ask = async (path, object, more?) => JSON.parse((await send(path, reviewOf(object, more))).body).response;
  return { server, begin, send, ask, metrics: () => registry.metrics() };
}

const patched = (object, { patch }) => applyPatch(object, JSON.parse(atob(patch)), true, false).newDocument;

test("answers a review with the patch that makes the injected pod, and an injected pod with none", async () => {
  const { send, ask } = await open();
  const given = pod(
    { annotations: { "a/b~c": "d" } },
    { initContainers: [{ name: "setup", image: "setup" }], novel: 1 },
  );
  const { response, ...envelope } = JSON.parse((await send("/inject?timeout=10s", reviewOf(given))).body);
  expect(envelope).toEqual({ apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview" });
  expect(response).toMatchObject({ uid: "7", allowed: true, patchType: "JSONPatch" });
  const injected = patched(given, response);
  expect(injectPod(injector, given, { namespace: "shop" })).toMatchObject({ resource: injected });
  expect(await ask("/inject", injected)).toEqual({ uid: "7", allowed: true });
  expect(await ask("/inject", given, { dryRun: true })).toEqual(response);
});

test("takes variables from the path, and the namespace from the request", async () => {
  const { ask } = await open();
  const given = pod({ namespace: undefined });
  const response = await ask("/inject/cluster/west/net/n1", given, { namespace: "shop" });
  expect(envOf(patched(given, response))).toMatchObject({ ISTIO_META_CLUSTER_ID: "west", ISTIO_META_NETWORK: "n1" });
  expect(await ask("/inject", given, { namespace: "kube-system" })).toEqual({ uid: "7", allowed: true });
});

test("leaves alone whatever is not the creation of a pod", async () => {
  const { ask } = await open();
  const others = [{ operation: "UPDATE", oldObject: pod() }, { operation: "DELETE" }, { subResource: "binding" }];
  for (const other of others) expect(await ask("/inject", pod(), other)).toEqual({ uid: "7", allowed: true });
  expect(await ask("/inject", virtualService())).toEqual({ uid: "7", allowed: true });
});

test("admits nothing that it could not judge", async () => {
  const faulty = () => {
    throw new Error("a secret cause");
  };
  const { ask } = await open({
    inject: (asked, path) => injectAdmission(asked, { path, injector: undefined }),
    validate: faulty,
  });
  const refused = (message) => ({
    uid: "7",
    allowed: false,
    status: { code: 400, message: expect.stringMatching(message) },
  });
  expect(await ask("/inject", pod())).toEqual(refused(/cannot read the injector's ConfigMap/));
  expect(await ask("/validate", virtualService())).toEqual(refused(/^a fault in Luff(?!.*secret)/));
  expect((await (await open({ inject: undefined })).send("/inject", reviewOf(pod()))).status).toBe(404);
});

test.each(["/inject", "/validate"])("%s says what is wrong with a request that no API server sends", async (path) => {
  const { send } = await open();
  const review = reviewOf(pod());
  const cases = [
    [undefined, { method: "GET" }, 405, "POST"],
    [review, { headers: { "content-type": "text/plain" } }, 415, "application/json"],
    ["", {}, 400, "JSON"],
    ['{"apiVersion":', {}, 400, "JSON"],
    ["null", {}, 400, "AdmissionReview"],
    [{ ...review, apiVersion: "admission.k8s.io/v1beta1" }, {}, 400, "admission.k8s.io/v1"],
    [{ ...review, request: undefined }, {}, 400, "request.uid"],
    [reviewOf(pod(), { operation: "create" }), {}, 400, "request.operation"],
    [reviewOf(pod(), { object: [] }), {}, 400, "request.object"],
    [reviewOf(pod(), { operation: "UPDATE" }), {}, 400, "request.oldObject"],
    [reviewOf(pod(), { resource: undefined }), {}, 400, "request.resource"],
  ] as const;
  for (const [body, options, status, cause] of cases) {
    expect(await send(path, body, options)).toEqual({ status, body: expect.stringContaining(cause) });
  }
});

test("takes the largest review that an API server sends, and refuses more without waiting for it", async () => {
  const { ask, begin } = await open();
  const large = virtualService({}, { annotations: { note: "x".repeat(3 * 2 ** 20) } });
  expect(await ask("/validate", large, { operation: "UPDATE", oldObject: large })).toMatchObject({ allowed: true });
  const declared = begin("/validate", { headers: { ...JSON_TYPE, "content-length": MAX_BODY_BYTES + 1 } });
  declared.outgoing.flushHeaders();
  const chunked = begin("/validate");
  chunked.outgoing.write(Buffer.alloc(MAX_BODY_BYTES + 1, " "));
  const refusal = { status: 413, body: "the body is over the limit of 7 MiB\n" };
  expect(await Promise.all([declared.answer, chunked.answer])).toEqual([refusal, refusal]);
});

test("holds only so much of unfinished bodies, and still answers a usual review", async () => {
  const { ask, begin } = await open();
  const slow = Array.from({ length: 10 }, () => begin("/validate"));
  for (const { outgoing } of slow) outgoing.write(Buffer.alloc(MAX_BODY_BYTES, " "));
  expect((await Promise.any(slow.map(({ answer }) => answer))).status).toBe(503);
  expect(await ask("/validate", virtualService())).toMatchObject({ allowed: true });
  for (const { outgoing } of slow) outgoing.destroy();
});

test("finishes a review that began before it was told to stop", async () => {
  const { server, begin } = await open();
  const { outgoing, answer } = begin("/validate");
  outgoing.flushHeaders();
  await once(server, "request");
  const stopped = drain(server);
  outgoing.end(JSON.stringify(reviewOf(virtualService())));
  expect((await answer).body).toContain('"allowed":true');
  await stopped;
});

test("counts under istiod's names, with no series that a caller chose", async () => {
  const { ask, send, metrics } = await open();
  await ask("/inject", pod());
  await ask("/inject", pod({}, { hostNetwork: true }));
  await send("/inject", "");
  await ask("/validate/", virtualService());
  await ask("/validate", virtualService(BAD_REGEX));
  await ask("/validate", virtualService(BAD_REGEX), { dryRun: true });
  await ask("/validate", { ...virtualService(), kind: "Invented" });
  await send("/validate", "");
  const labels = 'group="networking.istio.io",version="v1",resource="virtualservices"';
  expect((await metrics()).match(/^(?:galley_validation_[pfh]|sidecar_\w+(?:total|count)).*/gm)).toEqual([
    `galley_validation_passed{${labels}} 1`,
    'galley_validation_passed{group="other",version="other",resource="other"} 1',
    `galley_validation_failed{${labels},reason="invalid_resource"} 1`,
    'galley_validation_http_error{status="400"} 1',
    "sidecar_injection_requests_total 3",
    "sidecar_injection_success_total 1",
    "sidecar_injection_skip_total 1",
    "sidecar_injection_failure_total 1",
    "sidecar_injection_time_seconds_count 3",
  ]);
});
