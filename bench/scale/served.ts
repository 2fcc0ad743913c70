import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createSecureContext } from "node:tls";
import { Worker } from "node:worker_threads";
import { Tokens } from "../../adapters/api/tokens.ts";
import { LUFF, type Server, stateDirOf } from "../server.ts";
import type { Change } from "../versus/changes.ts";
import { type Load, loadOf } from "../versus/load.ts";
import { accountsOf, type Proxy, type Workload } from "../versus/workloads.ts";
import type { Directory } from "./directory.ts";
import type { Target, Waits } from "./probe-worker.ts";

const TOKEN_SECONDS = 3600;

export interface Clients {
  /** Each has a TLS connection and a token of its own. */
  readonly load: Load;
  readonly deliver: (change: Change) => Promise<void>;
  /** The longest waits while `work` runs, seen from a thread that the load cannot hold up. */
  readonly probing: (work: () => Promise<unknown>) => Promise<Waits>;
}

/** What a client needs for the TLS port of the server that follows `directory`. */
export async function issuerOf(directory: Pick<Directory, "path">) {
  const stateDir = stateDirOf(directory.path);
  const key = execFileSync(process.execPath, [LUFF, "token", "--print-key", "--state-dir", stateDir]);
  const issuer = await Tokens.open(String(key).trim());
  const ca = readFileSync(join(stateDir, "root-cert.pem"), "utf8");
  const mint = ({ namespace, serviceAccount }: Pick<Proxy, "namespace" | "serviceAccount">) =>
    issuer.mint({ kind: "workload", identity: { namespace, serviceAccount } }, TOKEN_SECONDS);
  return { ca, tls: { secureContext: createSecureContext({ ca }) }, mint };
}

/** The clients of a server that follows `directory`. */
export async function clientsOf(workload: Workload, server: Server, directory: Directory): Promise<Clients> {
  const { ca, tls, mint } = await issuerOf(directory);
  const tokens = await Promise.all(accountsOf(workload).map(mint));
  const { secureGrpc, http } = server.addresses;
  const load = loadOf(workload, tls, tokens);
  return {
    load,
    async deliver({ write, evidence }) {
      const arrival = load.arrival(evidence);
      directory.write(write);
      await arrival;
    },
    async probing(work) {
      const workerData: Target = { secureGrpc, http, ca, token: tokens[0]! };
      await using worker = new Worker(new URL("probe-worker.ts", import.meta.url), { workerData });
      const take = async () => (worker.postMessage("take"), (await once(worker, "message"))[0] as Waits);
      await take();
      await Promise.race([work(), once(worker, "exit")]);
      // A probe that waited for the last of the work has yet to be answered.
      await sleep(300);
      return await take();
    },
  };
}
