import { GATEWAY_CONTROLLER, MESH_CONTROLLER } from "../../model/gateway-api-status.ts";
import type { ApiGateway, ApiGatewayClass } from "../../model/gateway-api.ts";
import { isAmbient } from "../ambient/mode.ts";
import type { Mesh } from "../mesh.ts";
import { BUILT_IN_CLASSES, controllerOf, EAST_WEST_CONTROLLER, REMOTE_CONTROLLER } from "./controllers.ts";
import { SUPPORTED_FEATURES } from "./features.ts";
import { condition, NO_REPORT, type Report } from "./reports.ts";

/**
 * A `remote` gateway only states an address, and a `dormant` one is a waypoint in a mesh without ambient mode.
 * `foreign` is another project's, and `unknown` has no class yet.
 */
export type GatewayRole = "ingress" | "waypoint" | "remote" | "dormant" | "east-west" | "foreign" | "unknown";

const ROLES = new Map<string, GatewayRole>([
  [GATEWAY_CONTROLLER, "ingress"],
  [REMOTE_CONTROLLER, "remote"],
  [MESH_CONTROLLER, "waypoint"],
  [EAST_WEST_CONTROLLER, "east-west"],
]);

function roleUnder(mesh: Mesh, controller: string | undefined): GatewayRole {
  const role = controller === undefined ? "unknown" : (ROLES.get(controller) ?? "foreign");
  return role === "waypoint" && !isAmbient(mesh) ? "dormant" : role;
}

export const roleOf = (mesh: Mesh, { className }: ApiGateway): GatewayRole =>
  roleUnder(mesh, controllerOf(mesh, className));

export const wantedClasses = (mesh: Mesh): typeof BUILT_IN_CLASSES =>
  BUILT_IN_CLASSES.filter(({ controllerName }) => roleUnder(mesh, controllerName) !== "dormant");

const IDLE = {
  dormant: "ambient mode is turned off, so this has no effect",
  "east-west": "Luff does not run ambient east-west gateways, so this has no effect",
};

export const idleReport = (role: keyof typeof IDLE, field: string): Report => ({
  flaws: [{ reason: "Unsupported", message: IDLE[role], field }],
});

export function classReport(mesh: Mesh, row: ApiGatewayClass): Report {
  const role = roleUnder(mesh, row.controller);
  // Unless the settings forbid it, the first Gateway of a dormant class wakes it.
  if (role === "foreign" || (role === "dormant" && mesh.settings.ambient === undefined)) return NO_REPORT;
  if (role === "dormant" || role === "east-west") return idleReport(role, "spec.controllerName");
  const features = role === "ingress" && { supportedFeatures: SUPPORTED_FEATURES.map((name) => ({ name })) };
  return { status: { conditions: [condition(row, "Accepted")], ...features }, flaws: [] };
}
