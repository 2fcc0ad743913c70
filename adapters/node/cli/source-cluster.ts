import { type ClusterObject, credentialsNamedBy, meshConfigMapName, printable } from "../../../core/index.ts";
import { Failure, reasonOf } from "../failure.ts";
import { hasStatus, KubeClient, KubeError } from "../kubernetes/client.ts";
import { readKubeconfig } from "../kubernetes/kubeconfig.ts";
import { listCluster, type Onlooker } from "../kubernetes/listing.ts";
import { progress } from "./progress.ts";
import type { SourceFlags } from "./source-options.ts";
import { type MeshCopy, settingsOf } from "./sources.ts";

function failureOf(error: unknown, server: string): unknown {
  if (error instanceof Failure) return error;
  if (hasStatus(error, 401)) return new Failure(`${server} refused the kubeconfig's credentials`);
  const what = error instanceof KubeError ? `${server} answered ${error.status}` : `cannot read from ${server}`;
  return new Failure(printable(`${what}: ${reasonOf(error)}`));
}

/** For a command that needs more of a cluster than its mesh, with no second connection or listing. */
interface Rider {
  readonly see: Onlooker;
  readonly listMore: (client: KubeClient) => Promise<void>;
}

export async function copyOfCluster(kubeconfig: string, flags: SourceFlags, rider?: Rider): Promise<MeshCopy> {
  const { systemNamespace: namespace, revision, context } = flags;
  const connection = await readKubeconfig(kubeconfig, context);
  const client = new KubeClient(connection);
  const { documents, unlisted, hasMeshConfig, hasRemotes } = await progress
    .during("Listing the cluster", async (report) => {
      const listing = await listCluster(client, { namespace, revision }, report, rider?.see);
      await rider?.listMore(client);
      return listing;
    })
    .catch((error: unknown) => Promise.reject(failureOf(error, connection.server)))
    .finally(() => client.close());
  const named = documents.flatMap(({ value }) => credentialsNamedBy(value as ClusterObject));
  const assumes = named.some((key) => unlisted.some((kind) => key.startsWith(`${kind}/`)));
  const notes = [
    !hasMeshConfig &&
      `There is no ConfigMap ${namespace}/${meshConfigMapName(revision)}, so the default MeshConfig is used. ` +
        "If the control plane has one, give its --revision or --system-namespace.",
    hasRemotes && "The mesh has remote clusters, whose services and workloads are not read.",
    assumes && "This user may not list credentials, so each one that is named is taken to exist.",
    unlisted.includes("Node") && "This user may not list Nodes, so pods have no locality from them.",
  ].filter((note) => note !== false);
  const settings = { ...settingsOf(flags), unlistedKinds: unlisted };
  return { settings, documents, faults: [], running: true, notes };
}
