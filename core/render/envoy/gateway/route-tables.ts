import { bracketed } from "../../../base/ip.ts";
import { compareText } from "../../../base/order.ts";
import {
  VirtualHost_TlsRequirementType as TlsRequirement,
  VirtualHostSchema,
} from "../../../gen/envoy/config/route/v3/route_pb.ts";
import { deriveEach, deriveGroups, type Entry } from "../../../graph/each.ts";
import { derive } from "../../../graph/graph.ts";
import type { Origin } from "../../../model/origin.ts";
import type { Layers, Resource } from "../../../model/resource.ts";
import type { Entryway } from "../../../resolve/gateways/attachments.ts";
import { byHost, routesOf, sitesByRoutes, tablesAt } from "../../../resolve/gateways/sites.ts";
import type { Mesh } from "../../../resolve/mesh.ts";
import { encode, type Piece } from "../../encoding.ts";
import { defaultRetries, hostPiece, type Marks, table } from "../route-tables.ts";
import { envoyRoutes } from "../routes.ts";

interface EncodedHost {
  readonly name: string;
  readonly piece: Piece;
  readonly origins: readonly Origin[];
}

const hostsByTable = deriveGroups(
  (mesh: Mesh, way: Entryway, _marks: Marks) => sitesByRoutes(mesh, way),
  (mesh, group, _key, { scope }, marks): Entry<EncodedHost>[] => {
    const sites = group.values().toSorted(byHost);
    const { table: tableName, host, port, tls, redirects, routings } = sites[0]!;
    const routes = routesOf(mesh, scope, routings);
    // Past a redirect, only requests that a load balancer took over TLS reach the routes.
    const options = { port, tls: tls || redirects, retries: defaultRetries(mesh), forwardedHost: marks.forwardedHost };
    const rest = encode(VirtualHostSchema, {
      routes: routes.flatMap((route) => envoyRoutes(route, options)),
      requireTls: redirects ? TlsRequirement.ALL : undefined,
      includeRequestAttemptCount: marks.attemptCount ?? true,
    });
    const name = `${bracketed(host)}:${port}`;
    const domains = sites.map((site) => bracketed(site.host));
    const origins = routes.flatMap((route) => route.origin ?? []);
    return [[tableName, { name, piece: hostPiece(name, domains, rest), origins }]];
  },
);

const hostsIn = derive((mesh: Mesh, way: Entryway, marks: Marks, name: string) =>
  hostsByTable(mesh, way, marks).get(name),
);

const blackHole = (port: number) => hostPiece(`blackhole:${port}`, ["*"], new Uint8Array());

const tables = deriveEach(
  (mesh: Mesh, { binder }: Entryway, _marks: Marks) => tablesAt(mesh, binder),
  (mesh, port, name, way, marks): Entry<Resource>[] => {
    const hosts = (hostsIn(mesh, way, marks, name)?.values() ?? []).toSorted((a, b) => compareText(a.name, b.name));
    const pieces = hosts.length > 0 ? hosts.map(({ piece }) => piece) : [blackHole(port)];
    const origins = hosts.flatMap((host) => host.origins);
    return [[name, table(mesh, name, pieces, origins)]];
  },
);

export const gatewayTables = derive((mesh: Mesh, way: Entryway, marks: Marks): Layers => [tables(mesh, way, marks)]);
