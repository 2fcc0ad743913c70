// A program that takes logs and spans over HTTP (9411) and gRPC (4317), and prints a line for each piece. It also serves a module.
import http from "node:http";
import http2 from "node:http2";
import { buffer } from "node:stream/consumers";
import { headerModule } from "./wasm-module.ts";

const print = ({ url, headers }: http.IncomingMessage | http2.Http2ServerRequest, body: Buffer) =>
  console.log(JSON.stringify({ path: url, key: headers["x-key"], body: body.toString("latin1") }));

http
  .createServer(async (request, response) => {
    if (request.url === "/module.wasm") return void response.end(headerModule("x-wasm", "downloaded"));
    print(request, await buffer(request));
    response.writeHead(request.method === "POST" ? 202 : 404).end();
  })
  .listen(9411, "0.0.0.0");

http2
  .createServer((request, response) => {
    request.on("data", (chunk: Buffer) => print(request, chunk));
    request.on("end", () => {
      response.writeHead(200, { "content-type": "application/grpc" }).addTrailers({ "grpc-status": 0 });
      response.end(Buffer.alloc(5));
    });
  })
  .listen(4317, "0.0.0.0");
