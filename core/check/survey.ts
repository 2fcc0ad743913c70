import { type Labels, matches, selectorText } from "../base/labels.ts";
import { groupBy, uniqueBy } from "../base/order.ts";
import { remembered } from "../base/remembered.ts";
import { nearMiss, quote } from "../ingest/problem.ts";
import type { Notes } from "../model/notes.ts";
import { type Finding, type Origin, refKey, type ResourceRef } from "../model/origin.ts";
import { TEMPLATE_PATHS, type Workload } from "../model/workload.ts";
import { type Mesh, meshConfig } from "../resolve/mesh.ts";
import { isStandIn } from "../resolve/stand-ins.ts";

/** What the store knows of a resource beyond its rows. */
interface Dossier {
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

/** For the arguments that lead to it. `next` goes on by one more. */
interface Answer<T> {
  known: boolean;
  value: T | undefined;
  next: Map<string | number, Answer<T>> | undefined;
}

const unanswered = <T>(): Answer<T> => ({ known: false, value: undefined, next: undefined });

/** Runs once for each survey and key, which is what keeps a check linear. */
export function once<Args extends (string | number | object)[], T>(
  compute: (survey: Survey, ...args: Args) => T,
): (survey: Survey, ...args: Args) => T {
  const roots = new WeakMap<Survey, Answer<T>>();
  return (survey, ...args) => {
    let answer = roots.get(survey) ?? roots.set(survey, unanswered()).get(survey)!;
    for (const arg of args) {
      answer = remembered((answer.next ??= new Map()), typeof arg === "object" ? JSON.stringify(arg) : arg, unanswered);
    }
    if (!answer.known) {
      answer.value = compute(survey, ...args);
      answer.known = true;
    }
    return answer.value as T;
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

export const replicas = once(({ mesh }) => mesh.workloads.rows().filter((workload) => !isStandIn(workload)));

/** One stands for all its replicas. */
export const workloads = once((survey): Workload[] =>
  uniqueBy(
    replicas(survey),
    ({ origin, labels, serviceAccount, sidecar, tunnel }) =>
      `${origin.namespace} ${origin.cluster} ${serviceAccount} ${sidecar} ${tunnel} ${selectorText(labels)}`,
  ),
);

const byNamespace = once((survey) => groupBy(workloads(survey), ({ origin }) => origin.namespace));

/** The workloads of a namespace, and those with each value of each label. */
const residents = once((survey, namespace: string) => {
  const all: readonly Workload[] =
    (namespace === ANYWHERE ? workloads(survey) : byNamespace(survey).get(namespace)) ?? [];
  const byLabel = new Map<string, Map<string, Workload[]>>();
  for (const workload of all) {
    for (const key in workload.labels) {
      const byValue = remembered(byLabel, key, () => new Map<string, Workload[]>());
      const value = workload.labels[key]!;
      if (!byValue.get(value)?.push(workload)) byValue.set(value, [workload]);
    }
  }
  return { all, byLabel };
});

const matching = once((survey, namespace: string, selector: Labels): readonly Workload[] =>
  candidates(survey, namespace, selector).filter(({ labels }) => matches(selector, labels)),
);

/** Those with the rarest of a selector's labels. */
function candidates(survey: Survey, namespace: string, selector: Labels): readonly Workload[] {
  const { all, byLabel } = residents(survey, namespace);
  let rarest = all;
  for (const key in selector) {
    const some = byLabel.get(key)?.get(selector[key]!) ?? [];
    if (some.length < rarest.length) rarest = some;
  }
  return rarest;
}

export const selected = (survey: Survey, namespace: string, selector: Labels): readonly Workload[] =>
  (Object.keys(selector).length > 1 ? matching : candidates)(survey, namespace, selector);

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
