import { once } from "node:events";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { KubeClient } from "../../adapters/node/kubernetes/client.ts";
import { setUp, stored } from "../agent/support.ts";

test("the body of a DELETE arrives, and the next call on its connection is whole", async () => {
  const { startAgent, dir } = await setUp();
  await startAgent();
  const { key, chain: cert } = stored(dir);
  const server = createServer({ key, cert }, (request, response) => {
    void text(request).then((body) => response.end(JSON.stringify([request.method, body])));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const client = new KubeClient({
    server: `https://127.0.0.1:${(server.address() as AddressInfo).port}`,
    insecure: true,
    credential: () => Promise.resolve({ until: Infinity }),
  });
  onTestFinished(() => void (client.close(), server.close()));
  const body = { preconditions: { uid: "é" } };
  expect(await client.call("/a", { method: "DELETE", body })).toEqual(["DELETE", JSON.stringify(body)]);
  expect(await client.call("/a")).toEqual(["GET", ""]);
});
