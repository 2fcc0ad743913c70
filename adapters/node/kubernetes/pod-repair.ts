import {
  needsRepair,
  repairEvent,
  type RepairMode,
  REVISION_LABEL,
  type StartingPod,
  UNINITIALIZED,
} from "../../../core/index.ts";
import { reasonOf } from "../failure.ts";
import { type Call, pathOf, unlessGone } from "./client.ts";
import type { Cluster } from "./cluster.ts";
import type { ClusterSource } from "./source.ts";
import { WriteQueue } from "./write-queue.ts";

const PODS = { apiVersion: "v1", plural: "pods" };

/** A pod that is held up by an init container is Pending, so the many that run are not watched twice. */
const STARTING = "status.phase=Pending";

/** Labels or deletes each of this revision's pods that fails `istio-validation`, once, for one term of leadership. */
export function repairPods(cluster: Cluster, source: ClusterSource, mode: RepairMode, term: AbortSignal): void {
  const { client, log, revisions } = cluster;
  const queue = new WriteQueue(log, term);
  /** By `NAMESPACE/NAME`, the UID that was repaired. A label that someone then takes off stays off. */
  const repaired = new Map<string, string | undefined>();
  const review = (keys: Iterable<string>) => {
    for (const key of keys) queue.add(key, () => repair(key));
  };
  const pods = cluster.follow<StartingPod, { metadata: StartingPod["metadata"]; isBroken: boolean }>({
    collections: [PODS],
    fieldSelector: STARTING,
    keep(pod) {
      const { name, namespace, uid, resourceVersion, annotations: all } = pod.metadata;
      const annotations = { [REVISION_LABEL]: all?.[REVISION_LABEL] ?? "default" };
      return { metadata: { name, namespace, uid, resourceVersion, annotations }, isBroken: needsRepair(pod, mode) };
    },
    changed: review,
    signal: term,
  });

  function repair(key: string): Promise<unknown> | undefined {
    const pod = pods.get(key);
    if (repaired.get(key) !== pod?.metadata.uid) repaired.delete(key);
    if (!pod?.isBroken || repaired.has(key)) return undefined;
    const { namespace = "", annotations } = pod.metadata;
    const isInMesh = source.get({ kind: "Namespace", namespace: "", name: namespace }) !== undefined;
    return isInMesh && revisions.standing.names.includes(annotations![REVISION_LABEL]!)
      ? write(key, pod.metadata)
      : undefined;
  }

  /** Only at the version that was judged, since the pod may have recovered or been replaced. */
  async function write(key: string, metadata: StartingPod["metadata"]): Promise<void> {
    const { name, namespace, uid, resourceVersion } = metadata;
    const collection = { ...PODS, namespace };
    // Labels can be set through `status`, and the right to that does not let one change a pod's images.
    const [path, call]: [string, Call] =
      mode === "delete"
        ? [pathOf(collection, name), { method: "DELETE", body: { preconditions: { uid, resourceVersion } } }]
        : [
            pathOf(collection, name, "status"),
            { method: "PATCH", body: { metadata: { resourceVersion, labels: { [UNINITIALIZED]: "true" } } } },
          ];
    if (!(await client.call(path, { ...call, signal: term }).catch(unlessGone))) return;
    repaired.set(key, uid);
    log.warn({ pod: key, repair: mode }, "a pod started without traffic redirection");
    const body = repairEvent(metadata, mode, new Date().toISOString());
    await client
      .call(pathOf({ apiVersion: "v1", plural: "events", namespace }), { method: "POST", body, signal: term })
      .catch((error: unknown) => log.warn({ pod: key, reason: reasonOf(error) }, "cannot record an event"));
  }

  revisions.listen(() => review(pods.keys()), term);
  const unlisten = source.listen((refs) => refs.some(({ kind }) => kind === "Namespace") && review(pods.keys()));
  term.addEventListener("abort", unlisten);
}
