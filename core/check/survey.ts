import { type Labels, matches, selectorText } from "../base/labels.ts";
import { uniqueBy } from "../base/order.ts";
import { remembered } from "../base/remembered.ts";
import { nearMiss, quote } from "../ingest/problem.ts";
import type { Notes } from "../model/notes.ts";
import { type Finding, type Origin, refKey, type ResourceRef } from "../model/origin.ts";
import { TEMPLATE_PATHS, type Workload } from "../model/workload.ts";
import { labelKeys } from "../resolve/indexes.ts";
import { type Mesh, meshConfig } from "../resolve/mesh.ts";
import { isStandIn } from "../resolve/stand-ins.ts";

/** What the store knows of a resource beyond its rows. */
export interface Dossier {
  readonly ref: ResourceRef;
  readonly valid: boolean;
  readonly notes: Notes | undefined;
}

/** One look at a mesh that does not change meanwhile. */
export interface Survey {
  readonly mesh: Mesh;
  /** By `refKey`: the resources that are invalid or have notes. */
  readonly dossiers: ReadonlyMap<string, Dossier>;
}

/** Runs once for each survey and key, which is what keeps a check linear. */
export function once<Args extends unknown[], T>(
  compute: (survey: Survey, ...args: Args) => T,
): (survey: Survey, ...args: Args) => T {
  const caches = new WeakMap<Survey, Map<string, T>>();
  return (survey, ...args) => {
    const cache = caches.get(survey) ?? caches.set(survey, new Map()).get(survey)!;
    return remembered(cache, JSON.stringify(args), () => compute(survey, ...args));
  };
}

export function fileUnder<T>(items: Iterable<T>, keysOf: (item: T) => Iterable<string>): Map<string, T[]> {
  const index = new Map<string, T[]>();
  for (const item of items) {
    for (const key of keysOf(item)) if (!index.get(key)?.push(item)) index.set(key, [item]);
  }
  return index;
}

const finding =
  (severity: Finding["severity"]) =>
  (code: string, origin: Origin, message: string): Finding => ({ severity, code, message, origin });

export const [error, warning, info] = [finding("error"), finding("warning"), finding("info")];

export const within = (origin: Origin, field: string): Origin => ({
  ...origin,
  field: origin.field ? `${origin.field}.${field}` : field,
});

export const at = (origin: Origin, field: string): Origin => ({ ...origin, field });

/** As a diagnostic's own resource is written. */
export const named = ({ kind, namespace, name }: ResourceRef): string =>
  `${kind} ${namespace && `${namespace}/`}${name}`;

export const placed = (origin: Origin): string => `${named(origin)} ${origin.field ?? ""}`.trimEnd();

export const listed = (items: readonly (string | number)[], most = 5): string =>
  items.slice(0, most).join(", ") + (items.length > most ? ` and ${items.length - most} more` : "");

/** Past this many names, looking for a slip would make the check quadratic. */
const MOST_CANDIDATES = 1000;

export function hint(word: string, names: readonly string[]): string {
  const meant = names.length <= MOST_CANDIDATES ? nearMiss(word, names) : undefined;
  return meant === undefined ? "" : `; did you mean ${quote(meant)}?`;
}

/** For an absence that the inputs do not prove: one step less severe. */
export const doubted = (found: Finding): Finding => ({
  ...found,
  severity: found.severity === "error" ? "warning" : "info",
  message: `${found.message} (unless it is defined elsewhere)`,
});

export const provedIf = (proved: boolean, found: Finding): Finding => (proved ? found : doubted(found));

export const isInvalid = ({ dossiers }: Survey, ref: ResourceRef): boolean =>
  dossiers.get(refKey(ref))?.valid === false;

const invalidKinds = once(({ dossiers }) => {
  const invalid = [...dossiers.values()].filter(({ valid }) => !valid);
  return new Set(invalid.flatMap(({ ref }) => [ref.kind, `${ref.kind}/${ref.namespace}`]));
});

/** An invalid resource is left out, and may be the very thing that seems to be missing. */
export const hasInvalid = (survey: Survey, kinds: readonly string[], namespace?: string): boolean =>
  kinds.some((kind) => invalidKinds(survey).has(namespace === undefined ? kind : `${kind}/${namespace}`));

/** Stands for a namespace, for a selector that reaches them all. */
export const ANYWHERE = "";

export const reachOf = ({ mesh }: Survey, namespace: string): string =>
  namespace === meshConfig(mesh).rootNamespace ? ANYWHERE : namespace;

/** One stands for all its replicas. */
export const workloads = once(({ mesh }): Workload[] =>
  uniqueBy(
    mesh.workloads.rows().filter((workload) => !isStandIn(workload)),
    ({ origin, labels, serviceAccount, sidecar, tunnel }) =>
      `${origin.namespace} ${origin.cluster} ${serviceAccount} ${sidecar} ${tunnel} ${selectorText(labels)}`,
  ),
);

const byLabel = once((survey) =>
  fileUnder(workloads(survey), ({ origin, labels }) =>
    [ANYWHERE, origin.namespace].flatMap((it) => labelKeys(it, labels)),
  ),
);

export const selected = once((survey, namespace: string, selector: Labels): readonly Workload[] => {
  const buckets = labelKeys(namespace, selector).map((key) => byLabel(survey).get(key) ?? []);
  const rarest = buckets.reduce((best, bucket) => (bucket.length < best.length ? bucket : best));
  return rarest.filter(({ labels }) => matches(selector, labels));
});

const WORKLOAD_KINDS = ["Pod", "WorkloadEntry", ...TEMPLATE_PATHS.keys()];

/** Inputs that hold some workloads of a namespace are taken to hold them all. */
export const knowsWorkloads = (survey: Survey, namespace: string): boolean =>
  selected(survey, namespace, {}).length > 0 && !hasInvalid(survey, WORKLOAD_KINDS, namespace || undefined);

const operated = once(
  ({ dossiers }) =>
    new Set(
      [...dossiers.values()].flatMap(({ ref, notes }) => (notes?.operated ? `${ref.namespace}/${ref.name}` : [])),
    ),
);

/** An operator names what it makes after its resource: a Canary `web` gives `web-primary`, and a Cluster `db`, `db-rw`. */
export function mayBeOperated(survey: Survey, namespace: string, name: string): boolean {
  const words = name.split("-");
  const stems = words.flatMap((_, index) => [words.slice(0, index + 1), words.slice(index)]);
  return stems.some((stem) => operated(survey).has(`${namespace}/${stem.join("-")}`));
}

const gatewayHomes = once(({ mesh }) => new Set(mesh.apiGateways.rows().map(({ origin }) => origin.namespace)));

/** Of Gateway API's, whose pods a controller makes. */
export const hasGatewayIn = (survey: Survey, namespace: string): boolean => gatewayHomes(survey).has(namespace);
