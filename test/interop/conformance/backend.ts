/**
 * Every backend behind the gateways, in one process. It answers with a `Seen` whose `host` is the address that was
 * dialled. A request's query steers it:
 *
 * - `delay=MS` waits, `set=NAME:VALUE` adds a header, and `fail=CODE,N` answers the first N requests for the URL so.
 * - `/count?of=URL` says how many requests for a URL have come to that address.
 */
import { once } from "node:events";
import { readFileSync } from "node:fs";
import http from "node:http";
import http2 from "node:http2";
import net from "node:net";
import { setTimeout } from "node:timers/promises";
import tls from "node:tls";
import { WebSocketServer } from "ws";

const counts = new Map<string, number>();

const connection = (socket) => ({ host: socket.localAddress, sni: socket.servername || undefined });

async function answer(request, response) {
  const { method, url: path, headers, socket } = request;
  const { pathname, searchParams: query } = new URL(path, "http://backend");
  if (pathname === "/count") return response.end(`${counts.get(socket.localAddress + query.get("of")) ?? 0}`);
  const count = (counts.get(socket.localAddress + path) ?? 0) + 1;
  counts.set(socket.localAddress + path, count);
  const seen = { ...connection(socket), method, path, authority: headers[":authority"] ?? headers.host, headers };
  const [status, times = 0] = (query.get("fail") ?? "").split(",").map(Number);
  if (count <= times) response.statusCode = status;
  for (const header of query.getAll("set")) response.setHeader(...header.split(":"));
  if (headers["content-type"] === "application/grpc") response.addTrailers({ "grpc-status": 0 });
  if (query.has("delay")) await setTimeout(Number(query.get("delay")));
  response.end(JSON.stringify(seen));
}

const http1 = http.createServer({ keepAliveTimeout: 0 }, answer);
const h2c = http2.createServer(answer);
new WebSocketServer({ server: http1 }).on("connection", (peer) =>
  peer.on("message", (data, binary) => peer.send(data, { binary })),
);

/** A port that speaks this server's protocol, and raw TCP. */
const accepting = (server, opening: RegExp) => (socket) => {
  socket.on("error", () => socket.destroy());
  socket.once("readable", () => {
    const first = socket.read();
    if (first === null) return;
    socket.unshift(first);
    if (opening.test(first.toString("latin1"))) server.emit("connection", socket);
    else socket.resume().end(JSON.stringify(connection(socket)));
  });
};

const HTTP1 = /^[A-Z]+ \S+ HTTP\/1/;
const grpcAddresses = new Set(process.argv.slice(2));
const plain = (socket) =>
  (grpcAddresses.has(socket.localAddress) ? accepting(h2c, /^PRI/) : accepting(http1, HTTP1))(socket);
const credentials = { cert: readFileSync("backend.crt"), key: readFileSync("backend.key") };
const servers = [
  net.createServer({ noDelay: true }, plain).listen(3000, "0.0.0.0"),
  net.createServer({ noDelay: true }, accepting(h2c, /^PRI/)).listen(3001, "0.0.0.0"),
  tls.createServer(credentials, accepting(http1, HTTP1)).listen(8443, "0.0.0.0"),
];
await Promise.all(servers.map((server) => once(server, "listening")));
console.log("listening");
