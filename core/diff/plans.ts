/** Which hosts a change can reach, and who must call each. */
import { dequal } from "dequal";
import type { Exemplar } from "../examples/requests.ts";
import type { Entity } from "../model/origin.ts";
import { isAmbient } from "../resolve/ambient/mode.ts";
import { policyDomains } from "../resolve/authorization.ts";
import { type Mesh, meshConfig } from "../resolve/mesh.ts";
import type { Atlas } from "./atlas.ts";
import type { CallerClass, Callers } from "./callers.ts";
import { conditionsOf } from "./clauses.ts";
import type { Gaps } from "./gaps.ts";
import { namesForeigners } from "./identities.ts";
import type { Both } from "./sides.ts";
import { gatewayTargets, meshTargets, type Target } from "./targets.ts";
import { guardsOn } from "./ways.ts";
import { formatOrigin, listed } from "./wording.ts";

export interface Plan {
  readonly target: Target;
  readonly classes: readonly CallerClass[];
}

/** What both meshes are known by. */
export interface Survey {
  readonly atlases: Both<Atlas>;
  readonly callers: Callers;
  readonly exemplar: Exemplar;
  readonly gaps: Gaps;
  isChanged(this: void, row: Entity): boolean;
}

const settingsOf = (mesh: Mesh) => [meshConfig(mesh), isAmbient(mesh), mesh.settings];

/** Whether something has changed that any request may meet. */
export const changesEverything = ([old, next]: Both<Atlas>): boolean =>
  !dequal(settingsOf(old.mesh), settingsOf(next.mesh));

export function plansOf({ atlases, callers, gaps, isChanged }: Survey): Plan[] {
  const everything = changesEverything(atlases);
  const domains = ["cluster.local", ...policyDomains(atlases[1].mesh)];
  return [...gatewayTargets(atlases), ...meshTargets(atlases)].flatMap((target) => {
    const [old, next] = target.ways;
    const differs = everything || !dequal([...old.values()], [...next.values()]);
    if (!differs && !callers.anyChanged) return [];
    const policies = [...new Set(target.ways.flatMap(guardsOn).flatMap(({ authorization }) => authorization))];
    for (const policy of differs ? policies.filter(isChanged) : []) {
      if (!conditionsOf(policy).some((it) => namesForeigners(it, domains))) continue;
      gaps.add(
        "rule",
        `${formatOrigin(policy.origin)} names another trust domain, whose callers are not tried.`,
        target.host,
      );
    }
    const classes = callers.classesFor(target, policies.flatMap(conditionsOf), differs);
    return classes.length > 0 ? { target, classes } : [];
  });
}

/** What changes, and lies on the way of no request that is tried. */
export function noteBlindSpots({ atlases, gaps, isChanged }: Survey): void {
  const [old, next] = atlases;
  for (const { mesh } of atlases) {
    for (const { origin } of [...mesh.envoyFilters.rows(), ...mesh.trafficExtensions.rows()].filter(isChanged)) {
      gaps.add(
        "extension",
        `${formatOrigin(origin)} is in force for the requests that are tried, but none is derived from it.`,
      );
    }
    for (const { origin, servers } of mesh.gateways.rows().filter(isChanged)) {
      if (!servers.some(({ type }) => type === "auto-passthrough")) continue;
      gaps.add("rule", `${formatOrigin(origin)} passes on other clusters' connections, which are not tried.`);
    }
  }
  const members = [...next.members.values()].filter(({ kind }) => kind !== "gateway" && kind !== "waypoint");
  const known = new Set(Array.from(old.members.values(), ({ label }) => label));
  const added = members.filter(({ label }) => !known.has(label)).map(({ label }) => label);
  if (added.length > 0) {
    gaps.add(
      "workload",
      `New workloads are tried as callers only of the hosts that change: ${listed([...new Set(added)])}.`,
    );
  }
  const unserved = members.filter((member) => {
    const before = old.members.get(member.name);
    if (!before || member.served.length > 0) return false;
    const sites = [old.siteAt(before), next.siteAt(member)];
    const [was, is] = sites.map(({ guards, rows }) => [
      guards,
      rows.filter(({ origin }) => origin.kind === "PeerAuthentication"),
    ]);
    return !dequal(was, is);
  });
  if (unserved.length > 0) {
    const names = listed([...new Set(unserved.map(({ label }) => label))]);
    gaps.add("workload", `Policies change for workloads that no service leads to, so no request does: ${names}.`);
  }
  notePorts(atlases, gaps, isChanged);
}

function notePorts(atlases: Both<Atlas>, gaps: Gaps, isChanged: Survey["isChanged"]): void {
  for (const atlas of atlases) {
    for (const member of atlas.members.values()) {
      if (member.served.length === 0 || member.kind === "gateway") continue;
      for (const policy of atlas.siteAt(member).guards[0]!.authorization.filter(isChanged)) {
        const ports = conditionsOf(policy).flatMap((it) => (it.attribute === "port" ? it.anyOf : []));
        for (const port of ports.filter((it) => !member.served.some(({ target }) => target === it))) {
          const message = `${formatOrigin(policy.origin)} names port ${port}, to which no service of these leads.`;
          for (const { service } of member.served) gaps.add("rule", message, service.host);
        }
      }
    }
  }
}
