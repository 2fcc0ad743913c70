import { once } from "node:events";
import { constants } from "node:http2";
import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { create, fromBinary, toBinary } from "@bufbuild/protobuf";
import { Client, credentials, status } from "@grpc/grpc-js";
import { expect, onTestFinished, test } from "vitest";
import { ClusterSchema } from "../../core/gen/envoy/config/cluster/v3/cluster_pb.ts";
import {
  DiscoveryRequestSchema,
  DiscoveryResponseSchema,
} from "../../core/gen/envoy/service/discovery/v3/discovery_pb.ts";
import { folder, metric, serve, until, writeFiles } from "../support/cli.ts";
import { ADS, Call, CDS, dial, follow, NODE, prefix, request } from "./client.ts";
import { MANY, manyServices, POD, service, servicesOf } from "./manifests.ts";

const serveCart = (...flags: string[]) => serve(["-f", "-", ...flags], { stdin: POD + service("cart") });

function stockCall(address: string, path: string) {
  const client = new Client(address, credentials.createInsecure(), { "grpc.enable_http_proxy": 0 });
  onTestFinished(() => client.close());
  return client
    .makeBidiStreamRequest(
      path,
      (fields: object) => Buffer.from(toBinary(DiscoveryRequestSchema, create(DiscoveryRequestSchema, fields))),
      (bytes) => fromBinary(DiscoveryResponseSchema, bytes),
    )
    .on("error", () => {});
}

test("a stock client gets a large state-of-the-world response, and its NACK is logged and counted", async () => {
  const server = await serve(["-f", "-"], { stdin: POD + manyServices() });
  const call = stockCall(server.grpc, `${ADS}/StreamAggregatedResources`);
  call.write({ node: NODE, typeUrl: CDS });
  const [response] = await once(call, "data");
  const names = response.resources.map((any) => fromBinary(ClusterSchema, any.value).name);
  expect(servicesOf(names)).toEqual(MANY.toSorted());
  expect(await server.logs("connected")).toMatchObject({ proxy: "shop/web", protocol: "sotw" });

  call.write({ typeUrl: CDS, responseNonce: response.nonce, errorDetail: { message: "100%s bad\ncluster" } });
  expect(await server.logs("nack")).toMatchObject({ proxy: "shop/web", type: CDS, reason: "100%s bad\ncluster" });
  expect(await metric(server, "pilot_xds")).toBe(1);
  expect(await metric(server, 'pilot_xds_pushes{type="cds"}')).toBe(1);
  expect(await metric(server, 'pilot_total_xds_rejects{type="cds"}')).toBe(1);
  const encoded = await metric(server, 'luff_resources_encoded_total{type="clusters"}');
  expect(encoded).toBeGreaterThanOrEqual(MANY.length);
  expect(await metric(server, 'luff_resources_encoded_total{type="clusters"}')).toBe(encoded);
});

test("a stock client reads each refusal as a status", async () => {
  const server = await serveCart();
  const [unknown] = await once(stockCall(server.grpc, "/other.Service/100%"), "error");
  expect(unknown).toMatchObject({ code: status.UNIMPLEMENTED, details: "unknown method /other.Service/100%" });

  const call = stockCall(server.grpc, `${ADS}/StreamAggregatedResources`);
  call.write({ node: { id: `nœud 🙂 ${"é".repeat(50_000)}` }, typeUrl: CDS });
  const [malformed] = await once(call, "error");
  expect(malformed).toMatchObject({ code: status.INVALID_ARGUMENT, details: expect.stringContaining("nœud 🙂") });
});

test("requests may be split or joined at any byte", async () => {
  const server = await serveCart();
  const call = new Call(dial(server.grpc));
  for (const byte of request({ node: NODE })) await new Promise((sent) => call.stream.write(Buffer.of(byte), sent));
  await call.holds(["cart"]);

  const nack = request({ responseNonce: call.responses[0].nonce, errorDetail: { message: "x".repeat(200_000) } });
  call.stream.write(Buffer.concat([request(), request(), nack]));
  expect((await server.logs("nack")).reason).toMatch(/^x+/);
});

test("a client that closes its side is answered, then told OK", async () => {
  const call = follow(await serveCart());
  call.stream.end();
  expect(await call.ended).toMatchObject({ "grpc-status": "0" });
  expect(call.history).toEqual([["cart"]]);
});

