import { isSingleAddress } from "../base/ip.ts";
import { groupBy, sortedSet } from "../base/order.ts";
import type { Service } from "../model/service.ts";
import { Caller, type Scope } from "./caller.ts";
import { type Families, speaks } from "./dialect.ts";
import { type Endpoint, endpointsOf } from "./endpoints.ts";
import type { Mesh } from "./mesh.ts";
import { addressesFor, importsService, type Owner, ownerOf } from "./services.ts";

/** What the agent beside a proxy answers for one name. */
export interface DnsName {
  readonly name: string;
  readonly addresses: readonly string[];
  /** For Kubernetes' names, which the agent also answers in their short forms. */
  readonly short?: { readonly name: string; readonly namespace: string };
}

function virtualAddresses(mesh: Mesh, caller: Caller, { service, members }: Owner, families: Families): string[] {
  // An address that is taken here is only good for traffic that names its host, since it has no listener for this one.
  const taken = addressesFor(mesh, caller, service).length < service.addresses.length;
  if (taken && service.ports.some(({ protocol }) => protocol === "tcp")) return [];
  return (service.registry === "kubernetes" ? [service] : members).flatMap(({ registry, addresses, allocated }) =>
    (allocated ?? addresses)
      .filter(isSingleAddress)
      .map(({ address }) => address)
      .filter((address) => (registry === "entry" && !allocated) || speaks(families, address)),
  );
}

function readyEndpoints(mesh: Mesh, { service, members, ports: [port], confinedTo }: Owner): Endpoint[] {
  if (!port || service.resolution !== "original") return [];
  const query = { services: members.map(({ id }) => id), port: port.number, labels: {}, cluster: confinedTo };
  return endpointsOf(mesh, query).filter(({ healthy, addresses }) => healthy && !addresses[0]!.startsWith("unix:"));
}

const addressesOf = (endpoints: readonly Endpoint[]) => sortedSet(endpoints.flatMap(({ addresses }) => addresses));

/** Of pods that have one name in several clusters, the caller's own cluster's has it. */
function podNames({ host, origin: { name: own, namespace } }: Service, endpoints: readonly Endpoint[], here: string) {
  return [...groupBy(endpoints, ({ dnsName }) => dnsName)].flatMap(([name, pods]): DnsName[] => {
    // As in istiod, the pod's subdomain need not be this Service. A name that two Services give is the later's.
    if (!name) return [];
    const local = pods.filter(({ telemetry }) => telemetry[4] === here);
    const addresses = addressesOf(local.length > 0 ? local : pods);
    return [{ name: name + host.slice(own.length), addresses, short: { name, namespace } }];
  });
}

/** The names that `host` brings to a scope: its own, and those of the pods behind it if it is headless. */
export function dnsNamesOf(mesh: Mesh, scope: Scope, host: string, families: Families): DnsName[] {
  const caller = new Caller(mesh, scope);
  const owner = ownerOf(mesh, caller, host);
  if (!owner || !caller.egress.some((listener) => importsService(caller, listener, owner.service))) return [];
  const { service } = owner;
  const endpoints = service.addresses.length > 0 ? [] : readyEndpoints(mesh, owner);
  const addresses = [...new Set(virtualAddresses(mesh, caller, owner, families)), ...addressesOf(endpoints)];
  if (addresses.length === 0) return [];
  if (service.registry === "entry") return [{ name: host, addresses }];
  const { name, namespace } = service.origin;
  const pods = podNames(service, endpoints, scope.cluster ?? mesh.settings.clusterId);
  return [{ name: host, addresses, short: { name, namespace } }, ...pods];
}
