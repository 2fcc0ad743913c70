import {
  credentialEssentials,
  discovers,
  discoveryOf,
  type Document,
  essentialsOf,
  formatDiagnostic,
} from "../../../core/index.ts";
import { Failure, InvalidInput } from "../failure.ts";
import type { KubeClient, KubeObject } from "./client.ts";
import type { ClusterSettings } from "./cluster.ts";
import { keyOf } from "./informer.ts";
import { listServed } from "./pages.ts";
import { type WatchedKind, watchedKinds } from "./source-kinds.ts";

export interface Listing {
  readonly documents: readonly Document[];
  /** The kinds that the user may not list, and that the mesh can be understood without. */
  readonly unlisted: readonly string[];
  readonly hasMeshConfig: boolean;
  /** Whether some Secret joins another cluster to the mesh. */
  readonly hasRemotes: boolean;
}

interface Listed {
  readonly watched: WatchedKind;
  /** Undefined if the user may not list them. */
  readonly objects: readonly KubeObject[] | undefined;
}

/** Roles that only view usually lack Secrets and Nodes. Nodes give only localities and node ports. */
const isOptional = ({ kind, holds, acts }: WatchedKind): boolean => holds === "credentials" || kind === "Node" || !acts;

function essentials({ manifestKind: kind, holds }: WatchedKind, apiVersion: string, object: KubeObject) {
  const { name, namespace, labels } = object.metadata;
  // Not even annotations, since kubectl copies a whole Secret into one.
  if (kind === "Secret") return { apiVersion, kind, metadata: { name, namespace, labels } };
  return holds === "credentials" ? credentialEssentials("ConfigMap", object) : essentialsOf(apiVersion, kind, object);
}

/** Is shown each object as the API server gave it. */
export type Onlooker = (kind: string, object: KubeObject) => void;

async function list(client: KubeClient, watched: WatchedKind, see?: Onlooker): Promise<Listed> {
  const { kind, collections, fieldSelector } = watched;
  // By key, since a version that stops being served part of the way through is followed by the next.
  const objects = new Map<string, KubeObject>();
  const only = { fieldSelector, metadataOnly: kind === "Secret" };
  const isRead = await listServed<KubeObject>(client, collections, only, (object, { apiVersion }) => {
    see?.(kind, object);
    const kept = essentials(watched, apiVersion, object);
    if (kept) objects.set(keyOf(object), kept as KubeObject);
  });
  return { watched, objects: isRead ? [...objects.values()] : undefined };
}

const resourceName = ({ collections: [first] }: WatchedKind): string => {
  const { plural, apiVersion, namespace } = first!;
  const group = apiVersion.includes("/") ? `.${apiVersion.replace(/\/.*/, "")}` : "";
  return `${plural}${group}${namespace ? ` in ${namespace}` : ""}`;
};

/** What a control plane would read of a cluster, listed once. It only lists, and of Secrets only their metadata. */
export async function listCluster(
  client: KubeClient,
  settings: Pick<ClusterSettings, "namespace" | "revision">,
  report: (done: number, total: number) => void = () => {},
  see?: Onlooker,
): Promise<Listing> {
  const kinds = watchedKinds(settings);
  let done = 0;
  const all = await Promise.all(
    kinds.map((each) => list(client, each, see).finally(() => report(++done, kinds.length))),
  );
  const refused = all.filter(({ objects }) => !objects).map(({ watched }) => watched);
  const needed = refused.filter((watched) => !isOptional(watched));
  if (needed.length > 0) {
    const names = needed.map(resourceName).join(", ");
    throw new Failure(`the kubeconfig's user may not list ${names}; without them an answer could be wrong`);
  }

  const objectsOf = (wanted: (watched: WatchedKind) => boolean) =>
    all.find(({ watched }) => wanted(watched))?.objects ?? [];
  const [meshConfig] = objectsOf(({ holds }) => holds === "settings");
  const { discovery, errors } = discoveryOf(meshConfig, settings.revision);
  if (!discovery) throw new InvalidInput(errors.map(formatDiagnostic).join("\n"));
  const namespaces = objectsOf(({ kind }) => kind === "Namespace");
  const labels = new Map(namespaces.map(({ metadata }) => [metadata.name, metadata.labels]));
  const documents = all.flatMap(({ watched: { kind, holds }, objects = [] }) =>
    objects.flatMap((value): Document[] => {
      const scope = kind === "Namespace" ? value.metadata.name : value.metadata.namespace;
      const isIn = holds === "settings" || !scope || discovers(discovery, scope, labels.get(scope));
      return isIn ? [{ value, discovered: true, withheld: kind === "Secret" }] : [];
    }),
  );
  const hasRemotes = objectsOf(({ kind }) => kind === "Secret").some(
    ({ metadata }) => metadata.namespace === settings.namespace && metadata.labels?.["istio/multiCluster"] === "true",
  );
  return { documents, unlisted: refused.map(({ kind }) => kind), hasMeshConfig: !!meshConfig, hasRemotes };
}
