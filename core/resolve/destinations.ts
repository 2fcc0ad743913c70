import { isWildcard, overlaps, patternKey } from "../base/hosts.ts";
import { Trie } from "../base/trie.ts";
import { deriveEach, deriveGroups, type Entry } from "../graph/each.ts";
import { derive } from "../graph/graph.ts";
import type { Backend, CallerMatch, HttpRoute, RouteSet, StreamRoute } from "../model/route.ts";
import type { ServicePort } from "../model/service.ts";
import type { HostImport } from "../model/sidecar.ts";
import { anyoneIn, buildsOnAnyone, Caller, egressOf, isAnyone, type Scope, traitsOf } from "./caller.ts";
import { type Claim, claimsOf } from "./claims.ts";
import { atHost, inNamespace, mayCover, underPatterns } from "./indexes.ts";
import type { Mesh } from "./mesh.ts";
import { atRoutedHosts, atRoutedPatterns, importsRoutes, underRoutedPatterns } from "./mesh-routes.ts";
import { backendsOf } from "./routing.ts";
import { rulesFor } from "./rules.ts";
import { aliasesOf, concreteHost, importsService, type Owner, ownerOf } from "./services.ts";
import { serviceSites, type Site, unregisteredSites } from "./sites.ts";
import { type Upstream, upstreamsOf } from "./upstreams.ts";

/** All that one scope knows of one host, as plain data. Endpoints are only named, so their changes pass this by. */
export interface Destination {
  readonly upstreams: readonly Upstream[];
  readonly sites: readonly Site[];
  readonly claims: readonly Claim[];
  /** What was asked of the caller on the way. */
  readonly asked: readonly string[];
}

/** A host in one scope, beside what ANYONE sees of it where the scope builds on that. */
export interface ScopedDestination {
  readonly own: Destination;
  readonly shared: Destination | undefined;
}

const atBackends = (routeSet: RouteSet) => backendsOf(routeSet).map((backend) => backend.host);

/** Leaves out the routes that are only for other namespaces. */
function backendsFor(caller: Caller, routeSet: RouteSet): Backend[] {
  const mayAdmit = ({ gateways, sourceNamespace }: CallerMatch) =>
    gateways || !sourceNamespace || caller.isIn(sourceNamespace);
  const own = <T extends HttpRoute | StreamRoute>(routes: readonly T[]) =>
    routes.filter((it) => it.matches.some(mayAdmit));
  return backendsOf({ ...routeSet, http: own(routeSet.http), tcp: own(routeSet.tcp), tls: own(routeSet.tls) });
}

/** The ports that the caller imports, and those that its imported routes send traffic to. */
function reachablePorts(mesh: Mesh, caller: Caller, owner: Owner): readonly ServicePort[] {
  const { service, ports } = owner;
  const importing = caller.egress.filter((listener) => importsService(caller, listener, service));
  if (importing.some((listener) => !listener.port || listener.anyPort)) return ports;
  const routed = [service, ...aliasesOf(mesh, caller, service.host)].flatMap(({ host }) =>
    mesh.routeSets
      .by(atBackends)
      .get(host)
      .filter((routeSet) => caller.egress.some((listener) => importsRoutes(mesh, caller, listener, routeSet)))
      .flatMap((routeSet) => backendsFor(caller, routeSet))
      .filter((backend) => backend.host === host),
  );
  return ports.filter(
    ({ number }) =>
      importing.some((listener) => listener.port?.number === number) ||
      routed.some((backend) => (backend.port ?? number) === number),
  );
}

export function resolveHost(mesh: Mesh, scope: Scope, host: string): Destination {
  const caller = new Caller(mesh, scope);
  const owner = ownerOf(mesh, caller, host);
  const unregistered = unregisteredSites(mesh, caller, host);
  if (!owner) return { upstreams: [], sites: unregistered, claims: [], asked: [...caller.asked] };
  const rules = rulesFor(mesh, caller, owner.service);
  return {
    upstreams: upstreamsOf(owner, reachablePorts(mesh, caller, owner), rules),
    sites: [...serviceSites(mesh, caller, owner), ...unregistered],
    claims: claimsOf(mesh, caller, owner, rules),
    asked: [...caller.asked],
  };
}

