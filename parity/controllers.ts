/** What a cluster's controllers would add to a scenario, made here so that it is the same on every run. */
import { matches } from "../core/base/labels.ts";
import { groupBy } from "../core/base/order.ts";
import type { Labels } from "../core/index.ts";
import type { Manifest } from "./manifest.ts";
import { labelsOf, type Pod } from "./pods.ts";

interface ServicePort {
  readonly name?: string;
  readonly port: number;
  readonly targetPort?: number | string;
  readonly protocol?: string;
  readonly appProtocol?: string;
}

export interface ServiceSpec {
  readonly type?: string;
  readonly selector?: Labels;
  readonly ports?: readonly ServicePort[];
  readonly clusterIP?: string;
  readonly clusterIPs?: readonly string[];
  readonly ipFamilies?: readonly string[];
  readonly publishNotReadyAddresses?: boolean;
}

interface EntrySpec {
  readonly hosts: readonly string[];
  readonly addresses?: readonly string[];
  readonly resolution?: string;
}

const familyOf = (address: string) => (address.includes(":") ? "IPv6" : "IPv4");

export function withClusterIp(service: Manifest<ServiceSpec>, serial: number): Manifest<ServiceSpec> {
  const { spec = {} } = service;
  if (spec.type === "ExternalName" || spec.clusterIP) return service;
  if (spec.ipFamilies && !spec.clusterIPs) {
    const clusterIPs = spec.ipFamilies.map((family) => `${family === "IPv6" ? "fd00:96::" : "10.96.1."}${serial + 1}`);
    return { ...service, spec: { ...spec, clusterIP: clusterIPs[0], clusterIPs } };
  }
  return { ...service, spec: { ...spec, clusterIP: spec.clusterIPs?.[0] ?? `10.96.1.${serial + 1}` } };
}

export function slicesOf({ metadata, spec = {} }: Manifest<ServiceSpec>, pods: readonly Pod[]): Manifest[] {
  const { name, namespace } = metadata;
  const { selector, ports = [], clusterIP = "", clusterIPs = [clusterIP] } = spec;
  if (!selector || spec.type === "ExternalName") return [];
  const portsAt = (pod: Pod) =>
    ports.flatMap(({ name = "", port, targetPort = port, protocol = "TCP", appProtocol }) => {
      const target = typeof targetPort === "number" ? targetPort : pod.ports[targetPort];
      return target ? [{ name, port: target, protocol, appProtocol }] : [];
    });
  const members = pods
    .filter((pod) => pod.namespace === namespace && matches(selector, labelsOf(pod)))
    .flatMap((pod) => pod.addresses.map((address) => ({ pod, address, family: familyOf(address) })))
    .filter(({ family }) => clusterIPs.some((ip) => familyOf(ip) === family));
  const groups = groupBy(members, ({ pod, family }) => JSON.stringify([family, portsAt(pod)]));
  return [...groups.values()].map((group, index) => ({
    apiVersion: "discovery.k8s.io/v1",
    kind: "EndpointSlice",
    metadata: { name: `${name}-${index}`, namespace, labels: { "kubernetes.io/service-name": name } },
    addressType: group[0].family,
    ports: portsAt(group[0].pod),
    endpoints: group.map(({ pod, address }) => ({
      addresses: [address],
      conditions: { ready: pod.ready || !!spec.publishNotReadyAddresses, serving: pod.ready, terminating: false },
      hostname: pod.subdomain === name ? pod.hostname : undefined,
      nodeName: pod.node,
      targetRef: { kind: "Pod", namespace, name: pod.name },
    })),
  }));
}

export function withAllocatedAddresses(entry: Manifest<EntrySpec>, serial: number): Manifest {
  const { hosts = [], addresses, resolution = "NONE" } = entry.spec ?? {};
  const declined = entry.metadata.labels?.["networking.istio.io/enable-autoallocate-ip"] === "false";
  if (entry.status || addresses?.length || resolution === "NONE" || declined) return entry;
  const allocated = hosts
    .filter((host) => resolution === "DYNAMIC_DNS" || !host.startsWith("*"))
    .flatMap((host, index) => [
      { host, value: `240.240.${serial}.${index + 1}` },
      { host, value: `2001:2::${serial + 1}:${index + 1}` },
    ]);
  return { ...entry, status: { addresses: allocated } };
}
