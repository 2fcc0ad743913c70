import { authorizationFor } from "../authorization.ts";
import type { Policies } from "../entrances.ts";
import { jwtPoliciesFor } from "../jwt.ts";
import type { Mesh } from "../mesh.ts";
import type { Placed } from "../placement.ts";
import { type Router, routerOf } from "./selection.ts";

export interface GatewayView {
  readonly router: Router;
  readonly policies: Policies;
}

export const gatewayFor = (mesh: Mesh, placed: Placed): GatewayView => ({
  router: routerOf(mesh, placed),
  policies: { authorization: authorizationFor(mesh, placed), jwt: jwtPoliciesFor(mesh, placed) },
});
