/** ConfigMaps that patch what is made for a Gateway: its class's defaults, then its own parameters. */
import { dequal } from "dequal";
import type { Labels } from "../../base/labels.ts";
import { compareText } from "../../base/order.ts";
import { isRecord, omit } from "../../base/records.ts";
import { advice, isError, quote } from "../../ingest/problem.ts";
import { parseManifests } from "../../ingest/text/parse.ts";
import type { GatewayPlan } from "../../model/gateway-deployment.ts";
import type { Mapping } from "../../model/pod.ts";
import { strategicMerge } from "../injection/merge.ts";
import { type ClusterObject, fieldOf } from "../objects.ts";
import { GATEWAY_KINDS, type GatewayKind, type GatewayObject, type Undeployable, undeployable } from "./kinds.ts";

/** On a ConfigMap of the control plane's namespace. Its value names the class. */
export const CLASS_DEFAULTS = "gateway.istio.io/defaults-for-class";

export interface Overlay {
  /** `NAMESPACE/NAME` of its ConfigMap. */
  readonly id: string;
  readonly created: string;
  readonly defaultsFor?: string;
  readonly patches: Labels;
  /** The first key that patches nothing. */
  readonly stray?: string;
}

export interface Overlays {
  readonly classDefaults: readonly Overlay[];
  /** Of the ConfigMap that the plan names, if that exists. */
  readonly parameters?: Overlay;
}

const overlayKeys = (): string[] => GATEWAY_KINDS.map(({ overlay }) => overlay);

/** Any ConfigMap may come to be named by a Gateway, so this keeps next to nothing of one that is no overlay. */
export function overlayOf({ metadata, data = {} }: ClusterObject & { readonly data?: Labels }): Overlay {
  const stray = Object.keys(omit(data, overlayKeys()))[0];
  return {
    id: `${metadata.namespace}/${metadata.name}`,
    created: metadata.creationTimestamp ?? "",
    defaultsFor: metadata.labels?.[CLASS_DEFAULTS],
    patches: stray === undefined ? data : {},
    stray,
  };
}

const invalid = (id: string, message: string) => undeployable("InvalidParameters", `ConfigMap ${id}: ${message}`);

/** Those that apply to a Gateway, in order. Of several defaults for a class, the oldest counts. */
export function overlaysFor(plan: GatewayPlan, namespace: string, held: Overlays): Overlay[] | Undeployable {
  if (plan.parameters !== undefined && !held.parameters)
    return undeployable("InvalidParameters", `ConfigMap ${namespace}/${plan.parameters} does not exist`);
  const [defaults] = held.classDefaults
    .filter(({ defaultsFor }) => defaultsFor === plan.className)
    .toSorted((a, b) => compareText(a.created, b.created) || compareText(a.id, b.id));
  const overlays = [defaults, held.parameters].flatMap((it) => it ?? []);
  for (const { id, stray } of overlays)
    if (stray !== undefined) return invalid(id, `unknown key ${quote(stray)}; ${advice(stray, overlayKeys())}`);
  return overlays;
}

/** What makes an object the Gateway's, and lets it go with the Gateway. */
function identityOf(object: unknown): Mapping {
  const metadata = fieldOf(object, "metadata");
  const fixed = isRecord(metadata) ? Object.entries(omit(metadata, ["labels", "annotations"])) : [];
  return {
    apiVersion: fieldOf(object, "apiVersion"),
    kind: fieldOf(object, "kind"),
    ...Object.fromEntries(fixed.map(([field, value]) => [`metadata.${field}`, value])),
  };
}

/** The patched object, or what is wrong with the patch. */
function patched(object: GatewayObject, text: string): GatewayObject | string {
  const { documents, diagnostics } = parseManifests(text);
  const error = diagnostics.find(isError);
  if (error) return `line ${error.source.line}: ${error.message}`;
  if (documents.length > 1) return "has more than one document";
  const patch = documents[0]?.value ?? {};
  if (!isRecord(patch)) return `must be a part of a ${object.kind}, such as "spec: …"`;
  if (patch.$patch === "delete") return `cannot delete the ${object.kind}`;
  const result = strategicMerge(object, patch);
  const [before, after] = [identityOf(object), identityOf(result)];
  const moved = Object.keys({ ...before, ...after }).find((field) => !dequal(before[field], after[field]));
  if (moved) return `may not change ${moved}`;
  return isRecord(result.metadata.labels ?? {}) ? result : "metadata.labels must be a mapping";
}

/** An object of an optional kind is made only if some overlay has its key. */
export function overlaid(
  object: GatewayObject,
  { overlay: key, optional }: GatewayKind,
  overlays: readonly Overlay[],
): GatewayObject[] | Undeployable {
  const patching = overlays.filter(({ patches }) => Object.hasOwn(patches, key));
  if (optional && patching.length === 0) return [];
  let current = object;
  for (const { id, patches } of patching) {
    const next = patched(current, patches[key]!);
    if (typeof next === "string") return invalid(id, `${key}: ${next}`);
    current = next;
  }
  return [current];
}
