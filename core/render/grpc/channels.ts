import { bracketed } from "../../base/ip.ts";
import { ListenerSchema } from "../../gen/envoy/config/listener/v3/listener_pb.ts";
import { RouteConfigurationSchema } from "../../gen/envoy/config/route/v3/route_pb.ts";
import { HTTPFaultSchema } from "../../gen/envoy/extensions/filters/http/fault/v3/fault_pb.ts";
import { RouterSchema } from "../../gen/envoy/extensions/filters/http/router/v3/router_pb.ts";
import { HttpConnectionManagerSchema } from "../../gen/envoy/extensions/filters/network/http_connection_manager/v3/http_connection_manager_pb.ts";
import { derive } from "../../graph/graph.ts";
import type { Resource } from "../../model/resource.ts";
import type { HttpMatch } from "../../model/route.ts";
import type { Channel } from "../../resolve/grpc.ts";
import { type Mesh, meshConfig } from "../../resolve/mesh.ts";
import type { BoundRoute } from "../../resolve/routing.ts";
import type { Site } from "../../resolve/sites.ts";
import { extension, once, pack, piece, resource } from "../encoding.ts";
import { BLACK_HOLE_CLUSTER, outboundClusterName, socketAddress } from "../envoy/names.ts";
import { envoyRoutes, FAULT_FILTER } from "../envoy/routes.ts";
import { FROM_STREAM } from "./clusters.ts";

export const router = once(() => extension("envoy.filters.http.router", RouterSchema, {}));

/** What a client asks for by its channel's target. Its route table is named like the service's cluster. */
export const channelListener = derive((mesh: Mesh, name: string, channel: Channel): Resource => {
  mesh.encoded.listeners++;
  const routeConfigName = outboundClusterName(channel);
  const apiListener = pack(HttpConnectionManagerSchema, {
    httpFilters: [extension(FAULT_FILTER, HTTPFaultSchema, {}), router()],
    rds: { configSource: FROM_STREAM, routeConfigName },
  });
  const address = socketAddress(channel.address ?? "0.0.0.0", channel.port);
  const listener = piece(ListenerSchema, { name, address, apiListener: { apiListener } });
  return resource(name, [listener], { needs: [routeConfigName] });
});

function withoutSegments(match: HttpMatch): HttpMatch[] {
  if (match.path?.type !== "segments") return [match];
  const { value } = match.path;
  return [
    { ...match, path: { type: "exact", value } },
    { ...match, path: { type: "prefix", value: `${value}/` } },
  ];
}

/** gRPC refuses a whole table for a segment prefix, a CORS policy or an answer of the proxy's own. */
function grpcRoutes(mesh: Mesh, route: BoundRoute, port: number): ReturnType<typeof envoyRoutes> {
  const plain = { ...route, matches: route.matches.flatMap(withoutSegments), cors: undefined };
  return envoyRoutes(plain, { port, retries: meshConfig(mesh).defaultRetries }).map((fields) => {
    if (!fields.route) return { name: fields.name, match: fields.match, route: { cluster: BLACK_HOLE_CLUSTER } };
    // gRPC reads a deadline from this field alone.
    const deadline = { maxGrpcTimeout: undefined, maxStreamDuration: { maxStreamDuration: fields.route.timeout } };
    if (route.origin) Object.assign(fields.route, deadline);
    return fields;
  });
}

/** It needs its clusters, since gRPC asks only for those that its routes name. */
export const channelRoutes = derive((mesh: Mesh, name: string, site: Site): Resource => {
  mesh.encoded.routes++;
  const { host, port } = site;
  const virtualHost = {
    name: `${bracketed(host)}:${port}`,
    domains: site.domains.flatMap((domain) => [domain, `${domain}:${port}`]),
    routes: site.routes.flatMap((route) => grpcRoutes(mesh, route, port)),
    includeRequestAttemptCount: true,
  };
  return resource(name, [piece(RouteConfigurationSchema, { name, virtualHosts: [virtualHost] })], {
    needs: site.routes.flatMap((route) =>
      route.action.type === "forward" ? route.backends.map(outboundClusterName) : BLACK_HOLE_CLUSTER,
    ),
    origins: site.routes.flatMap((route) => route.origin ?? []),
  });
});
