import { expect, onTestFinished, test, vi } from "vitest";
import { ANY, watchPages } from "../../adapters/api/resources/pages.ts";

test("a watch whose reader has silently gone stops listening, and misses nothing if the reader was only slow", async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const [cart, till] = ["Service/shop/cart", "Service/shop/till"];
  const rows = new Set([cart]);
  const listeners = new Set();
  const registry = {
    storage: { version: 1, keys: () => [...rows], get: (key) => (rows.has(key) ? { key, json: "" } : undefined) },
    listen: (listener) => listeners.add(listener) && (() => listeners.delete(listener)),
  };
  const pages = watchPages(registry as never, ANY, new AbortController().signal, { patience: 1000 });
  await pages.next();
  const repeated = pages.next();
  await vi.advanceTimersByTimeAsync(1000);
  expect([(await repeated).value, listeners.size]).toEqual([{ version: 1, rows: [], removed: [], complete: true }, 1]);

  await vi.advanceTimersByTimeAsync(1000);
  expect([listeners.size, vi.getTimerCount()]).toEqual([0, 0]);
  rows.add(till).delete(cart);
  expect((await pages.next()).value).toMatchObject({ rows: [{ key: till }], removed: [cart], complete: true });
  await pages.return(undefined);
  expect([listeners.size, vi.getTimerCount()]).toEqual([0, 0]);
});
