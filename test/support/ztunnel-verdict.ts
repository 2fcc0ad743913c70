/** What the stand-in for ztunnel decides. explain is compared with the stand-in, so this shares no code with it. */
import ipaddr from "ipaddr.js";
import { Action, Scope } from "../../core/gen/istio/security/authorization_pb.ts";

function hasText({ exact, prefix, suffix }, text) {
  if (exact !== undefined) return text === exact;
  if (prefix !== undefined) return text.startsWith(prefix);
  return suffix === undefined ? text !== "" : text.endsWith(suffix);
}

function inBlock({ address, length }, text) {
  const [network, ip] = [ipaddr.fromByteArray([...address]), ipaddr.parse(text)];
  return network.kind() === ip.kind() && ip.match(network, length);
}

function holds(match, { principal, sourceIp, destinationIp, port }) {
  const [, , namespace = "", , account] = principal?.split("/") ?? [];
  const fields = [
    [match.principals, match.notPrincipals, (it) => principal !== undefined && hasText(it, principal)],
    [match.namespaces, match.notNamespaces, (it) => hasText(it, namespace)],
    [
      match.serviceAccounts,
      match.notServiceAccounts,
      (it) => it.namespace === namespace && it.serviceAccount === account,
    ],
    [match.sourceIps, match.notSourceIps, (it) => inBlock(it, sourceIp)],
    [match.destinationIps, match.notDestinationIps, (it) => inBlock(it, destinationIp)],
    [match.destinationPorts, match.notDestinationPorts, (it) => it === port],
  ];
  return (
    fields.some(([wanted, unwanted]) => wanted.length + unwanted.length > 0) &&
    fields.every(([wanted, unwanted, fits]) => (wanted.length === 0 || wanted.some(fits)) && !unwanted.some(fits))
  );
}

/**
 * `policies` are all that were sent, decoded, and `workload` has a `namespace` and its `authorizationPolicies`.
 * `connection` has `sourceIp`, `destinationIp`, `port` and, unless it is plaintext, a `principal` without `spiffe://`.
 */
export function ztunnelAllows(policies, workload, connection) {
  const applying = policies.filter(
    ({ scope, namespace, name }) =>
      scope === Scope.GLOBAL ||
      (scope === Scope.NAMESPACE && namespace === workload.namespace) ||
      workload.authorizationPolicies.includes(`${namespace}/${name}`),
  );
  const clauseHolds = ({ matches }) => matches.length === 0 || matches.some((match) => holds(match, connection));
  const isMatch = ({ groups }) => groups.some(({ rules }) => rules.every(clauseHolds));
  const allows = applying.filter(({ action }) => action === Action.ALLOW);
  if (applying.some((policy) => policy.action === Action.DENY && isMatch(policy))) return false;
  return allows.length === 0 || allows.some(isMatch);
}
