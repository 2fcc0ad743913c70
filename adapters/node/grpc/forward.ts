import { once } from "node:events";
import type { IncomingHttpHeaders, OutgoingHttpHeaders, ServerHttp2Stream } from "node:http2";
import type { Duplex } from "node:stream";
import { finished } from "node:stream/promises";
import { ADS_PATHS } from "../../api/grpc/ads-paths.ts";
import { type Call, grpcOnly, type Method, type Methods, type OpenCall } from "./router.ts";
import { finish, RESPONSE_HEADERS, type Status, trailersOf } from "./status.ts";

export interface Forwarding {
  /** Starts the call at the server, on a connection that `signal` ends. Its status comes as in an HTTP/2 stream. */
  open(signal: AbortSignal): Promise<Duplex>;
  /** What to tell the client when the stream gave no status. */
  explain(error: unknown): Status;
}

const CONNECT_MS = 10_000;

/** Both ADS methods, each call forwarded as `forwardingOf` says. */
export function forwardAds(forwardingOf: (path: string, call: Call) => Forwarding): Methods {
  const method = (path: string): Method =>
    grpcOnly((stream, headers) => new ForwardedCall(stream, forwardingOf(path, { stream, headers })));
  return new Map(Array.from(ADS_PATHS.keys(), (path) => [path, method(path)]));
}

/** Joins a gRPC call to one at another server. Bytes pass undecoded, each way no faster than they are read. */
class ForwardedCall implements OpenCall {
  readonly #client: ServerHttp2Stream;
  readonly #connection = new AbortController();
  #server: Duplex | undefined;

  constructor(client: ServerHttp2Stream, forwarding: Forwarding) {
    this.#client = client;
    client.respond(RESPONSE_HEADERS, { waitForTrailers: true });
    client.on("close", () => this.#connection.abort());
    this.#relay(forwarding).then(
      (trailers) => this.#finish(trailers),
      (error: unknown) => {
        if (!client.writable) return;
        this.end(forwarding.explain(this.#connection.signal.reason ?? error));
      },
    );
  }

  end(status: Status): void {
    this.#finish(trailersOf(status));
  }

  async #relay(forwarding: Forwarding): Promise<OutgoingHttpHeaders> {
    const deadline = setTimeout(() => this.#connection.abort(new Error("no answer in time")), CONNECT_MS);
    const server = await forwarding.open(this.#connection.signal).finally(() => clearTimeout(deadline));
    this.#server = server;
    // A call that is refused at once has its status among the headers.
    let trailers: IncomingHttpHeaders = {};
    server.on("response", (headers) => (trailers = headers)).on("trailers", (headers) => (trailers = headers));
    server.on("error", () => {});
    this.#client.pipe(server).pipe(this.#client, { end: false });
    await Promise.race([finished(server, { writable: false }), once(server, "close")]);
    if (trailers["grpc-status"] === undefined) throw new Error("the stream ended without a status");
    return Object.fromEntries(Object.entries(trailers).filter(([name]) => !(name in RESPONSE_HEADERS)));
  }

  #finish(trailers: OutgoingHttpHeaders): void {
    const client = this.#client;
    this.#server?.unpipe(client);
    this.#connection.abort();
    if (!client.writable) return;
    client.once("wantTrailers", () => finish(client, trailers));
    client.unpipe().resume().end();
  }
}
