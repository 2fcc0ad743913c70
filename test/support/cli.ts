import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { LUFF } from "./program.ts";

export const REPOSITORY = join(import.meta.dirname, "../..");

export { LUFF };

export const FREE_PORTS = ["grpc", "secure-grpc", "http", "monitoring"].flatMap((name) => [
  `--${name}-addr`,
  "127.0.0.1:0",
]);

export interface RunOptions {
  readonly cwd?: string;
  readonly stdin?: string | Uint8Array;
  /** Another `luff`, such as an installed one. */
  readonly command?: readonly string[];
}

/** Retries until `check` stops throwing. */
export const until = <T>(check: () => T | Promise<T>) => vi.waitFor(check, { timeout: 30_000, interval: 10 });

/** A `luff` process, killed when the test ends. */
export class Run {
  readonly child: ChildProcess;
  /** The exit code, once all output has been read. */
  readonly exited: Promise<number | null>;
  stdout = "";
  stderr = "";

  constructor(args: readonly string[], { cwd, stdin, command = LUFF }: RunOptions = {}) {
    const child = spawn(command[0], [...command.slice(1), ...args], { cwd });
    child.stdout.setEncoding("utf8").on("data", (text) => (this.stdout += text));
    child.stderr.setEncoding("utf8").on("data", (text) => (this.stderr += text));
    child.stdin.on("error", () => {}).end(stdin);
    this.child = child;
    this.exited = once(child, "close").then(([code]) => code);
    onTestFinished(() => this.stop("SIGKILL").then(() => {}));
  }

  /** The log entries so far, or only those with that message. */
  logged(message?: string) {
    const lines = this.stderr.split("\n").slice(0, -1);
    const entries = lines.filter((line) => line.startsWith("{")).map((line) => JSON.parse(line));
    return entries.filter((entry) => message === undefined || entry.msg === message);
  }

  /** Waits for the `count`th log entry with that message. */
  logs(message: string, count = 1) {
    return until(() => {
      const entry = this.logged(message)[count - 1];
      if (!entry) throw new Error(`no entry ${count} of "${message}" in:\n${this.stderr}`);
      return entry;
    });
  }

  stop(signal: NodeJS.Signals = "SIGTERM") {
    this.child.kill(signal);
    return this.exited;
  }
}

/** Runs `luff` to its end. */
export async function luff(args: readonly string[], options?: RunOptions) {
  const run = new Run(args, options);
  return { code: await run.exited, stdout: run.stdout, stderr: run.stderr };
}

/** Starts `luff serve` on free loopback ports and, unless given one, a new state directory. Adds both to the run. */
export async function serve(args: readonly string[], options?: RunOptions) {
  const stateDir = args.includes("--state-dir") ? args[args.indexOf("--state-dir") + 1] : folder();
  const run = new Run(["serve", ...FREE_PORTS, "--state-dir", stateDir, ...args], options);
  const { grpc, secureGrpc, http, monitoring } = await run.logs("serving");
  return Object.assign(run, { grpc, secureGrpc, http, monitoring, stateDir });
}

/** One series of `/metrics`, such as `pilot_xds_pushes{type="cds"}`. */
export async function metric(server: { monitoring: string }, series: string) {
  const text = await (await fetch(`http://${server.monitoring}/metrics`)).text();
  const line = text.split("\n").find((candidate) => candidate.startsWith(`${series} `));
  return Number(line?.slice(series.length));
}

/** Writes files by relative path, with their directories. */
export function writeFiles(root: string, files: Record<string, string | Uint8Array>) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), content);
  }
}

/** A directory with those files, removed when the test ends. */
export function folder(files: Record<string, string | Uint8Array> = {}) {
  const root = mkdtempSync(join(tmpdir(), "luff-"));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  writeFiles(root, files);
  return root;
}
