import { isWildcard } from "../../base/hosts.ts";
import { isSingleAddress, parseCidr } from "../../base/ip.ts";
import { uniqueBy } from "../../base/order.ts";
import { compact } from "../../base/records.ts";
import type { Resolution, Service, ServicePort } from "../../model/service.ts";
import type { Tunnel, Workload } from "../../model/workload.ts";
import { annotatedPreference, CANARY_WEIGHT, statedTunnel, variantOf } from "../conventions.ts";
import { quote } from "../problem.ts";
import { type Context, istioResource, reader } from "../resource.ts";
import { cidr, dnsLabel, isIp } from "../schema/names.ts";
import { anything, MAX_UINT32, oneOf, portNumber, text } from "../schema/scalars.ts";
import {
  atMostOne,
  distinct,
  fields,
  listOf,
  type Output,
  required,
  type Rule,
  ruled,
  unsupported,
} from "../schema/structure.ts";
import { placeholderServiceIp } from "../kubernetes/placeholder.ts";
import { allocatedAddresses, takesAllocation } from "./allocation.ts";
import {
  exportToAnyOrNone,
  isUnixAddress,
  protocolName,
  readExportTo,
  serviceHost,
  toProtocol,
  workloadSelector,
} from "./references.ts";
import { entryWorkload, workloadEntry } from "./workload-entry.ts";

const servicePort = fields({
  name: required(dnsLabel),
  number: required(portNumber),
  protocol: unsupported(protocolName, {
    when: (name) => typeof name === "string" && toProtocol(name) === "udp",
    effect: "the port is left out",
  }),
  targetPort: portNumber,
});

export const MAX_HOSTS = 256;

const shape = fields({
  hosts: required(listOf(serviceHost, { min: 1, max: MAX_HOSTS })),
  addresses: listOf(cidr, { max: 256 }),
  ports: ruled(
    listOf(servicePort, { max: 256 }),
    distinct(({ name }) => name, "name"),
    distinct(({ number }) => number, "number"),
  ),
  location: oneOf("MESH_EXTERNAL", "MESH_INTERNAL"),
  resolution: oneOf("NONE", "STATIC", "DNS", "DNS_ROUND_ROBIN", "DYNAMIC_DNS"),
  endpoints: listOf(workloadEntry, { max: 4096 }),
  workloadSelector,
  exportTo: exportToAnyOrNone,
  subjectAltNames: listOf(text),
});

type Spec = Output<typeof shape>;

const RESOLUTIONS = {
  NONE: "original",
  STATIC: "endpoints",
  DNS: "dns",
  DNS_ROUND_ROBIN: "logical-dns",
  DYNAMIC_DNS: "dynamic-dns",
} as const satisfies Record<string, Resolution>;

const resolvesNames = ({ resolution }: Spec): boolean => resolution === "DNS" || resolution === "DNS_ROUND_ROBIN";

const hostRules: Rule<Spec> = (spec, refuse) => {
  const { hosts, addresses = [], ports = [], endpoints = [], resolution = "NONE" } = spec;
  const dynamic = resolution === "DYNAMIC_DNS";
  hosts.forEach((host, index) => {
    if (dynamic && !isWildcard(host)) refuse("must be a wildcard for resolution DYNAMIC_DNS", "hosts", index);
    if (resolvesNames(spec) && isWildcard(host) && endpoints.length === 0) {
      refuse(`a wildcard cannot be resolved, so resolution ${resolution} needs endpoints`, "hosts", index);
    }
  });
  addresses.forEach((block, index) => {
    if (dynamic) refuse("cannot be set for resolution DYNAMIC_DNS", "addresses", index);
    if (resolvesNames(spec) && !isSingleAddress(block)) {
      refuse("a CIDR block needs resolution NONE or STATIC", "addresses", index);
    }
  });
  ports.forEach(({ protocol = "" }, index) => {
    const refuseProtocol = (message: string): void => refuse(message, "ports", index, "protocol");
    if (dynamic && !/^(?:http2?|grpc|tls)$/i.test(protocol)) {
      refuseProtocol("must be HTTP, HTTP2, GRPC or TLS for resolution DYNAMIC_DNS");
    } else if (resolution !== "NONE" && hosts.length > 1 && ["tcp", "udp", "auto"].includes(toProtocol(protocol))) {
      refuseProtocol("must be an HTTP or TLS protocol, for the proxy to tell the hosts apart");
    }
  });
};

