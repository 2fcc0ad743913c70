import { derive } from "../graph/graph.ts";
import type { ListenerOptions, Proxy, Role } from "../model/proxy.ts";
import { authorizerUpstreams } from "./authorization-providers.ts";
import { authorizationFor } from "./authorization.ts";
import type { Scope } from "./caller.ts";
import { type Dialect, dialectOf } from "./dialect.ts";
import { type Extensions, extensionsFor } from "./extensions.ts";
import { gatewayFor, type GatewayView } from "./gateways/view.ts";
import { grpcFor, type GrpcView } from "./grpc.ts";
import type { Mesh } from "./mesh.ts";
import { type Patches, patchesFor } from "./patches.ts";
import { place } from "./placement.ts";
import { scopeOf } from "./scope.ts";
import { senderView, type SenderView } from "./sender.ts";
import { sidecarView, type SidecarView } from "./sidecars.ts";
import { collectorUpstreams, type Observation, telemetryFor } from "./telemetry.ts";
import type { Upstream } from "./upstreams.ts";
import { waypointFor, type WaypointView } from "./waypoints/view.ts";

/** All that rendering may know of a proxy. It has no name or address, so replicas of a workload share one. */
export interface View extends SidecarView, SenderView {
  readonly role: Role;
  readonly scope: Scope;
  readonly dialect: Dialect;
  readonly listeners: ListenerOptions;
  /** What its own filters call, such as an authorizer. Neither a Sidecar nor `exportTo` takes these away. */
  readonly providers: readonly Upstream[];
  readonly gateway: GatewayView | undefined;
  readonly grpc: GrpcView | undefined;
  readonly waypoint: WaypointView | undefined;
  readonly telemetry: Observation;
  readonly extensions: Extensions | undefined;
  readonly patches: Patches;
}

export const viewOf = derive((mesh: Mesh, proxy: Proxy): View => {
  const placed = place(mesh, proxy);
  const scope = scopeOf(mesh, placed);
  const telemetry = telemetryFor(mesh, placed);
  return {
    ...sidecarView(mesh, placed),
    ...senderView(mesh, placed),
    role: proxy.role,
    scope,
    dialect: dialectOf(mesh, placed),
    listeners: proxy.listeners,
    providers: [
      ...authorizerUpstreams(mesh, scope, authorizationFor(mesh, placed)),
      ...collectorUpstreams(mesh, scope, telemetry),
    ],
    gateway: proxy.role === "router" ? gatewayFor(mesh, placed) : undefined,
    grpc: proxy.role === "grpc" ? grpcFor(placed) : undefined,
    waypoint: proxy.role === "waypoint" ? waypointFor(mesh, placed) : undefined,
    telemetry,
    extensions: extensionsFor(mesh, placed),
    patches: patchesFor(mesh, placed),
  };
});
