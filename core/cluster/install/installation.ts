import { errorAt, isError, type Problem } from "../../ingest/problem.ts";
import { check } from "../../ingest/schema/check.ts";
import { readBareMeshConfig } from "../../ingest/istio/mesh-config.ts";
import { readInjectorConfig } from "../../ingest/injection/config.ts";
import { misspeltValues } from "../../ingest/injection/values.ts";
import { DEFAULT_SETTINGS } from "../../model/facts.ts";
import type { ClusterObject } from "../objects.ts";
import { mappingIn } from "./neighbours.ts";
import { configMaps } from "./config-maps.ts";
import { names } from "./names.ts";
import { rbac } from "./rbac.ts";
import { record, settings } from "./settings.ts";
import { call, fill, type Hole, overlaid, value } from "./template.ts";
import { webhooks } from "./webhooks.ts";
import { deployment, services } from "./workload.ts";

export interface Manifest {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: ClusterObject["metadata"];
  readonly data?: Readonly<Record<string, string>>;
  readonly spec?: unknown;
}

export interface Release {
  /** Luff's. */
  readonly version: string;
  readonly namespace: string;
  /** Whether this revision is in the cluster already. */
  readonly isUpgrade?: boolean;
}

/**
 * By the chart's file, in the order of applying. There is never a Namespace, a CRD or a Secret, so deleting all of
 * these takes no resource and no root with it.
 */
export const templates = (): Readonly<Record<string, unknown[]>> => ({
  rbac: rbac(),
  "config-maps": configMaps(),
  services: services(),
  deployment: deployment(),
  webhooks: webhooks(),
});

/** Values that are each of the right type, and would yet give an installation that does not work. */
export function refusals(): readonly { readonly test: Hole; readonly field: string; readonly why: string }[] {
  const { revision, tags } = names();
  const ifScaling = (test: Hole) => call("and", value("autoscaleEnabled"), test);
  const variable = (name: string, why: string) => ({
    test: call("hasKey", call("or", value("env"), {}), name),
    field: `env.${name}`,
    why,
  });
  return [
    variable("REVISION", "set revision instead, which also names the objects"),
    variable("POD_NAMESPACE", "Luff's namespace is the one that it is installed in"),
    ...["REPAIR_LABEL_PODS", "REPAIR_DELETE_PODS"].map((it) =>
      variable(it, "set podRepair instead, which also grants what it needs"),
    ),
    { test: call("has", revision, tags), field: "revisionTags", why: "a tag cannot have the name of its revision" },
    {
      test: ifScaling(call("gt", call("int", value("autoscaleMin")), call("int", value("autoscaleMax")))),
      field: "autoscaleMin",
      why: "must not be more than autoscaleMax",
    },
    {
      test: call("eq", call("or", value("podLabels.istio"), ""), "pilot"),
      field: "podLabels.istio",
      why: "istiod's Service would take these pods for its own",
    },
  ];
}

const initialValues = (version: string): Record<string, unknown> =>
  Object.fromEntries(Object.entries(settings(version)).map(([key, { initial }]) => [key, initial]));

/** What Helm gives a template. */
export const scopeOf = (given: unknown, { version, namespace, isUpgrade = false }: Release) => ({
  Values: overlaid(initialValues(version), given),
  Release: { Namespace: namespace, IsUpgrade: isUpgrade },
});

function meshProblems(objects: readonly Manifest[]): Problem[] {
  const mesh = objects.find(({ data }) => data?.mesh)?.data?.mesh;
  const problems: Problem[] = [];
  const ref = { kind: "MeshConfig", namespace: "", name: "" };
  const reading = { key: "", ref, settings: DEFAULT_SETTINGS, problems, discovered: true };
  if (mesh) readBareMeshConfig(mappingIn(mesh), reading);
  return problems.map((it) => ({ ...it, path: ["meshConfig", ...it.path] }));
}

/** Each with the path of the value that it came from. */
function injectorProblems(objects: readonly Manifest[]): Problem[] {
  const data = objects.find((it) => it.data?.values)?.data;
  if (!data) return [];
  const slips = misspeltValues(mappingIn(data.values), ["data", "values"]);
  return [...readInjectorConfig(data).problems, ...slips].map(({ path: [, key, ...path], ...problem }) => {
    if (path[0] === "policy") return { ...problem, path: ["global", "proxy", "autoInject"] };
    if (key === "config") return { ...problem, path: ["sidecarInjectorWebhook", ...path] };
    return { ...problem, path: path[0] === "pilot" ? path.slice(1) : path };
  });
}

/** The objects that run Luff under these values, or none if there are problems. */
export function installation(given: unknown, release: Release): { objects: Manifest[]; problems: Problem[] } {
  const scope = scopeOf(given, release);
  const problems: Problem[] = [];
  check(record(settings(release.version)).schema, scope.Values, problems);
  const refused = problems.length > 0 ? [] : refusals().filter(({ test }) => fill(test, scope));
  problems.push(...refused.map(({ field, why }) => errorAt(field.split("."), why)));
  const objects = problems.some(isError) ? [] : (fill(Object.values(templates()).flat(), scope) as Manifest[]);
  problems.push(...meshProblems(objects), ...injectorProblems(objects));
  return { objects: problems.some(isError) ? [] : objects, problems };
}