const sharedDestination = derive((mesh: Mesh, host: string, cluster: Scope["cluster"]) =>
  resolveHost(mesh, anyoneIn(cluster), host),
);

/** One host alone, for those who need few. */
export const destinationIn = derive((mesh: Mesh, scope: Scope, host: string): Destination => {
  const shared = scope.sidecar === undefined ? sharedDestination(mesh, host, scope.cluster) : undefined;
  const holds = shared && (isAnyone(scope) || !traitsOf(scope).some((trait) => shared.asked.includes(trait)));
  return holds ? shared : resolveHost(mesh, scope, host);
});

const setOf = (keys: Iterable<string>) => Trie.of(Array.from(keys, (key): Entry<true> => [key, true]));

/** Costs as much as the smaller parts, since it adds them to the largest. */
function union(parts: readonly Trie<true>[]): Trie<true> {
  const [largest = Trie.EMPTY, ...rest] = parts.toSorted((a, b) => b.size - a.size);
  return largest.with(rest.flatMap((part) => part.entries()));
}

const hostsByQuestion = deriveGroups(
  (mesh: Mesh, cluster: Scope["cluster"]) => hostsOf(mesh, anyoneIn(cluster)),
  (mesh, _, host, cluster) =>
    sharedDestination(mesh, host, cluster).asked.map((question): Entry<true> => [question, true]),
);

const hostsThatAsk = derive((mesh: Mesh, question: string, cluster: Scope["cluster"]): Trie<true> => {
  return hostsByQuestion(mesh, cluster).get(question) ?? Trie.EMPTY;
});

/** At least the hosts that one egress entry brings: its services, its routed hosts, and where those lead. */
function importedHosts(mesh: Mesh, scope: Scope, entry: HostImport): string[] {
  const namespace = entry.namespace === "." ? scope.namespace : entry.namespace;
  const byNamespace = namespace !== "*" && isWildcard(entry.host);
  const key = patternKey(entry.host);
  const services = byNamespace
    ? mesh.services.by(inNamespace).get(namespace)
    : mesh.services.by(underPatterns).get(key);
  const routeSets = byNamespace
    ? mesh.routeSets.by(inNamespace).get(namespace)
    : [...mesh.routeSets.by(underRoutedPatterns).get(key), ...mayCover(mesh.routeSets, atRoutedPatterns, entry.host)];
  const caller = new Caller(mesh, scope);
  return [
    ...services.map((service) => service.host).filter((host) => overlaps(entry.host, host)),
    ...routeSets.flatMap((routeSet) => [
      ...atRoutedHosts(routeSet),
      ...atBackends(routeSet).map((host) => concreteHost(mesh, caller, host)),
    ]),
  ];
}

/** The hosts that `scope` must resolve for itself. */
function hostsOf(mesh: Mesh, scope: Scope): Trie<true> {
  if (buildsOnAnyone(scope)) return union(traitsOf(scope).map((trait) => hostsThatAsk(mesh, trait, scope.cluster)));
  if (scope.sidecar === undefined) {
    return union([mesh.services.by(atHost).keys(), mesh.routeSets.by(atRoutedHosts).keys()]);
  }
  const entries = egressOf(mesh, scope).flatMap((listener) => listener.hosts.filter((entry) => !entry.exclude));
  return setOf(entries.flatMap((entry) => importedHosts(mesh, scope, entry)));
}

/** For ANYONE and for a Sidecar's scope, every host. For any other scope, only those where it may differ. */
export const destinations = deriveEach(hostsOf, (mesh, _, host, scope): Entry<ScopedDestination>[] => {
  if (isAnyone(scope)) return [[host, { own: sharedDestination(mesh, host, scope.cluster), shared: undefined }]];
  const shared = buildsOnAnyone(scope) ? sharedDestination(mesh, host, scope.cluster) : undefined;
  return [[host, { own: resolveHost(mesh, scope, host), shared }]];
});
