import type { PolicyTarget } from "../../model/target.ts";
import { WAYPOINT_CLASS } from "../attachment.ts";
import { hasWaypointGateway } from "../gateway-api/controllers.ts";
import type { Mesh } from "../mesh.ts";
import { targetAcceptance } from "../waypoints/binding-targets.ts";
import { isAmbient } from "./mode.ts";

/** Why no waypoint applies a policy of `namespace` to its target. A Gateway needs none. */
export function whyUnserved(mesh: Mesh, namespace: string, target: PolicyTarget): string | undefined {
  if (target.kind === "Gateway") return undefined;
  const isClass = target.kind === "GatewayClass";
  if (isClass && target.name !== WAYPOINT_CLASS.name) return `only the class ${WAYPOINT_CLASS.name} can be a target`;
  const { holds, message } = targetAcceptance(mesh, namespace, target);
  if (!holds) return message;
  return isClass && !(isAmbient(mesh) && hasWaypointGateway(mesh)) ? "the mesh has no waypoint" : undefined;
}
