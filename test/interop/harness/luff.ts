import assert from "node:assert/strict";
import { mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { LUFF } from "../../support/cli.ts";
import type { Host } from "./host.ts";
import type { Program } from "./program.ts";

export { LUFF };

export const XDS_PORT = 15010;
export const SECURE_PORT = 15012;

/** `luff serve` on a directory of manifests that tests edit. */
export class Luff {
  readonly xdsAddress: string;
  readonly secureAddress: string;
  /** The path of the trust bundle. */
  readonly rootCert: string;
  readonly #state: string;
  readonly #flags: readonly string[];
  readonly host: Host;
  protected readonly manifests: string;
  readonly #runs: Program[] = [];

  constructor(host: Host, flags: readonly string[] = []) {
    this.#flags = flags;
    this.xdsAddress = `${host.address}:${XDS_PORT}`;
    this.secureAddress = `${host.address}:${SECURE_PORT}`;
    this.#state = join(host.folder, "state");
    this.rootCert = join(this.#state, "root-cert.pem");
    this.host = host;
    this.manifests = join(host.folder, "manifests");
    mkdirSync(this.manifests, { recursive: true });
  }

  /** Replaces a file in one step, so that Luff never reads half of it. */
  write(name: string, text: string): void {
    const draft = join(this.host.folder, "draft");
    writeFileSync(draft, text);
    renameSync(draft, join(this.manifests, name));
  }

  remove(name: string): void {
    rmSync(join(this.manifests, name));
  }

  async start(): Promise<void> {
    await this.launch("serve", "-f", this.manifests, ...this.listening, ...this.#flags);
  }

  protected get listening(): string[] {
    const addresses = ["--grpc-addr", this.xdsAddress, "--secure-grpc-addr", this.secureAddress];
    return [...addresses, "--state-dir", this.#state, "--server-name", this.host.address];
  }

  protected async launch(...args: readonly string[]): Promise<void> {
    const run = this.host.spawn([...LUFF, ...args]);
    this.#runs.push(run);
    await run.until(() => assert.match(run.stderr, /"msg":"serving"/));
  }

  async stop(signal: NodeJS.Signals): Promise<number | string | undefined> {
    return this.#runs.at(-1)?.stop(signal);
  }

  /** Runs a command such as `token` or `ca` on the server's state directory. */
  command(...args: readonly string[]): Promise<string> {
    return this.host.run([...LUFF, ...args, "--state-dir", this.#state]);
  }

  /** The lines that every run so far has logged. */
  get log(): string[] {
    return this.#runs.flatMap((run) => run.stderr.split("\n").slice(0, -1));
  }

  /** The log entries with that message. */
  logged(message: string): Record<string, unknown>[] {
    return this.#runs.flatMap((run) => run.logged(message));
  }
}
