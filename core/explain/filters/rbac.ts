/** The RBAC filter of both layers: enforced rules, dry runs, audits, and the shadow rules that call an authorizer. */
import { type RBAC, RBAC_Action as Action } from "../../gen/envoy/config/rbac/v3/rbac_pb.ts";
import type { Metadata, Note } from "../connection.ts";
import { understood } from "../decoding.ts";
import type { Facts } from "../rules/wording.ts";
import { type Effect, ending, type Station } from "./filter.ts";
import { matchingPolicy } from "./rbac-rules.ts";
import { describeRule, rbacName, unmatched } from "./rbac-sources.ts";

interface Config {
  readonly rules?: RBAC | undefined;
  readonly shadowRules?: RBAC | undefined;
  readonly shadowRulesStatPrefix: string;
}

/** A field of a rule set that a patch may add. */
const AUDIT_LOGGING = 3;

const noteOf = (said: Omit<Note, "stage">): Note => ({ stage: "authorization", ...said });

interface Judgement {
  /** Undefined if that cannot be known. */
  readonly allows: boolean | undefined;
  readonly note: Note | undefined;
  /** The rule that matched, and the provider that it names. */
  readonly name?: string;
  readonly provider?: string | undefined;
}

/** What one set of rules makes of a request. An audit or a deny that does not match has nothing to say. */
function judged(station: Station, rules: RBAC, facts: Facts, dryRun: boolean): Judgement {
  const { action } = understood(rules, [AUDIT_LOGGING]);
  const found = matchingPolicy(rules, facts);
  const allows = action === Action.LOG || (found !== undefined) === (action === Action.ALLOW);
  if (!found) return { allows, note: allows ? undefined : noteOf(unmatched(station, rules, facts, dryRun)) };
  const { item: name, doubt } = found;
  const { provider, what, ...where } = describeRule(station, name, facts);
  if (doubt) {
    const note = noteOf({ decision: `${what} may match: ${doubt.message}`, ...where });
    return { allows: action === Action.LOG || undefined, note, provider };
  }
  const verb = action === Action.LOG ? "audited" : allows ? "allowed" : "denied";
  const why = provider === undefined ? "" : `, as its provider ${provider} is unknown or not the workload's only one`;
  return { allows, name, provider, note: noteOf({ decision: `${verb} by ${what}${why}`, ...where }) };
}

/** Shadow rules enforce nothing, and leave their result in metadata for a later filter. */
function shadowed(
  station: Station,
  { shadowRules, shadowRulesStatPrefix: prefix }: Config,
  facts: Facts,
): Effect<Metadata> {
  if (!shadowRules) return {};
  const { allows, name, provider, note } = judged(station, shadowRules, facts, true);
  if (allows === undefined && !prefix.startsWith("istio_dry_run_")) return ending({ verdict: "unknown" }, note!);
  const [{ metadata }, namespace] = [facts, rbacName(facts)];
  const result = {
    [`${prefix}shadow_engine_result`]: allows ? "allowed" : "denied",
    ...(name !== undefined && { [`${prefix}shadow_effective_policy_id`]: name }),
  };
  return {
    notes: note && provider === undefined ? [{ ...note, decision: `dry run, not enforced: ${note.decision}` }] : [],
    passed: { ...metadata, [namespace]: { ...metadata[namespace], ...result } },
  };
}

export function rbac(station: Station, config: Config, facts: Facts): Effect<Metadata> {
  const shadow = shadowed(station, config, facts);
  const { notes = [], passed = facts.metadata } = shadow;
  if (shadow.end || !config.rules) return shadow;
  const { allows, note } = judged(station, config.rules, { ...facts, metadata: passed }, false);
  const end = { verdict: "denied", ...(facts.headers && { status: 403 }) } as const;
  if (allows === undefined) return { notes, passed, doubt: { note: note!, end } };
  if (!allows) return ending(end, note!, notes);
  const said = note ?? (config.rules.action === Action.DENY ? noteOf({ decision: "no DENY rule matches" }) : []);
  return { notes: notes.concat(said), passed };
}
