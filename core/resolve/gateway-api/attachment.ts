/** Where a route's parentRefs attach it. */
import { covers, overlaps } from "../../base/hosts.ts";
import { derive } from "../../graph/graph.ts";
import type { ApiRoute, Flaw, NamespaceFilter, ParentReference } from "../../model/gateway-api.ts";
import { API_GATEWAY } from "../../model/origin.ts";
import type { Service } from "../../model/service.ts";
import type { Mesh } from "../mesh.ts";
import { wishedWaypoint } from "../waypoints/binding-labels.ts";
import { roleOf } from "./classes.ts";
import { listenersOf } from "./listeners.ts";
import { admits, gatewayAt, hostsOf, idOf, isServiceType, LISTENER_SET, servicesAt, typeOf } from "./references.ts";

/** All that a route depends on of a listener, so that a new certificate or sibling translates no route again. */
interface Socket {
  readonly id: string;
  readonly name: string;
  readonly section: string;
  readonly port: number;
  readonly hostname: string;
  readonly namespaces: NamespaceFilter;
  readonly kinds: readonly string[];
}

const socketsOf = derive((mesh: Mesh, ownerId: string): Socket[] =>
  listenersOf(mesh, ownerId)
    .filter(({ conflict }) => !conflict)
    .map(({ id, name, kinds, listener: { name: section, port, hostname, namespaces } }) => ({
      id,
      name,
      section,
      port,
      hostname,
      namespaces,
      kinds: kinds.map(({ kind }) => kind),
    })),
);

export type Place =
  | { readonly type: "listener"; readonly id: string; readonly gateway: string; readonly hosts: readonly string[] }
  | { readonly type: "mesh"; readonly namespace: string; readonly port?: number; readonly hosts: readonly string[] };

export type Attachment =
  | { readonly type: "attached"; readonly places: readonly Place[] }
  | { readonly type: "refused"; readonly flaw: Flaw }
  /** It gets no status: the parent is another controller's, or nothing says whose it would be. */
  | { readonly type: "elsewhere"; readonly flaw?: Flaw };

const refused = (reason: string, message: string): Attachment => ({ type: "refused", flaw: { reason, message } });

/** istiod narrows a TLSRoute's hosts to the listener's before it names them, and no other kind's. */
function hostsOn({ carries, hostnames }: ApiRoute, { hostname }: Socket): string[] {
  const hosts = hostnames.filter((host) => overlaps(host, hostname));
  return carries === "tls" ? [...new Set(hosts.map((host) => (covers(host, hostname) ? hostname : host)))] : hosts;
}

function attachToListeners(mesh: Mesh, route: ApiRoute, parent: ParentReference): Attachment {
  const { origin } = route;
  const { namespace = origin.namespace, sectionName, port } = parent;
  const subject = `${parent.kind} ${namespace}/${parent.name}`;
  const named = socketsOf(mesh, idOf(parent, origin)).filter(
    (it) => it.section === (sectionName ?? it.section) && it.port === (port ?? it.port),
  );
  if (named.length === 0) {
    const which = `${sectionName ? ` named ${sectionName}` : ""}${port ? ` on port ${port}` : ""}`;
    return refused("NoMatchingParent", `${subject} serves no listener${which}`);
  }
  const hosting = named.filter((it) => hostsOn(route, it).length > 0);
  if (hosting.length === 0)
    return refused("NoMatchingListenerHostname", `no listener of ${subject} has such a hostname`);
  const allowing = hosting.filter(
    (it) => it.kinds.includes(origin.kind) && admits(mesh, it.namespaces, namespace, origin.namespace),
  );
  if (allowing.length === 0) {
    return refused(
      "NotAllowedByListeners",
      `${subject} allows no ${origin.kind} of namespace ${origin.namespace} there`,
    );
  }
  const places = allowing.map((it): Place => ({
    type: "listener",
    id: it.id,
    gateway: `${namespace}/${it.name}`,
    hosts: hostsOn(route, it),
  }));
  return { type: "attached", places };
}

/** The routes of a service are the business of whoever runs its waypoint. */
function hasForeignWaypoint(mesh: Mesh, service: Service): boolean {
  const wish = wishedWaypoint(mesh, service);
  const waypoint = wish && mesh.apiGateways.get(wish.id);
  return waypoint !== undefined && roleOf(mesh, waypoint) === "foreign";
}

function attachToService(mesh: Mesh, { origin }: ApiRoute, parent: ParentReference): Attachment {
  const { namespace = origin.namespace, port } = parent;
  const services = servicesAt(mesh, parent, origin);
  if (!services[0]) return refused("NoMatchingParent", `${parent.kind} ${namespace}/${parent.name} does not exist`);
  if (hasForeignWaypoint(mesh, services[0])) return { type: "elsewhere" };
  return { type: "attached", places: [{ type: "mesh", namespace, port, hosts: hostsOf(services) }] };
}

/** Whether a Gateway or ListenerSet is Luff's, apart from the rest of it, which changes more often. */
const standingOf = derive((mesh: Mesh, id: string): "ours" | "waypoint" | "theirs" | "missing" => {
  const set = mesh.listenerSets.get(id);
  const gateway = set ? gatewayAt(mesh, set.parent, set.origin) : mesh.apiGateways.get(id);
  if (!gateway) return set ? "theirs" : "missing";
  const role = roleOf(mesh, gateway);
  return role === "ingress" ? "ours" : role === "waypoint" && !set ? role : "theirs";
});

export const isOurs = (mesh: Mesh, id: string): boolean => standingOf(mesh, id) === "ours";

export function attachmentOf(mesh: Mesh, route: ApiRoute, parent: ParentReference): Attachment {
  if (isServiceType(parent)) return attachToService(mesh, route, parent);
  const missing = (message: string): Attachment => ({
    type: "elsewhere",
    flaw: { reason: "NoMatchingParent", message },
  });
  if (parent.kind === "Service" && typeOf({ ...parent, kind: "Gateway" }) === API_GATEWAY) {
    return missing('a Service needs group: ""');
  }
  if (typeOf(parent) !== API_GATEWAY && typeOf(parent) !== LISTENER_SET) return { type: "elsewhere" };
  const standing = standingOf(mesh, idOf(parent, route.origin));
  if (standing === "ours") return attachToListeners(mesh, route, parent);
  if (standing === "theirs") return { type: "elsewhere" };
  if (standing === "waypoint") return missing("a waypoint takes no routes of its own; name a Service that uses it");
  return missing(`${parent.kind} ${parent.namespace ?? route.origin.namespace}/${parent.name} does not exist`);
}
