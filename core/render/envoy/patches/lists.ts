import type { Patch } from "../../../model/envoy-filter.ts";

/**
 * Adds to a list, or removes from it, in place. `anchor` tells the items that the patch names, if it names any.
 * Returns whether that did anything.
 */
export function rearrange<T>(
  list: T[],
  { operation }: Patch,
  anchor: ((item: T) => boolean) | undefined,
  value: () => T,
): boolean {
  const insert = (at: number, replacing = 0) => {
    list.splice(at, replacing, value());
    return true;
  };
  if (operation === "add") return insert(list.length);
  if (operation === "first") return insert(0);
  if (!anchor) return operation === "before" ? insert(0) : operation === "after" && insert(list.length);
  const at = list.findIndex(anchor);
  if (at < 0) return false;
  if (operation === "before" || operation === "replace") return insert(at, Number(operation === "replace"));
  if (operation === "after") return insert(at + 1);
  if (operation === "remove") list.splice(0, list.length, ...list.filter((item) => !anchor(item)));
  return operation === "remove";
}
