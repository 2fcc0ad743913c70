/** Whether a policy's `targetRefs` lead to a waypoint. */
import { MESH_CONTROLLER } from "../../model/gateway-api-status.ts";
import { API_GATEWAY, refKey } from "../../model/origin.ts";
import type { PolicyTarget } from "../../model/target.ts";
import { controllerOf } from "../gateway-api/controllers.ts";
import { ofResource } from "../gateway-api/references.ts";
import { type Mesh, meshConfig } from "../mesh.ts";
import { serviceBinding, type Waypoint, waypointAt } from "./binding.ts";

/** A condition, less its type. */
export interface Verdict {
  readonly holds: boolean;
  readonly reason: string;
  readonly message: string;
}

const accepted = (message: string): Verdict => ({ holds: true, reason: "Accepted", message });
const refused = (reason: string, message: string): Verdict => ({ holds: false, reason, message });
const boundTo = ({ namespace, name }: Waypoint) => accepted(`bound to ${namespace}/${name}`);

function classAcceptance(mesh: Mesh, namespace: string, name: string): Verdict {
  const { rootNamespace } = meshConfig(mesh);
  if (namespace !== rootNamespace) return refused("Invalid", `only a policy in ${rootNamespace} may target a class`);
  const controller = controllerOf(mesh, name);
  if (controller === undefined) return refused("TargetNotFound", `GatewayClass ${name} does not exist`);
  if (controller !== MESH_CONTROLLER) return refused("Invalid", `GatewayClass ${name} is not one of waypoints`);
  return accepted(`bound to ${name}`);
}

/** For a target of a policy in `namespace`. */
export function targetAcceptance(mesh: Mesh, namespace: string, { kind, name }: PolicyTarget): Verdict {
  if (kind === "GatewayClass") return classAcceptance(mesh, namespace, name);
  const subject = `${kind} ${namespace}/${name}`;
  if (kind === "Gateway") {
    const id = refKey({ kind: API_GATEWAY, namespace, name });
    const waypoint = waypointAt(mesh, id);
    if (waypoint) return boundTo(waypoint);
    return refused(
      "TargetNotFound",
      `${subject} ${mesh.apiGateways.get(id) ? "has no address yet" : "does not exist"}`,
    );
  }
  const services = mesh.services.by(ofResource).get(refKey({ kind, namespace, name }));
  const service = services.find(({ origin }) => !origin.cluster);
  if (!service) return refused("TargetNotFound", `${subject} does not exist`);
  const { waypoint } = serviceBinding(mesh, service);
  return waypoint ? boundTo(waypoint) : refused("AncestorNotBound", `${subject} is not bound to a waypoint`);
}

/** The `WaypointAccepted` condition, which a policy without targets does not have. */
export function waypointAcceptance(
  mesh: Mesh,
  namespace: string,
  targets: readonly PolicyTarget[],
): Verdict | undefined {
  const verdicts = targets.map((target) => targetAcceptance(mesh, namespace, target));
  if (verdicts.length <= 1) return verdicts[0];
  const failed = verdicts.filter(({ holds }) => !holds);
  if (failed.length === 0) return accepted([...new Set(verdicts.map(({ message }) => message))].join("; "));
  const holds = failed.length < verdicts.length;
  return { holds, reason: holds ? "PartiallyInvalid" : "Invalid", message: failed.map((it) => it.message).join("; ") };
}
