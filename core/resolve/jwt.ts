import type { PublicKeys } from "../model/jwks.ts";
import { type JwtRule, keySetId } from "../model/jwt.ts";
import { attached, type Subject } from "./attachment.ts";
import type { Mesh } from "./mesh.ts";

/** Policies accumulate. */
export const jwtPoliciesFor = (mesh: Mesh, workload: Subject): string[] =>
  attached(mesh, mesh.jwtPolicies, workload).map(({ id }) => id);

/** Empty until a rule's key set has been fetched. */
export const keysOf = (mesh: Mesh, { keys }: JwtRule): PublicKeys =>
  keys.type === "inline" ? keys.keys : (mesh.fetchedKeys.get(keySetId(keys))?.keys ?? []);
