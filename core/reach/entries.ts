/** The ways into the mesh: each route of a gateway, by where it leads. */
import { covers } from "../base/hosts.ts";
import { groupBy, uniqueBy } from "../base/order.ts";
import { nameOf } from "../explain/stations.ts";
import { gatewayKey, type Server } from "../model/gateway.ts";
import type { HttpRoute, RouteSet, StreamRoute } from "../model/route.ts";
import type { Subject } from "../resolve/attachment.ts";
import { gatewaysOf } from "../resolve/gateways/selection.ts";
import type { Mesh } from "../resolve/mesh.ts";
import { isStandIn } from "../resolve/stand-ins.ts";
import type { Member, Replicas } from "./cast.ts";

export interface Entry {
  readonly gateway: Member;
  /** As policies attach to it. */
  readonly subject: Subject;
  readonly server: Server;
  /** That a client asks for. It may be a wildcard. */
  readonly host: string;
  readonly routeSet: RouteSet;
  readonly route: HttpRoute | StreamRoute;
  readonly backend: string;
}

export const backendsOf = (route: HttpRoute | StreamRoute): string[] => {
  const forward = "action" in route ? route.action : route;
  return "backends" in forward ? [...new Set(forward.backends.map(({ host }) => host))] : [];
};

function hostsAt({ hosts }: Server, routeSet: RouteSet): string[] {
  return hosts
    .filter(({ namespace }) => namespace === "*" || namespace === routeSet.origin.namespace)
    .flatMap(({ host }) => routeSet.hosts.flatMap((own) => (covers(host, own) ? own : covers(own, host) ? host : [])));
}

function memberOf({ all: [workload] }: Replicas): Member {
  const { origin, workloadName: name } = workload;
  const { namespace } = origin;
  const place = { id: `gateway/${namespace}/${name}`, kind: "gateway", namespace, name } as const;
  const written = isStandIn(workload) ? undefined : origin;
  return { ...place, origin: written, ports: [], workloads: [nameOf(workload)], dataPlanes: ["gateway"], replicas: [] };
}

export function entriesOf(mesh: Mesh, proxies: readonly Replicas[]): Entry[] {
  const routers = proxies.filter(({ placed }) => placed.proxy.role === "router");
  const runs = routers.flatMap((runner) => gatewaysOf(mesh, runner.placed).map(({ id }) => ({ id, runner })));
  const runners = groupBy(runs, ({ id }) => id);
  const attached = mesh.routeSets.rows().flatMap((routeSet) => routeSet.gateways.map((name) => ({ name, routeSet })));
  const routeSets = groupBy(attached, ({ name }) => name);

  return mesh.gateways.rows().flatMap((gateway) => {
    const own = runners.get(gateway.id) ?? [];
    const members = own.map(({ runner }) => ({ gateway: memberOf(runner), subject: runner.placed }));
    const routed = (routeSets.get(gatewayKey(gateway)) ?? []).flatMap(({ routeSet }) =>
      gateway.servers.flatMap((server) => {
        const routes = server.type === "http" ? routeSet.http : [...routeSet.tcp, ...routeSet.tls];
        return hostsAt(server, routeSet).flatMap((host) =>
          routes.flatMap((route) => backendsOf(route).map((backend) => ({ server, host, routeSet, route, backend }))),
        );
      }),
    );
    return uniqueBy(members, (it) => it.gateway.id).flatMap((member) => routed.map((it) => ({ ...it, ...member })));
  });
}
