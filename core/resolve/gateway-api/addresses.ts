/** The addresses in a Gateway's status. */
import type { Address, ApiGateway, Flaw } from "../../model/gateway-api.ts";
import type { Mesh } from "../mesh.ts";
import { roleOf } from "./classes.ts";
import { listenerSetsOf } from "./conflicts.ts";
import { reachOf } from "./deployment.ts";
import { isValid, listenersOf, portsOf, type SettledListener } from "./listeners.ts";

/** The valid listeners of each ListenerSet that has any. */
export const joinedListeners = (mesh: Mesh, gateway: ApiGateway): SettledListener[][] =>
  listenerSetsOf(mesh, gateway)
    .map((set) => listenersOf(mesh, set.id).filter(isValid))
    .filter((valid) => valid.length > 0);

export const gatewayReach = (mesh: Mesh, gateway: ApiGateway): { addresses: Required<Address>[]; flaw?: Flaw } =>
  reachOf(mesh, gateway, portsOf([...listenersOf(mesh, gateway.id), ...joinedListeners(mesh, gateway).flat()]));

function ownAddresses(mesh: Mesh, gateway: ApiGateway): Required<Address>[] {
  const role = roleOf(mesh, gateway);
  if (role === "remote") return gateway.addresses.flatMap(({ type, value }) => (value ? { type, value } : []));
  return role === "ingress" || role === "waypoint" ? gatewayReach(mesh, gateway).addresses : [];
}

/** Those that Luff finds, or failing that those last written, so that a waypoint that loses its pods is not bypassed. */
export function gatewayAddresses(mesh: Mesh, gateway: ApiGateway): readonly Required<Address>[] {
  const own = ownAddresses(mesh, gateway);
  return own.length > 0 ? own : gateway.writtenAddresses;
}
