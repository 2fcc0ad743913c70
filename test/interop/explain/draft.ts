import type { KeyObject } from "node:crypto";
import type { PodSpec } from "../harness/index.ts";
import type { Aims } from "./aims.ts";
import type { Target } from "./cast.ts";
import type { Dice } from "./dice.ts";

/** What the rules of one mesh are drawn from. */
export interface Draft {
  readonly dice: Dice;
  readonly aims: Aims;
  readonly isAmbient: boolean;
  /** If not, `explain` reads a directory with no Pods or cluster IPs, so no rule or request may name their addresses. */
  readonly hasAddresses: boolean;
  /** Every pod that has an application. */
  readonly apps: readonly PodSpec[];
  readonly services: readonly Target[];
}

/** Keys are made anew for each run, and no choice depends on them. */
export interface Keys {
  readonly signer: { readonly privateKey: KeyObject; readonly jwk: object };
  readonly certificate: { readonly key: string; readonly cert: string };
}
