import type { Labels } from "../../base/labels.ts";
import type { DeploymentFlaw } from "../../model/gateway-deployment.ts";
import type { Mapping, Owner } from "../../model/pod.ts";

/** What is made for a Gateway, in the order of its making. `overlay` is the key that patches it in a ConfigMap. */
export const GATEWAY_KINDS = [
  { kind: "ServiceAccount", apiVersion: "v1", overlay: "serviceAccount", optional: false },
  { kind: "Deployment", apiVersion: "apps/v1", overlay: "deployment", optional: false },
  { kind: "Service", apiVersion: "v1", overlay: "service", optional: false },
  { kind: "HorizontalPodAutoscaler", apiVersion: "autoscaling/v2", overlay: "horizontalPodAutoscaler", optional: true },
  { kind: "PodDisruptionBudget", apiVersion: "policy/v1", overlay: "podDisruptionBudget", optional: true },
] as const;

export type GatewayKind = (typeof GATEWAY_KINDS)[number];

/** istiod's too. An object that passes between the two then keeps no field that only the other wanted. */
export const GATEWAY_FIELD_MANAGER = "istio.io/gateway-controller";

export interface GatewayObject extends Mapping {
  readonly apiVersion: string;
  readonly kind: GatewayKind["kind"];
  readonly metadata: {
    readonly name: string;
    readonly namespace: string;
    readonly labels?: Labels;
    readonly annotations?: Labels;
    readonly ownerReferences?: readonly (Owner & { readonly uid?: string })[];
  };
}

export interface Undeployable {
  readonly type: "refused";
  readonly flaw: DeploymentFlaw;
}

export const undeployable = (reason: DeploymentFlaw["reason"], message: string): Undeployable => ({
  type: "refused",
  flaw: { reason, message },
});
