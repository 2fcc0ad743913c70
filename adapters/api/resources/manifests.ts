import type { JsonObject } from "@bufbuild/protobuf";
import { dequal } from "dequal";
import {
  API_GATEWAY,
  type Diagnostic,
  digest,
  type Document,
  kindName,
  locate,
  resourceOf,
  storedStatus,
} from "../../../core/index.ts";
import { describe, keyOf, type Ref, refOf, type Row } from "./storage.ts";

interface Manifest {
  readonly metadata?: JsonObject;
  readonly status?: unknown;
}

/** Protobuf readers stop at 100 nested messages, and each level of a manifest takes up to three. */
export const MAX_LEVELS = 32;

/** Undefined for a document that has nothing to do with a mesh. */
export function refIn(document: Document): Ref | undefined {
  const ref = resourceOf(document);
  const { apiVersion } = (document.value ?? {}) as { readonly apiVersion?: unknown };
  const group = typeof apiVersion === "string" ? apiVersion.replace(/\/?[^/]*$/, "") : "";
  return ref && { ...ref, kind: ref.kind === API_GATEWAY ? "Gateway" : ref.kind, group };
}

const makesKey = ({ kind, namespace, name, group }: Ref): boolean =>
  name !== "" && [kind, namespace, name, group].every((part) => /^[\w.:-]{0,253}$/.test(part));

/** The core checks the names of the kinds that it reads. The others must still make a key. */
export function nameFaults(documents: readonly Document[], found: readonly Diagnostic[]): Diagnostic[] {
  const refused = new Set(found.flatMap(({ severity, source }) => (severity === "error" ? describe(source) : [])));
  return documents.flatMap((document) => {
    const ref = document.bareMeshConfig ? undefined : refIn(document);
    if (!ref || makesKey(ref) || refused.has(describe(ref))) return [];
    const source = locate(document, { ...ref, field: "metadata.name" });
    return { severity: "error", code: "invalid", message: "must be a Kubernetes name, in a valid namespace", source };
  });
}

const asConfigMap = ({ passage }: Document): Document => ({
  value: {
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: { name: "istio", namespace: "istio-system" },
    data: { mesh: passage?.text ?? "" },
  },
});

/** Valid documents as they are stored, by key. A bare MeshConfig outranks the ConfigMap, so it takes its place. */
export function rowsOf(
  documents: readonly Document[],
  admit?: (key: string, json: string) => void,
): Map<string, string> {
  const bare = documents.filter((document) => document.bareMeshConfig);
  const all = [...documents.filter((document) => !document.bareMeshConfig), ...bare.map(asConfigMap)];
  const rows = new Map<string, string>();
  for (const document of all) {
    const row = rowOf(document);
    if (!row) continue;
    admit?.(...row);
    rows.set(...row);
  }
  return rows;
}

/** The core compares only what it reads of two resources with one name, and all of a manifest is stored. */
export function duplicateFaults(documents: readonly Document[], found: readonly Diagnostic[]): Diagnostic[] {
  const reported = new Set(found.flatMap(({ code, source }) => (code === "duplicate" ? describe(source) : [])));
  const contentOf = (document: Document): unknown => JSON.parse(rowOf(document)![1]);
  const firsts = new Map<string, Document>();
  return documents.flatMap((document) => {
    const ref = document.bareMeshConfig ? undefined : refIn(document);
    if (!ref || !makesKey(ref) || reported.has(describe(ref))) return [];
    const first = firsts.get(keyOf(ref));
    if (!first) firsts.set(keyOf(ref), document);
    if (!first || dequal(contentOf(first), contentOf(document))) return [];
    const { file, line } = locate(first, ref);
    const where = file === undefined ? `line ${line}` : `${file}:${line}`;
    const message = `is also defined at ${where}, with different content; keep one of the two`;
    return { severity: "error", code: "duplicate", message, source: locate(document, ref) };
  });
}

/** With each object or list that lies more than `levels` deep replaced by a note. Unchanged, it is the same value. */
export function cutTo(levels: number, value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (levels === 0) return "(nested too deeply)";
  const children: unknown[] = Object.values(value);
  const cut = children.map((child) => cutTo(levels - 1, child));
  if (cut.every((child, index) => child === children[index])) return value;
  return Array.isArray(value) ? cut : Object.fromEntries(Object.keys(value).map((key, index) => [key, cut[index]]));
}

export function rowOf(document: Document): [key: string, json: string] | undefined {
  const ref = refIn(document);
  if (!ref || !makesKey(ref)) return undefined;
  const manifest = document.value as Manifest;
  // Kubernetes' record of who set each field is often most of a manifest.
  const metadata = { ...manifest.metadata, namespace: ref.namespace || undefined, managedFields: undefined };
  // Where the mesh works the status out, it is added when the resource is read.
  const status = storedStatus(kindName(ref.group, ref.kind), manifest.status);
  return [keyOf(ref), JSON.stringify({ ...manifest, metadata, status })];
}

export const documentOf = ({ key, json }: Pick<Row, "key" | "json">): Document => {
  const { cluster } = refOf(key);
  return { value: JSON.parse(json), cluster, discovered: cluster !== undefined };
};

export const digestOf = (json: string): string => digest(new TextEncoder().encode(json));

/** A Secret shows only what names it. Its annotations go too, since kubectl copies the whole Secret into one. */
export function readable({ json }: Pick<Row, "json">): JsonObject {
  const manifest = JSON.parse(json) as JsonObject;
  if (manifest["kind"] !== "Secret") return manifest;
  const only = (from: JsonObject, keys: readonly string[]) =>
    Object.fromEntries(Object.entries(from).filter(([key]) => keys.includes(key)));
  const metadata = only(manifest["metadata"] as JsonObject, ["name", "namespace", "labels", "creationTimestamp"]);
  return { ...only(manifest, ["apiVersion", "kind", "type"]), metadata };
}

/** What to store when `json` is applied over a row. A Secret without data, as it is read back, keeps what was hidden. */
export function appliedOver(stored: Row | undefined, json: string): string {
  if (!stored?.key.startsWith("Secret/") || refOf(stored.key).cluster) return json;
  const next = JSON.parse(json) as Manifest & JsonObject;
  if (next["data"] != null || next["stringData"] != null) return json;
  if (dequal(next, readable(stored))) return stored.json;
  const before = JSON.parse(stored.json) as Manifest & JsonObject;
  const { data, stringData } = before;
  const metadata = { ...before.metadata, labels: undefined, ...next.metadata };
  return JSON.stringify({ ...before, ...next, metadata, data, stringData });
}
