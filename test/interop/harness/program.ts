import { type ChildProcess, spawn } from "node:child_process";
import { eventually } from "./eventually.ts";
import { PEER_PATH } from "./peers.ts";

export interface ProgramOptions {
  readonly input?: string;
  readonly gid?: number;
  readonly ipc?: boolean;
  readonly env?: Readonly<Record<string, string>>;
}

/** A child process and what it has printed. The kernel kills it if the test process dies first. */
export class Program {
  readonly name: string;
  readonly child: ChildProcess;
  /** The exit code, or the signal that ended it. */
  readonly exited: Promise<number | string>;
  stdout = "";
  stderr = "";

  /** `enter` is the command prefix that puts the process in its network namespace. */
  constructor(enter: readonly string[], command: readonly string[], folder: string, options: ProgramOptions = {}) {
    const group = options.gid === undefined ? [] : [`--regid=${options.gid}`, "--clear-groups"];
    const [file = "", ...args] = [...enter, "setpriv", ...group, "--pdeathsig=KILL", ...command];
    this.name = command.join(" ");
    this.child = spawn(file, args, {
      cwd: folder,
      // No kubeconfig, proxy setting or credential of the user's reaches a peer, and none probes for a cloud.
      env: {
        ...options.env,
        NODE_COMPILE_CACHE: process.env.NODE_COMPILE_CACHE,
        LUFF_CACHE_DIR: process.env.LUFF_CACHE_DIR,
        PATH: PEER_PATH,
        HOME: folder,
        CLOUD_PLATFORM: "none",
      },
      stdio: [options.input === undefined ? "ignore" : "pipe", "pipe", "pipe", options.ipc ? "ipc" : "ignore"],
    });
    this.child.stdin?.on("error", (error) => (this.stderr += error.message)).end(options.input);
    this.child.stdout?.setEncoding("utf8").on("data", (text) => (this.stdout += text));
    this.child.stderr?.setEncoding("utf8").on("data", (text) => (this.stderr += text));
    this.child.on("error", (error) => (this.stderr += error.message));
    this.exited = new Promise((resolve) => this.child.on("close", (code, signal) => resolve(code ?? String(signal))));
  }

  /** Standard output, once the program has succeeded. */
  async output(): Promise<string> {
    if ((await this.exited) !== 0) await this.#died();
    return this.stdout;
  }

  /** Like `eventually`, but fails at once if the program ends, and shows its log either way. */
  until<T>(check: () => T | Promise<T>): Promise<T> {
    const passed = eventually(check).catch((cause: unknown) => {
      throw new Error(`Gave up waiting for ${this.name}\n${this.tail()}`, { cause });
    });
    return this.whileAlive(passed);
  }

  whileAlive<T>(work: Promise<T>): Promise<T> {
    return Promise.race([work, this.#died()]);
  }

  stop(signal: NodeJS.Signals = "SIGKILL"): Promise<number | string> {
    this.child.kill(signal);
    return this.exited;
  }

  /** The JSON log entries with that message. */
  logged(message: string): Record<string, unknown>[] {
    const lines = this.stderr.split("\n").slice(0, -1);
    const entries = lines.filter((line) => line.startsWith("{")).map((line) => JSON.parse(line));
    return entries.filter((entry) => entry.msg === message);
  }

  tail(): string {
    return (this.stdout + this.stderr).split("\n").slice(-30).join("\n");
  }

  async #died(): Promise<never> {
    const status = await this.exited;
    throw new Error(`${this.name} ended with ${status}\n${this.tail()}`);
  }
}
