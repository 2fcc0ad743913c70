import { once } from "node:events";
import { createServer } from "node:http2";
import { expect, onTestFinished, test, vi } from "vitest";
import { unaryMethod } from "../../adapters/node/grpc/unary.ts";
import { IstioCertificateService } from "../../core/index.ts";
import { dial, prefix } from "./client.ts";

test("a request that is never finished is refused after 30 seconds", async () => {
  const implementation = vi.fn<() => never>();
  const [path, method] = unaryMethod(IstioCertificateService.method.createCertificate, implementation, 1000);
  const server = createServer().listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const headers = { ":method": "POST", ":path": path, "content-type": "application/grpc" };
  const call = dial(`127.0.0.1:${server.address().port}`).request(headers);
  call.on("error", () => {}).write(prefix(100));
  const [stream] = await once(server, "stream");

  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  method(stream, headers);
  await vi.advanceTimersByTimeAsync(29_999);
  expect(stream.headersSent).toBe(false);
  const response = once(call, "response");
  await vi.advanceTimersByTimeAsync(1);
  expect((await response)[0]).toMatchObject({ "grpc-status": "14" });
  expect(stream.listenerCount("data")).toBe(0);
  expect(implementation).not.toHaveBeenCalled();
});
