import { TOPOLOGY, type LocalityPolicy } from "../model/locality.ts";
import type { Origin } from "../model/origin.ts";
import type { Protocol, Resolution, Service, ServicePort } from "../model/service.ts";
import type { PortPolicy, Subset } from "../model/traffic-policy.ts";
import { type EndpointQuery, resolvesNames } from "./endpoints.ts";
import { labelsWeighedBy } from "./locality.ts";
import { localityFor, policyFor, type Rules, wantsReadyOnly } from "./rules.ts";
import type { Sender } from "./sender.ts";
import type { Owner } from "./services.ts";

/** One port of a host, or one subset of that: what Envoy calls a cluster. */
export interface Target {
  readonly host: string;
  readonly port: number;
  readonly subset?: string | undefined;
  /** Set where a waypoint serves the host: the layer at which it forwards. */
  readonly vip?: "http" | "tcp" | undefined;
}

export interface Upstream extends Target {
  readonly portName: string;
  readonly protocol: Protocol;
  readonly resolution: Exclude<Resolution, "alias">;
  /** Where connections keep their destination: the port to dial instead. */
  readonly portOverride: number | undefined;
  readonly racesAddresses: true | undefined;
  readonly external: boolean;
  readonly service: ServiceName;
  readonly policy: PortPolicy;
  readonly rules: readonly Origin[];
  readonly cited: Origin | undefined;
  /** Its rule selects the caller, so a sidecar may be given the Secret that the rule names. */
  readonly selective: true | undefined;
  readonly endpoints: EndpointQuery;
  readonly readyOnly: boolean;
  readonly locality: LocalityPolicy | undefined;
  readonly nodeLocal: true | undefined;
  /** It is a gateway's twin of the upstream, which passes the mesh's TLS on as it comes. */
  readonly passedThrough?: true;
}

/** How telemetry names a service. */
export interface ServiceName {
  readonly host: string;
  readonly name: string;
  readonly origin: Origin;
}

export const nameOf = ({ host, origin, registry }: Service): ServiceName => ({
  host,
  name: registry === "kubernetes" ? origin.name : host,
  origin,
});

export const endpointQuery = (owner: Owner, port: ServicePort, subset?: Subset): EndpointQuery => ({
  services: owner.members.map((member) => member.id),
  port: port.number,
  labels: subset?.labels ?? {},
  cluster: owner.confinedTo,
});

/** Whether an AUTO_PASSTHROUGH gateway lets callers name it. */
export const isPassable = ({ external, resolution }: Upstream): boolean => !external && resolution !== "dynamic-dns";

/** A gateway's connections were dialled to the gateway, so it balances over a headless service's endpoints itself. */
export function resolutionFor(
  { resolution, policy }: Upstream,
  { router }: Pick<Sender, "router">,
): Upstream["resolution"] {
  const chosen = policy.loadBalancer?.balancing?.type === "passthrough";
  return router && resolution === "original" && !chosen ? "endpoints" : resolution;
}

/** The labels of a caller on which its endpoints depend. */
export const labelsAskedBy = ({ locality, nodeLocal }: Upstream): string[] => [
  ...(locality ? labelsWeighedBy(locality) : []),
  ...(nodeLocal ? [TOPOLOGY.node] : []),
];

export function upstreamsOf(owner: Owner, ports: readonly ServicePort[], rules: Rules): Upstream[] {
  const { service } = owner;
  const { resolution, racesAddresses } = service;
  if (resolution === "alias") return [];
  const dynamic = resolution === "dynamic-dns";
  return ports.flatMap((port) =>
    [undefined, ...(dynamic ? [] : rules.subsets)].map((subset): Upstream => {
      const policy = policyFor(rules, port.number, subset?.name);
      const redirected = service.registry === "entry" && resolution === "original" && port.target !== port.number;
      const passesThrough = !dynamic && policy.loadBalancer?.balancing?.type === "passthrough";
      return {
        host: service.host,
        port: port.number,
        subset: subset?.name,
        portName: port.name,
        protocol: port.protocol,
        resolution: passesThrough ? "original" : racesAddresses ? "logical-dns" : resolution,
        portOverride: redirected ? Number(port.target) : undefined,
        racesAddresses,
        external: service.external,
        service: nameOf(service),
        policy,
        rules: rules.origins,
        cited: rules.cited,
        selective: rules.selective || undefined,
        endpoints: endpointQuery(owner, port, subset),
        readyOnly: wantsReadyOnly(rules, port.number, subset?.name),
        locality: dynamic ? undefined : localityFor(rules, port.number, subset?.name, resolvesNames(resolution)),
        nodeLocal: service.nodeLocal,
      };
    }),
  );
}
