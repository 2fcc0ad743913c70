/** ztunnel's authorization, which sees only connections. */
import { ipText } from "../../base/ip.ts";
import {
  Action,
  type Address,
  type Authorization,
  type Group,
  type Match,
  Scope,
  type StringMatch,
} from "../../gen/istio/security/authorization_pb.ts";
import type { Workload } from "../../gen/istio/workload/workload_pb.ts";
import type { Socket } from "../connection.ts";
import { isInBlock } from "../matchers.ts";
import { allOf, anyOf, both, callerIsIn, firstOf, type Found } from "../rules/logic.ts";
import { namesIn } from "../rules/wording.ts";

export interface Attempt {
  readonly source: string;
  readonly destination: Socket;
  /** The caller's SPIFFE id, unless the connection is plaintext. */
  readonly peer: string | undefined;
}

function hasText({ exact, prefix, suffix }: StringMatch, text: string): boolean {
  if (exact !== undefined) return text === exact;
  if (prefix !== undefined) return text.startsWith(prefix);
  return suffix === undefined ? text !== "" : text.endsWith(suffix);
}

const rangeOf = ({ address, length }: Address) => ({ addressPrefix: ipText(address), prefixLen: length });

/** None where the match does not test this attribute. */
const tested = <T>(wanted: readonly T[], unwanted: readonly T[], fits: (value: T) => boolean) => [
  ...(wanted.length > 0 ? [() => anyOf(wanted, fits)] : []),
  ...(unwanted.length > 0 ? [() => !anyOf(unwanted, fits)] : []),
];

/** One that tests nothing never holds. */
export function matchHolds(match: Match, { source, destination, peer }: Attempt): boolean {
  const { principal, namespace = "", account } = namesIn(peer);
  const tests = [
    tested(match.principals, match.notPrincipals, (it) => principal !== undefined && hasText(it, principal)),
    tested(match.namespaces, match.notNamespaces, (it) => hasText(it, namespace)),
    tested(
      match.serviceAccounts,
      match.notServiceAccounts,
      (it) => it.namespace === namespace && it.serviceAccount === account,
    ),
    tested(match.sourceIps, match.notSourceIps, (it) => callerIsIn(rangeOf(it), source)),
    tested(match.destinationIps, match.notDestinationIps, (it) => isInBlock(rangeOf(it), destination.address)),
    tested(match.destinationPorts, match.notDestinationPorts, (it) => it === destination.port),
  ].flat();
  return tests.length > 0 && both(...tests);
}

const groupHolds = ({ rules }: Group, attempt: Attempt) =>
  allOf(rules, ({ matches }) => matches.length === 0 || anyOf(matches, (match) => matchHolds(match, attempt)));

export type Guarded = Pick<Workload, "namespace" | "authorizationPolicies">;

/** The name under which a policy is found by the workloads that it applies to. */
export const audienceOf = ({ scope, namespace, name }: Authorization): string =>
  scope === Scope.GLOBAL ? "" : scope === Scope.NAMESPACE ? namespace : `${namespace}/${name}`;

/** In the order that ztunnel tries them: the namespace's policies, the mesh's, then those that the workload lists. */
export const audiencesOf = ({ namespace, authorizationPolicies }: Guarded): string[] => [
  namespace,
  "",
  ...authorizationPolicies,
];

export interface Ruling<Policy> {
  /** Undefined if that cannot be known. */
  readonly allows: boolean | undefined;
  /** Absent where no policy matches. */
  readonly by?: Found<{ readonly policy: Policy; readonly group: number }>;
}

/** Any deny policy that matches refuses. Then, if there are allow policies, one of them must match. */
export function ruling<Policy extends Authorization>(policies: readonly Policy[], attempt: Attempt): Ruling<Policy> {
  const matching = (action: Action) =>
    firstOf(
      policies.flatMap((policy) =>
        policy.action === action ? policy.groups.map((_, group) => ({ policy, group })) : [],
      ),
      ({ policy, group }) => groupHolds(policy.groups[group]!, attempt),
    );
  const denying = matching(Action.DENY);
  if (denying && !denying.doubt) return { allows: false, by: denying };
  const allowing = matching(Action.ALLOW);
  if (!allowing && policies.some(({ action }) => action === Action.ALLOW)) return { allows: false };
  const by = denying ?? allowing;
  return { allows: by?.doubt ? undefined : true, by };
}
