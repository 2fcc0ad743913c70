import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import { Agent, request } from "node:https";
import { json, text } from "node:stream/consumers";
import { Failure } from "../failure.ts";
import { VERSION } from "../version.ts";
import type { Connection, Credential } from "./kubeconfig.ts";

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

/** `rest` is a name, then perhaps a subresource. */
export function pathOf({ apiVersion, plural, namespace }: Collection, ...rest: string[]): string {
  const segments = [...(namespace ? ["namespaces", namespace] : []), plural, ...rest].map(encodeURIComponent);
  return `/${apiVersion.includes("/") ? "apis" : "api"}/${apiVersion}/${segments.join("/")}`;
}

/** The API server's refusal. `status` is its HTTP status. */
export class KubeError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export const hasStatus = (error: unknown, status: number): boolean =>
  error instanceof KubeError && error.status === status;

export function unlessGone(error: unknown): undefined {
  if (!hasStatus(error, 404)) throw error;
}

interface List<Full> {
  readonly metadata: { readonly resourceVersion: string; readonly continue?: string };
  /** Null in an empty list of metadata. */
  readonly items: readonly Full[] | null;
}

interface Discovered {
  readonly resources: readonly { readonly name: string }[];
}

const DISCOVERY_MS = 2000;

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
  /** The longest silence that is not taken for a dead connection. */
  readonly timeoutMs?: number;
}

/** JSON calls to one API server. */
export class KubeClient {
  readonly #connection: Connection;
  readonly #agent = new Agent({ keepAlive: true, keepAliveMsecs: 15_000 });
  readonly #discovered = new Map<string, { listing: Promise<Discovered | undefined>; until: number }>();
  #credential: Credential | undefined;
  #asking: Promise<Credential> | undefined;

  constructor(connection: Connection) {
    if (!connection.server.startsWith("https://")) throw new Failure("the API server's address must be https");
    this.#connection = connection;
  }

  async call<Result>(path: string, call: Call = {}): Promise<Result> {
    return (await json(await this.open(path, call))) as Result;
  }

  /** Resolves to a successful response, whose body the caller reads to its end or destroys. */
  async open(path: string, call: Call): Promise<IncomingMessage> {
    let response = await this.#send(path, call);
    if (response.statusCode === 401) {
      // The token may have been replaced since it was read.
      response.resume();
      this.#credential = undefined;
      response = await this.#send(path, call);
    }
    const { statusCode = 0, statusMessage = "" } = response;
    if (statusCode < 300) return response;
    const body = await text(response);
    const isStatus = response.headers["content-type"] === "application/json";
    throw new KubeError(statusCode, (isStatus && (JSON.parse(body) as { message?: string }).message) || statusMessage);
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
    this.#agent.destroy();
  }

  async #send(path: string, call: Call): Promise<IncomingMessage> {
    const { method = "GET", query = {}, body, signal, timeoutMs = 60_000 } = call;
    const { server, ca, serverName: servername, insecure } = this.#connection;
    const { token, cert, key } = await this.#currentCredential();
    const url = new URL(server.replace(/\/$/, "") + path);
    for (const [name, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(name, value);
    const payload = body && JSON.stringify(body);
    const headers = {
      accept: call.metadataOnly ? METADATA_LIST : "application/json, */*",
      "user-agent": `luff/${VERSION}`,
      "content-type": call.contentType ?? (method === "PATCH" ? "application/merge-patch+json" : "application/json"),
      // Node states no length for the body of a DELETE, which would then be read as the start of the next request.
      ...(payload && { "content-length": Buffer.byteLength(payload) }),
      ...(token && { authorization: `Bearer ${token}` }),
    };
    const tls = { ca, cert: cert || undefined, key: key || undefined, servername, rejectUnauthorized: !insecure };
    const outgoing = request(url, { method, headers, agent: this.#agent, signal, ...tls });
    outgoing.setTimeout(timeoutMs, () => outgoing.destroy(new Error("the API server has stopped answering")));
    // Once there is a response, its reader is the one to hear of a failure.
    outgoing.on("error", () => {});
    outgoing.end(payload);
    return ((await once(outgoing, "response")) as [IncomingMessage])[0];
  }

  async #currentCredential(): Promise<Credential> {
    if (this.#credential && Date.now() < this.#credential.until) return this.#credential;
    this.#asking ??= this.#connection.credential().finally(() => (this.#asking = undefined));
    return (this.#credential = await this.#asking);
  }
}

/** Visits every object, page by page, and resolves to the list's resource version. */
export async function listEach<Full>(
  client: KubeClient,
  collection: Collection,
  call: Call,
  visit: (object: Full) => void,
): Promise<string> {
  for (let next: string | undefined; ;) {
    const query = { ...call.query, continue: next };
    const page: List<Full> = await client.call(pathOf(collection), { ...call, query });
    for (const object of page.items ?? []) visit(object);
    next = page.metadata.continue || undefined;
    if (!next) return page.metadata.resourceVersion;
  }
}
