import { execFileSync } from "node:child_process";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { MessageReader, MessageWriter } from "../../adapters/api/grpc/framing.ts";
import { prefix } from "./client.ts";

const parts = fc.array(fc.uint8Array({ maxLength: 300 }), { maxLength: 6 });
/** Sizes to take in turn, over and over. */
const cycles = fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1 });
const next = (sizes: number[]) => sizes[sizes.push(sizes.shift() ?? 1) - 1];
const framed = (message: Buffer) => Buffer.concat([prefix(message.length), message]);

test("a writer frames its parts, wherever its chunks start and end", async () => {
  await fc.assert(
    fc.property(parts, cycles, (parts, sizes) => {
      const whole = Buffer.concat(parts);
      const writer = new MessageWriter({ parts, size: whole.length });
      const chunks = [];
      while (!writer.done) {
        chunks.push(...(writer.views(next(sizes)) ?? []));
        const start = next(sizes);
        const chunk = new Uint8Array(start + next(sizes));
        chunks.push(chunk.subarray(start, writer.fill(chunk, start)));
      }
      expect(Buffer.concat(chunks)).toEqual(framed(whole));
    }),
    { seed: 1 },
  );
});

test("a writer gives views of large parts, and none of many small ones", () => {
  const block = new Uint8Array(1000);
  const views = new MessageWriter({ parts: [block, block], size: 2000 }).views(1500);
  expect(views?.slice(1).map(({ buffer }) => buffer === block.buffer)).toEqual([true, true]);
  expect(new MessageWriter({ parts: Array(200).fill(new Uint8Array(10)), size: 2000 }).views(1500)).toBeUndefined();
});

test("a writer refuses parts that are shorter than their size", () => {
  expect(() => new MessageWriter({ parts: [Buffer.of(1)], size: 2 }).nextChunk()).toThrow(RangeError);
});

test("a reader finds each message, empty ones too, wherever the body is cut", async () => {
  await fc.assert(
    fc.property(parts, cycles, (messages, sizes) => {
      const frames = messages.map((message) => framed(Buffer.from(message)));
      const ends = frames.map((_, index) => Buffer.concat(frames.slice(0, index + 1)).length);
      const body = Buffer.concat(frames);
      const reader = new MessageReader();
      const found = [];
      for (let at = 0; at < body.length;) {
        found.push(...reader.read(body.subarray(at, (at = Math.min(at + next(sizes), body.length)))));
        expect(reader.midMessage).toBe(!ends.includes(at));
      }
      expect(found).toEqual(messages);
    }),
    { seed: 1 },
  );
});

test("a megabyte that comes a byte at a time is read whole in a heap of 32 MB", () => {
  const script = `
    import { MessageReader } from "${new URL("../../adapters/api/grpc/framing.ts", import.meta.url).href}";
    const body = Buffer.alloc(5 + 2 ** 20, "0123456");
    body.writeUIntBE(2 ** 20, 0, 5);
    const reader = new MessageReader();
    for (let at = 0; at < body.length; at++) {
      for (const message of reader.read(body.subarray(at, at + 1))) console.log(body.subarray(5).equals(message));
    }`;
  const flags = ["--max-old-space-size=32", "--input-type=module", "--eval", script];
  expect(execFileSync(process.execPath, flags, { encoding: "utf8", env: {} })).toBe("true\n");
});
