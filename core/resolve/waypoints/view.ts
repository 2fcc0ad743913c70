import type { Mesh } from "../mesh.ts";
import type { Placed } from "../placement.ts";

export type WaypointView = undefined;

export const waypointFor = (_mesh: Mesh, _placed: Placed): WaypointView => undefined;
