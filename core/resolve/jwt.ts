import { compareText } from "../base/order.ts";
import type { PublicKeys } from "../model/jwks.ts";
import { type JwtRule, keySetId } from "../model/jwt.ts";
import type { Origin } from "../model/origin.ts";
import { attached, type Subject } from "./attachment.ts";
import type { Mesh } from "./mesh.ts";

/** Policies accumulate. */
export const jwtPoliciesFor = (mesh: Mesh, workload: Subject): string[] =>
  attached(mesh, mesh.jwtPolicies, workload).map(({ id }) => id);

/** The rules of these policies in the order that a proxy tries them, each with where it was written. */
export const jwtRulesOf = (mesh: Mesh, ids: readonly string[]): { policy: Origin; index: number; rule: JwtRule }[] =>
  ids
    .flatMap((id) => mesh.jwtPolicies.get(id) ?? [])
    .flatMap(({ origin, rules }) => rules.map((rule, index) => ({ policy: origin, index, rule })))
    .toSorted((a, b) => compareText(a.rule.issuer, b.rule.issuer));

/** Empty until a rule's key set has been fetched. */
export const keysOf = (mesh: Mesh, { keys }: JwtRule): PublicKeys =>
  keys.type === "inline" ? keys.keys : (mesh.fetchedKeys.get(keySetId(keys))?.keys ?? []);
