export { type DeploymentFlaw, MANAGED, type PlanOptions } from "../../model/gateway-deployment.ts";
export * from "./holdings.ts";
export { GATEWAY_FIELD_MANAGER, GATEWAY_KINDS, type GatewayKind, type GatewayObject } from "./kinds.ts";
export * from "./objects.ts";
export { CLASS_DEFAULTS, type Overlay, overlayOf, type Overlays } from "./overlays.ts";
