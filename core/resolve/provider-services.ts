/** The services that a proxy's own filters call. Neither a Sidecar nor `exportTo` takes one away. */
import type { ServiceAddress } from "../model/providers.ts";
import type { Service } from "../model/service.ts";
import { Caller, type Scope } from "./caller.ts";
import { atHost } from "./indexes.ts";
import type { Mesh } from "./mesh.ts";
import { rulesFor } from "./rules.ts";
import { ownerOf } from "./services.ts";
import { type Upstream, upstreamsOf } from "./upstreams.ts";

/** Those that have a cluster for the port. There are none if the address could mean several namespaces. */
export function servicesAt(mesh: Mesh, { host, namespace, port }: ServiceAddress): Service[] {
  const services = mesh.services
    .by(atHost)
    .get(host)
    .filter(({ origin }) => origin.namespace === (namespace ?? origin.namespace));
  if (new Set(services.map(({ origin }) => origin.namespace)).size > 1) return [];
  return services.filter(({ resolution, ports }) => resolution !== "alias" && ports.some((it) => it.number === port));
}

export function providerUpstreams(mesh: Mesh, scope: Scope, service: Service, port: number): Upstream[] {
  const caller = new Caller(mesh, scope);
  const seen = ownerOf(mesh, caller, service.host);
  const owner = seen?.members.includes(service) ? seen : { service, members: [service], ports: service.ports };
  const ports = service.ports.filter(({ number }) => number === port);
  return upstreamsOf(owner, ports, rulesFor(mesh, caller, owner.service)).filter(({ subset }) => subset === undefined);
}
