import type { KubeClient } from "../../adapters/node/kubernetes/client.ts";
import { LUFF_LEASE_PREFIX, type Identity } from "../../core/index.ts";
import { ApiServer } from "../../parity/api-server.ts";
import type { Manifest } from "../../parity/manifest.ts";
import { manifest, ROOT } from "../traffic-manifests.ts";

const AT_ONCE = 8;

async function inLanes<T, Result>(items: readonly T[], work: (item: T) => Promise<Result>): Promise<Result[]> {
  const results: Result[] = [];
  const queue = items.entries();
  const lane = async () => {
    for (const [index, item] of queue) results[index] = await work(item);
  };
  await Promise.all(Array.from({ length: AT_ONCE }, lane));
  return results;
}

/** istiod has a switch for writing status. Luff writes none while another replica leads. */
const ANOTHER_LEADER = manifest("coordination.k8s.io/v1", "Lease", `${LUFF_LEASE_PREFIX}default`, ROOT, {
  holderIdentity: "benchmark",
  leaseDurationSeconds: 86_400,
});

export async function fill(client: KubeClient, manifests: readonly Manifest[]): Promise<void> {
  const create = (object: Manifest) => new ApiServer(client).load([object]).then(() => {});
  await inLanes(
    manifests.filter(({ kind }) => kind === "Namespace"),
    create,
  );
  await inLanes([ANOTHER_LEADER, ...manifests.filter(({ kind }) => kind !== "Namespace")], create);
}

/** No two are alike, even of one account. */
export const mintTokens = (client: KubeClient, accounts: readonly Identity[]): Promise<string[]> =>
  inLanes(accounts, (account) => new ApiServer(client).tokenFor(account));
