// Runs inside a host's network namespace, and does there what the test process asks over IPC.
import { send } from "./client.ts";
import { Echo } from "./echo.ts";
import { serveAuthorizer, serveText, serveTls } from "./servers.ts";
import { readTraffic, startTraffic, stopTraffic, tally } from "./traffic.ts";

const hostName = process.argv[2] ?? "";
const echo = new Echo(hostName);

const calls = {
  listen: (ports: readonly number[]) => echo.listen(ports),
  certify: (credentials: Parameters<Echo["certify"]>[0]) => echo.certify(credentials),
  seen: (tag: string) => echo.seen(tag),
  release: () => echo.release(),
  serveAuthorizer,
  serveText,
  serveTls: (options: Parameters<typeof serveTls>[1]) => serveTls(hostName, options),
  request: send,
  tally,
  startTraffic,
  readTraffic,
  stopTraffic,
};

export type Calls = typeof calls;

export interface Answer {
  readonly id: number;
  readonly value?: unknown;
  readonly error?: string;
}

process.on("message", async ({ id, name, argument }: { id: number; name: keyof Calls; argument: never }) => {
  try {
    process.send?.({ id, value: await calls[name](argument) } satisfies Answer);
  } catch (error) {
    process.send?.({ id, error: String(error) } satisfies Answer);
  }
});
