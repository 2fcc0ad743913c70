import { isRecord } from "../base/records.ts";
import type { Kind } from "./kind.ts";
import { KINDS } from "./kinds.ts";
import { advice, errorAt, nearMiss, type Problem, quote, unsupportedAt } from "./problem.ts";

type Mapping = Readonly<Record<string, unknown>>;

/** A kind to read, something to report in its place, or neither for a document that is unrelated to the mesh. */
export interface Identity {
  readonly kind?: Kind;
  readonly problem?: Problem;
}

export const isMeshGroup = (group: string): boolean =>
  group.endsWith(".istio.io") || /^gateway\.networking\.(?:x-)?k8s\.io$/.test(group);

const unknown = (field: string, message: string): Identity => ({ problem: errorAt([field], message, "unknown-kind") });

function wrongVersion(kind: string, apiVersion: string, group: string): Identity {
  const meant = [group, KINDS.get(group)?.get(kind)?.versions[0]].filter(Boolean).join("/");
  return unknown("apiVersion", `${quote(apiVersion)} has no ${kind}; did you mean ${quote(meant)}?`);
}

const notActedOn = (): Problem => unsupportedAt([], "Luff does not support this kind, so it has no effect");

/** Another project's group may use any kind's name, as Knative does Service. Kubernetes' own groups have no dot. */
function identifyStranger(name: string, apiVersion: string, group: string): Identity {
  const siblings = [...(KINDS.get(group)?.keys() ?? [])];
  const homes = [...KINDS].filter(([, kinds]) => kinds.has(name)).map(([home]) => home);
  const ours = siblings.length > 0 || !group.includes(".") || /\bistio\b/.test(group);
  const home = nearMiss(group, homes) ?? (ours ? homes[0] : undefined);
  if (home !== undefined) return wrongVersion(name, apiVersion, home);
  // An input method for Chinese or Japanese types letters at full width.
  const typed = name.normalize("NFKC");
  if (nearMiss(typed, siblings) !== undefined || (siblings.length > 0 && isMeshGroup(group))) {
    return unknown("kind", `unknown kind; ${advice(typed, siblings)}`);
  }
  return isMeshGroup(group) ? { problem: notActedOn() } : {};
}

/** Helm charts and values files use `apiVersion` and `kind` too, but not beside `metadata` or `spec`. */
function looksLikeResource({ apiVersion, kind, metadata, spec, items }: Mapping): boolean {
  if (apiVersion == null && kind == null) return isRecord(metadata) && metadata.name != null && isRecord(spec);
  return kind !== "Kustomization" && (isRecord(metadata) || isRecord(spec) || Array.isArray(items));
}

export function identify(value: unknown): Identity {
  if (Array.isArray(value) && value.some((item) => isRecord(item) && looksLikeResource(item))) {
    return {
      problem: errorAt([], 'a bare list of resources; separate them with "---", or make them the items of a List'),
    };
  }
  if (!isRecord(value)) return {};
  const { apiVersion, kind: name } = value;
  if (typeof apiVersion !== "string" || typeof name !== "string" || !apiVersion || !name) {
    const field = typeof apiVersion === "string" && apiVersion ? "kind" : "apiVersion";
    const slip = nearMiss(field, Object.keys(value)) ?? field;
    const problem =
      slip === field
        ? errorAt([field], value[field] ? "must be a string" : "is required")
        : errorAt([slip], `unknown field; did you mean ${quote(field)}?`, "unknown-field");
    return looksLikeResource(value) ? { problem } : {};
  }
  if (name === "List") return { problem: errorAt(["items"], "must be a list of resources") };
  const slash = apiVersion.lastIndexOf("/");
  const group = apiVersion.slice(0, Math.max(slash, 0));
  const kind = KINDS.get(group)?.get(name);
  if (!kind) return identifyStranger(name, apiVersion, group);
  if (!kind.versions.includes(apiVersion.slice(slash + 1))) return { kind, ...wrongVersion(name, apiVersion, group) };
  return kind.read ? { kind } : { kind, problem: notActedOn() };
}
