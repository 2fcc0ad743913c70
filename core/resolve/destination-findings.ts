import { deriveEach, type Entry } from "../graph/each.ts";
import { type Finding, refKey } from "../model/origin.ts";
import type { Service } from "../model/service.ts";
import type { DestinationRule } from "../model/traffic-policy.ts";
import { anyoneIn, Caller } from "./caller.ts";
import { type Mesh, meshConfig } from "./mesh.ts";
import { isPrivate, nearestRules, poolsOf, rulesCovering } from "./rule-pools.ts";

/** A rule that the callers whom `rule` leaves out would follow, if `rule` were not there. */
function hiddenBy(mesh: Mesh, rule: DestinationRule): DestinationRule | undefined {
  const { host, origin, callers } = rule;
  if (!callers && isPrivate(mesh, rule)) return undefined;
  const leftOut = new Caller(mesh, callers ? { namespace: origin.namespace, selectors: [] } : anyoneIn(undefined));
  const followed = nearestRules(mesh, leftOut, host, origin.namespace);
  if (followed.some((it) => it.origin.namespace === origin.namespace)) return undefined;
  return rulesCovering(mesh, host).find(
    (other) =>
      !other.callers &&
      (callers !== undefined || other.origin.namespace === origin.namespace) &&
      leftOut.sees(other, meshConfig(mesh).ruleExportTo),
  );
}

/** The older rule whose narrower `exportTo` is all that `rule` gets. */
function narrowedBy(mesh: Mesh, rule: DestinationRule): DestinationRule | undefined {
  if (isPrivate(mesh, rule)) return undefined;
  const peers = rulesCovering(mesh, rule.host).filter(
    (it) => it.host === rule.host && it.origin.namespace === rule.origin.namespace && !isPrivate(mesh, it),
  );
  const leaders = poolsOf(peers).flatMap((pool) => (pool.includes(rule) ? pool[0] : []));
  return leaders.some((leader) => leader.exportTo?.length === rule.exportTo?.length) ? undefined : leaders[0];
}

const forSome = ({ id, callers, exportTo }: DestinationRule) =>
  (callers ?? exportTo?.some((to) => to !== "*")) ? [id] : [];

const ofRules = deriveEach(
  (mesh: Mesh) => mesh.destinationRules.by(forSome).keys(),
  (mesh, _, id): Entry<Finding>[] => {
    const rule = mesh.destinationRules.get(id)!;
    const [hidden, older] = [hiddenBy(mesh, rule), narrowedBy(mesh, rule)];
    const message = hidden
      ? `keeps ${refKey(hidden.origin)} from the callers of ${rule.host} that it leaves out, as in istiod`
      : older && `is pooled with ${refKey(older.origin)}, and exported only as far as that one, as in istiod`;
    return message ? [[id, { severity: "warning", code: "hidden-rule", message, origin: rule.origin }]] : [];
  },
);

const SESSION_LABELS = ["istio.io/persistent-session", "istio.io/persistent-session-header"];
const bySessionLabel = ({ labels }: Service) => SESSION_LABELS.filter((label) => labels[label]);

const ofSessions = (mesh: Mesh) =>
  SESSION_LABELS.flatMap((label) =>
    mesh.services
      .by(bySessionLabel)
      .get(label)
      .map(({ origin }): Finding => {
        const message = `the label ${label} keeps no sessions, as on istiod's defaults: use a DestinationRule's consistentHash`;
        return { severity: "warning", code: "no-effect", message, origin };
      }),
  );

export const destinationFindings = (mesh: Mesh): Finding[] => [...ofRules(mesh).values(), ...ofSessions(mesh)];
