import { GATEWAY_CONTROLLER, MESH_CONTROLLER } from "../../model/gateway-api-status.ts";
import type { ApiGateway, ApiGatewayClass } from "../../model/gateway-api.ts";
import { refKey } from "../../model/origin.ts";
import type { Mesh } from "../mesh.ts";
import { SUPPORTED_FEATURES } from "./features.ts";
import { condition, NO_REPORT, type Report } from "./reports.ts";

const REMOTE_CONTROLLER = "istio.io/unmanaged-gateway";
const EAST_WEST_CONTROLLER = "istio.io/eastwest-controller";

/** They work without a GatewayClass, though one of the same name takes their place. */
export const BUILT_IN_CLASSES = [
  { name: "istio", controllerName: GATEWAY_CONTROLLER, description: "Gateways that the mesh configures" },
  { name: "istio-remote", controllerName: REMOTE_CONTROLLER, description: "Gateways that run in another cluster" },
];

const IMPLIED_CONTROLLERS = new Map([
  ...BUILT_IN_CLASSES.map(({ name, controllerName }) => [name, controllerName] as const),
  ["istio-waypoint", MESH_CONTROLLER],
  ["istio-east-west", EAST_WEST_CONTROLLER],
]);

/** A `remote` gateway only states an address. `foreign` is another project's, and `unknown` has no class yet. */
export type GatewayRole = "ingress" | "remote" | "ambient" | "foreign" | "unknown";

const ROLES = new Map<string, GatewayRole>([
  [GATEWAY_CONTROLLER, "ingress"],
  [REMOTE_CONTROLLER, "remote"],
  [MESH_CONTROLLER, "ambient"],
  [EAST_WEST_CONTROLLER, "ambient"],
]);

export function roleOf(mesh: Mesh, { className: name }: ApiGateway): GatewayRole {
  const written = mesh.gatewayClasses.get(refKey({ kind: "GatewayClass", namespace: "", name }));
  const controller = written?.controller ?? IMPLIED_CONTROLLERS.get(name);
  return controller === undefined ? "unknown" : (ROLES.get(controller) ?? "foreign");
}

export const ambientReport = (field: string): Report => ({
  flaws: [
    { reason: "Unsupported", message: "Luff does not run waypoints or ambient gateways, so this has no effect", field },
  ],
});

export function classReport(row: ApiGatewayClass): Report {
  const role = ROLES.get(row.controller);
  if (!role) return NO_REPORT;
  if (role === "ambient") return ambientReport("spec.controllerName");
  const features = role === "ingress" && { supportedFeatures: SUPPORTED_FEATURES.map((name) => ({ name })) };
  return { status: { conditions: [condition(row, "Accepted")], ...features }, flaws: [] };
}
