// Where ztunnel sends a connection. It knows IPv4 and one network, and has no preference for any locality.
import assert from "node:assert/strict";
import { randomInt } from "node:crypto";
import {
  type GatewayAddress,
  LoadBalancing_HealthPolicy,
  LoadBalancing_Mode,
  type Service,
  TunnelProtocol,
  type Workload,
  WorkloadStatus,
} from "../../../../core/gen/istio/workload/workload_pb.ts";
import { services, workloads } from "./feed.ts";

export const HBONE_PORT = 15008;

export interface Target {
  readonly host: string;
  readonly port: number;
}

export interface Hop extends Target {
  /** Absent, the connection is plain TCP. `peers` are the identities that the far end may have. */
  readonly tunnel?: { readonly authority: string; readonly peers: readonly string[] };
}

interface Upstream extends Target {
  readonly workload: Workload;
  readonly peers: readonly string[];
}

const dotted = (address: Uint8Array) => address.join(".");

export const spiffeIdOf = ({ trustDomain, namespace, serviceAccount }: Workload): string =>
  `spiffe://${trustDomain || "cluster.local"}/ns/${namespace}/sa/${serviceAccount || "default"}`;

const serviceAt = (host: string) => services().find((it) => it.addresses.some((at) => dotted(at.address) === host));

const workloadAt = (host: string) => workloads().find(({ addresses }) => addresses.map(dotted).includes(host));

function endpointOf(service: Service, servicePort: number): Upstream {
  const find = (ports: Service["ports"]) => ports.find((it) => it.servicePort === servicePort);
  const declared = find(service.ports) ?? assert.fail(`${service.hostname} has no port ${servicePort}`);
  const takesAll = service.loadBalancing?.healthPolicy === LoadBalancing_HealthPolicy.ALLOW_ALL;
  const endpoints = workloads().flatMap((workload) => {
    const member = workload.services[`${service.namespace}/${service.hostname}`];
    const port = member && (find(member.ports)?.targetPort || declared.targetPort);
    const [address] = workload.addresses;
    if (!port || !address || !(takesAll || workload.status === WorkloadStatus.HEALTHY)) return [];
    return { host: dotted(address), port, workload, peers: [spiffeIdOf(workload), ...service.subjectAltNames] };
  });
  assert.ok(endpoints.length > 0, `${service.hostname} has no healthy endpoint`);
  return endpoints[randomInt(endpoints.length)]!;
}

function upstreamAt({ host, port }: Target): Upstream | undefined {
  const service = serviceAt(host);
  if (service) {
    return service.loadBalancing?.mode === LoadBalancing_Mode.PASSTHROUGH ? undefined : endpointOf(service, port);
  }
  const workload = workloadAt(host);
  return workload && { host, port, workload, peers: [spiffeIdOf(workload)] };
}

function throughWaypoint({ hostname: name, address, hboneMtlsPort }: GatewayAddress, target: Target): Hop {
  const service = services().find((it) => it.hostname === name?.hostname && it.namespace === name.namespace);
  const byAddress = address && upstreamAt({ host: dotted(address.address), port: hboneMtlsPort });
  const upstream = service ? endpointOf(service, hboneMtlsPort) : byAddress;
  const { host, port, peers } = upstream ?? assert.fail("the waypoint is unknown");
  return { host, port, tunnel: { authority: `${target.host}:${target.port}`, peers } };
}

/**
 * Throws if there is nowhere to send it. What is sent to a Service never goes to a workload's own waypoint, and an
 * address that a workload has too never leads to the service's.
 */
export function hopTo(target: Target): Hop {
  const { waypoint } = workloadAt(target.host) ?? serviceAt(target.host) ?? {};
  if (waypoint) return throughWaypoint(waypoint, target);
  const upstream = upstreamAt(target);
  if (!upstream) return target;
  const { host, port, workload, peers } = upstream;
  if (workload.tunnelProtocol !== TunnelProtocol.HBONE) return { host, port };
  return { host, port: HBONE_PORT, tunnel: { authority: `${host}:${port}`, peers } };
}
