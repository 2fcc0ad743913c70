import { expect, test } from "vitest";
import { encode } from "../../bench/envoy/wire.ts";
import { deframer, fieldCutter, frame } from "../../bench/framing.ts";

test.each([1, 3, 5, 64, 10_000])("messages survive being cut into chunks of %i bytes", (size) => {
  const messages = ["one", "", "x".repeat(1000), "two", ""];
  const stream = Buffer.concat(messages.map((message) => frame(Buffer.from(message))));
  const received = [];
  const receive = deframer((message) => received.push(message.toString()));
  for (let start = 0; start < stream.length; start += size) receive(stream.subarray(start, start + size));
  expect(received).toEqual(messages);
});

test.each([1, 2, 7, 200, 5000])("fields come out whole from chunks of %i bytes", (step) => {
  const long = "x".repeat(300);
  const stream = Buffer.concat(
    [
      encode([
        [1, "a"],
        [20, long],
        [2, ""],
      ]),
      encode([]),
      encode([[3, long]]),
    ].map(frame),
  );
  const seen: unknown[] = [];
  const cut = fieldCutter({
    field: (number, bytes, start, end) => seen.push([number, bytes.toString("utf8", start, end)]),
    end: (size) => seen.push(size),
  });
  for (let offset = 0; offset < stream.length; offset += step) cut(stream.subarray(offset, offset + step));
  expect(seen).toEqual([[1, "a"], [20, long], [2, ""], 314, 5, [3, long], 308]);
});
