import { once } from "node:events";
import { constants, createSecureServer } from "node:http2";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { finished } from "node:stream/promises";
import pino from "pino";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Keeper } from "../../adapters/node/identity/keeper.ts";
import { KubeClient } from "../../adapters/node/kubernetes/client.ts";
import { listEach, listPages } from "../../adapters/node/kubernetes/pages.ts";
import { folder } from "../support/cli.ts";

/** A key, a certificate for 127.0.0.1, and its root. */
async function identity() {
  let settings;
  const options = { stateDir: folder(), names: ["127.0.0.1"], lifetime: 3600, log: pino({ level: "silent" }) };
  await (await Keeper.start({ ...options, present: (given) => (settings = given) })).close();
  return settings;
}

async function open(create, handle, { server: extra = {}, connection = {} } = {}) {
  const { key, cert, ca } = await identity();
  const server = create({ key, cert, ...extra }, handle).listen(0, "127.0.0.1");
  const sockets = [];
  server.on("secureConnection", (socket) => sockets.push(socket));
  await once(server, "listening");
  const client = new KubeClient({
    server: `https://127.0.0.1:${(server.address() as AddressInfo).port}/proxy/`,
    ca,
    credential: () => Promise.resolve({ token: "t", until: Infinity }),
    ...connection,
  });
  onTestFinished(() => void (client.close(), server.close()));
  return { client, server, sockets };
}

/** `/watch` never ends, and `/silent` never starts. */
function echo(request, response) {
  if (request.url.endsWith("/watch")) return void response.write("\n");
  if (request.url.endsWith("/silent")) return;
  void text(request).then((body) => response.end(JSON.stringify([request.method, request.url, body])));
}

describe.each([
  ["HTTP/2", createSecureServer],
  ["HTTP/1.1", createServer],
])("over %s", (_, create) => {
  test("the body of a DELETE arrives, and the next call is whole", async () => {
    const { client } = await open(create, echo);
    const body = { preconditions: { uid: "é" } };
    expect(await client.call("/a", { method: "DELETE", body })).toEqual(["DELETE", "/proxy/a", JSON.stringify(body)]);
    const query = { labelSelector: "a=b c", continue: undefined };
    expect(await client.call("/a", { query })).toEqual(["GET", "/proxy/a?labelSelector=a%3Db%20c", ""]);
  });

  test("a refusal keeps its status whatever its body, and its message whatever its charset", async () => {
    const { client } = await open(create, ({ url }, response) => {
      const isStatus = url.endsWith("/status");
      response.writeHead(410, { "content-type": `application/json${isStatus ? "; charset=utf-8" : ""}` });
      response.end(isStatus ? '{"message":"too old"}' : "");
    });
    await expect(client.call("/status")).rejects.toMatchObject({ status: 410, message: "too old" });
    await expect(client.call("/empty")).rejects.toMatchObject({ status: 410, message: "Gone" });
  });

  test("a server that the kubeconfig's root does not vouch for is sent nothing", async () => {
    const handle = vi.fn<typeof echo>(echo);
    for (const connection of [{ ca: (await identity()).ca }, { serverName: "other" }]) {
      await expect((await open(create, handle, { connection })).client.call("/a")).rejects.toThrow(/certificate/);
    }
    expect(handle).not.toHaveBeenCalled();
  });

  test("a refusal has its status, with or without a body", async () => {
    const { client } = await open(create, ({ url }, response) => {
      if (url.endsWith("/bare")) return response.writeHead(502).end();
      response.writeHead(403, { "content-type": "application/json" }).end(`{"message": "no"}`);
    });
    await expect(client.call("/a")).rejects.toMatchObject({ status: 403, message: "no" });
    await expect(client.call("/bare")).rejects.toMatchObject({ status: 502, message: "Bad Gateway" });
  });

  test("a busy server is left alone for as long as it asks, and is then asked again", async () => {
    const times = [];
    const { client } = await open(create, (request, response) => {
      if (times.push(performance.now()) > 2) return echo(request, response);
      response.writeHead(times.length === 1 ? 503 : 429, { "retry-after": `${times.length - 1}` }).end();
    });
    expect(await client.call("/a", { method: "POST", body: { a: 1 } })).toEqual(["POST", "/proxy/a", `{"a":1}`]);
    expect(times[2] - times[1]).toBeGreaterThan(990);
  });

  test("a server that stays busy is given up on, and no other refusal is tried again", async () => {
    const asked = [];
    const { client } = await open(create, ({ url }, response) => {
      const [status, seconds] = url.split("/").slice(2);
      asked.push(url);
      response.writeHead(Number(status), { "retry-after": seconds }).end();
    });
    await expect(client.call("/429/0")).rejects.toMatchObject({ status: 429 });
    expect(asked.splice(0)).toHaveLength(10);
    await expect(client.call("/504/1")).rejects.toMatchObject({ status: 504 });
    expect(asked.splice(0)).toHaveLength(1);
    const stop = new AbortController();
    const waiting = [stop.signal, undefined].map((signal) => client.call("/429/3600", { signal }).catch(() => "ended"));
    await vi.waitFor(() => expect(asked).toHaveLength(2), 30_000);
    stop.abort();
    expect(await waiting[0]).toBe("ended");
    client.close();
    expect(await waiting[1]).toBe("ended");
  });

  test("after a silence, an abort or a lost connection, the next call is answered", async () => {
    const { client, sockets } = await open(create, echo);
    await client.call("/a");
    await expect(client.call("/silent", { timeoutMs: 1 })).rejects.toThrow("stopped answering");
    await client.call("/a");
    const stop = new AbortController();
    const aborted = client.call("/silent", { signal: stop.signal });
    stop.abort();
    await expect(aborted).rejects.toThrow("aborted");
    const lost = ["/watch", "/silent"].map((path) => client.call(path).catch(() => "failed"));
    await client.call("/a");
    await vi.waitFor(() => expect(sockets.length).toBeGreaterThan(create === createServer ? 3 : 1));
    for (const socket of sockets) socket.destroy();
    expect(await Promise.all(lost)).toEqual(["failed", "failed"]);
    await vi.waitFor(() => client.call("/a"));
  });

  test("a renewed client certificate is the one presented", async () => {
    const [first, second] = [await identity(), await identity()];
    const credentials = [first, second].map(({ cert, key }) => ({ cert, key, until: 0 }));
    const { client } = await open(
      create,
      ({ socket }, response) => response.end(JSON.stringify(socket.getPeerCertificate().serialNumber)),
      {
        server: { requestCert: true, rejectUnauthorized: false },
        connection: { credential: () => Promise.resolve(credentials.shift()) },
      },
    );
    expect(await client.call("/a")).not.toEqual(await client.call("/a"));
  });
});

