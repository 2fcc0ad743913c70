import { setTimeout } from "node:timers/promises";
import type { Logger } from "pino";
import type { Account, SecretReviewer } from "../../../core/index.ts";
import { reasonOf } from "../failure.ts";
import { type KubeClient, pathOf } from "./client.ts";

const REVIEWS = pathOf({ apiVersion: "authorization.k8s.io/v1", plural: "subjectaccessreviews" });

/** Kubernetes has no watch for a verdict, so this is how long a revoked right may last. */
const REFRESH_MS = 30_000;
/** A gateway's Role is often made a moment after its pod. */
const FIRST_RETRY_MS = 500;
const TIMEOUT_MS = 5000;

async function mayListSecrets(client: KubeClient, account: Account, signal: AbortSignal): Promise<boolean> {
  const { namespace, serviceAccount } = account;
  const spec = {
    user: `system:serviceaccount:${namespace}:${serviceAccount}`,
    resourceAttributes: { namespace, verb: "list", resource: "secrets" },
  };
  const call = { method: "POST", body: { spec }, signal, timeoutMs: TIMEOUT_MS } as const;
  const { status } = await client.call<{ status?: { allowed?: boolean } }>(REVIEWS, call);
  return status?.allowed === true;
}

/** Asks the cluster that vouched for each account. While that cannot answer, its last verdict stands, or else no. */
export function secretReviewer(
  clientOf: (cluster: string | undefined) => KubeClient | undefined,
  log: Logger,
): SecretReviewer {
  async function follow(account: Account, answer: (allowed: boolean) => void, signal: AbortSignal): Promise<void> {
    let verdict: boolean | undefined;
    for (let retry = FIRST_RETRY_MS; ; retry *= 2) {
      try {
        const client = clientOf(account.cluster);
        const allowed = await (client ? mayListSecrets(client, account, signal) : false);
        if (!allowed && verdict !== false) {
          log.warn(
            account,
            "a proxy is sent no private key, as its service account may not list its namespace's Secrets",
          );
        }
        verdict = allowed;
      } catch (error) {
        signal.throwIfAborted();
        log.warn({ ...account, reason: reasonOf(error) }, "cannot ask whether a proxy may read Secrets");
      }
      answer(verdict ?? false);
      await setTimeout(verdict ? REFRESH_MS : Math.min(retry, REFRESH_MS), undefined, { signal, ref: false });
    }
  }
  return (account, answer) => {
    const life = new AbortController();
    follow(account, answer, life.signal).catch((error: unknown) => {
      if (!life.signal.aborted) log.error({ ...account, err: error }, "cannot apply a verdict on Secrets");
    });
    return () => life.abort();
  };
}