const endpointRules: Rule<Spec> = (spec, refuse) => {
  const { ports = [], endpoints = [], resolution = "NONE" } = spec;
  if (endpoints.length > 0 && resolution !== "STATIC" && !resolvesNames(spec)) {
    refuse(`cannot be set for resolution ${resolution}; use STATIC or DNS`, "endpoints");
  }
  if (endpoints.length > 1 && resolution === "DNS_ROUND_ROBIN") {
    refuse("may have only one item for resolution DNS_ROUND_ROBIN", "endpoints");
  }
  if (endpoints.reduce((sum, { weight = 1 }) => sum + weight, 0) > MAX_UINT32) {
    refuse(`has weights that add up to more than ${MAX_UINT32}`, "endpoints");
  }
  endpoints.forEach(({ address, ports: targets = {} }, index) => {
    const refuseAddress = (message: string): void => refuse(message, "endpoints", index, "address");
    if (resolvesNames(spec) && (!address || isUnixAddress(address))) {
      refuseAddress(`must be a DNS name or an IP address for resolution ${resolution}`);
    } else if (isUnixAddress(address)) {
      if (ports.length !== 1) refuseAddress("a Unix socket needs the entry to have exactly one port");
    } else if (resolution === "STATIC" && address && !isIp(address)) {
      refuseAddress(`must be an IP address for resolution STATIC, not ${quote(address)}`);
    }
    for (const name of Object.keys(targets).filter((target) => !ports.some((port) => port.name === target))) {
      refuse("is not the name of one of spec.ports", "endpoints", index, "ports", name);
    }
  });
};

const serviceEntry = ruled(shape, atMostOne("workloadSelector", "endpoints"), hostRules, endpointRules);

function toPort({ name, number, protocol: declared, targetPort = number }: Output<typeof servicePort>): ServicePort[] {
  const protocol = toProtocol(declared);
  return protocol === "udp" ? [] : [{ name, number, protocol, ...variantOf(declared), target: targetPort }];
}

function listedWorkloads({ endpoints = [] }: Spec, { entity }: Context, tunnel: Tunnel | undefined): Workload[] {
  return endpoints.map((entry, index) => {
    const origin = { ...entity.origin, field: `spec.endpoints[${index}]` };
    const workload = entryWorkload(entry, { ...entity, id: `${entity.id}/${index}`, origin }, "inline");
    return { ...workload, tunnel, workloadName: `${origin.name}-${index}` };
  });
}

/** Unlike the hosts of a rule, those of an entry are never short for a Service's. */
export const readServiceEntry = reader(istioResource(serviceEntry, anything), (resource, context) => {
  const { metadata, spec, status } = resource;
  const { resolution = "NONE" } = spec;
  const strategy = metadata.annotations?.["istio.io/connect-strategy"]?.toUpperCase();
  const tunnel = statedTunnel(metadata.labels, metadata.annotations);
  const listed = listedWorkloads(spec, context, tunnel);
  const resolvesItself = resolvesNames(spec) && listed.length === 0 && !spec.workloadSelector;
  const shared = {
    registry: "entry",
    labels: metadata.labels ?? {},
    addresses: uniqueBy(spec.addresses ?? [], ({ address, prefixLength }) => `${address}/${prefixLength}`),
    ports: (spec.ports ?? []).flatMap(toPort),
    resolution: RESOLUTIONS[resolution],
    external: spec.location !== "MESH_INTERNAL",
    selector: spec.workloadSelector && (spec.workloadSelector.labels ?? {}),
    publishNotReady: false,
    subjectAltNames: spec.subjectAltNames ?? [],
    exportTo: readExportTo(spec.exportTo, context),
    ...compact({
      preference: annotatedPreference(metadata.annotations, context.problems),
      canaryWeight: metadata.annotations?.[CANARY_WEIGHT],
      racesAddresses: (resolvesNames(spec) && strategy === "RACE_FIRST_TCP_CONNECT") || undefined,
    }),
  } as const;
  const takes = takesAllocation(metadata.labels, resolution, shared.addresses);
  const given = takes ? allocatedAddresses(status) : [];
  const services = [...new Set(spec.hosts.map((host) => host.toLowerCase()))].map((host): Service => {
    const entity = { ...context.entity, id: `${context.entity.id}/${host}` };
    const workloads = resolvesItself ? [{ ...entryWorkload({ address: host }, entity, "inline"), tunnel }] : listed;
    const allocated = given.flatMap((it) => (it.host.toLowerCase() === host && parseCidr(it.value)) || []);
    // No controller has seen a manifest, so offline a host has the address that one would give it.
    if (
      takes &&
      given.length === 0 &&
      context.settings.offline &&
      (!isWildcard(host) || resolution === "DYNAMIC_DNS")
    ) {
      allocated.push(parseCidr(placeholderServiceIp({ ...context.ref, name: `${context.ref.name}/${host}` }))!);
    }
    return { ...entity, ...shared, host, workloads, ...(allocated.length > 0 && { allocated }) };
  });
  return { services };
});
