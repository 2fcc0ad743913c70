/** The life of a machine's WorkloadEntry, recorded in istiod's annotations, as one write after another. */
import { REGISTERED_GROUP } from "../ingest/istio/workload-entry.ts";
import { withCondition, withoutCondition } from "./conditions.ts";
import type { ClusterObject } from "./objects.ts";

const CONTROLLER = "istio.io/workloadController";
const CONNECTED_AT = "istio.io/connectedAt";
const DISCONNECTED_AT = "istio.io/disconnectedAt";

/** istiod ends every stream after 30 minutes, and so deletes an entry that claims to have been connected for 45. */
const RESTAMP_MS = 15 * 60_000;

export type EntryWrite =
  | { readonly type: "create"; readonly entry: ClusterObject }
  /** Null removes an annotation. */
  | { readonly type: "annotate"; readonly annotations: Readonly<Record<string, string | null>> }
  | { readonly type: "conditions"; readonly conditions: readonly unknown[] }
  | { readonly type: "delete" };

/** An open stream, as the replica that holds it knows it. */
export interface Hold {
  readonly controller: string;
  /** Whether this stream has yet been recorded on the entry. */
  readonly recorded: boolean;
  readonly health?: { readonly healthy: boolean; readonly message?: string };
}

export function presenceOf({ metadata: { annotations = {} } }: ClusterObject) {
  return { controller: annotations[CONTROLLER], disconnectedAt: annotations[DISCONNECTED_AT] };
}

export function creation(entry: ClusterObject, { controller }: Hold, now: string): EntryWrite {
  const annotations = { ...entry.metadata.annotations, [CONTROLLER]: controller, [CONNECTED_AT]: now };
  return { type: "create", entry: { ...entry, metadata: { ...entry.metadata, annotations } } };
}

/**
 * A stream takes its entry over once, and after that only if no one has it. So a replica that has yet to notice that
 * its machine has moved does not fight the new one, and no clocks are compared.
 */
export function upkeep(entry: ClusterObject, hold: Hold, now: string): EntryWrite | undefined {
  const { controller, disconnectedAt } = presenceOf(entry);
  if (!hold.recorded || !controller || disconnectedAt) {
    const annotations = { [CONTROLLER]: hold.controller, [CONNECTED_AT]: now, [DISCONNECTED_AT]: null };
    return { type: "annotate", annotations };
  }
  if (controller !== hold.controller) return undefined;
  if (Date.parse(now) - Date.parse(entry.metadata.annotations?.[CONNECTED_AT] ?? "") >= RESTAMP_MS)
    return { type: "annotate", annotations: { [CONNECTED_AT]: now } };
  if (!hold.health) return undefined;
  const { healthy, message } = hold.health;
  const conditions = withCondition(entry, { type: "Healthy", status: healthy ? "True" : "False", message }, now);
  return conditions && { type: "conditions", conditions };
}

export const release = (now: string): EntryWrite => ({
  type: "annotate",
  annotations: { [CONNECTED_AT]: null, [DISCONNECTED_AT]: now },
});

/** For a machine that has not come back. An entry that a person wrote loses only its health. */
export function expiry(entry: ClusterObject): EntryWrite | undefined {
  if (entry.metadata.annotations?.[REGISTERED_GROUP]) return { type: "delete" };
  const conditions = withoutCondition(entry, "Healthy");
  return conditions && { type: "conditions", conditions };
}
