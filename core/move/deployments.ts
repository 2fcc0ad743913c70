/** Differences in what is deployed for Gateway API's gateways. */
import { at, named } from "../check/survey.ts";
import { impersonation } from "../cluster/gateways/objects.ts";
import type { ApiGateway } from "../model/gateway-api.ts";
import { refKey } from "../model/origin.ts";
import { roleOf } from "../resolve/gateway-api/classes.ts";
import { controllerOf } from "../resolve/gateway-api/controllers.ts";
import { planOf } from "../resolve/gateway-api/plan.ts";
import { gatewayAt } from "../resolve/gateway-api/references.ts";
import { type Sighting, sighted } from "./codes.ts";
import type { Detector, Scene } from "./scene.ts";

function ofGateway({ mesh, inventory }: Scene, gateway: ApiGateway): Sighting[] {
  const { origin, className } = gateway;
  if (/^istio(?:\.io\/|-)agentgateway/.test(controllerOf(mesh, className) ?? className)) {
    const found = sighted("unsupported", at(origin, "spec.gatewayClassName"), "Luff does not serve agentgateway");
    return [{ ...found, severity: "error" }];
  }
  const plan = planOf(mesh, gateway);
  if (!plan) return [];
  const why = origin.namespace === mesh.settings.systemNamespace && impersonation(plan);
  if (why) return [{ ...sighted("unsupported", origin, `Luff does not deploy it: ${why}`), severity: "error" }];
  return ["Deployment", "Service"].flatMap((kind) => {
    const ref = { kind, namespace: origin.namespace, name: plan.name };
    const isTaken = inventory.madeFor.has(refKey(ref)) && inventory.madeFor.get(refKey(ref)) !== origin.name;
    return isTaken ? sighted("name-taken", origin, `${named(ref)} was not made for it`) : [];
  });
}

const waypointSets: Detector = ({ mesh }) =>
  mesh.listenerSets.rows().flatMap(({ origin, parent }) => {
    const gateway = gatewayAt(mesh, parent, origin);
    return gateway && roleOf(mesh, gateway) === "waypoint"
      ? sighted("unsupported", at(origin, "spec.parentRef"), "Luff adds no port of a ListenerSet to a waypoint")
      : [];
  });

export const DEPLOYMENTS: readonly Detector[] = [
  (scene) => scene.mesh.apiGateways.rows().flatMap((gateway) => ofGateway(scene, gateway)),
  waypointSets,
];
