import { dequal } from "dequal";
import {
  AMBIENT_CONDITIONS,
  type ControlPlane,
  hasOwnStatus,
  refKey,
  type ResourceRef,
  type Status,
  STATUS_KINDS,
  statusPatch,
} from "../../../core/index.ts";
import type { KubeObject } from "./client.ts";
import type { Cluster } from "./cluster.ts";
import { ownership } from "./ownership.ts";
import type { ClusterSource } from "./source.ts";
import { patchStatus, refOf } from "./status.ts";
import { WriteQueue } from "./write-queue.ts";

/** What was last written to an object, and how often in a row. */
interface Written {
  readonly status: Status;
  /** Its UID and generation. */
  readonly edition: string;
  /** The version that the write replaced. The watch has yet to catch up while it still shows that one. */
  readonly replaced: string | undefined;
  readonly times: number;
  readonly at: number;
  waiting?: boolean;
}

const MAX_PAUSE_MS = 600_000;

/** Something that keeps undoing a status, such as an istiod that holds no elections, is answered less and less often. */
export const pauseAfter = (times: number): number => (times < 2 ? 0 : Math.min(250 * 2 ** times, MAX_PAUSE_MS));

/** Keeps the statuses that the mesh works out, for one term of leadership. */
export function writeStatuses(cluster: Cluster, source: ClusterSource, plane: ControlPlane, term: AbortSignal): void {
  const queue = new WriteQueue(cluster.log, term);
  const written = new Map<string, Written>();
  const review = (refs: readonly ResourceRef[]): undefined => {
    for (const ref of refs) if (hasOwnStatus(ref.kind)) queue.add(refKey(ref), () => write(ref));
  };
  const reviewChanges = () => queue.add("changes", () => review(statuses.changes()));
  const statuses = plane.watchStatuses(reviewChanges);
  const reviewAll = (kinds: Iterable<string>): undefined => {
    for (const kind of kinds) review(source.all(kind).map((found) => refOf(kind, found)));
  };
  const { writesStatus } = ownership(cluster, source, term, () =>
    queue.add("revisions", () => reviewAll([...STATUS_KINDS, ...AMBIENT_CONDITIONS.keys()])),
  );

  function write(ref: ResourceRef): Promise<unknown> | undefined {
    const [key, found, status] = [refKey(ref), source.get(ref), statuses.get(ref)];
    if (!found || !status || !writesStatus(ref.kind, found.object)) return void written.delete(key);
    const patch = statusPatch(found.object, status, new Date().toISOString().replace(/\.\d+/, ""));
    if (!patch) return undefined;
    const { uid, generation, resourceVersion } = found.object.metadata;
    const edition = `${uid}/${generation}`;
    const last = written.get(key);
    if (last && last.replaced === resourceVersion) return undefined;
    const same = last && last.edition === edition && dequal(last.status, status) ? last : undefined;
    const wait = same ? same.at + pauseAfter(same.times) - performance.now() : 0;
    if (same && wait > 0) {
      if (!same.waiting) setTimeout(() => review([ref]), wait + 1).unref();
      return void (same.waiting = true);
    }
    return patchStatus<KubeObject>(cluster.client, found, patch, term).then((result) => {
      const replaced = result?.metadata.resourceVersion === resourceVersion ? undefined : resourceVersion;
      const times = same && performance.now() - same.at < 2 * MAX_PAUSE_MS ? same.times + 1 : 1;
      if (times === 4) cluster.log.warn({ object: key }, "another controller keeps changing this status");
      written.set(key, { status, edition, replaced, times, at: performance.now() });
    });
  }

  const unlisten = source.listen(review);
  term.addEventListener("abort", () => [unlisten(), statuses.stop()]);
  reviewChanges();
  // A condition that went stale while no one led is in no list of changes.
  reviewAll(AMBIENT_CONDITIONS.keys());
}
