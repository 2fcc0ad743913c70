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
import { isInRange } from "../matchers.ts";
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

const covers = (ip: string) => (block: Address) =>
  isInRange({ addressPrefix: ipText(block.address), prefixLen: block.length }, ip);

/** Undefined where the match does not test this attribute. */
const tested = <T>(wanted: readonly T[], unwanted: readonly T[], fits: (value: T) => boolean) =>
  wanted.length + unwanted.length === 0
    ? undefined
    : (wanted.length === 0 || wanted.some(fits)) && !unwanted.some(fits);

/** One that tests nothing never holds. */
export function matchHolds(match: Match, { source, destination, peer }: Attempt): boolean {
  const { principal, namespace = "", account } = namesIn(peer);
  const results = [
    tested(match.principals, match.notPrincipals, (it) => principal !== undefined && hasText(it, principal)),
    tested(match.namespaces, match.notNamespaces, (it) => hasText(it, namespace)),
    tested(
      match.serviceAccounts,
      match.notServiceAccounts,
      (it) => it.namespace === namespace && it.serviceAccount === account,
    ),
    tested(match.sourceIps, match.notSourceIps, covers(source)),
    tested(match.destinationIps, match.notDestinationIps, covers(destination.address)),
    tested(match.destinationPorts, match.notDestinationPorts, (it) => it === destination.port),
  ];
  return results.includes(true) && !results.includes(false);
}

const groupHolds = ({ rules }: Group, attempt: Attempt) =>
  rules.every(({ matches }) => matches.length === 0 || matches.some((match) => matchHolds(match, attempt)));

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
  readonly allows: boolean;
  /** Absent where no policy matches. */
  readonly by?: { readonly policy: Policy; readonly group: number };
}

/** Any deny policy that matches refuses. Then, if there are allow policies, one of them must match. */
export function ruling<Policy extends Authorization>(policies: readonly Policy[], attempt: Attempt): Ruling<Policy> {
  for (const action of [Action.DENY, Action.ALLOW]) {
    for (const policy of policies.filter((it) => it.action === action)) {
      const group = policy.groups.findIndex((it) => groupHolds(it, attempt));
      if (group >= 0) return { allows: action === Action.ALLOW, by: { policy, group } };
    }
  }
  return { allows: policies.every(({ action }) => action !== Action.ALLOW) };
}
