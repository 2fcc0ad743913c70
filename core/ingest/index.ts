import { isRecord, textAt } from "../base/records.ts";
import type { Facts, Settings } from "../model/facts.ts";
import { REVISION_LABEL } from "../model/markers.ts";
import { API_GATEWAY, type Diagnostic, kindName, refKey, type ResourceRef } from "../model/origin.ts";
import type { Document } from "./document.ts";
import { identify, type Identity } from "./identify.ts";
import { readBareMeshConfig } from "./istio/mesh-config.ts";
import { withheldSecret } from "./kubernetes/secret.ts";
import { diagnose } from "./locate.ts";
import { offlineKind, OPERATED } from "./offline-kinds.ts";
import { isError, type Problem } from "./problem.ts";
import { withRegexBudget } from "./regexes.ts";
import { inRevision } from "./revision.ts";
import { MAX_PROBLEMS } from "./text/limits.ts";

export type { Document } from "./document.ts";
export { locate, type Place, placeOf } from "./locate.ts";
export { notesOf } from "./notes/index.ts";
export { formatDiagnostic } from "./problem.ts";
export { parseManifests, parseMeshConfig } from "./text/parse.ts";

export interface Ingested {
  /** `refKey(ref)`. */
  readonly key: string;
  readonly ref: ResourceRef;
  /** Empty if any diagnostic is an error. */
  readonly facts: Facts;
  /** Only for an invalid resource that restricts access: facts to use in its place, if it is not refused. */
  readonly fallback?: Facts;
  readonly diagnostics: Diagnostic[];
}

const BARE_MESH_CONFIG: Identity = { kind: { versions: [], read: readBareMeshConfig } };

const groupOf = (value: unknown): string => (textAt(value, "apiVersion") ?? "").split("/", 1)[0]!;

function refOf({ value, namespace, cluster, bareMeshConfig }: Document, clusterWide = false): ResourceRef {
  if (bareMeshConfig) return { kind: "MeshConfig", namespace: "", name: "" };
  const metadata = isRecord(value) ? value.metadata : undefined;
  return {
    kind: kindName(groupOf(value), textAt(value, "kind") ?? ""),
    namespace: clusterWide ? "" : textAt(metadata, "namespace") || namespace || "default",
    name: textAt(metadata, "name") || (textAt(metadata, "generateName") ?? ""),
    ...(cluster && { cluster }),
  };
}

type Recognised = Identity & { readonly ref: ResourceRef };

function recogniseOffline(document: Document): Recognised | undefined {
  const [group, ref] = [groupOf(document.value), refOf(document)];
  const kind = offlineKind(group, ref.kind, document.value);
  return kind && { kind, ref: kind === OPERATED ? { ...ref, kind: `${ref.kind}.${group}` } : ref };
}

function recognise(document: Document, offline = false): Recognised | undefined {
  const { kind, problem } = document.bareMeshConfig ? BARE_MESH_CONFIG : identify(document.value);
  if (!kind && !problem) return offline ? recogniseOffline(document) : undefined;
  const ref = refOf(document, kind?.clusterWide);
  return kind?.concerns && !kind.concerns(ref.name, document.value) ? undefined : { kind, problem, ref };
}

/** Names a document's resource, without checking it. Gives undefined for one unrelated to the mesh. */
export const resourceOf = (document: Document, offline = false): ResourceRef | undefined =>
  recognise(document, offline)?.ref;

/** Errors come before the rest, so that what is left out never changes the verdict. */
function reported(problems: readonly Problem[]): readonly Problem[] {
  if (problems.length <= MAX_PROBLEMS) return problems;
  const kept = problems.toSorted((a, b) => Number(isError(b)) - Number(isError(a))).slice(0, MAX_PROBLEMS);
  const message = `has more than ${MAX_PROBLEMS} problems, and the rest are not listed`;
  return [...kept, { ...kept[0]!, message, path: [], linesBelow: undefined }];
}

/** Validates and translates one document, looking at no other. Gives undefined for one unrelated to the mesh. */
export function ingest(document: Document, settings: Settings): Ingested | undefined {
  const recognised = recognise(document, settings.offline);
  if (!recognised) return undefined;
  const { kind, problem, ref } = recognised;
  const key = refKey(ref);
  if (kind === OPERATED) return { key, ref, facts: {}, diagnostics: [] };
  // A Gateway's label says who deploys it and writes its status. Its pods may be on any revision meanwhile.
  if (ref.kind !== API_GATEWAY && !inRevision(document.value, settings.revision)) {
    const message = `is not "${settings.revision}", so this is left to another revision of the control plane`;
    const path = ["metadata", "labels", REVISION_LABEL];
    return {
      key,
      ref,
      facts: {},
      diagnostics: [diagnose(document, ref, { severity: "info", code: "revision", message, path })],
    };
  }
  if (document.withheld) return { key, ref, facts: withheldSecret(ref), diagnostics: [] };
  const problems: Problem[] = problem ? [problem] : [];
  const facts = problem
    ? undefined
    : withRegexBudget(() =>
        kind?.read?.(document.value, { key, ref, settings, problems, discovered: document.discovered }),
      );
  if (problems.length === 0) return { key, ref, facts: facts ?? {}, diagnostics: [] };
  const diagnostics = reported(problems)
    .map((each) => diagnose(document, ref, each))
    .toSorted((a, b) => (a.source.line ?? 0) - (b.source.line ?? 0));
  if (!problems.some(isError)) return { key, ref, facts: facts ?? {}, diagnostics };
  const fallback = kind?.fallback?.(document.value, { key, ref, settings, problems: [] });
  return { key, ref, facts: {}, fallback, diagnostics };
}
