import { once } from "node:events";
import http from "node:http";
import http2 from "node:http2";
import net from "node:net";
import { text } from "node:stream/consumers";
import tls from "node:tls";
import { type Seen, SERVER_FIRST_PORT, TLS_KEY, TLS_OPTIONS } from "./echo.ts";

export interface Request {
  /**
   * The scheme is `http`, `h2c` or `tcp`; `https`, `h2` or `tcps` for the same within TLS; or `tls` for the echo
   * application's own TLS, which has no certificate. Its host is the Host header and the SNI.
   */
  readonly url: string;
  /** The address to dial, which stands in for DNS. Needed unless the URL has an address for its host. */
  readonly to?: string;
  readonly method?: string;
  /** Sent as it is, in place of the URL's path and query, which parsing would tidy. */
  readonly path?: string;
  readonly headers?: Readonly<Record<string, string | string[]>>;
  readonly body?: string;
  /** Without `ca`, any server is trusted. */
  readonly tls?: Pick<tls.ConnectionOptions, "servername" | "maxVersion" | "ciphers"> &
    Partial<Record<"ca" | "cert" | "key", string>>;
  /** Sent before anything else, as a load balancer sends the PROXY protocol's line. */
  readonly preamble?: string;
}

export interface Reply {
  /** The name of the host whose application answered with success; else `status 503`, `closed` or the error. */
  readonly outcome: string;
  readonly status?: number;
  readonly headers?: http.IncomingHttpHeaders;
  readonly body?: string;
  /** Present if an application answered, and not a proxy. */
  readonly seen?: Seen;
  /** The names in the server's certificate. */
  readonly server?: string;
}

interface Dial {
  readonly host: string;
  readonly port: number;
  readonly signal: AbortSignal;
}

const SECURED: Readonly<Record<string, string[]>> = { "https:": ["http/1.1"], "h2:": ["h2"], "tcps:": [] };

export async function send(request: Request, agent?: http.Agent): Promise<Reply> {
  const url = new URL(request.url);
  const port = Number(url.port || (url.protocol in SECURED ? 443 : 80));
  const dial = { host: request.to ?? url.hostname, port, signal: AbortSignal.timeout(20_000) };
  if (!net.isIP(dial.host)) throw new Error(`the test network has no DNS, so ${request.url} needs an address in "to"`);
  let server: string | undefined;
  const open = () => {
    const socket = connect(url, request, dial);
    if (!(socket instanceof tls.TLSSocket)) return socket;
    return socket.once("secureConnect", () => (server = socket.getPeerX509Certificate()?.subjectAltName));
  };
  try {
    const reply = await (url.protocol.startsWith("http")
      ? overHttp1(url, request, agent ? { ...dial, agent } : { signal: dial.signal, createConnection: open })
      : url.protocol.startsWith("h2")
        ? overHttp2(url, request, dial, open)
        : overStream(open(), dial));
    return { ...reply, server };
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    return { outcome: code === "ECONNRESET" || code === "EPIPE" ? "closed" : `error: ${message}` };
  }
}

function connect(url: URL, request: Request, dial: Dial): net.Socket {
  const socket = net.connect(dial);
  if (request.preamble) socket.write(request.preamble);
  const named = { socket, servername: net.isIP(url.hostname) ? undefined : url.hostname };
  if (url.protocol === "tls:") {
    const pskCallback = () => ({ identity: "client", psk: TLS_KEY });
    return tls.connect({ ...named, ...TLS_OPTIONS, pskCallback, checkServerIdentity: () => undefined });
  }
  const ALPNProtocols = SECURED[url.protocol];
  const rejectUnauthorized = request.tls?.ca !== undefined;
  return ALPNProtocols ? tls.connect({ ...named, ALPNProtocols, rejectUnauthorized, ...request.tls }) : socket;
}

const pathOf = (url: URL, { path }: Request) => path ?? (url.pathname || "/") + url.search;

async function overHttp1(url: URL, request: Request, transport: http.RequestOptions) {
  const { method, headers, body } = request;
  const path = pathOf(url, request);
  const sent = http.request({ ...transport, method, path, headers: { host: url.host, ...headers } }).end(body);
  const [response] = await once(sent, "response");
  return httpReply(response.statusCode, response.headers, await text(response));
}

async function overHttp2(url: URL, request: Request, dial: Dial, open: () => net.Socket) {
  const { method = "GET", headers, body } = request;
  const scheme = url.protocol === "h2:" ? "https" : "http";
  const session = http2.connect(`${scheme}://${url.host}`, { createConnection: open });
  // The stream reports the same error.
  session.on("error", () => session.destroy());
  try {
    const path = pathOf(url, request);
    const stream = session.request({ ":method": method, ":authority": url.host, ":path": path, ...headers }).end(body);
    const [response] = await Promise.race([once(stream, "response", { signal: dial.signal }), once(stream, "close")]);
    if (!response?.[":status"]) return { outcome: "closed" };
    return httpReply(response[":status"], response, await text(stream));
  } finally {
    session.close();
  }
}

async function overStream(socket: net.Socket, dial: Dial): Promise<Reply> {
  if (dial.port !== SERVER_FIRST_PORT) socket.write("\0these bytes are not HTTP\n");
  const body = await text(socket);
  if (body === "") return { outcome: "closed" };
  const seen: Seen = JSON.parse(body);
  return { outcome: seen.host, seen };
}

function httpReply(status: number, headers: http.IncomingHttpHeaders, body: string): Reply {
  const seen: Seen | undefined = body.startsWith('{"host":') ? JSON.parse(body) : undefined;
  return { outcome: seen && status === 200 ? seen.host : `status ${status}`, status, headers, body, seen };
}
