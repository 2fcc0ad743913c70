import type { Mesh } from "./mesh.ts";
import type { Placed } from "./placement.ts";

/** What a proxy logs, traces and counts. */
export type Observation = undefined;

export const telemetryFor = (_mesh: Mesh, _placed: Placed): Observation => undefined;
