/** A resource's status in Luff's own storage, which holds none of what the mesh works out. */
import { isRecord } from "../base/records.ts";
import { AMBIENT_CONDITIONS } from "../model/ambient-status.ts";
import { fieldOf, listAt } from "./objects.ts";
import { type Status, STATUS_KINDS } from "./status.ts";

/** What to store of the status that a manifest of this kind has. */
export function storedStatus(kind: string, status: unknown): unknown {
  if (STATUS_KINDS.has(kind)) return undefined;
  const all = listAt(status, "conditions");
  const others = all.filter((it) => !AMBIENT_CONDITIONS.get(kind)?.includes(String(fieldOf(it, "type"))));
  if (!isRecord(status) || others.length === all.length) return status;
  const { conditions: _, ...rest } = status;
  if (others.length > 0) return { ...rest, conditions: others };
  return Object.keys(rest).length > 0 ? rest : undefined;
}

/** What a reader sees. */
export function shownStatus(stored: unknown, status: Status | undefined): unknown {
  if (!status || !("owned" in status)) return status ?? stored;
  if (status.conditions.length === 0) return stored;
  return { ...(isRecord(stored) && stored), conditions: [...listAt(stored, "conditions"), ...status.conditions] };
}
