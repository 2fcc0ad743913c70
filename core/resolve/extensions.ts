import type { Mesh } from "./mesh.ts";
import type { Placed } from "./placement.ts";

/** The plugins that a proxy runs. */
export type Extensions = undefined;

export const extensionsFor = (_mesh: Mesh, _placed: Placed): Extensions => undefined;
