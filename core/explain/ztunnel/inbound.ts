/** The ztunnel in front of a workload. */
import { create } from "@bufbuild/protobuf";
import { Action, type Authorization, MatchSchema } from "../../gen/istio/security/authorization_pb.ts";
import { type AuthorizationPolicy, type Condition, conditionsOf, ruleOf } from "../../model/authorization.ts";
import { refKey } from "../../model/origin.ts";
import { HBONE_PORT, type Workload } from "../../model/workload.ts";
import { matchOf } from "../../render/ztunnel/authorizations.ts";
import { forZtunnel, isChecked } from "../../resolve/ambient/policy-rules.ts";
import { policyDomains } from "../../resolve/authorization.ts";
import type { Mesh } from "../../resolve/mesh.ts";
import { peerModeBehind } from "../attribution.ts";
import type { Connection, End, Note } from "../connection.ts";
import { ending } from "../filters/filter.ts";
import { perCondition } from "../rules/alone.ts";
import { type Judge, lostText, nothingAllows, ruleOrigin, ruleText } from "../rules/nearest.ts";
import { type Held, policiesFor, recordOf, type Ztunnel } from "./holdings.ts";
import { type Attempt, matchHolds, ruling } from "./policy.ts";

/** ztunnel's own, in every pod that it captures. */
const RESERVED_PORTS = new Set([15_001, 15_006, HBONE_PORT]);

const BLINDNESS = "which ztunnel cannot see; only a policy with targetRefs reaches a waypoint";

const DENIED: End = { verdict: "denied" };

/** The name of an invalid policy's later stand-ins ends in `_` and a number, where its id has a slash. */
const writtenAs = (mesh: Mesh, { origin, name }: Held<Authorization>): AuthorizationPolicy | undefined =>
  origin?.kind === "AuthorizationPolicy"
    ? mesh.authorizationPolicies.get(refKey({ ...origin, name: name.replace("_", "/"), cluster: undefined }))
    : undefined;

const alone = perCondition((condition, domains: readonly string[]) =>
  forZtunnel(ruleOf(condition), "allow", domains)!
    .flat()
    .map((tests) => create(MatchSchema, matchOf(tests))),
);

function judgeAt({ mesh, locate }: Ztunnel, connection: Connection, attempt: Attempt): Judge {
  const matchesOf = alone(policyDomains(mesh));
  return {
    facts: { connection, peer: attempt.peer, remoteAddress: connection.source, metadata: {}, filterState: {} },
    holds: (condition: Condition) => matchesOf(condition).every((match) => matchHolds(match, attempt)),
    isBlindTo: (condition) => !isChecked(condition),
    blindness: BLINDNESS,
    locate,
  };
}

function strictness({ mesh, locate }: Ztunnel, workload: Workload, port: number): Note {
  const origin = peerModeBehind({ mesh, workload }, port)?.origin;
  const decision = `port ${port} takes only mutual TLS (STRICT), so it closes this plaintext connection`;
  return { stage: "tls", decision, ...(origin && { source: locate(origin) }) };
}

function ruleNote({ mesh, locate }: Ztunnel, policy: AuthorizationPolicy, group: number, doubt?: Error): Note {
  const domains = policyDomains(mesh);
  // ztunnel is not sent the rules that can match nothing there.
  const sent = policy.rules.flatMap((rule, index) =>
    forZtunnel(rule, policy.action, domains) ? [{ rule, index }] : [],
  );
  const { rule, index } = sent[group]!;
  const verb = policy.action === "allow" ? "allowed" : "denied";
  const caveat = lostText(
    conditionsOf(rule).filter((it) => !isChecked(it)),
    BLINDNESS,
  );
  const source = locate(ruleOrigin(policy, index));
  const what = ruleText(policy, index) + caveat;
  return {
    stage: "authorization",
    decision: doubt ? `${what} may match: ${doubt.message}` : `${verb} by ${what}`,
    source,
  };
}

/** `connection` is the one inside the tunnel, if there is one, and then has the caller's identity. */
export function ztunnelInbound(
  ztunnel: Ztunnel,
  workload: Workload,
  connection: Connection,
): { notes: Note[]; end?: End } {
  const { mesh } = ztunnel;
  const { source, destination, tls } = connection;
  if (RESERVED_PORTS.has(destination.port)) {
    return ending(
      { verdict: "unreachable" },
      { stage: "listener", decision: `port ${destination.port} is ztunnel's own` },
    );
  }
  const attempt = { source, destination, peer: tls?.peer };
  const policies = policiesFor(ztunnel, recordOf(ztunnel, workload));
  const { allows, by } = ruling(policies, attempt);
  const written = by && writtenAs(mesh, by.item.policy);
  if (by && !written) return ending(DENIED, strictness(ztunnel, workload, destination.port));
  const arrival: Note = {
    stage: "tls",
    decision: attempt.peer ? `ends an HBONE tunnel from ${attempt.peer}` : "accepts plaintext",
  };
  if (written) {
    const note = ruleNote(ztunnel, written, by.item.group, by.doubt);
    return allows ? { notes: [arrival, note] } : ending(by.doubt ? { verdict: "unknown" } : DENIED, note, [arrival]);
  }
  if (allows) return { notes: [arrival] };
  const allowing = policies.flatMap((it) => (it.action === Action.ALLOW && writtenAs(mesh, it)) || []);
  const refusal = nothingAllows(allowing, judgeAt(ztunnel, connection, attempt));
  return ending(DENIED, { stage: "authorization", ...refusal }, [arrival]);
}
