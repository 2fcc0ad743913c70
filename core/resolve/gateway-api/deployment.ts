/** The Services behind which a Gateway's proxies run, and where they can be reached. */
import { canonicalIp } from "../../base/ip.ts";
import { sortedSet } from "../../base/order.ts";
import { derive } from "../../graph/graph.ts";
import type { Address, ApiGateway, Flaw } from "../../model/gateway-api.ts";
import type { Service } from "../../model/service.ts";
import { endpointsOf } from "../endpoints.ts";
import { atHost } from "../indexes.ts";
import type { Mesh } from "../mesh.ts";
import { roleOf } from "./classes.ts";
import { serviceHost, typeOf } from "./references.ts";

export interface Deployment {
  readonly hosts: readonly string[];
  /** Known only where the API leaves the deployment to the controller. */
  readonly serviceAccount?: string;
  readonly flaw?: Flaw;
}

/** No address, or one IP address, asks for a deployment named `<name>-<class>`, or `<name>` for a waypoint. */
export function managedNames(mesh: Mesh, gateway: ApiGateway): { name: string; serviceAccount: string } | undefined {
  const { addresses, annotations, origin } = gateway;
  if (addresses.length > 1 || addresses.some(({ type }) => type !== "IPAddress")) return undefined;
  const name = roleOf(mesh, gateway) === "waypoint" ? origin.name : `${origin.name}-${gateway.className}`;
  return {
    name: annotations["gateway.istio.io/name-override"] || name,
    serviceAccount: annotations["gateway.istio.io/service-account"] || name,
  };
}

export function parametersFlaw({ parameters }: ApiGateway): Flaw | undefined {
  if (!parameters || typeOf(parameters) === "ConfigMap") return undefined;
  const message = `must be a ConfigMap, not ${typeOf(parameters)}`;
  return { reason: "InvalidParameters", message, field: "spec.infrastructure.parametersRef" };
}

/** Hostnames name existing Services. */
export function deploymentOf(mesh: Mesh, gateway: ApiGateway): Deployment {
  const { addresses, origin } = gateway;
  const managed = managedNames(mesh, gateway);
  if (managed)
    return { hosts: [serviceHost(mesh, managed.name, origin.namespace)], serviceAccount: managed.serviceAccount };
  const names = addresses.flatMap(({ type, value }) => (type === "Hostname" && value) || []);
  const message = "must be one IPAddress, or Hostnames that name Services";
  return {
    hosts: names.map((name) => (name.includes(".") ? name : serviceHost(mesh, name, origin.namespace))),
    flaw:
      names.length < addresses.length ? { reason: "UnsupportedAddress", message, field: "spec.addresses" } : undefined,
  };
}

const isBacked = derive(
  (mesh: Mesh, services: readonly string[], port: number): boolean =>
    endpointsOf(mesh, { services, port, labels: {} }).length > 0,
);

interface Exposure {
  readonly host: string;
  /** Those that give the Gateway its addresses. */
  readonly services: readonly Service[];
  readonly pending?: boolean;
  readonly flaws: readonly Flaw[];
}

const unusable = (message: string): Flaw => ({ reason: "AddressNotUsable", message });
const unassigned = (message: string): Flaw => ({ reason: "AddressNotAssigned", message });

function exposureOf(mesh: Mesh, host: string, gateway: ApiGateway, ports: readonly number[]): Exposure {
  const { namespace } = gateway.origin;
  const services = mesh.services
    .by(atHost)
    .get(host)
    .filter(({ origin }) => origin.namespace === namespace);
  const offered = services.flatMap((service) => service.ports);
  // Without an address a waypoint is bypassed. Where no status remembers one, its Service alone must stand for it.
  const lasting =
    !gateway.remembered && roleOf(mesh, gateway) === "waypoint" && offered.some((it) => ports.includes(it.number));
  const failing = (...flaws: Flaw[]) => ({ host, services: lasting ? services : [], flaws });
  if (services.length === 0) {
    const advice = gateway.remembered && managedNames(mesh, gateway) ? " yet" : "; create it and its pods";
    return failing(unusable(`${namespace} has no Service ${host}${advice}`));
  }
  const ids = services.map(({ id }) => id);
  const backed = offered.filter(({ number }) => isBacked(mesh, ids, number)).map(({ number }) => number);
  if (backed.length === 0 && ports.length > 0) return failing(unassigned(`${host} has no endpoints`));
  const flaws = ports
    .filter((port) => !backed.includes(port))
    .map((port) => {
      const meant = offered.find(({ number, target }) => target === port && number !== port);
      return unusable(`${host} serves no port ${port}${meant ? `; name the Service's port, ${meant.number}` : ""}`);
    });
  if (flaws.length === ports.length) return failing(...flaws);
  const pending = services.some((it) => it.loadBalancer) && !services.some((it) => it.externalAddresses?.length);
  if (pending) flaws.push(unassigned(`the load balancer of ${host} has no address yet`));
  return { host, services, pending, flaws };
}

/** Load balancers' addresses, or failing those the Services' own, of one type or of both. */
function addressesOf(exposures: readonly Exposure[], addressType: string | undefined): string[] {
  const services = exposures.flatMap((it) => it.services);
  const external = sortedSet(services.flatMap((it) => it.externalAddresses ?? []));
  if (external.length > 0) return external;
  const ips = sortedSet(services.flatMap((it) => it.addresses.map(({ address }) => address)));
  const names = sortedSet(exposures.flatMap((it) => (it.services.length > 0 && !it.pending ? it.host : [])));
  return [...(addressType === "Hostname" ? [] : ips), ...(addressType === "IPAddress" ? [] : names)];
}

const MAX_ADDRESSES = 16;

/** Where `ports` of a Gateway can be reached, and why some cannot. */
export function reachOf(
  mesh: Mesh,
  gateway: ApiGateway,
  ports: readonly number[],
): { addresses: Required<Address>[]; flaw?: Flaw } {
  const { hosts, flaw } = deploymentOf(mesh, gateway);
  if (hosts.length === 0) return { addresses: [], flaw };
  const exposures = hosts.map((host) => exposureOf(mesh, host, gateway, [...new Set(ports)]));
  const flaws = exposures.flatMap((it) => it.flaws);
  const worst = flaws.find(({ reason }) => reason === "AddressNotUsable") ?? flaws[0];
  const addressType =
    gateway.annotations["networking.istio.io/address-type"] ??
    (roleOf(mesh, gateway) === "waypoint" ? undefined : "Hostname");
  return {
    addresses: addressesOf(exposures, addressType)
      .slice(0, MAX_ADDRESSES)
      .map((value) => ({ type: canonicalIp(value) ? "IPAddress" : "Hostname", value })),
    flaw: worst && { reason: worst.reason, message: flaws.map(({ message }) => message).join("; ") },
  };
}
