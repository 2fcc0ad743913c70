/** Which hosts a change can reach, and who must call each. */
import { dequal } from "dequal";
import type { Exemplar } from "../examples/requests.ts";
import type { Entity } from "../model/origin.ts";
import { isAmbient } from "../resolve/ambient/mode.ts";
import { policyDomains } from "../resolve/authorization.ts";
import { type Mesh, meshConfig } from "../resolve/mesh.ts";
import type { Atlas } from "./atlas.ts";
import { type CallerClass, classesFor } from "./callers.ts";
import type { Clients } from "./clients.ts";
import { conditionsOf } from "./clauses.ts";
import type { Gaps } from "./gaps.ts";
import { namesForeigners } from "./identities.ts";
import type { Both } from "./sides.ts";
import { gatewayTargets, meshTargets, type Target } from "./targets.ts";
import { guardsOn } from "./ways.ts";
import { formatOrigin } from "./wording.ts";

export interface Plan {
  readonly target: Target;
  readonly classes: readonly CallerClass[];
}

/** What both meshes are known by. */
export interface Survey {
  readonly atlases: Both<Atlas>;
  readonly clients: Clients;
  readonly exemplar: Exemplar;
  readonly gaps: Gaps;
  isChanged(this: void, row: Entity): boolean;
}

const settingsOf = (mesh: Mesh) => [meshConfig(mesh), isAmbient(mesh), mesh.settings];

/** Whether something has changed that any request may meet. */
export const changesEverything = ([old, next]: Both<Atlas>): boolean =>
  !dequal(settingsOf(old.mesh), settingsOf(next.mesh));

export function plansOf(survey: Survey): Plan[] {
  const { atlases, clients, gaps, isChanged } = survey;
  const everything = changesEverything(atlases);
  const domains = ["cluster.local", ...policyDomains(atlases[1].mesh)];
  return [...gatewayTargets(atlases), ...meshTargets(atlases)].flatMap((target) => {
    const [old, next] = target.ways;
    const differs = everything || !dequal([...old.values()], [...next.values()]);
    if (!differs && clients.changed.length === 0) return [];
    const policies = [...new Set(target.ways.flatMap(guardsOn).flatMap(({ authorization }) => authorization))];
    for (const policy of differs ? policies.filter(isChanged) : []) {
      if (!conditionsOf(policy).some((it) => namesForeigners(it, domains))) continue;
      gaps.add(
        "rule",
        `${formatOrigin(policy.origin)} names another trust domain, whose callers are not tried.`,
        target.host,
      );
    }
    const classes = classesFor(survey, target, policies.flatMap(conditionsOf), differs);
    return classes.length > 0 ? { target, classes } : [];
  });
}
