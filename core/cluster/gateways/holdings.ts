/** What a cluster already holds under a Gateway's names, and what may be done about it. */
import { utf8ToBytes } from "@noble/hashes/utils.js";
import { digest } from "../../base/digest.ts";
import type { Labels } from "../../base/labels.ts";
import { omit } from "../../base/records.ts";
import { GATEWAY_API_GROUP } from "../../model/gateway-api.ts";
import { type DeploymentFlaw, MANAGED } from "../../model/gateway-deployment.ts";
import type { Owner } from "../../model/pod.ts";
import { strategicMerge } from "../injection/merge.ts";
import { type ClusterObject, fieldOf, listAt } from "../objects.ts";
import { GATEWAY_FIELD_MANAGER, GATEWAY_KINDS, type GatewayKind, type GatewayObject } from "./kinds.ts";

export interface LiveObject {
  readonly metadata: ClusterObject["metadata"] & {
    readonly resourceVersion?: string;
    readonly deletionTimestamp?: string;
    readonly ownerReferences?: readonly Owner[];
    readonly managedFields?: readonly { readonly manager?: string }[];
  };
  readonly spec?: unknown;
}

export interface Holding {
  readonly uid?: string;
  readonly resourceVersion?: string;
  /** The name of the Gateway that it was made for, if it is a controller's to keep. */
  readonly madeFor?: string;
  readonly leaving: boolean;
  /** Of all that an apply could put right. */
  readonly digest: string;
  /** A Deployment's, which can never change. */
  readonly selector?: Labels;
}

export type Holdings = Partial<Record<GatewayKind["kind"], Holding>>;

/**
 * The label alone is not enough, since a waypoint that is deployed by hand needs it too. An object that lost its owner,
 * to a restore or to `--cascade=orphan`, is still known by who wrote it.
 */
function madeFor({ labels = {}, ownerReferences = [], managedFields = [] }: LiveObject["metadata"]) {
  if (!Object.hasOwn(labels, MANAGED)) return undefined;
  if (ownerReferences.length > 0)
    return ownerReferences.find((it) => it.kind === "Gateway" && it.apiVersion?.startsWith(`${GATEWAY_API_GROUP}/`))
      ?.name;
  const isOrphan = managedFields.some(({ manager }) => manager === GATEWAY_FIELD_MANAGER);
  return isOrphan ? labels[`${GATEWAY_API_GROUP}/gateway-name`] : undefined;
}

export const digestOfObject = (object: object): string => digest(utf8ToBytes(JSON.stringify(object)));

export function holdingOf(object: LiveObject): Holding {
  const { uid, resourceVersion, deletionTimestamp, labels, annotations = {}, ownerReferences } = object.metadata;
  const rest = omit<unknown>({ ...object }, ["apiVersion", "kind", "metadata", "status"]);
  const notes = omit(annotations, ["deployment.kubernetes.io/revision"]);
  return {
    uid,
    resourceVersion,
    madeFor: madeFor(object.metadata),
    leaving: deletionTimestamp !== undefined,
    digest: digestOfObject([uid, labels, notes, ownerReferences, rest]),
    selector: fieldOf(fieldOf(object.spec, "selector"), "matchLabels") as Labels | undefined,
  };
}

export type GatewayStep =
  | { readonly type: "apply"; readonly kind: GatewayKind; readonly object: GatewayObject; readonly over?: Holding }
  | { readonly type: "delete"; readonly kind: GatewayKind; readonly over: Holding };

/** Istio before 1.24 selected pods by another label, and an overlay may have added some. */
function keepingSelector(object: GatewayObject, matchLabels: Labels | undefined): GatewayObject {
  if (object.kind !== "Deployment" || !matchLabels) return object;
  return strategicMerge(object, {
    spec: { selector: { matchLabels }, template: { metadata: { labels: matchLabels } } },
  });
}

/**
 * Another's object is never written. A ServiceAccount of that kind is simply used. A Deployment or a Service means that
 * the Gateway is deployed by hand, or that its name is an application's, and pods added beside either could take its
 * traffic: nothing is then created, though what the Gateway already has is kept up.
 */
export function gatewaySteps(
  gateway: ClusterObject,
  objects: readonly GatewayObject[],
  held: Holdings,
): { steps: GatewayStep[]; flaw?: DeploymentFlaw } {
  const isOwn = (holding: Holding) => holding.madeFor === gateway.metadata.name;
  const taken = objects.find(
    ({ kind }) => (kind === "Deployment" || kind === "Service") && held[kind] && !isOwn(held[kind]),
  );
  const steps = GATEWAY_KINDS.flatMap((kind): GatewayStep[] => {
    const [object, over] = [objects.find((it) => it.kind === kind.kind), held[kind.kind]];
    if (over ? !isOwn(over) || over.leaving : taken) return [];
    if (object) return [{ type: "apply", kind, object: keepingSelector(object, over?.selector), over }];
    return over ? [{ type: "delete", kind, over }] : [];
  });
  if (!taken) return { steps };
  const message =
    `${taken.kind} ${taken.metadata.name} was not made for this Gateway, so nothing is created for it; ` +
    "to have it deployed, delete that or choose another name with the annotation gateway.istio.io/name-override";
  return { steps, flaw: { reason: "NameTaken", message } };
}

/** The last version of istiod's controller. It marks a Gateway with its own, and the highest wins. */
const CONTROLLER_VERSION = 5;

/** What is made for a Gateway on its way out would hold up, or outlive, its deletion. */
export function isDeployable({ metadata }: LiveObject): boolean {
  const version = metadata.annotations?.["gateway.istio.io/controller-version"] ?? "0";
  return metadata.deletionTimestamp === undefined && /^\d+$/.test(version) && Number(version) <= CONTROLLER_VERSION;
}

const REPORTED = ["InvalidParameters", "Invalid", "NoResources"] as const;

/** What the last leader found, to stand until the next has looked for itself. */
export function reportedFlaw({ status }: ClusterObject): DeploymentFlaw | undefined {
  for (const condition of listAt(status, "conditions")) {
    const reason = REPORTED.find((it) => it === fieldOf(condition, "reason"));
    if (reason) return { reason, message: String(fieldOf(condition, "message")) };
  }
  return undefined;
}
