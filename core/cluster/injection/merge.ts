/** Kubernetes' strategic merge, for pods and the objects around them. */
import { isRecord } from "../../base/records.ts";
import type { Mapping } from "../../model/pod.ts";

/** What tells a list's items apart. Any other list is replaced whole. */
const MERGE_KEYS: ReadonlyMap<string, readonly string[]> = new Map(
  Object.entries({
    containers: ["name"],
    initContainers: ["name"],
    env: ["name"],
    volumes: ["name"],
    imagePullSecrets: ["name"],
    secrets: ["name"],
    resourceClaims: ["name"],
    schedulingGates: ["name"],
    volumeMounts: ["mountPath"],
    volumeDevices: ["devicePath"],
    ports: ["containerPort", "port"],
    hostAliases: ["ip"],
    topologySpreadConstraints: ["topologyKey"],
    ownerReferences: ["uid"],
  }),
);

/** Fields of which an object may have only one, so that setting one must clear the others. */
const ALTERNATIVES = [
  ["value", "valueFrom"],
  ["exec", "httpGet", "tcpSocket", "grpc", "sleep"],
  ["fieldRef", "resourceFieldRef", "configMapKeyRef", "secretKeyRef"],
];

const DIRECTIVE = "$patch";
const RETAIN = "$retainKeys";

/** Items with the same key, such as one port for TCP and UDP, pair up in their order. */
function keyed(items: readonly unknown[], keys: readonly string[]): Map<string, unknown> {
  const counts = new Map<string, number>();
  const entries = items.map((item) => {
    const key = JSON.stringify(keys.map((field) => (isRecord(item) ? item[field] : item)));
    const count = counts.get(key) ?? 0;
    counts.set(key, count + 1);
    return [`${key}${count}`, item] as const;
  });
  return new Map(entries);
}

const directs = (item: unknown, directive: string) => isRecord(item) && item[DIRECTIVE] === directive;

/** The patch's items come in its order. Each of the others stays ahead of those that it was ahead of. */
function mergeList(base: readonly unknown[], patch: readonly unknown[], keys: readonly string[]): unknown[] {
  const isMarker = (item: unknown) => directs(item, "replace") && Object.keys(item as Mapping).length === 1;
  const before = keyed(patch.some(isMarker) ? [] : base, keys);
  const changes = keyed(
    patch.filter((item) => !isMarker(item)),
    keys,
  );
  const places = new Map([...before.keys()].map((key, place) => [key, place]));
  const untouched = [...before.keys()].filter((key) => !changes.has(key)).toReversed();
  const merged: unknown[] = [];
  for (const [key, change] of changes) {
    if (directs(change, "delete")) continue;
    const place = places.get(key) ?? -1;
    while (untouched.length > 0 && places.get(untouched.at(-1)!)! < place) merged.push(before.get(untouched.pop()!));
    merged.push(mergeValue(before.get(key), change));
  }
  return [...merged, ...untouched.toReversed().map((key) => before.get(key))];
}

function mergeValue(base: unknown, patch: unknown, field = ""): unknown {
  const keys = MERGE_KEYS.get(field);
  if (keys && Array.isArray(patch)) return mergeList(Array.isArray(base) ? base : [], patch, keys);
  if (!isRecord(patch)) return patch;
  const merged = new Map(isRecord(base) && !directs(patch, "replace") ? Object.entries(base) : []);
  const isMap = /^(?:labels|annotations|matchLabels|nodeSelector|selector)$/.test(field);
  for (const group of isMap ? [] : ALTERNATIVES) {
    if (group.every((name) => patch[name] == null)) continue;
    for (const name of group) if (patch[name] == null) merged.delete(name);
  }
  const retained = patch[RETAIN];
  if (Array.isArray(retained)) for (const name of merged.keys()) if (!retained.includes(name)) merged.delete(name);
  for (const [name, value] of Object.entries(patch)) {
    if (name === DIRECTIVE || name === RETAIN) continue;
    if (value === null || directs(value, "delete")) merged.delete(name);
    else if (value !== undefined) merged.set(name, mergeValue(merged.get(name), value, name));
  }
  return Object.fromEntries(merged);
}

/** A null in the patch removes a field, and it may use `$patch` and `$retainKeys`. Neither argument is changed. */
export const strategicMerge = <T>(base: T, patch: unknown): T => mergeValue(base, patch) as T;
