/** Under `istio.io/ingress-use-waypoint`, a gateway takes a service's waypoint for that service's endpoints. */
import { type Endpoint, type EndpointQuery, endpointsOf } from "./endpoints.ts";
import { HBONE_PORT } from "../model/workload.ts";
import { atHost, inNamespace } from "./indexes.ts";
import type { Mesh } from "./mesh.ts";
import type { Upstream } from "./upstreams.ts";
import { serviceBinding, type Waypoint } from "./waypoints/binding.ts";

export interface Detour {
  /** The service's own address and port, for which the waypoint is asked. */
  readonly address: string;
  readonly port: number;
  /** With a canary, each has a percentage of the traffic. */
  readonly waypoints: readonly { readonly query: EndpointQuery; readonly share?: number }[];
}

function queryFor(mesh: Mesh, { namespace, address }: Waypoint): EndpointQuery {
  const services =
    "host" in address
      ? mesh.services.by(atHost).get(address.host)
      : mesh.services
          .by(inNamespace)
          .get(namespace)
          .filter(({ addresses }) => addresses.some((it) => it.address === address.ip));
  const own = services.filter(({ origin }) => origin.namespace === namespace && !origin.cluster);
  return { services: own.map(({ id }) => id), port: HBONE_PORT, labels: {} };
}

/** A waypoint knows a service by its address. As in istiod, it is asked even for one without any, and refuses. */
export function detourOf(mesh: Mesh, { endpoints, port }: Upstream): Detour | undefined {
  const service = mesh.services.get(endpoints.services[0]!);
  if (!service) return undefined;
  const { waypoint, canary, ingress } = serviceBinding(mesh, service);
  const [vip] = [...service.addresses, ...(service.allocated ?? [])];
  if (!waypoint || !ingress) return undefined;
  const query = queryFor(mesh, waypoint);
  const waypoints = canary
    ? [
        { query, share: 100 - canary.weight },
        { query: queryFor(mesh, canary.waypoint), share: canary.weight },
      ]
    : [{ query }];
  return {
    address: vip?.address ?? "0.0.0.0",
    port,
    waypoints: waypoints.filter((it) => !("share" in it) || it.share !== 0),
  };
}

/** Keeps a share exact enough when it is divided among replicas. */
const SCALE = 10_000;

/** With none, the gateway answers 503 rather than go around the waypoint's policies. */
export const waypointEndpoints = (mesh: Mesh, { waypoints }: Detour): Endpoint[] =>
  waypoints.flatMap(({ query, share }) => {
    const replicas = endpointsOf(mesh, query);
    return share
      ? replicas.map((it) => ({ ...it, weight: Math.floor((share * SCALE) / replicas.length) || 1 }))
      : replicas;
  });
