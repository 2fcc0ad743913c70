import type { Mesh } from "../mesh.ts";
import type { Placed } from "../placement.ts";

/** What a gateway serves. */
export type GatewayView = undefined;

export const gatewayFor = (_mesh: Mesh, _placed: Placed): GatewayView => undefined;