test("a bad request ends its own stream only", async () => {
  const server = await serveCart();
  const session = dial(server.grpc);
  const statusAfter = async (bytes: Buffer, how: "write" | "end" = "write") => {
    const call = new Call(session);
    call.stream[how](bytes);
    return Number((await call.ended)["grpc-status"]);
  };
  expect(await statusAfter(prefix(16 * 2 ** 20 + 1))).toBe(status.RESOURCE_EXHAUSTED);
  expect(await statusAfter(prefix(10, 1))).toBe(status.UNIMPLEMENTED);
  expect(await statusAfter(Buffer.concat([prefix(3), Buffer.of(255, 255, 255)]))).toBe(status.INVALID_ARGUMENT);
  expect(await statusAfter(request({ node: NODE }).subarray(0, 9), "end")).toBe(status.INTERNAL);
  expect(await new Call(session, { "content-type": "text/plain" }).ended).toMatchObject({ ":status": 415 });
  expect(await new Call(session, { ":method": "PUT" }).ended).toMatchObject({ ":status": 405 });
  await new Call(session).subscribe().holds(["cart"]);
});

test("clients that leave abruptly are forgotten", async () => {
  const server = await serve(["-f", "-"], { stdin: POD + manyServices() });
  const [host, port] = server.grpc.split(":");
  for (const code of [constants.NGHTTP2_NO_ERROR, constants.NGHTTP2_CANCEL, constants.NGHTTP2_INTERNAL_ERROR]) {
    new Call(dial(server.grpc)).subscribe().stream.close(code);
    (await new Call(dial(server.grpc)).stall()).stream.destroy(code ? new Error("gone") : undefined);
  }
  const socket = connect(Number(port), host);
  await new Call(dial(server.grpc, { createConnection: () => socket })).stall();
  socket.resetAndDestroy();
  await expect(fetch(`http://${server.grpc}/`)).rejects.toThrow("fetch failed");

  await follow(server).holds(MANY);
  await until(async () => expect(await metric(server, "pilot_xds")).toBe(1));
  expect(server.logged().filter(({ level }) => level === "error")).toEqual([]);
});

test("a client that stops reading delays nobody, and later skips to the latest state", async () => {
  const root = folder({ "mesh.yaml": POD + manyServices() });
  const server = await serve(["-f", root]);
  const stalled = await new Call(dial(server.grpc)).stall();
  const lively = follow(server);
  for (const name of ["one", "two", "three"]) {
    writeFiles(root, { "extra.yaml": service(name) });
    await lively.holds([...MANY, name]);
  }
  expect(stalled.history).toEqual([]);

  stalled.stream.resume();
  await stalled.holds([...MANY, "three"]);
  expect(stalled.history.map((held) => held.filter((name) => !name.startsWith("service-")))).toEqual([[], ["three"]]);
});

test("one connection carries hundreds of stalled streams and still takes another", async () => {
  const server = await serve(["-f", "-"], { stdin: POD + manyServices() });
  const session = dial(server.grpc, { maxSessionMemory: 1000, settings: { initialWindowSize: 4096 } });
  for (let index = 0; index < 400; index++) new Call(session).subscribe().stream.pause();
  await until(async () => expect(await metric(server, 'pilot_xds_pushes{type="cds"}')).toBe(400));
  await new Call(session).subscribe().holds(MANY);
});

/** Sends HTTP/2's preface and empty settings, and answers nothing. */
function mutePeer(address: string) {
  const [host, port] = address.split(":");
  const socket = connect(Number(port), host).resume();
  socket.write("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\x04\0\0\0\0\0");
  return socket;
}

test("a silent peer is dropped, and one that answers pings or sends anything else is kept", async () => {
  const server = await serveCart("--keepalive", "1");
  const lively = follow(server);
  await lively.holds(["cart"]);

  const [busy, silent] = [mutePeer(server.grpc), mutePeer(server.grpc)];
  await once(silent, "connect");
  const peer = `${silent.localAddress}:${silent.localPort}`;
  // Whatever comes, this peer widens the window by a byte.
  busy.on("data", () => busy.write("\0\0\x04\x08\0\0\0\0\0\0\0\0\x01"));
  onTestFinished(() => void busy.destroy());
  await once(silent, "close");
  await sleep(1100);
  expect([lively.stream.closed, busy.closed]).toEqual([false, false]);
  expect(server.logged().filter(({ msg }) => msg === "dropped a peer that does not answer pings")).toMatchObject([
    { peer },
  ]);
});

test("a silent peer has as long to answer as --keepalive-timeout gives it", async () => {
  const server = await serveCart("--keepalive", "0.1", "--keepalive-timeout", "1.5");
  const began = performance.now();
  await once(mutePeer(server.grpc), "close");
  expect(performance.now() - began).toBeGreaterThan(1500);
});
