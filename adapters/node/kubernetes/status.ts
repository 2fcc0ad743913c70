import {
  acceptance,
  type ControlPlane,
  isIstioGroup,
  KINDS,
  refKey,
  type ResourceRef,
  withCondition,
} from "../../../core/index.ts";
import { type KubeClient, pathOf, unlessGone } from "./client.ts";
import type { Cluster } from "./cluster.ts";
import type { ClusterSource, Found } from "./source.ts";
import { WriteQueue } from "./write-queue.ts";

const ISTIO_KINDS = new Set([...KINDS].flatMap(([group, kinds]) => (isIstioGroup(group) ? [...kinds.keys()] : [])));

/** Replaces those fields of the status and no others, unless the object has changed since it was read. */
export function patchStatus<Result>(
  client: KubeClient,
  { object: { metadata }, collection }: Found,
  status: object,
  signal: AbortSignal,
): Promise<Result | undefined> {
  const body = { metadata: { resourceVersion: metadata.resourceVersion }, status };
  const path = pathOf(collection, metadata.name, "status");
  return client.call<Result>(path, { method: "PATCH", body, signal }).catch(unlessGone);
}

export const refOf = (kind: string, { object: { metadata } }: Found): ResourceRef => ({
  kind,
  namespace: metadata.namespace ?? "",
  name: metadata.name,
});

/** Tells each Istio resource whether it was accepted, for one term of leadership. */
export function reportStatus(cluster: Cluster, source: ClusterSource, plane: ControlPlane, term: AbortSignal): void {
  const queue = new WriteQueue(cluster.log, term);

  function write(ref: ResourceRef): Promise<unknown> | undefined {
    const found = source.get(ref);
    if (!found) return undefined;
    const { object } = found;
    // Judging this very object, the verdict cannot be of another generation than it names.
    const { diagnostics } = plane.apply({ put: [{ value: object, discovered: true }], contain: true, dryRun: true });
    const condition = acceptance(object, diagnostics, cluster.settings.revision);
    const conditions = withCondition(object, condition, new Date().toISOString());
    return conditions && patchStatus(cluster.client, found, { conditions }, term);
  }

  function review(refs: readonly ResourceRef[]): void {
    for (const ref of refs) if (ISTIO_KINDS.has(ref.kind)) queue.add(refKey(ref), () => write(ref));
  }

  term.addEventListener("abort", source.listen(review));
  for (const kind of ISTIO_KINDS) review(source.all(kind).map((found) => refOf(kind, found)));
}
