import { STATUS_CODES } from "node:http";
import { finished, type Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import * as v from "valibot";
import { Failure } from "../failure.ts";
import { VERSION } from "../version.ts";
import type { Connection, Credential } from "./kubeconfig.ts";
import type { Reply } from "./link.ts";
import { Transport } from "./transport.ts";

export interface KubeObject {
  readonly apiVersion?: string;
  readonly kind?: string;
  readonly metadata: {
    readonly name: string;
    readonly namespace?: string;
    readonly uid?: string;
    readonly resourceVersion?: string;
    readonly generation?: number;
    readonly labels?: Readonly<Record<string, string>>;
    readonly annotations?: Readonly<Record<string, string>>;
  };
}

/** Where objects of one kind live: `apiVersion` is such as `v1` or `discovery.k8s.io/v1`. */
export interface Collection {
  readonly apiVersion: string;
  readonly plural: string;
  readonly namespace?: string;
}

export const CONFIG_MAPS: Collection = { apiVersion: "v1", plural: "configmaps" };

/** `rest` is a name, then perhaps a subresource. */
export function pathOf({ apiVersion, plural, namespace }: Collection, ...rest: string[]): string {
  const segments = [...(namespace ? ["namespaces", namespace] : []), plural, ...rest].map(encodeURIComponent);
  return `/${apiVersion.includes("/") ? "apis" : "api"}/${apiVersion}/${segments.join("/")}`;
}

/** The API server's refusal. `status` is its HTTP status. */
export class KubeError extends Error {
  readonly status: number;
  /** For a list whose snapshot has expired: the token that gives the rest from a newer one. */
  readonly resumeFrom: string | undefined;

  constructor(status: number, message: string, resumeFrom?: string) {
    super(message);
    this.status = status;
    this.resumeFrom = resumeFrom;
  }
}

export const hasStatus = (error: unknown, status: number): boolean =>
  error instanceof KubeError && error.status === status;

export function unlessGone(error: unknown): undefined {
  if (!hasStatus(error, 404)) throw error;
}

interface Discovered {
  readonly resources: readonly { readonly name: string }[];
}

const DISCOVERY_MS = 2000;
const TIMEOUT_MS = 60_000;
const MAX_TRIES = 10;

/** How long a server that is busy, starting or stopping asks to be left alone. It has not acted on the request. */
const pauseMsOf = ({ status, retryAfter = "" }: Reply): number | undefined =>
  (status === 429 || status === 503) && /^\d+$/.test(retryAfter) ? Number(retryAfter) * 1000 : undefined;

const METADATA_LIST = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";

export interface Call {
  readonly method?: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  readonly query?: Readonly<Record<string, string | undefined>>;
  readonly body?: object;
  /** Of the body. A patch is a JSON merge patch unless this says otherwise. */
  readonly contentType?: string;
  /** Asks for a list of metadata alone, so that the rest never leaves the API server. */
  readonly metadataOnly?: boolean;
  readonly signal?: AbortSignal;
  /** The longest silence that is not taken for a dead connection, and the longest wait for a busy server. */
  readonly timeoutMs?: number;
}

function searchOf(query: Call["query"] = {}): string {
  const given = Object.entries(query).flatMap(([name, value]) =>
    value === undefined ? [] : `${name}=${encodeURIComponent(value)}`,
  );
  return given.length > 0 ? `?${given.join("&")}` : "";
}

/** Hands over each chunk as it comes. A fault in `take` ends the body. */
export const readBody = <Chunk>(body: Readable, take: (chunk: Chunk) => void): Promise<void> =>
  new Promise((resolve, reject) => {
    body.on("data", (chunk: Chunk) => {
      try {
        if (!body.destroyed) take(chunk);
      } catch (error) {
        reject(error);
        body.destroy();
      }
    });
    finished(body, { writable: false }, (error) => (error ? reject(error) : resolve()));
  });

async function textOf(body: Readable): Promise<string> {
  const chunks: Buffer[] = [];
  await readBody(body, (chunk: Buffer) => chunks.push(chunk));
  return (chunks.length === 1 ? chunks[0]! : Buffer.concat(chunks)).toString();
}

const StatusText = v.pipe(
  v.string(),
  v.parseJson(),
  v.object({
    message: v.pipe(v.string(), v.nonEmpty()),
    metadata: v.nullish(v.object({ continue: v.optional(v.string()) })),
  }),
);

/** A proxy in front of the API server may refuse with any body, whatever type it states. */
async function refusalOf({ status, body }: Reply): Promise<KubeError> {
  const stated = v.safeParse(StatusText, await textOf(body));
  if (!stated.success) return new KubeError(status, STATUS_CODES[status] ?? "");
  return new KubeError(status, stated.output.message, stated.output.metadata?.continue);
}

/** JSON calls to one API server. */
export class KubeClient {
  readonly #connection: Connection;
  readonly #transport: Transport;
  readonly #discovered = new Map<string, { listing: Promise<Discovered | undefined>; until: number }>();
  readonly #closed = new AbortController();
  #credential: Credential | undefined;
  #asking: Promise<Credential> | undefined;

  constructor(connection: Connection) {
    if (!connection.server.startsWith("https://")) throw new Failure("the API server's address must be https");
    this.#connection = connection;
    this.#transport = new Transport(connection);
  }

  async call<Result>(path: string, call: Call = {}): Promise<Result> {
    return JSON.parse(await textOf(await this.open(path, call))) as Result;
  }

  /** Resolves to the body of a successful response, which the caller reads to its end or destroys. */
  async open(path: string, call: Call): Promise<Readable> {
    const deadline = performance.now() + (call.timeoutMs ?? TIMEOUT_MS);
    for (let tries = 1; ; tries++) {
      const reply = await this.#sendAuthenticated(path, call);
      if (reply.status < 300) return reply.body;
      const refusal = await refusalOf(reply);
      const pauseMs = pauseMsOf(reply);
      if (pauseMs === undefined) throw refusal;
      // The last refusal is waited out too, so that no caller's own retry comes early.
      const leftMs = Math.max(deadline - performance.now(), 0);
      const signal = AbortSignal.any([this.#closed.signal, ...(call.signal ? [call.signal] : [])]);
      await sleep(Math.min(pauseMs * (1 + Math.random() / 4), leftMs), undefined, { signal });
      if (pauseMs >= leftMs || tries === MAX_TRIES) throw refusal;
    }
  }

  /** Whether discovery lists a collection. All who wait for the CRDs of one API version share a recent answer. */
  async serves({ apiVersion, plural }: Collection): Promise<boolean> {
    let known = this.#discovered.get(apiVersion);
    if (!known || performance.now() > known.until) {
      const listing = this.call<Discovered>(`/apis/${apiVersion}`).catch(unlessGone);
      this.#discovered.set(apiVersion, (known = { listing, until: performance.now() + DISCOVERY_MS }));
    }
    return (await known.listing)?.resources.some(({ name }) => name === plural) ?? false;
  }

  close(): void {
    this.#closed.abort();
    this.#transport.close();
  }

  async #sendAuthenticated(path: string, call: Call): Promise<Reply> {
    const reply = await this.#send(path, call);
    if (reply.status !== 401) return reply;
    // The token may have been replaced since it was read.
    reply.body.resume();
    this.#credential = undefined;
    return this.#send(path, call);
  }

  async #send(path: string, call: Call): Promise<Reply> {
    const { method = "GET", query, body, signal, timeoutMs = TIMEOUT_MS } = call;
    const credential = await this.#currentCredential();
    const payload = body && JSON.stringify(body);
    const headers: Record<string, string | number> = {
      accept: call.metadataOnly ? METADATA_LIST : "application/json, */*",
      "user-agent": `luff/${VERSION}`,
    };
    if (credential.token) headers.authorization = `Bearer ${credential.token}`;
    if (payload) {
      headers["content-type"] =
        call.contentType ?? (method === "PATCH" ? "application/merge-patch+json" : "application/json");
      // Node states no length for the body of a DELETE, which would then be read as the start of the next request.
      headers["content-length"] = Buffer.byteLength(payload);
    }
    const request = { method, path: path + searchOf(query), headers, payload, signal, timeoutMs };
    return this.#transport.send(request, credential);
  }

  async #currentCredential(): Promise<Credential> {
    if (this.#credential && Date.now() < this.#credential.until) return this.#credential;
    this.#asking ??= this.#connection.credential().finally(() => (this.#asking = undefined));
    return (this.#credential = await this.#asking);
  }
}
