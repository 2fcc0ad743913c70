/** The hosts and workloads that a waypoint stands for. */
import { type Cidr, parseCidr } from "../../base/ip.ts";
import { sortedSet, uniqueBy } from "../../base/order.ts";
import { Trie } from "../../base/trie.ts";
import { derive } from "../../graph/graph.ts";
import type { Service } from "../../model/service.ts";
import { Caller, type Scope } from "../caller.ts";
import { entryReach } from "../entry-reach.ts";
import { type Mesh, meshConfig } from "../mesh.ts";
import { type Owner, ownerOf } from "../services.ts";
import { servicesBehind, workloadsBehind } from "./binding-members.ts";
import type { Post } from "./view.ts";

/** A waypoint calls for all its clients alike, so no Sidecar narrows it. No rule picks it for its own services. */
export const scopeAt = ({ namespace, cluster }: Post): Scope => ({
  namespace,
  selectors: [],
  capturesDns: true,
  cluster,
});

function canServe(mesh: Mesh, service: Service): boolean {
  const { resolution, external } = service;
  return resolution !== "alias" && (resolution !== "dynamic-dns" || external) && entryReach(mesh, service) !== "none";
}

/** The id of each host's service, oldest first. A waypoint has one set of clusters for a host, so the oldest takes it. */
export const servedInOrder = derive((mesh: Mesh, { gateways }: Post): (readonly [host: string, id: string])[] =>
  uniqueBy(
    servicesBehind(mesh, gateways).filter((service) => canServe(mesh, service)),
    ({ host }) => host,
  ).map(({ host, id }) => [host, id]),
);

export const servedHosts = derive((mesh: Mesh, post: Post): Trie<string> => Trie.of(servedInOrder(mesh, post)));

/**
 * Undefined for a host that is not served here. Other entries for the host add endpoints, and no address or port that
 * their own policies would not guard. As in istiod, a service that is hidden from the waypoint lists it no endpoints.
 */
export const servedOwner = derive((mesh: Mesh, post: Post, host: string): Owner | undefined => {
  const id = servedHosts(mesh, post).get(host);
  const service = id === undefined ? undefined : mesh.services.get(id);
  if (!service) return undefined;
  const { ports, origin, resolution } = service;
  const exported = new Caller(mesh, scopeAt(post)).sees(service, meshConfig(mesh).serviceExportTo);
  if (!exported && resolution === "endpoints") return { service, members: [], ports };
  const seen = ownerOf(mesh, new Caller(mesh, { ...scopeAt(post), namespace: origin.namespace }), host);
  return seen?.members.some((member) => member.id === id)
    ? { ...seen, service, ports }
    : { service, members: [service], ports };
});

/** Undefined where no workload is served. One that has only a DNS name has no address here. */
export const workloadAddresses = derive((mesh: Mesh, { gateways }: Post): Cidr[] | undefined => {
  const workloads = workloadsBehind(mesh, gateways);
  const addresses = sortedSet(workloads.flatMap((workload) => workload.addresses));
  return workloads.length > 0 ? addresses.flatMap((address) => parseCidr(address) ?? []) : undefined;
});
