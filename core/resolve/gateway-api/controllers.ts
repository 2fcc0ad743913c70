/** Which controller a class of Gateways belongs to. */
import { GATEWAY_CONTROLLER, MESH_CONTROLLER } from "../../model/gateway-api-status.ts";
import type { ApiGateway, ApiGatewayClass } from "../../model/gateway-api.ts";
import { refKey } from "../../model/origin.ts";
import type { Mesh } from "../mesh.ts";

export const REMOTE_CONTROLLER = "istio.io/unmanaged-gateway";
export const EAST_WEST_CONTROLLER = "istio.io/eastwest-controller";

/** They work without a GatewayClass, though one of the same name takes their place. */
export const BUILT_IN_CLASSES = [
  { name: "istio", controllerName: GATEWAY_CONTROLLER, description: "Gateways that the mesh configures" },
  { name: "istio-remote", controllerName: REMOTE_CONTROLLER, description: "Gateways that run in another cluster" },
  { name: "istio-waypoint", controllerName: MESH_CONTROLLER, description: "Waypoints of an ambient mesh" },
];

const IMPLIED_CONTROLLERS = new Map([
  ...BUILT_IN_CLASSES.map(({ name, controllerName }) => [name, controllerName] as const),
  ["istio-east-west", EAST_WEST_CONTROLLER],
]);

export const classNamed = (mesh: Mesh, name: string): ApiGatewayClass | undefined =>
  mesh.gatewayClasses.get(refKey({ kind: "GatewayClass", namespace: "", name }));

export const controllerOf = (mesh: Mesh, className: string): string | undefined =>
  classNamed(mesh, className)?.controller ?? IMPLIED_CONTROLLERS.get(className);

const byClass = ({ className }: ApiGateway) => [className];

export const hasWaypointGateway = (mesh: Mesh): boolean =>
  mesh.apiGateways
    .by(byClass)
    .keys()
    .entries()
    .some(([name]) => controllerOf(mesh, name) === MESH_CONTROLLER);
