import type { Trie } from "../base/trie.ts";
import type { Facts, Records } from "../model/facts.ts";
import type { Mesh } from "./mesh.ts";

/** What a translation may give. A row's id is its own: no resource, and no other translation, gives the same. */
export type Translated = Pick<Facts, "gateways" | "routeSets" | "destinationRules">;

/**
 * Turns resources whose meaning depends on others into rows of the one model. It must not read the tables that it
 * fills, so that one pass settles it.
 */
export interface Translation {
  /** It costs nothing while these are all empty. */
  readonly from: readonly (keyof Records)[];
  /** Under any keys. Only the entries that have changed are written again. */
  readonly rows: (mesh: Mesh) => Trie<Translated>;
}
