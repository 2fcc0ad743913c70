// The least that a push can cost in Node: `floor-server.ts CA_DIRECTORY BYTES READY_PORT PORT`.
// It writes the same bytes to every stream when a request asks for `/push`, and reads what comes back.
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createSecureServer, type ServerHttp2Stream } from "node:http2";
import { join } from "node:path";
import { frame } from "../framing.ts";

const [directory = "", bytes, readyPort, port] = process.argv.slice(2);
const [key, cert] = ["ca-key.pem", "ca-cert.pem"].map((file) => readFileSync(join(directory, file)));
const message = frame(Buffer.alloc(Number(bytes)));
const streams: ServerHttp2Stream[] = [];

createSecureServer({ key, cert })
  .on("stream", (stream: ServerHttp2Stream, headers) => {
    stream.resume().respond({ "content-type": "application/grpc" });
    if (headers[":path"] === "/push")
      return void stream.on("data", () => streams.forEach((each) => each.write(message)));
    streams.push(stream);
    stream.write(message);
  })
  .listen({ host: "127.0.0.1", port: Number(port), backlog: 4096 }, () => {
    createServer((_, response) => response.end()).listen(Number(readyPort), "127.0.0.1");
  });
