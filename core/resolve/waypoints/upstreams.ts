/** A waypoint has clusters for its own services, and beyond them only for what its routes and filters name. */
import { sortedSet, uniqueBy } from "../../base/order.ts";
import { deriveGroups, type Entry } from "../../graph/each.ts";
import { addressesOf } from "../../model/providers.ts";
import { Caller, type Scope } from "../caller.ts";
import { type Mesh, meshConfig } from "../mesh.ts";
import { filtersFor } from "../patches.ts";
import { providerUpstreams, servicesAt } from "../provider-services.ts";
import { backendsOf } from "../routing.ts";
import { rulesFor } from "../rules.ts";
import { concreteHost, ownerOf } from "../services.ts";
import { type Upstream, upstreamsOf } from "../upstreams.ts";
import type { Subject } from "../attachment.ts";
import { servedPorts } from "./fronts.ts";
import { layersOf, routeSetsAt } from "./routes.ts";
import { scopeAt, servedHosts, servedOwner } from "./served.ts";
import type { Post } from "./view.ts";

export function ownUpstreams(mesh: Mesh, post: Post, host: string): Upstream[] {
  const owner = servedOwner(mesh, post, host);
  if (!owner) return [];
  const rules = rulesFor(mesh, new Caller(mesh, scopeAt(post)), owner.service);
  return upstreamsOf(owner, servedPorts(owner), rules).flatMap((upstream) => {
    // As in istiod, a rule that gives only subsets is not cited.
    const shapes = rules.policy ?? rules.subsets.find(({ name }) => name === upstream.subset)?.policy;
    return layersOf(upstream.protocol).map((vip) => ({ ...upstream, vip, cited: shapes && upstream.cited }));
  });
}

/** Every port and subset of a host, as a sidecar would have them. */
export function outboundUpstreams(mesh: Mesh, scope: Scope, host: string, namespace?: string): Upstream[] {
  const caller = new Caller(mesh, scope);
  const owner = ownerOf(mesh, caller, host);
  if (!owner || (namespace ?? owner.service.origin.namespace) !== owner.service.origin.namespace) return [];
  return upstreamsOf(owner, owner.ports, rulesFor(mesh, caller, owner.service));
}

/** The hosts that routes lead to. As in istiod, a served one counts too if it is outside the mesh. */
export const routedHosts = deriveGroups(servedHosts, (mesh, _, host, post) => {
  const owner = servedOwner(mesh, post, host);
  const caller = new Caller(mesh, scopeAt(post));
  const backends = owner ? routeSetsAt(mesh, post, owner.service).flatMap(backendsOf) : [];
  return sortedSet(backends.map((backend) => concreteHost(mesh, caller, backend.host)))
    .filter((other) => servedOwner(mesh, post, other)?.service.external ?? true)
    .map((other): Entry<true> => [other, true]);
});

/** Any service's policy may call a provider, so a waypoint has them all, and what its EnvoyFilters ask for. */
export function calledUpstreams(mesh: Mesh, scope: Scope, subject: Subject): Upstream[] {
  const { authorizers, providers } = meshConfig(mesh);
  const addresses = [...authorizers, ...providers.flatMap(addressesOf)];
  const patched = filtersFor(mesh, subject).flatMap(({ services = [] }) => services);
  const upstreams = [
    ...addresses.flatMap((address) =>
      servicesAt(mesh, address)
        .slice(0, 1)
        .flatMap((service) => providerUpstreams(mesh, scope, service, address.port)),
    ),
    ...[...addresses, ...patched].flatMap(({ host, namespace }) => outboundUpstreams(mesh, scope, host, namespace)),
  ];
  return uniqueBy(upstreams, ({ host, port, subset }) => `${port}|${subset}|${host}`);
}
