import { execFileSync } from "node:child_process";
import { type Browser, chromium, type Locator, type Page } from "playwright-core";
import { afterAll, expect, onTestFinished } from "vitest";

/** Chromium would otherwise call home at each start. */
const FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

const PATIENCE = 60_000;

function executable(): string {
  const find =
    'command -v "${CHROMIUM_BIN:-chromium}" || { echo "install chromium, or set CHROMIUM_BIN" >&2; exit 1; }';
  return execFileSync("sh", ["-c", find], { encoding: "utf8", stdio: "pipe" }).trim();
}

let browser: Promise<Browser> | undefined;
afterAll(async () => (await browser)?.close());

/** A tab with nothing stored. The test fails if its page throws, breaks its own policy or asks another origin for anything. */
export async function openTab(url: string) {
  const context = await (
    await (browser ??= chromium.launch({ executablePath: executable(), args: FLAGS }))
  ).newContext({
    viewport: { width: 1440, height: 860 },
  });
  context.setDefaultTimeout(PATIENCE);
  const page = await context.newPage();
  const faults: string[] = [];
  const requested: string[] = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("dialog", (dialog) => faults.push(`a dialog: ${dialog.message()}`));
  page.on("console", (message) => /Security Policy|Trusted/.test(message.text()) && faults.push(message.text()));
  page.on("request", (request) => requested.push(request.url()));
  onTestFinished(async () => {
    await context.close();
    expect([...faults, ...requested.filter((it) => new URL(it).origin !== new URL(url).origin)]).toEqual([]);
  });
  await page.goto(url);
  return Object.assign(page, { requested });
}

export const eventual = <T>(read: () => T | Promise<T>) => expect.poll(read, { timeout: PATIENCE, interval: 25 });

export const expectText = (locator: Locator, text: string | RegExp) =>
  eventual(async () => (await locator.allInnerTexts()).join("\n")).toMatch(text);

export const labelsOf = (locator: Locator) => locator.evaluateAll((all) => all.map((it) => it.ariaLabel).toSorted());

/** What each line of the graph says to a screen reader. */
export const linesOf = (page: Page) => labelsOf(page.locator("svg [role=img]"));

export const goTo = (page: Page, name: string) => page.getByRole("navigation").getByRole("link", { name }).click();

export async function signIn(page: Page, token: string) {
  await page.getByLabel("Token").fill(token);
  await page.keyboard.press("Enter");
}
