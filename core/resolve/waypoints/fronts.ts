/** What a waypoint does with the traffic of one service, as plain data. */
import type { Cidr } from "../../base/ip.ts";
import { sortedSet } from "../../base/order.ts";
import { deriveGroups, type Entry } from "../../graph/each.ts";
import { derive } from "../../graph/graph.ts";
import type { ResourceRef } from "../../model/origin.ts";
import type { ServicePort } from "../../model/service.ts";
import { authorizationFor } from "../authorization.ts";
import { Caller } from "../caller.ts";
import type { Policies } from "../entrances.ts";
import { type Extensions, runningOn } from "../extensions.ts";
import { jwtPoliciesFor } from "../jwt.ts";
import type { Mesh } from "../mesh.ts";
import type { BoundRoute } from "../routing.ts";
import { addressesFor, type Owner } from "../services.ts";
import type { TcpForward } from "../streams.ts";
import { type Observation, observed } from "../telemetry.ts";
import { nameOf, type ServiceName } from "../upstreams.ts";
import { connectionRouteAt, layersOf, requestRoutesAt } from "./routes.ts";
import { scopeAt, servedHosts, servedOwner } from "./served.ts";
import type { Post, WaypointView } from "./view.ts";

/** A sniffed port has both a route for connections and routes for requests. */
export interface FrontPort {
  readonly port: ServicePort;
  readonly connections: TcpForward | undefined;
  readonly requests: readonly BoundRoute[] | undefined;
}

export interface Front {
  readonly service: ServiceName;
  readonly addresses: readonly Cidr[];
  /** Each request names its own server, under the service's wildcard. */
  readonly dynamic: boolean;
  readonly ports: readonly FrontPort[];
}

/** A TLS handshake could name any server at all, so under a wildcard only requests choose one. */
export const servedPorts = ({ service, ports }: Owner): readonly ServicePort[] =>
  service.resolution === "dynamic-dns" ? ports.filter(({ protocol }) => protocol === "http") : ports;

/** `host` is one of `servedHosts`. */
export const frontOf = derive((mesh: Mesh, post: Post, host: string): Front | undefined => {
  const owner = servedOwner(mesh, post, host);
  if (!owner) return undefined;
  return {
    service: nameOf(owner.service),
    addresses: addressesFor(mesh, new Caller(mesh, scopeAt(post)), owner.service),
    dynamic: owner.service.resolution === "dynamic-dns",
    ports: servedPorts(owner).map((port) => {
      const layers = layersOf(port.protocol);
      return {
        port,
        connections: layers.includes("tcp") ? connectionRouteAt(mesh, post, owner, port.number) : undefined,
        requests: layers.includes("http") ? requestRoutesAt(mesh, post, owner, port.number) : undefined,
      };
    }),
  };
});

/** The policies that target a service or its waypoint. */
export interface Treatment {
  readonly policies: Policies;
  readonly telemetry: Observation["server"];
  readonly plugins: readonly string[];
}

/** With no service, for traffic to a workload's own address. */
export function treatmentOf(mesh: Mesh, waypoint: WaypointView, service: ResourceRef | undefined): Treatment {
  const subject = { ...waypoint.subject, service };
  return {
    policies: { authorization: authorizationFor(mesh, subject), jwt: jwtPoliciesFor(mesh, subject) },
    telemetry: observed(mesh, subject, waypoint.observer, "server"),
    plugins: runningOn(mesh, subject, "server"),
  };
}

const servicePlugins = deriveGroups(
  (mesh: Mesh, { post }: WaypointView) => servedHosts(mesh, post),
  (mesh, _, host, { post, subject }) => {
    const service = servedOwner(mesh, post, host)?.service.origin;
    return runningOn(mesh, { ...subject, service }, "server").map((id): Entry<true> => [id, true]);
  },
);

/** The plugins of all a waypoint's chains. */
export const extensionsAt = derive((mesh: Mesh, waypoint: WaypointView): Extensions => {
  const ofServices = servicePlugins(mesh, waypoint).entries();
  const server = sortedSet([...runningOn(mesh, waypoint.subject, "server"), ...ofServices.map(([id]) => id)]);
  return { running: { client: [], server }, ...waypoint.loader };
});
