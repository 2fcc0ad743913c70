/** What a Gateway asks its controller to run. */
import type { Labels } from "../base/labels.ts";
import type { Flaw } from "./gateway-api.ts";

/** Whoever deploys a gateway or a waypoint labels its objects and its pods so. */
export const MANAGED = "gateway.istio.io/managed";

export interface GatewayPort {
  readonly name: string;
  readonly port: number;
  readonly protocol: "TCP";
  readonly appProtocol: string;
}

export interface GatewayPlan {
  readonly role: "router" | "waypoint";
  readonly className: string;
  /** Of the Deployment and the Service. */
  readonly name: string;
  readonly serviceAccount: string;
  readonly selector: Labels;
  /** Of every object. */
  readonly labels: Labels;
  readonly annotations: Labels;
  readonly podLabels: Labels;
  readonly ports: readonly GatewayPort[];
  readonly serviceType: string;
  readonly loadBalancerIp?: string;
  /** The name of a ConfigMap beside the Gateway. */
  readonly parameters?: string;
}

export interface PlanOptions {
  /** Whether a Gateway's own labels and annotations stand in for those that `infrastructure` omits. By default they do. */
  readonly copyMetadata?: boolean;
  /** That of a waypoint which names none. */
  readonly network?: string;
}

/**
 * Why a Gateway's objects are not as it asks. `NameTaken` says that others' objects have their names, which is
 * no fault if those serve the Gateway.
 */
export interface DeploymentFlaw extends Flaw {
  readonly reason: "InvalidParameters" | "Invalid" | "NoResources" | "NameTaken";
}

export interface DeploymentReport {
  /** The Gateway's. */
  readonly id: string;
  readonly flaw: DeploymentFlaw;
}
