/** What changes, and lies on the way of no request that is tried. */
import { dequal } from "dequal";
import { sortedSet } from "../base/order.ts";
import { isLeftToDefault } from "../explain/surprises.ts";
import type { AuthorizationPolicy } from "../model/authorization.ts";
import { type JwtRule, keySetId } from "../model/jwt.ts";
import { ownPeerPolicy } from "../resolve/peers.ts";
import type { Atlas, Guards } from "./atlas.ts";
import { conditionsOf } from "./clauses.ts";
import { calls, type Member } from "./members.ts";
import type { Survey } from "./plans.ts";
import { formatOrigin, listed } from "./wording.ts";

function noteResources({ mesh }: Atlas, { gaps, isChanged }: Survey): void {
  for (const { origin } of [...mesh.envoyFilters.rows(), ...mesh.trafficExtensions.rows()].filter(isChanged)) {
    gaps.add(
      "extension",
      `${formatOrigin(origin)} applies to the requests that are tried, but none is derived from it.`,
    );
  }
  for (const { origin, servers } of mesh.gateways.rows().filter(isChanged)) {
    if (!servers.some(({ type }) => type === "auto-passthrough")) continue;
    gaps.add("rule", `${formatOrigin(origin)} passes on other clusters' connections, which are not tried.`);
  }
}

const portTestsOf = (policy: AuthorizationPolicy | undefined) =>
  (policy ? conditionsOf(policy) : []).flatMap((it) => (it.attribute === "port" ? it : []));

const untried = (port: number) => `names port ${port}, which is not tried where no service targets it`;

function notePorts(atlas: Atlas, other: Atlas, { gaps, isChanged }: Survey): void {
  for (const member of [...atlas.members.values()].filter(calls)) {
    const [{ authorization }] = atlas.siteAt(member).guards as [Guards];
    for (const policy of authorization.filter(isChanged)) {
      const note = (what: string) => {
        for (const { service } of member.served)
          gaps.add("rule", `${formatOrigin(policy.origin)} ${what}.`, service.host);
      };
      const tests = portTestsOf(policy);
      const unserved = tests
        .flatMap((it) => it.anyOf)
        .filter((it) => !member.served.some(({ target }) => target === it));
      for (const port of unserved) note(untried(port));
      const counterpart = other.mesh.authorizationPolicies.get(policy.id);
      if (tests.some(({ negated }) => negated) || (counterpart && tests.length > portTestsOf(counterpart).length))
        note("may change for the ports that it does not name, and those that no service targets are not tried");
    }
  }
}

function notePeerPorts(atlas: Atlas, { gaps, isChanged }: Survey): void {
  for (const { placed, served } of atlas.members.values()) {
    const policy = ownPeerPolicy(atlas.mesh, placed.namespace, placed.labels);
    if (!policy || !isChanged(policy)) continue;
    for (const { port } of policy.ports.filter((it) => !served.some(({ target }) => target === it.port))) {
      gaps.add("rule", `${formatOrigin(policy.origin)} ${untried(port)}.`);
    }
  }
}

/** A token is tried as if its signature were good, so no request shows who else can now sign one. */
function noteKeys({ atlases: [old, next], gaps, isChanged }: Survey): void {
  const signersOf = ({ keys }: JwtRule) => (keys.type === "inline" ? keys : keySetId(keys));
  const known = old.mesh.jwtPolicies.rows().flatMap(({ rules }) => rules);
  for (const { origin, rules } of next.mesh.jwtPolicies.rows().filter(isChanged)) {
    for (const rule of rules) {
      const earlier = known.filter(({ issuer }) => issuer === rule.issuer);
      if (earlier.length === 0 || earlier.some((it) => dequal(signersOf(it), signersOf(rule)))) continue;
      gaps.add("risk", `${formatOrigin(origin)} trusts other keys for ${rule.issuer}, and so other tokens.`);
    }
  }
}

function noteInjection({ atlases: [old, next], gaps }: Survey): void {
  const dropped = [...next.members.values()].filter(({ name, kind, workload }) => {
    const before = old.members.get(name);
    const wasMeshed = before && before.kind !== "none" && !isLeftToDefault(old.mesh, before.workload);
    return kind === "sidecar" && wasMeshed && isLeftToDefault(next.mesh, workload);
  });
  if (dropped.length === 0) return;
  const names = listed(sortedSet(dropped.map(({ label }) => label)));
  gaps.add(
    "risk",
    `No label keeps these in the mesh any more: ${names}. They are compared with sidecars, but unless a cluster injects by default, they will have no proxy to enforce their policies.`,
  );
}

function policiesAt(atlas: Atlas, member: Member): unknown {
  const { guards, rows } = atlas.siteAt(member);
  return [guards, rows.filter(({ origin }) => origin.kind === "PeerAuthentication")];
}

function noteWorkloads({ atlases: [old, next], gaps }: Survey): void {
  const members = [...next.members.values()].filter(calls);
  const note = (message: string, some: readonly Member[]) => {
    if (some.length > 0) gaps.add("workload", `${message}: ${listed(sortedSet(some.map(({ label }) => label)))}.`);
  };
  const known = new Set(Array.from(old.members.values(), ({ label }) => label));
  note(
    "New workloads are tried as callers only of the hosts that change",
    members.filter(({ label }) => !known.has(label)),
  );
  note(
    "Policies change for workloads that no service leads to, and so no request",
    members.filter((member) => {
      const before = old.members.get(member.name);
      return before && member.served.length === 0 && !dequal(policiesAt(old, before), policiesAt(next, member));
    }),
  );
}

export function noteBlindSpots(survey: Survey): void {
  noteInjection(survey);
  noteKeys(survey);
  for (const [side, atlas] of survey.atlases.entries()) {
    noteResources(atlas, survey);
    notePeerPorts(atlas, survey);
    notePorts(atlas, survey.atlases[1 - side]!, survey);
  }
  noteWorkloads(survey);
}
