import { compareText, groupBy, uniqueBy } from "../base/order.ts";
import { byAge, fromCluster, type Origin } from "../model/origin.ts";
import type { Protocol, Service, ServicePort, Slice } from "../model/service.ts";
import type { LocalEndpoint } from "../model/sidecar.ts";
import type { ConnectionPool, RetryBudget } from "../model/traffic-policy.ts";
import type { Caller } from "./caller.ts";
import { targetPort } from "./endpoints.ts";
import { atHost, selecting } from "./indexes.ts";
import { type Mesh, meshConfig } from "./mesh.ts";
import type { Placed } from "./placement.ts";
import { policyFor, rulesFor } from "./rules.ts";
import { nameOf, type ServiceName } from "./upstreams.ts";

/** A port on which a workload serves. Of several services that target it, the oldest decides the protocol. */
export interface InboundPort extends Pick<ServicePort, "variant"> {
  readonly port: number;
  readonly protocol: Protocol;
  readonly servicePort: number;
  readonly portName: string;
  /** Empty only for a Sidecar's port that no service targets. */
  readonly services: readonly ServiceName[];
  readonly connectionPool: ConnectionPool | undefined;
  readonly retryBudget: RetryBudget | undefined;
  readonly rules: readonly Origin[];
  readonly cited?: Origin | undefined;
  /** Absent, a connection is delivered where it was sent. */
  readonly endpoint?: LocalEndpoint | undefined;
  readonly ingress?: Ingress;
}

/** What a port has when a Sidecar declares it. */
export interface Ingress {
  readonly origin: Origin;
  readonly address: string;
  /** It has a listener and a socket of its own, since its traffic is not captured. */
  readonly binds: boolean;
}

/** Telemetry names a Sidecar where it has no service to name. */
export const standIn = (origin: Origin): ServiceName => ({
  host: `${origin.name}.${origin.namespace}`,
  name: origin.name,
  origin,
});

export interface Served {
  readonly service: Service;
  readonly port: ServicePort;
  readonly target: number;
}

const targeted = (service: Service, targetOf: (port: ServicePort) => number | undefined): Served[] =>
  service.ports.flatMap((port) => {
    const target = targetOf(port);
    return target === undefined ? [] : { service, port, target };
  });

const atInlineAddresses = (service: Service) => service.workloads.flatMap((workload) => workload.addresses);
const atSliceAddresses = (slice: Slice) => slice.endpoints.map(({ address }) => `${slice.origin.namespace}/${address}`);

function bySelector(mesh: Mesh, { namespace, labels, workload, cluster }: Placed): Served[] {
  const services = selecting(mesh.services, namespace, labels);
  return (workload?.type === "entry" ? services : services.filter(fromCluster(cluster))).flatMap((service) =>
    targeted(service, (port) => targetPort(service, port, workload)),
  );
}

/** A proxy may claim any address, so it learns only of entries that its namespace may see. */
function byListedAddress(mesh: Mesh, caller: Caller, address: string): Served[] {
  return mesh.services
    .by(atInlineAddresses)
    .get(address)
    .filter(
      (service) => caller.isIn(service.origin.namespace) || caller.sees(service, meshConfig(mesh).serviceExportTo),
    )
    .flatMap((service) => {
      const workload = service.workloads.find(({ addresses }) => addresses.includes(address));
      return targeted(service, (port) => targetPort(service, port, workload));
    });
}

function bySlice(mesh: Mesh, { namespace, cluster }: Placed, address: string): Served[] {
  return mesh.slices
    .by(atSliceAddresses)
    .get(`${namespace}/${address}`)
    .filter(fromCluster(cluster))
    .flatMap((slice) =>
      mesh.services
        .by(atHost)
        .get(`${slice.service}.${namespace}.svc.${mesh.settings.domainSuffix}`)
        .filter((service) => service.registry === "kubernetes" && service.origin.cluster === cluster)
        .flatMap((service) => targeted(service, (port) => slice.ports.find(({ name }) => name === port.name)?.number)),
    );
}

/** The service ports that lead to a workload, those of the oldest service first. istiod breaks ties here by host. */
export function servedBy(mesh: Mesh, placed: Placed, caller: Caller): Served[] {
  const selected = bySelector(mesh, placed);
  // Slices change with every rollout, so only a workload that no selector accounts for depends on them.
  const sliced = selected.length > 0 ? [] : placed.addresses.flatMap((it) => bySlice(mesh, placed, it));
  return [...selected, ...sliced, ...placed.addresses.flatMap((address) => byListedAddress(mesh, caller, address))]
    .filter(({ service }) => service.resolution !== "alias")
    .toSorted(({ service: a }, { service: b }) => a.created - b.created || compareText(a.host, b.host) || byAge(a, b));
}

export function inboundPorts(mesh: Mesh, placed: Placed, caller: Caller, pool?: ConnectionPool): InboundPort[] {
  return Array.from(
    groupBy(servedBy(mesh, placed, caller), ({ target }) => target),
    ([target, all]): InboundPort => {
      const [{ service, port }] = all;
      const rules = rulesFor(mesh, caller, service);
      const { connectionPool, retryBudget } = policyFor(rules, port.number, undefined);
      const peers = all.filter((other) => other.port.number === port.number && !service.external);
      return {
        port: target,
        protocol: port.protocol,
        variant: port.variant,
        servicePort: port.number,
        portName: port.name,
        services: uniqueBy([service, ...peers.map((peer) => peer.service)], ({ host }) => host).map(nameOf),
        connectionPool: pool ?? connectionPool,
        retryBudget,
        rules: rules.policy ? rules.origins : [],
        cited: rules.policy && rules.cited,
      };
    },
  ).toSorted((a, b) => a.port - b.port);
}
