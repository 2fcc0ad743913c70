import { createServer, type Server } from "node:https";
import type { Hono } from "hono";
import { closeHttp, IDLE_MS, listenerOf } from "../http.ts";

/** An API server waits 30 seconds for a webhook at most. */
const REQUEST_MS = 30_000;

/** How long reviews that have begun may delay a stop. */
const DRAIN_MS = 2000;

/** HTTP/1.1, which API servers use for webhooks so that their calls spread over replicas. It has no certificate yet. */
export const webhookServer = (app: Hono): Server =>
  createServer(
    {
      handshakeTimeout: REQUEST_MS,
      headersTimeout: REQUEST_MS,
      requestTimeout: REQUEST_MS,
      connectionsCheckingInterval: REQUEST_MS / 10,
      keepAliveTimeout: IDLE_MS,
    },
    listenerOf(app.fetch),
  );

/** Answers the reviews that have begun, since each one that is cut off fails a pod's creation. */
export const drain = (server: Server): Promise<unknown> => closeHttp(server, DRAIN_MS);
