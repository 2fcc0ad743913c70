/** Who may read which Secret. */
import { matches } from "../base/labels.ts";
import { derive } from "../graph/graph.ts";
import { type Gateway, secretsOf } from "../model/gateway.ts";
import { API_GATEWAY } from "../model/origin.ts";
import type { Proxy } from "../model/proxy.ts";
import {
  type Account,
  accountId,
  type Credential,
  credentialOf,
  ROOTS_SUFFIX,
  sdsName,
  type Secret,
} from "../model/secret.ts";
import { type DestinationRule, portPoliciesOf } from "../model/traffic-policy.ts";
import { isWaypointPod } from "./ambient/tunnel.ts";
import { grantFlaw } from "./gateway-api/references.ts";
import { gatewaysOf } from "./gateways/selection.ts";
import type { Mesh } from "./mesh.ts";
import { place, type Placed } from "./placement.ts";
import { sourceOf } from "./secrets.ts";

/** A rule's TLS settings that name a credential, at any level, each with its SDS name. */
export const originatedTls = (rule: DestinationRule) =>
  portPoliciesOf(rule).flatMap(({ tls }) =>
    tls && "credentialName" in tls && tls.credentialName ? { ...tls, name: sdsName(tls.credentialName) } : [],
  );

/** Only mutual TLS has a use for the key. */
const credentialsOf = (rule: DestinationRule) =>
  originatedTls(rule).flatMap(({ name, mode }) => [name + ROOTS_SUFFIX, ...(mode === "mutual" ? [name] : [])]);

/** The SDS names under which a proxy of this namespace can ask for one part of one of its Secrets. */
const spellingsOf = ({ name, part }: Credential, namespace: string) =>
  [name, `${namespace}/${name}`].map((each) => sdsName(part === "roots" ? each + ROOTS_SUFFIX : each));

/** The Secret's name, if an SDS name asks for a private key of this namespace. Only that needs a cluster's word. */
export function ownKey(name: string, namespace: string): string | undefined {
  const credential = credentialOf(name);
  const isOwn = credential?.scheme === "kubernetes" && (credential.namespace ?? namespace) === namespace;
  return isOwn && credential.part === "keyPair" ? credential.name : undefined;
}

/** Whether Gateways of a namespace may refer to the Secret of an SDS name. */
function mayRefer(mesh: Mesh, namespace: string, name: string): boolean {
  const credential = credentialOf(name);
  const from = { kind: API_GATEWAY, namespace, name: "" };
  return !!credential && !grantFlaw(mesh, { ...credential, group: "", kind: "Secret" }, from);
}

/** The Gateway API's translation has checked the grants of its gateways. Nothing has checked those of Istio's. */
function grantedBy(mesh: Mesh, gateway: Gateway, { namespace, serviceAccount }: Account): string[] {
  const { reader, runners } = gateway;
  if (reader.namespace !== namespace || (reader.serviceAccount ?? serviceAccount) !== serviceAccount) return [];
  return secretsOf(gateway).filter((name) => runners.type === "services" || mayRefer(mesh, namespace, name));
}

/** What the gateways that select a proxy name. */
const gatewayRights = derive((mesh: Mesh, proxy: Proxy, identity: Account) => {
  const gateways = gatewaysOf(mesh, place(mesh, proxy));
  return {
    isGateway: gateways.length > 0,
    named: new Set(gateways.flatMap(secretsOf)),
    /** With the cluster to read each from. */
    granted: new Map(
      gateways.flatMap((each) => grantedBy(mesh, each, identity).map((name) => [name, each.origin.cluster])),
    ),
  };
});

/** A rule without a selector gives credentials only to gateways and waypoints. */
function isNamedByRule(mesh: Mesh, { namespace, labels }: Placed, name: string, isGateway: boolean): boolean {
  return mesh.destinationRules
    .by(credentialsOf)
    .get(name)
    .some(({ callers, origin }) => (callers ? origin.namespace === namespace && matches(callers, labels) : isGateway));
}

/** A proxy says which workload it is, so an entry that names no account must not be every account's to claim. */
const isRegistered = ({ workload }: Placed, { serviceAccount }: Account): boolean =>
  workload !== undefined && (workload.serviceAccount || "default") === serviceAccount;

/**
 * Gives the Secret or ConfigMap behind an SDS name, if the proxy may read it. `reviewed` says that there is a cluster
 * to ask. Without one, the mesh's own resources decide, and only for a workload whose labels the registry knows.
 */
export function sourcesFor(mesh: Mesh, proxy: Proxy, reviewed: boolean): (name: string) => Secret | undefined {
  const { identity } = proxy;
  if (!identity) return () => undefined;
  const placed = place(mesh, proxy);
  const { namespace } = identity;
  const registered = isRegistered(placed, identity);
  let known: ReturnType<typeof gatewayRights> | undefined;
  const rights = () => (known ??= gatewayRights(mesh, proxy, identity));
  return (name) => {
    const credential = credentialOf(name);
    if (!credential) return undefined;
    const from = (cluster: string | undefined) => sourceOf(mesh, credential, { namespace, cluster });
    if (credential.scheme === "configmap") return from(placed.cluster);
    if (credential.scheme === "kubernetes-gateway") {
      return (reviewed || registered) && rights().granted.has(name) ? from(rights().granted.get(name)) : undefined;
    }
    if ((credential.namespace ?? namespace) !== namespace) return undefined;
    if (reviewed && credential.part === "roots") return from(placed.cluster);
    if (reviewed) return mesh.secretReviews.get(accountId(identity))?.allowed ? from(identity.cluster) : undefined;
    const { named, isGateway } = rights();
    const originates = isGateway || isWaypointPod(placed);
    const isNamed = (each: string) => named.has(each) || isNamedByRule(mesh, placed, each, originates);
    return registered && spellingsOf(credential, namespace).some(isNamed) ? from(placed.cluster) : undefined;
  };
}
