import type { Mesh } from "./mesh.ts";
import type { Placed } from "./placement.ts";

/** The EnvoyFilter patches that may apply to a proxy. */
export type Patches = undefined;

export const patchesFor = (_mesh: Mesh, _placed: Placed): Patches => undefined;
