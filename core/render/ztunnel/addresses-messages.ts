/** The messages of the workload API. */
import { BinaryReader, BinaryWriter, WireType } from "@bufbuild/protobuf/wire";
import { canonicalIp, ipBytes, isSingleAddress } from "../../base/ip.ts";
import * as api from "../../gen/istio/workload/workload_pb.ts";
import type { Resource } from "../../model/resource.ts";
import type { Protocol } from "../../model/service.ts";
import { HBONE_PORT } from "../../model/workload.ts";
import {
  type AmbientService,
  type Balancing,
  balancesRange,
  serviceName,
  takesUnhealthy,
} from "../../resolve/ambient/services.ts";
import type { Instance, Traits } from "../../resolve/ambient/workloads.ts";
import type { Waypoint } from "../../resolve/waypoints/binding.ts";
import { type Init, type Piece, piece, resource } from "../encoding.ts";

export interface Ranged extends Resource {
  /** The services with a CIDR block that it is or serves. Each must be sent again after it. */
  readonly ranges?: readonly string[];
}

const withRanges = (address: Resource, ranges: readonly string[]): Ranged =>
  ranges.length > 0 ? { ...address, ranges } : address;

function gatewayAddress({ namespace, address }: Waypoint, network: string) {
  const destination =
    "host" in address
      ? { hostname: { namespace, hostname: address.host } }
      : { address: { network, address: ipBytes(address.ip) } };
  return { ...destination, hboneMtlsPort: HBONE_PORT };
}

const { NETWORK, REGION, ZONE, SUBZONE, NODE, CLUSTER } = api.LoadBalancing_Scope;
const { STRICT, FAILOVER, PASSTHROUGH } = api.LoadBalancing_Mode;

const BALANCING: Readonly<Record<Balancing, Init<typeof api.LoadBalancingSchema> | undefined>> = {
  any: undefined,
  passthrough: { mode: PASSTHROUGH },
  "only-node": { mode: STRICT, routingPreference: [NODE] },
  "only-cluster": { mode: STRICT, routingPreference: [CLUSTER] },
  "prefer-zone": { mode: FAILOVER, routingPreference: [NETWORK, REGION, ZONE] },
  "prefer-node": { mode: FAILOVER, routingPreference: [NETWORK, REGION, ZONE, SUBZONE, NODE] },
};

const APP_PROTOCOLS: Readonly<Record<Protocol, api.AppProtocol>> = {
  http: api.AppProtocol.HTTP11,
  http2: api.AppProtocol.HTTP2,
  grpc: api.AppProtocol.GRPC,
  tls: api.AppProtocol.TLS,
  tcp: api.AppProtocol.TCP,
  auto: api.AppProtocol.UNKNOWN,
};

const FAMILIES = { ipv4: api.IPFamilies.IPV4_ONLY, ipv6: api.IPFamilies.IPV6_ONLY, dual: api.IPFamilies.DUAL };

export function serviceResource(published: AmbientService): Resource {
  const { service, network, binding } = published;
  const { waypoint, canary } = binding;
  const { origin } = service;
  const shares = waypoint && canary ? [{ waypoint, weight: 100 - canary.weight }, canary] : [];
  const balancing = BALANCING[published.balancing];
  const message = {
    name: origin.name,
    namespace: origin.namespace,
    hostname: service.host,
    addresses: published.addresses.map((block) => ({
      network,
      address: ipBytes(block.address),
      length: isSingleAddress(block) ? undefined : block.prefixLength,
    })),
    ports: service.ports.map(({ number, target, protocol, variant }) => ({
      servicePort: number,
      // Each workload resolves a name for itself.
      targetPort: typeof target === "number" ? target : 0,
      appProtocol: APP_PROTOCOLS[variant ? "auto" : protocol],
    })),
    subjectAltNames: service.registry === "entry" ? [...service.subjectAltNames] : [],
    waypoint: waypoint && gatewayAddress(waypoint, network),
    weightedWaypoints: shares.map((it) => ({ destination: gatewayAddress(it.waypoint, network), weight: it.weight })),
    ingressUseWaypoint: binding.ingress,
    loadBalancing: takesUnhealthy(service)
      ? { ...balancing, healthPolicy: api.LoadBalancing_HealthPolicy.ALLOW_ALL }
      : balancing,
    ipFamilies: service.families && FAMILIES[service.families],
    canonical: published.canonical,
    visibility: published.private ? api.Service_Visibility.NAMESPACE : api.Service_Visibility.PUBLIC,
  };
  const address = resource(serviceName(service), [piece(api.AddressSchema, { service: message })], {
    origins: [origin],
  });
  return withRanges(address, balancesRange(service) ? [address.name] : []);
}

