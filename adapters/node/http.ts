import { createServer, type Server, type ServerResponse } from "node:http";
import { type Http2SecureServer, Http2ServerRequest, Http2ServerResponse } from "node:http2";
import { getRequestListener } from "@hono/node-server";
import { Hono } from "hono";
import { isForShell, shell } from "../console/shell.ts";
import type { DebugApp } from "./debug/pages.ts";
import { reasonOf } from "./failure.ts";
import type { Fallback } from "./grpc/router.ts";
import type { Metrics } from "./metrics.ts";
import { VERSION } from "./version.ts";

export type Handler = (request: Request) => Response | Promise<Response>;

export const withConsole =
  (api: Handler): Handler =>
  (request) =>
    isForShell(request) ? shell(request) : api(request);

interface Text {
  readonly body: string;
  readonly status?: number;
  readonly type?: string;
}

/** Node compiles its whole HTTP client for the first Request or Response, which probes and scrapes can do without. */
interface Site {
  /** By path. */
  readonly texts?: ReadonlyMap<string, () => Text | Promise<Text>>;
  /** Every other request. */
  readonly fetch: Handler;
}

export const readinessApp = (isReady: () => boolean, debug: DebugApp, api?: Handler): Site => ({
  texts: new Map<string, () => Text>([
    ["/ready", () => (isReady() ? { body: "ready\n" } : { body: "not ready\n", status: 503 })],
    ["/live", () => ({ body: "live\n" })],
  ]),
  fetch: new Hono().route("/", debug).all("*", (c) => (api ? withConsole(api)(c.req.raw) : c.notFound())).fetch,
});

export const monitoringApp = ({ registry }: Metrics, debug: DebugApp): Site => ({
  texts: new Map<string, () => Text | Promise<Text>>([
    ["/version", () => ({ body: `${VERSION}\n` })],
    ["/metrics", async () => ({ body: await registry.metrics(), type: registry.contentType })],
  ]),
  fetch: new Hono().route("/", debug).fetch,
});

type Listener = ReturnType<typeof getRequestListener>;

/** Leaves the global Request and Response alone, since the process may be someone else's. */
export function listenerOf(handler: Handler): Listener {
  let listener: Listener | undefined;
  return (request, response) =>
    (listener ??= getRequestListener(handler, { overrideGlobalObjects: false }))(request, response);
}

async function sendText(response: ServerResponse, read: () => Text | Promise<Text>): Promise<void> {
  const failed = (error: unknown): Text => ({ body: `${reasonOf(error)}\n`, status: 500 });
  const { body, status = 200, type = "text/plain; charset=UTF-8" } = await Promise.resolve().then(read).catch(failed);
  response.writeHead(status, { "content-type": type, "content-length": Buffer.byteLength(body) }).end(body);
}

/** Longer than a client in Go keeps an idle connection, so that no probe, scrape or review meets one that is closing. */
export const IDLE_MS = 120_000;

export function httpServer({ texts, fetch }: Site): Server {
  const listener = listenerOf(fetch);
  return createServer({ keepAliveTimeout: IDLE_MS }, (request, response) => {
    const { method, url = "" } = request;
    const read = method === "GET" || method === "HEAD" ? texts?.get(url.split("?", 1)[0]!) : undefined;
    void (read ? sendText(response, read) : listener(request, response));
  });
}

/** Serves a TLS server's HTTP/1.1, and returns what serves one HTTP/2 stream. Call it before adding a stream listener. */
export function serveHttp(server: Http2SecureServer, handler: Handler): Fallback {
  const listener = listenerOf(withConsole(handler));
  // Node would now wrap every stream in a request and a response, gRPC's too.
  server.on("request", (request, response) => void listener(request, response)).removeAllListeners("stream");
  return (stream, headers, rawHeaders) =>
    void listener(new Http2ServerRequest(stream, headers, {}, rawHeaders), new Http2ServerResponse(stream));
}

/** Answers the requests that have begun, for up to `graceMs`. */
export function closeHttp(server: Server, graceMs: number): Promise<unknown> {
  const idle = setInterval(() => server.closeIdleConnections(), 20);
  return new Promise((resolve) => {
    const limit = setTimeout(() => resolve(server.closeAllConnections()), graceMs);
    server.close(() => resolve(clearTimeout(limit)));
  }).finally(() => clearInterval(idle));
}
