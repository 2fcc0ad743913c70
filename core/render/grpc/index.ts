import { bracketed, canonicalIp } from "../../base/ip.ts";
import type { Layers, Resource } from "../../model/resource.ts";
import { channelsOf, channelTo, servesMeshTls, siteAt, upstreamAt } from "../../resolve/grpc.ts";
import { anyAddress } from "../../resolve/listeners.ts";
import type { Mesh } from "../../resolve/mesh.ts";
import type { Target } from "../../resolve/upstreams.ts";
import type { View } from "../../resolve/view.ts";
import { assignmentOf, endpointsResource } from "../envoy/endpoints.ts";
import { BLACK_HOLE_CLUSTER } from "../envoy/names.ts";
import { layerOf } from "../layers.ts";
import type { Renderer } from "../renderer.ts";
import { channelListener, channelRoutes } from "./channels.ts";
import { blackHole, grpcCluster } from "./clusters.ts";
import { SERVER_PREFIX, serverListener } from "./servers.ts";

type Type = keyof Renderer;

function targetNamed(name: string): Target | undefined {
  const [, port, subset, host] = /^outbound\|([1-9]\d{0,4})\|([^|]*)\|([^|]+)$/.exec(name) ?? [];
  return host === undefined ? undefined : { host, port: Number(port), subset: subset || undefined };
}

function listenerNamed(mesh: Mesh, { scope, inbound, grpc }: View, name: string): Resource | undefined {
  const serves = name.startsWith(SERVER_PREFIX);
  const [, host, digits] =
    /^\[?([^[\]]{1,255})\]?:(\d{1,5})$/.exec(name.slice(serves ? SERVER_PREFIX.length : 0)) ?? [];
  if (host === undefined) return undefined;
  const port = Number(digits);
  if (!serves) {
    const channel = channelTo(mesh, scope, host, port);
    return channel && channelListener(mesh, name, channel);
  }
  if (!grpc || !canonicalIp(host) || !inbound.ports.some((own) => own.port === port)) return undefined;
  const meshTls = servesMeshTls(inbound.peers, grpc, port);
  return serverListener(mesh, name, { address: host, port, meshTls, policies: inbound.policies.authorization });
}

function find(mesh: Mesh, view: View, type: Type, name: string): Resource | undefined {
  if (type === "listeners") return listenerNamed(mesh, view, name);
  const target = targetNamed(name);
  if (type === "routes") {
    const site = target && siteAt(mesh, view.scope, target);
    return site && channelRoutes(mesh, name, site);
  }
  if (name === BLACK_HOLE_CLUSTER) return blackHole()[type];
  const upstream = target && upstreamAt(mesh, view.scope, target);
  const cluster = upstream && grpcCluster(mesh, upstream);
  if (type === "clusters" || !cluster) return cluster;
  // gRPC refuses endpoints that are names.
  const listed = upstream.resolution === "endpoints" || upstream.resolution === "original";
  const reachable = listed ? upstream : { ...upstream, endpoints: { ...upstream.endpoints, services: [] } };
  const assignment = { ...assignmentOf(reachable, view.dialect, view.vantage), meshTls: undefined };
  return endpointsResource(mesh, assignment, cluster.version);
}

const ASKED_AFTER = { routes: "listeners", clusters: "routes", endpoints: "clusters" } as const;

/** What a client would ask for if it served each of its ports and called every service by its full name. */
function everyName(mesh: Mesh, view: View, type: Type): string[] {
  if (type !== "listeners") return named(mesh, view, ASKED_AFTER[type]).flatMap((resource) => resource.needs);
  const any = bracketed(anyAddress(view.dialect.ipv6));
  return [
    ...channelsOf(mesh, view.scope).map(({ host, port }) => `${bracketed(host)}:${port}`),
    ...view.inbound.ports.map(({ port }) => `${SERVER_PREFIX}${any}:${port}`),
  ];
}

const named = (mesh: Mesh, view: View, type: Type, names: readonly string[] = everyName(mesh, view, type)) =>
  names.flatMap((name) => find(mesh, view, type, name) ?? []);

/** gRPC asks for each resource by name, so an application costs only as much as the services that it calls. */
export const grpcLayers = (mesh: Mesh, view: View, type: Type, names?: readonly string[]): Layers => [
  layerOf(named(mesh, view, type, names)),
];
