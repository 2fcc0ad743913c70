/** A route as route sets, and its status. */
import { overlaps } from "../../base/hosts.ts";
import { compareText, uniqueBy } from "../../base/order.ts";
import { derive } from "../../graph/graph.ts";
import { GATEWAY_CONTROLLER, type ParentStatus } from "../../model/gateway-api-status.ts";
import type { ApiRoute, Flaw } from "../../model/gateway-api.ts";
import { ANY_CONNECTION, type RouteSet } from "../../model/route.ts";
import type { Mesh } from "../mesh.ts";
import { attachmentOf, type Place } from "./attachment.ts";
import { GENERATED, isServiceType } from "./references.ts";
import { at, condition, present, type Report } from "./reports.ts";
import { type Rules, rulesOf } from "./rules.ts";
import { resolvedWaypoints } from "./waypoints.ts";

function routesAt(
  route: ApiRoute,
  { http, streams }: Rules,
  place: Place,
  host: string,
): Pick<RouteSet, "http" | "tcp" | "tls"> {
  const port = place.type === "mesh" ? place.port : undefined;
  const { origin, carries, hostnames } = route;
  const byParent = place.type === "listener" || hostnames[0] === "*";
  const names = byParent ? [host] : hostnames.filter((name) => hostnames.length === 1 || overlaps(name, host));
  const matches = [{ ...ANY_CONNECTION, port, ...(carries === "tls" && { serverNames: names }) }];
  const connections = streams.map((backends, index) => ({
    origin: { ...origin, field: `spec.rules[${index}]` },
    matches,
    backends,
  }));
  return {
    http: port ? http.map((it) => ({ ...it, matches: it.matches.map((match) => ({ ...match, port })) })) : http,
    tcp: carries === "tcp" ? connections : [],
    tls: carries === "tls" && names.length > 0 ? connections : [],
  };
}

const gatewayOf = (place: Place) => (place.type === "mesh" ? "mesh" : place.gateway);

/** istiod names what it merges by where it applies, and counts off the rest. */
function generatedName({ origin, carries }: ApiRoute, place: Place, host: string, index: number): string {
  if (carries !== "requests") return `${origin.name}~${carries}~${index}~${GENERATED}`;
  const where = place.type === "mesh" ? [origin.namespace, place.port ?? []].flat() : place.gateway.split("/");
  return [...where, host].join("~");
}

function routeSetsOf(route: ApiRoute, places: readonly Place[], rulesIn: (inMesh: boolean) => Rules): RouteSet[] {
  const { origin, created } = route;
  const sites = places
    .toSorted((a, b) => compareText(gatewayOf(a), gatewayOf(b)))
    .flatMap((place) => {
      const where = place.type === "mesh" ? `${place.namespace}:${place.port ?? ""}` : place.gateway;
      return place.hosts.map((host) => ({ id: `${route.id}/${where}/${host}`, place, host }));
    });
  return uniqueBy(sites, ({ id }) => id)
    .map(({ id, place, host }, index): RouteSet => ({
      id,
      origin,
      created,
      knownAs: generatedName(route, place, host, index),
      hosts: [host],
      gateways: [gatewayOf(place)],
      merges: true,
      // A route for another namespace's service is a consumer's, and steers only its own namespace.
      exportTo: [place.type === "mesh" && place.namespace !== origin.namespace ? "." : "*"],
      ...routesAt(route, rulesIn(place.type === "mesh"), place, host),
    }))
    .filter(({ http, tcp, tls }) => http.length + tcp.length + tls.length > 0);
}

export interface SettledRoute {
  readonly routeSets: readonly RouteSet[];
  /** The ids of the listeners that it is attached to. */
  readonly listeners: readonly string[];
  readonly report: Report;
}

export const settledRoute = derive((mesh: Mesh, id: string): SettledRoute | undefined => {
  const route = mesh.apiRoutes.get(id);
  if (!route) return undefined;
  const known = new Map<boolean, Rules>();
  const rulesIn = (inMesh: boolean) =>
    known.get(inMesh) ?? known.set(inMesh, rulesOf(mesh, route, inMesh)).get(inMesh)!;

  const places: Place[] = [];
  const parents: ParentStatus[] = [];
  const flaws: Flaw[] = [];
  route.parents.forEach((parentRef, index) => {
    const attachment = attachmentOf(mesh, route, parentRef);
    const refusal = attachment.type === "attached" ? undefined : attachment.flaw;
    flaws.push(...present(at(`spec.parentRefs[${index}]`, refusal)));
    if (attachment.type === "elsewhere") return;
    const [flaw] = rulesIn(isServiceType(parentRef)).flaws;
    const unusable = flaw?.reason === "UnsupportedValue" ? flaw : undefined;
    if (attachment.type === "attached" && !unusable) places.push(...attachment.places);
    const waypoints = resolvedWaypoints(mesh, route, parentRef);
    flaws.push(...present(at(`spec.parentRefs[${index}]`, waypoints.flaw)));
    const conditions = [
      condition(route, "Accepted", refusal ?? unusable),
      condition(route, "ResolvedRefs", unusable ? undefined : flaw),
      ...waypoints.conditions,
    ];
    parents.push({ parentRef, controllerName: GATEWAY_CONTROLLER, conditions });
  });
  return {
    routeSets: routeSetsOf(route, places, rulesIn),
    listeners: [...new Set(places.flatMap((place) => (place.type === "listener" ? place.id : [])))],
    report: { status: { parents }, flaws: [...flaws, ...[...known.values()].flatMap((rules) => rules.flaws)] },
  };
});
