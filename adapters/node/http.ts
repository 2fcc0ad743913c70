import { createServer, type Server } from "node:http";
import { type Http2SecureServer, Http2ServerRequest, Http2ServerResponse } from "node:http2";
import { getRequestListener } from "@hono/node-server";
import { Hono } from "hono";
import { isForShell, shell } from "../console/shell.ts";
import type { DebugApp } from "./debug/pages.ts";
import type { Fallback } from "./grpc/router.ts";
import type { Metrics } from "./metrics.ts";
import { VERSION } from "./version.ts";

export type Handler = (request: Request) => Response | Promise<Response>;

export const withConsole =
  (api: Handler): Handler =>
  (request) =>
    isForShell(request) ? shell(request) : api(request);

/** Answers `/ready` and `/live` itself, so that a probe does not load the API. */
export const readinessApp = (isReady: () => boolean, debug: DebugApp, api?: Handler): Hono =>
  new Hono()
    .get("/ready", (c) => (isReady() ? c.text("ready\n") : c.text("not ready\n", 503)))
    .get("/live", (c) => c.text("live\n"))
    .route("/", debug)
    .all("*", (c) => (api ? withConsole(api)(c.req.raw) : c.notFound()));

export const monitoringApp = (metrics: Metrics, debug: DebugApp): Hono =>
  new Hono()
    .route("/", debug)
    .get("/version", (c) => c.text(`${VERSION}\n`))
    .get("/metrics", async (c) =>
      c.body(await metrics.registry.metrics(), 200, { "content-type": metrics.registry.contentType }),
    );

/** Leaves the global Request and Response alone, since the process may be someone else's. */
export const listenerOf = (handler: Handler) => getRequestListener(handler, { overrideGlobalObjects: false });

export const httpServer = (app: Hono): Server => createServer(listenerOf(app.fetch));

/** Serves a TLS server's HTTP/1.1, and returns what serves one HTTP/2 stream. Call it before adding a stream listener. */
export function serveHttp(server: Http2SecureServer, handler: Handler): Fallback {
  const listener = listenerOf(withConsole(handler));
  // Node would now wrap every stream in a request and a response, gRPC's too.
  server.on("request", (request, response) => void listener(request, response)).removeAllListeners("stream");
  return (stream, headers, rawHeaders) =>
    void listener(new Http2ServerRequest(stream, headers, {}, rawHeaders), new Http2ServerResponse(stream));
}

export function closeHttp(server: Server): Promise<unknown> {
  const closed = new Promise((resolve) => server.close(resolve));
  server.closeAllConnections();
  return closed;
}
