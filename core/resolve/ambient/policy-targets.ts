import { refKey } from "../../model/origin.ts";
import type { Service } from "../../model/service.ts";
import type { PolicyTarget } from "../../model/target.ts";
import { hasWaypointGateway } from "../gateway-api/controllers.ts";
import { type Mesh, meshConfig } from "../mesh.ts";
import { serviceBinding } from "../waypoints/binding.ts";
import { isAmbient } from "./mode.ts";

const WAYPOINT_CLASS = { name: "istio-waypoint" };
const byOrigin = ({ origin }: Service) => [refKey(origin)];

function classFault(mesh: Mesh, namespace: string, name: string): string | undefined {
  const { rootNamespace } = meshConfig(mesh);
  if (name !== WAYPOINT_CLASS.name) return `only the class ${WAYPOINT_CLASS.name} can be a target`;
  if (namespace !== rootNamespace) return `a policy for a class must be in the root namespace, ${rootNamespace}`;
  return isAmbient(mesh) && hasWaypointGateway(mesh) ? undefined : "the mesh has no waypoint";
}

/** Why no waypoint applies a policy of `namespace` to its target. A Gateway needs none. */
export function whyUnserved(mesh: Mesh, namespace: string, { kind, name }: PolicyTarget): string | undefined {
  if (kind === "Gateway") return undefined;
  if (kind === "GatewayClass") return classFault(mesh, namespace, name);
  const [service] = mesh.services.by(byOrigin).get(refKey({ kind, namespace, name }));
  if (!service) return "it does not exist";
  const { waypoint, refusal } = serviceBinding(mesh, service);
  if (waypoint) return undefined;
  return refusal?.message ?? "it needs a waypoint, which the label istio.io/use-waypoint names";
}
