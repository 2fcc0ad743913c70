/** For input that istiod reads leniently, where a field that looks misspelt is no reason to refuse a pod. */
import { isRecord } from "../../base/records.ts";
import type { Path } from "../document.ts";
import type { Schema } from "../schema/structure.ts";

/** Says whether to keep a field that is not among `names`. */
type OnUnknown = (path: Path, names: Iterable<string>) => boolean;

/** The value as written, without the known fields that are null. */
export function sifted({ layout }: Schema, value: unknown, onUnknown: OnUnknown, path: Path = []): unknown {
  if (!layout) return value;
  if (layout.type === "list") {
    return Array.isArray(value) ? value.map((item, at) => sifted(layout.item, item, onUnknown, [...path, at])) : value;
  }
  if (!isRecord(value)) return value;
  const entries = Object.entries(value).flatMap(([key, item]) => {
    if (layout.type !== "fields") return [[key, sifted(layout.item, item ?? "", onUnknown, [...path, key])] as const];
    const schema = layout.entries.get(key);
    if (!schema) return onUnknown([...path, key], layout.entries.keys()) ? [[key, item] as const] : [];
    return item == null ? [] : [[key, sifted(schema, item, onUnknown, [...path, key])] as const];
  });
  return Object.fromEntries(entries);
}

export const knownPart = (schema: Schema, value: unknown): unknown => sifted(schema, value, () => false);
