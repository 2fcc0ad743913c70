import { hash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { REPOSITORY } from "../test/interop/harness/peers.ts";
import type { Config } from "./fetch.ts";
import type { Manifest } from "./manifest.ts";
import type { Scenario } from "./scenario.ts";

export const CACHE = join(REPOSITORY, ".peers/parity");

/** istiod's side of one scenario. */
export interface Recording {
  /** As the API server stored them. */
  readonly objects: readonly Manifest[];
  /** By client. */
  readonly configs: Readonly<Record<string, Config>>;
}

/** Replaces a file in one step, since another run may be reading it. */
export function save(file: string, data: string | Uint8Array): void {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(`${file}.${process.pid}`, data);
  renameSync(`${file}.${process.pid}`, file);
}

export function recordingFile({ objects, clients }: Scenario): string {
  // A node's cluster follows from its metadata.
  const asked = clients.map((client) => ({ ...client, node: { ...client.node, cluster: undefined } }));
  return join(CACHE, "recordings", `${hash("sha256", JSON.stringify([objects, asked]))}.json`);
}

export function recordingOf(scenario: Scenario): Recording | undefined {
  const file = recordingFile(scenario);
  return existsSync(file) ? (JSON.parse(readFileSync(file, "utf8")) as Recording) : undefined;
}
