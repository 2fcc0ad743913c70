import type { StatusCondition } from "./gateway-api-status.ts";

/** The conditions of ambient mode, by the kind that has them. The rest of such a status is other writers'. */
export const AMBIENT_CONDITIONS: ReadonlyMap<string, readonly string[]> = new Map([
  ["Service", ["istio.io/WaypointBound"]],
  ["ServiceEntry", ["istio.io/WaypointBound", "istio.io/WaypointMissing", "istio.io/VisibilityApplied"]],
  ["AuthorizationPolicy", ["ZtunnelAccepted", "WaypointAccepted"]],
]);

export interface AmbientStatus {
  /** The types that Luff speaks for. One that is not among the conditions should be absent. */
  readonly owned: readonly string[];
  readonly conditions: readonly StatusCondition[];
}
