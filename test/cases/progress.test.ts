import { expect, test, vi } from "vitest";
import { Progress } from "../../adapters/node/cli/progress.ts";

const ERASE = "\r\u001b[K";

function screen(properties = {}) {
  const state = { now: 0, written: [] as string[] };
  const write = (text) => state.written.push(text);
  return Object.assign(state, { progress: new Progress({ isTTY: true, write, ...properties }, () => state.now) });
}

test("a short run, and any run without a terminal, shows nothing", () => {
  const [short, piped] = [screen(), Object.assign(screen({ isTTY: false }), { now: 5000 })];
  for (const { progress, written } of [short, piped]) {
    progress.show("Reading files", 1, 2);
    progress.clear();
    expect(written).toEqual([]);
  }
});

test("a long run redraws one line, not for every item, and leaves none behind", () => {
  const it = screen();
  for (let done = 0; done < 2000; done++) {
    it.now = done;
    it.progress.show("Reading files", done, 2000);
  }
  expect(it.written).toHaveLength(20);
  expect(it.written[0]).toBe(`${ERASE}Reading files ━━━━················ 400/2000`);
  it.progress.show("Checking");
  it.progress.clear();
  it.progress.clear();
  expect(it.written.slice(20)).toEqual([`${ERASE}Checking …`, ERASE]);
});

test("the line fits the terminal, and its label cannot steer it", () => {
  const it = Object.assign(screen({ columns: 12 }), { now: 5000 });
  it.progress.show("a\n\u001b[2J", 1, 2);
  expect(it.written).toEqual([`${ERASE}a\\u000a\\u00`]);
});

test("a wait is shown while it lasts, and its timer ends with it", async ({ onTestFinished }) => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const it = Object.assign(screen(), { now: 5000 });
  const waiting = it.progress.during("Listing", async (report) => {
    report(3);
    await vi.advanceTimersByTimeAsync(100);
    throw new Error("refused");
  });
  await expect(waiting).rejects.toThrow("refused");
  expect([it.written, vi.getTimerCount()]).toEqual([[`${ERASE}Listing 3`], 0]);
});
