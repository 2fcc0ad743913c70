import { compareText, groupBy } from "./base/order.ts";
import { type Jwks, parseJwks } from "./model/jwks.ts";
import { type JwtPolicy, type KeyLocation, keySetId } from "./model/jwt.ts";
import type { Origin } from "./model/origin.ts";
import type { Mesh } from "./resolve/mesh.ts";

/** A key set that some rule needs. Its timeout is the longest that any of them allows. */
export interface KeySource extends KeyLocation {
  readonly id: string;
  /** The oldest rule that names it. Messages use this, since a URL may hold credentials. */
  readonly origin: Origin;
}

export interface KeySourceWatch {
  /** The sources that are wanted now, sorted by id. */
  get(): readonly KeySource[];
  stop(): void;
}

const sourcesOf = ({ rules, origin }: JwtPolicy): KeySource[] =>
  rules.flatMap(({ keys }, index) =>
    keys.type === "inline"
      ? []
      : [{ ...keys, id: keySetId(keys), origin: { ...origin, field: `spec.jwtRules[${index}]` } }],
  );

const fetching = (policy: JwtPolicy) => (policy.rules.some(({ keys }) => keys.type !== "inline") ? [""] : []);

function wantedSources(mesh: Mesh): KeySource[] {
  const groups = groupBy(mesh.jwtPolicies.by(fetching).get("").flatMap(sourcesOf), ({ id }) => id);
  return Array.from(groups.values(), (same) => ({
    ...same[0],
    timeout: same.reduce((longest, { timeout }) => Math.max(longest, timeout), 0),
  })).toSorted((a, b) => compareText(a.id, b.id));
}

/** Fetched keys are an input of the core: it says which sets it wants, and an adapter hands them in. */
export class KeySets {
  readonly #mesh: Mesh;

  constructor(mesh: Mesh) {
    this.#mesh = mesh;
  }

  /** After each `get()`, `wake` is called once when the answer may have changed. It must not call into the core. */
  watch(wake: () => void): KeySourceWatch {
    return this.#mesh.watch(() => wantedSources(this.#mesh), wake);
  }

  /**
   * Puts the public keys of `document` in force. If it is not a key set, or `refuse` gives a reason against its keys,
   * nothing changes and the reason comes back.
   */
  set(id: string, document: string, refuse?: (keys: readonly string[]) => string | undefined): Jwks | string {
    const jwks = parseJwks(document);
    if (typeof jwks === "string") return jwks;
    const reason = refuse?.(jwks.keys);
    if (reason === undefined) this.#mesh.fetchedKeys.set(id, { id, keys: jwks.keys });
    return reason ?? jwks;
  }

  forget(id: string): void {
    this.#mesh.fetchedKeys.set(id, undefined);
  }
}
