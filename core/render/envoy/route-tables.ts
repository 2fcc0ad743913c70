import { bracketed } from "../../base/ip.ts";
import { compareText } from "../../base/order.ts";
import { RouteConfigurationSchema, VirtualHostSchema } from "../../gen/envoy/config/route/v3/route_pb.ts";
import { derive } from "../../graph/graph.ts";
import type { Origin } from "../../model/origin.ts";
import type { Resource } from "../../model/resource.ts";
import type { UnknownTraffic } from "../../model/sidecar.ts";
import { type Mesh, meshConfig } from "../../resolve/mesh.ts";
import type { BoundRoute } from "../../resolve/routing.ts";
import type { Site } from "../../resolve/sites.ts";
import { duration, encode, fieldPiece, type Piece, piece, resource } from "../encoding.ts";
import { PASSTHROUGH_CLUSTER, routeTableName } from "./names.ts";
import { envoyRoutes } from "./routes.ts";

/** A site, encoded with all its domains. That piece is used as it is unless another site takes one of them. */
export interface VirtualHost {
  readonly name: string;
  readonly domains: readonly string[];
  readonly routed: boolean;
  readonly piece: Piece;
  readonly routes: Uint8Array;
  readonly origins: readonly Origin[];
}

const defaultRetries = derive((mesh: Mesh) => meshConfig(mesh).defaultRetries);

/** Namespaces mostly differ in a site's domains alone, so its routes are encoded apart. */
const encodedRoutes = derive((mesh: Mesh, routes: readonly BoundRoute[], port: number) =>
  encode(VirtualHostSchema, {
    routes: routes.flatMap((route) => envoyRoutes(route, { port, retries: defaultRetries(mesh) })),
    includeRequestAttemptCount: true,
  }),
);

const hostPiece = (name: string, domains: readonly string[], routes: Uint8Array) =>
  fieldPiece(
    RouteConfigurationSchema.field.virtualHosts,
    encode(VirtualHostSchema, { name, domains: [...domains] }),
    routes,
  );

export const virtualHost = derive((mesh: Mesh, site: Site): VirtualHost => {
  const { domains, routed } = site;
  const name = `${bracketed(site.host)}:${site.port}`;
  const routes = encodedRoutes(mesh, site.routes, site.port);
  const origins = site.routes.flatMap((route) => route.origin ?? []);
  return { name, domains, routed, piece: hostPiece(name, domains, routes), routes, origins };
});

const catchAll = derive((_: Mesh, unknown: UnknownTraffic): Piece => {
  const name = unknown === "allow" ? "allow_any" : "block_all";
  const action =
    unknown === "allow"
      ? { route: { cluster: PASSTHROUGH_CLUSTER, timeout: duration(0), maxGrpcTimeout: duration(0) } }
      : { directResponse: { status: 502 } };
  const routes = [{ name, match: { prefix: "/" }, ...action }];
  return hostPiece(name, ["*"], encode(VirtualHostSchema, { routes, includeRequestAttemptCount: true }));
});

const tableHead = derive((_: Mesh, name: string) =>
  piece(RouteConfigurationSchema, {
    name,
    validateClusters: false,
    maxDirectResponseBodySizeBytes: 1024 * 1024,
    ignorePortInHostMatching: true,
  }),
);

function table(mesh: Mesh, name: string, hosts: readonly Piece[], origins: readonly Origin[]): Resource {
  mesh.encoded.routes++;
  return resource(name, [tableHead(mesh, name), ...hosts], { origins });
}

/** Envoy refuses a table that has a domain twice. A host keeps its own name, and the rest go to whoever is first. */
function withUniqueDomains(hosts: readonly VirtualHost[]): Piece[] {
  const taken = new Set(["*", ...hosts.map((host) => host.domains[0])]);
  const take = (domain: string, at: number) => at === 0 || (!taken.has(domain) && taken.add(domain));
  return hosts
    .toSorted((a, b) => Number(b.routed) - Number(a.routed) || compareText(a.name, b.name))
    .filter((host) => host.domains[0] !== "*")
    .map((host) => {
      const domains = host.domains.filter(take);
      return domains.length === host.domains.length ? host.piece : hostPiece(host.name, domains, host.routes);
    });
}

/** The table of every site on a port. */
export function portTable(mesh: Mesh, name: string, hosts: readonly VirtualHost[], unknown: UnknownTraffic): Resource {
  const last = hosts.find((host) => host.domains[0] === "*")?.piece ?? catchAll(mesh, unknown);
  const origins = hosts.flatMap((host) => host.origins);
  return table(mesh, name, [...withUniqueDomains(hosts), last], origins);
}

/** The table of a listener that knows its service by address, and so takes any Host header. */
export const sniffedTable = derive((mesh: Mesh, site: Site): Resource => {
  const host = virtualHost(mesh, site);
  return table(mesh, routeTableName(site.port, site.host), [host.piece], host.origins);
});
