import { once } from "node:events";
import http from "node:http";
import http2 from "node:http2";
import net from "node:net";
import tls from "node:tls";

/** What the application saw of one request or connection. */
export interface Seen {
  readonly host: string;
  readonly port: number | undefined;
  readonly source: string | undefined;
  readonly protocol: "http/1.1" | "h2c" | "tcp" | "tls";
  readonly method?: string;
  readonly authority?: string;
  readonly path?: string;
  readonly headers?: http.IncomingHttpHeaders;
  readonly sni?: string;
  /** The names in the client's certificate. */
  readonly client?: string;
}

/** On this port, as with MySQL, the server speaks before the client does. */
export const SERVER_FIRST_PORT = 3306;

/** A pre-shared key gives a real handshake for proxies to inspect, without certificates. */
export const TLS_OPTIONS = { ciphers: "PSK+HIGH", maxVersion: "TLSv1.2" } as const;
export const TLS_KEY = Buffer.alloc(32, 1);

/**
 * Answers HTTP/1.1, h2c, TLS and raw TCP on each of its ports with a `Seen`. Request headers steer it:
 *
 * - `x-echo-tag: TAG` keeps the request for `seen(TAG)`.
 * - `x-echo-status: CODE` answers with that status; with `x-echo-at: HOST` only there, and with `x-echo-times: N`
 *   only for the first N requests of the tag.
 * - `x-echo-hold` delays the answer until `release()`.
 */
export class Echo {
  readonly #host: string;
  readonly #tagged: Seen[] = [];
  readonly #held: (() => void)[] = [];
  // An idle connection stays open, so that no request races the server's closing of it.
  readonly #http1 = http.createServer({ keepAliveTimeout: 0 }, (request, response) => this.#answer(request, response));
  readonly #http2 = http2.createServer((request, response) => this.#answer(request, response));
  #tls = tls.createServer({ ...TLS_OPTIONS, pskCallback: () => TLS_KEY }, (socket) =>
    this.#describe(socket, { protocol: "tls", sni: socket.servername || undefined }),
  );

  constructor(host: string) {
    this.#host = host;
  }

  async listen(ports: readonly number[]): Promise<void> {
    const servers = ports.map((port) =>
      net.createServer({ noDelay: true }, (socket) => this.#accept(socket)).listen(port, "0.0.0.0"),
    );
    await Promise.all(servers.map((server) => once(server, "listening")));
  }

  /** From now on it ends TLS with this certificate, and answers whichever protocol is within. */
  certify(credentials: { key: string; cert: string }): void {
    // Node's HTTP/2 server refuses a TLS socket that has not negotiated it, and sniffing is what decides here.
    this.#tls = tls.createServer(credentials, (socket) => this.#accept(Object.assign(socket, { alpnProtocol: "h2" })));
  }

  seen(tag: string): Seen[] {
    return this.#tagged.filter((seen) => seen.headers?.["x-echo-tag"] === tag);
  }

  release(): void {
    for (const answer of this.#held.splice(0)) answer();
  }

  #accept(socket: net.Socket): void {
    socket.on("error", () => socket.destroy());
    if (socket.localPort === SERVER_FIRST_PORT) return this.#describe(socket, { protocol: "tcp" });
    socket.once("readable", () => {
      const first: Buffer | null = socket.read();
      if (first === null) return;
      socket.unshift(first);
      const text = first.toString("latin1");
      if (text.startsWith("PRI * HTTP/2")) this.#http2.emit("connection", socket);
      else if (/^[A-Z]+ \S+ HTTP\/1/.test(text)) this.#http1.emit("connection", socket);
      else if (text.startsWith("\x16\x03")) this.#tls.emit("connection", socket);
      else this.#describe(socket, { protocol: "tcp" });
    });
  }

  #connection(socket: net.Socket) {
    return { host: this.#host, port: socket.localPort, source: socket.remoteAddress };
  }

  #describe(socket: net.Socket, details: Pick<Seen, "protocol" | "sni">): void {
    socket.on("error", () => socket.destroy());
    socket.resume().end(JSON.stringify({ ...this.#connection(socket), ...details } satisfies Seen));
  }

  #answer(
    request: http.IncomingMessage | http2.Http2ServerRequest,
    response: http.ServerResponse | http2.Http2ServerResponse,
  ): void {
    const { headers } = request;
    const seen: Seen = {
      ...this.#connection(request.socket),
      protocol: request.httpVersionMajor === 2 ? "h2c" : "http/1.1",
      method: request.method,
      authority: String(headers[":authority"] ?? headers.host),
      path: request.url,
      headers,
    };
    if (headers["x-echo-tag"]) this.#tagged.push(seen);
    response.statusCode = this.#status(headers);
    response.setHeader("x-echo-host", this.#host);
    response.setHeader("content-type", "application/json");
    const answer = () => response.end(JSON.stringify(seen));
    if (headers["x-echo-hold"]) this.#held.push(answer);
    else answer();
  }

  #status(headers: http.IncomingHttpHeaders): number {
    const here = (headers["x-echo-at"] ?? this.#host) === this.#host;
    const early = this.seen(String(headers["x-echo-tag"])).length <= Number(headers["x-echo-times"] ?? Infinity);
    return here && early ? Number(headers["x-echo-status"] ?? 200) : 200;
  }
}
