import type { Origin } from "../model/origin.ts";

export const formatOrigin = ({ kind, namespace, name, field }: Origin): string =>
  [kind, [namespace, name].filter(Boolean).join("/"), field].filter(Boolean).join(" ");

/** The first few, and how many more there are. */
export const listed = (names: readonly string[], most = 5): string =>
  names.length > most + 1 ? `${names.slice(0, most).join(", ")} and ${names.length - most} more` : names.join(", ");
