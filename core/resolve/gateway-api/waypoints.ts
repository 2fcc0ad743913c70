/** Whether a route that is attached to a service has a waypoint to apply it. */
import { derive } from "../../graph/graph.ts";
import type { StatusCondition } from "../../model/gateway-api-status.ts";
import type { ApiRoute, Flaw, ParentReference } from "../../model/gateway-api.ts";
import { isAmbient } from "../ambient/mode.ts";
import { DATAPLANE_MODE } from "../ambient/tunnel.ts";
import type { Mesh } from "../mesh.ts";
import { namespaceOf } from "../topology.ts";
import { serviceBinding } from "../waypoints/binding.ts";
import { servicesAt } from "./references.ts";
import { stating } from "./reports.ts";

const TYPE = "ResolvedWaypoints";
const LACKING = "the parent has no waypoint, so callers in ambient mode do not follow this route";

/** Asked apart, so that a change to a waypoint translates no route again. */
const lacksWaypoint = derive((mesh: Mesh, id: string): boolean => {
  const service = mesh.services.get(id);
  return service !== undefined && !serviceBinding(mesh, service).waypoint;
});

/** As under istiod, the condition always holds. Outside an ambient namespace the route may well be for sidecars. */
export function resolvedWaypoints(
  mesh: Mesh,
  route: ApiRoute,
  parent: ParentReference,
): { conditions: StatusCondition[]; flaw?: Flaw } {
  if (!isAmbient(mesh)) return { conditions: [] };
  const service = servicesAt(mesh, parent, route.origin).find(({ origin }) => !origin.cluster);
  const lacks = service && lacksWaypoint(mesh, service.id);
  const said = { reason: TYPE, message: lacks ? LACKING : "No waypoint is missing" };
  const matters = lacks && namespaceOf(mesh, service.origin)?.labels[DATAPLANE_MODE] === "ambient";
  return { conditions: [stating(route, TYPE, true, said)], flaw: matters ? said : undefined };
}
