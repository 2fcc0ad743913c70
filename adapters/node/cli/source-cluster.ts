import { printable } from "../../../core/index.ts";
import { Failure, reasonOf } from "../failure.ts";
import { hasStatus, KubeClient, KubeError } from "../kubernetes/client.ts";
import { readKubeconfig } from "../kubernetes/kubeconfig.ts";
import { listCluster } from "../kubernetes/listing.ts";
import { progress } from "./progress.ts";
import type { SourceFlags } from "./source-options.ts";
import { type MeshCopy, settingsOf } from "./sources.ts";
import { assumedCredentials } from "./withheld.ts";

function failureOf(error: unknown, server: string): unknown {
  if (error instanceof Failure) return error;
  if (hasStatus(error, 401)) return new Failure(`${server} refused the kubeconfig's credentials`);
  const what = error instanceof KubeError ? `${server} answered ${error.status}` : `cannot read from ${server}`;
  return new Failure(printable(`${what}: ${reasonOf(error)}`));
}

export async function copyOfCluster(kubeconfig: string, flags: SourceFlags): Promise<MeshCopy> {
  const connection = await readKubeconfig(kubeconfig);
  const client = new KubeClient(connection);
  const home = { namespace: flags.systemNamespace, revision: flags.revision };
  const { documents, unlisted } = await listCluster(client, home, (done, total) =>
    progress.show("Listing the cluster", done, total),
  )
    .catch((error: unknown) => Promise.reject(failureOf(error, connection.server)))
    .finally(() => client.close());
  const assumed = assumedCredentials(documents, unlisted);
  const notes = [
    ...(assumed.length > 0 ? ["Credentials may not be listed, so each one that is named is taken to exist."] : []),
    ...(unlisted.includes("Node") ? ["Nodes may not be listed, so pods have no locality from them."] : []),
  ];
  return { settings: settingsOf(flags), documents: [...documents, ...assumed], faults: [], running: true, notes };
}
