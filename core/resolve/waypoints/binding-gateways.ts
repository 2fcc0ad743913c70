/** A Gateway as a waypoint. As under istiod, any Gateway that has an address can be one, whatever its class. */
import { canonicalIp } from "../../base/ip.ts";
import { derive } from "../../graph/graph.ts";
import type { ApiGateway, InboundBinding, NamespaceFilter } from "../../model/gateway-api.ts";
import { gatewayAddresses } from "../gateway-api/addresses.ts";
import { classNamed } from "../gateway-api/controllers.ts";
import { isHbone } from "../gateway-api/listeners.ts";
import type { Mesh } from "../mesh.ts";

export interface Waypoint {
  /** Its Gateway's, in `mesh.apiGateways`. */
  readonly id: string;
  readonly namespace: string;
  readonly name: string;
  readonly className: string;
  /** A host is that of a service in its namespace. The port is always `HBONE_PORT`. */
  readonly address: { readonly host: string } | { readonly ip: string };
  /** `service`, `workload` or `all`. Any other value takes nothing. */
  readonly takes: string;
  /** Where its services and workloads may be. */
  readonly namespaces: NamespaceFilter;
  readonly inbound?: InboundBinding;
}

function addressOf(mesh: Mesh, gateway: ApiGateway): Waypoint["address"] | undefined {
  const addresses = gatewayAddresses(mesh, gateway);
  const host = addresses.find(({ type }) => type === "Hostname")?.value;
  const [ip] = addresses.flatMap(({ type, value }) => (type === "IPAddress" && canonicalIp(value)) || []);
  return host ? { host } : ip ? { ip } : undefined;
}

/** Behind a ztunnel, a waypoint receives on the listener that its binding names. */
function namespacesOf({ listeners }: ApiGateway, inbound: InboundBinding | undefined): NamespaceFilter {
  const bound = listeners.find(({ port, protocol }) =>
    inbound?.port ? port === inbound.port : inbound?.protocol === "PROXY" && protocol === "istio.io/PROXY",
  );
  return (bound ?? listeners.find(isHbone))?.namespaces ?? "Same";
}

/** Undefined until the Gateway with this id has an address. */
export const waypointAt = derive((mesh: Mesh, id: string): Waypoint | undefined => {
  const gateway = mesh.apiGateways.get(id);
  const address = gateway && addressOf(mesh, gateway);
  if (!gateway || !address) return undefined;
  const { origin, className, waypoint } = gateway;
  const defaults = classNamed(mesh, className)?.waypoint;
  const inbound = (waypoint.inbound === undefined ? defaults?.inbound : waypoint.inbound) ?? undefined;
  return {
    id,
    namespace: origin.namespace,
    name: origin.name,
    className,
    address,
    takes: waypoint.takes ?? defaults?.takes ?? "service",
    namespaces: namespacesOf(gateway, inbound),
    inbound,
  };
});
