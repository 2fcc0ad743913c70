/** Which ListenerSets join a Gateway, and which of all its listeners lose to an earlier one. */
import { groupBy } from "../../base/order.ts";
import { derive } from "../../graph/graph.ts";
import type { ApiGateway, ApiListener, ApiListenerSet, Flaw } from "../../model/gateway-api.ts";
import { API_GATEWAY, type Entity } from "../../model/origin.ts";
import type { Mesh } from "../mesh.ts";
import { bySeniority } from "../routing.ts";
import { admits, idOf, typeOf } from "./references.ts";

const byParent = ({ parent, origin }: ApiListenerSet) => (typeOf(parent) === API_GATEWAY ? [idOf(parent, origin)] : []);

export const mayJoin = (mesh: Mesh, set: Entity, gateway: ApiGateway): boolean =>
  admits(mesh, gateway.listenerSets, gateway.origin.namespace, set.origin.namespace);

export const listenerSetsOf = (mesh: Mesh, gateway: ApiGateway): ApiListenerSet[] =>
  mesh.listenerSets
    .by(byParent)
    .get(gateway.id)
    .filter((set) => mayJoin(mesh, set, gateway))
    .toSorted(bySeniority);

export const listenerId = (owner: Entity, listener: Pick<ApiListener, "name">): string =>
  `${owner.id}/${listener.name}`;

const isNamed = ({ protocol }: ApiListener) => protocol === "HTTP" || protocol === "HTTPS" || protocol === "TLS";

/**
 * TLS and HTTPS share a port by server name, and HTTP listeners by Host. Plain text and TLS cannot, nor TCP and
 * anything. Luff serves no other protocol, so such a listener takes nothing from the rest.
 */
function conflictsOnPort(claims: readonly { readonly id: string; readonly listener: ApiListener }[]): [string, Flaw][] {
  const winners = new Map<string, ApiListener>();
  return claims.flatMap(({ id, listener }): [string, Flaw][] => {
    const { protocol, hostname, port } = listener;
    if (!isNamed(listener) && protocol !== "TCP") return [];
    const [first] = winners.values();
    const mixed =
      first && (!isNamed(first) || !isNamed(listener) || (first.protocol === "HTTP") !== (protocol === "HTTP"));
    const rival = mixed ? first : winners.get(hostname);
    if (!rival) {
      winners.set(hostname, listener);
      return [];
    }
    const flaw =
      mixed || rival.protocol !== protocol
        ? { reason: "ProtocolConflict", message: `an earlier listener has port ${port} for ${rival.protocol}` }
        : { reason: "HostnameConflict", message: `an earlier listener has ${hostname} on port ${port}` };
    return [[id, flaw]];
  });
}

const conflictsOf = derive((mesh: Mesh, gatewayId: string): Readonly<Record<string, Flaw>> => {
  const gateway = mesh.apiGateways.get(gatewayId);
  const owners = gateway ? [gateway, ...listenerSetsOf(mesh, gateway)] : [];
  const claims = owners.flatMap((owner) =>
    owner.listeners.map((listener) => ({ id: listenerId(owner, listener), listener })),
  );
  return Object.fromEntries([...groupBy(claims, ({ listener }) => listener.port).values()].flatMap(conflictsOnPort));
});

export const conflictOf = derive(
  (mesh: Mesh, gatewayId: string, id: string): Flaw | undefined => conflictsOf(mesh, gatewayId)[id],
);