/** The fields that replicas share, encoded once for them all. */
export interface Shared {
  readonly piece: Piece;
  readonly policies: readonly string[];
  /** The services that would use it while it is unhealthy. */
  readonly tolerant: string;
  readonly ranges: readonly string[];
}

export function sharedFields(traits: Traits): Shared {
  const { names, network, tunnel, memberships, policies, waypoint, inbound, trustDomain } = traits;
  const services = memberships.map(({ service, ports }) => {
    const list = { ports: ports.map(([servicePort, targetPort]) => ({ servicePort, targetPort })) };
    return [service, list] as const;
  });
  const fields = piece(api.WorkloadSchema, {
    namespace: traits.namespace,
    clusterId: traits.clusterId,
    network,
    trustDomain: trustDomain === "cluster.local" ? "" : trustDomain,
    serviceAccount: traits.serviceAccount,
    networkMode: traits.sharesAddress ? api.NetworkMode.HOST_NETWORK : api.NetworkMode.STANDARD,
    tunnelProtocol: tunnel && api.TunnelProtocol.HBONE,
    nativeTunnel: tunnel === "native",
    workloadType: names && api.WorkloadType.POD,
    workloadName: names?.workload,
    canonicalName: names?.service,
    canonicalRevision: names?.revision,
    capacity: traits.weight || undefined,
    waypoint: waypoint && gatewayAddress(waypoint, network),
    applicationTunnel: inbound && { protocol: api.ApplicationTunnel_Protocol[inbound.protocol], port: inbound.port },
    services: Object.fromEntries(services),
    authorizationPolicies: [...policies],
  });
  return {
    piece: fields,
    policies,
    tolerant: memberships.flatMap((it) => (it.takesUnhealthy ? it.service : [])).join(),
    ranges: memberships.flatMap((it) => (it.balancesRange ? it.service : [])),
  };
}

/** An Address. It needs the policies that it lists. */
export function workloadResource(
  { uid, origin, addresses, healthy, locality, node }: Instance,
  shared: Shared,
): Resource {
  const [region, zone, subzone] = locality.split("/");
  const hostname = addresses.find((address) => canonicalIp(address) === undefined);
  const own = piece(api.WorkloadSchema, {
    uid,
    name: origin.name,
    addresses: hostname === undefined ? addresses.map(ipBytes) : [],
    hostname,
    node,
    status: healthy ? api.WorkloadStatus.HEALTHY : api.WorkloadStatus.UNHEALTHY,
    locality: locality ? { region, zone, subzone } : undefined,
  });
  const bytes = new BinaryWriter()
    .tag(api.AddressSchema.field.workload.number, WireType.LengthDelimited)
    .uint32(own.bytes.length + shared.piece.bytes.length)
    .raw(own.bytes)
    .finish();
  // ztunnel forgets an endpoint that is unhealthy, so it must have it again when a service starts to take those.
  const follows = healthy ? undefined : shared.tolerant;
  const details = { needs: shared.policies, origins: [origin], follows };
  return withRanges(resource(uid, [{ ...own, bytes }, shared.piece], details), shared.ranges);
}

/** The Workload inside what `workloadResource` made, on the same bytes. */
export function unwrapped(address: Resource): Resource {
  const [head, ...rest] = address.parts;
  const reader = new BinaryReader(head!);
  reader.tag();
  const size = reader.uint32();
  return { ...address, size, parts: [head!.subarray(reader.pos), ...rest] };
}