test("watches share a connection, and no call waits behind the server's limit on streams", async () => {
  const { client, sockets } = await open(createSecureServer, echo, {
    server: { settings: { maxConcurrentStreams: 20 } },
  });
  await Promise.all(Array.from({ length: 20 }, () => client.open("/watch", {})));
  expect(sockets).toHaveLength(1);
  await client.call("/a");
  expect(sockets).toHaveLength(2);
});

test("a connection that the server is closing keeps its watches, and a call that it turns away goes again", async () => {
  const { client, server, sockets } = await open(createSecureServer, undefined);
  const streams = [];
  server.on("stream", (stream) => {
    streams.push(stream.on("error", () => {}));
    if (streams.length === 2) {
      stream.session.goaway();
      return stream.close(constants.NGHTTP2_REFUSED_STREAM);
    }
    stream.respond();
    if (streams.length === 3) stream.end("1");
  });
  const watch = await client.open("/watch", {});
  expect(await client.call("/a", { method: "POST", body: {} })).toBe(1);
  expect(sockets).toHaveLength(2);
  streams[0].end("event");
  expect(await text(watch)).toBe("event");
});

test("a connection that stops answering pings loses its watches", async () => {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  onTestFinished(() => void vi.useRealTimers());
  const { client } = await open(createSecureServer, echo);
  const watch = text(await client.open("/watch", {}));
  // No answer can arrive between the two.
  vi.advanceTimersByTime(30_000);
  await expect(watch).rejects.toThrow("stopped answering");
});

test("a connection that the server is closing keeps its watches only while it answers", async () => {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  onTestFinished(() => void vi.useRealTimers());
  const { client, server } = await open(createSecureServer, echo);
  const opened = once(server, "stream");
  const watch = (await client.open("/watch", {})).resume();
  const [stream] = await opened;
  // Data that is written after a round trip follows every frame that was due before it.
  async function heard() {
    await new Promise((resolve) => stream.session.settings({}, resolve));
    stream.write("\n");
    await once(watch, "data");
  }
  stream.session.goaway();
  await heard();
  for (let probes = 0; probes < 2; probes++) {
    const probed = once(stream.session, "remoteSettings");
    vi.advanceTimersByTime(15_000);
    await probed;
    await heard();
  }
  expect(watch.destroyed).toBe(false);
  vi.advanceTimersByTime(30_000);
  await expect(finished(watch)).rejects.toThrow("stopped answering");
});

test("the next page is asked for before the last is visited", async () => {
  const steps = [];
  const call = (_, { query }) => {
    steps.push(`ask ${query.continue}`);
    const metadata = query.continue ? { resourceVersion: "7" } : { continue: "more" };
    return Promise.resolve({ metadata, items: [query.continue ?? "first"] });
  };
  const pods = { apiVersion: "v1", plural: "pods" };
  expect(await listPages({ call }, pods, {}, (items) => steps.push(...items))).toBe("7");
  expect(steps).toEqual(["ask undefined", "ask more", "first", "more"]);
});

test("past an expired page a one-off list goes on, and one that a watch is to follow fails", async () => {
  const answers = {
    first: [200, { metadata: { continue: "old" }, items: ["a"] }],
    old: [410, { message: "too old", metadata: { continue: "fresh" } }],
    fresh: [200, { metadata: { resourceVersion: "9" }, items: ["b"] }],
  };
  const { client } = await open(createSecureServer, ({ url }, response) => {
    const [status, body] = answers[/continue=(\w+)/.exec(url)?.[1] ?? "first"];
    response.writeHead(status).end(JSON.stringify(body));
  });
  const pods = { apiVersion: "v1", plural: "pods" };
  const seen = [];
  await listEach(client, pods, {}, (it) => seen.push(it));
  expect(seen).toEqual(["a", "b"]);
  await expect(listPages(client, pods, {}, () => {})).rejects.toMatchObject({ status: 410 });
});
