/** Services and ServiceEntries: their selectors, protocols and addresses. */
import { compareText, groupBy, uniqueBy } from "../base/order.ts";
import { nonEmpty } from "../base/records.ts";
import { type Finding, refKey } from "../model/origin.ts";
import { isHttp, type Protocol, type Service, type ServicePort } from "../model/service.ts";
import type { Workload } from "../model/workload.ts";
import { isAmbient } from "../resolve/ambient/mode.ts";
import { hasSidecar } from "../resolve/ambient/tunnel.ts";
import { targetPort } from "../resolve/endpoints.ts";
import type { Served } from "../resolve/inbound.ts";
import { selecting } from "../resolve/indexes.ts";
import { meshConfig } from "../resolve/mesh.ts";
import { services } from "./hosts.ts";
import { isGateway, unmatched } from "./selectors.ts";
import { at, info, listed, named, type Survey, warning, workloads } from "./survey.ts";

/** Oldest service first, which is the one whose protocol a port takes. */
export const servedAt = ({ mesh }: Survey, workload: Workload): Served[] =>
  selecting(mesh.services, workload.origin.namespace, workload.labels)
    .toSorted((a, b) => a.created - b.created || compareText(a.host, b.host))
    .flatMap((service) =>
      service.ports.flatMap((port) => {
        const target = targetPort(service, port, workload);
        return target === undefined ? [] : { service, port, target };
      }),
    );

const NAMES: Readonly<Record<Protocol, string>> = {
  http: "HTTP",
  http2: "HTTP/2",
  grpc: "gRPC",
  tls: "TLS",
  tcp: "TCP",
  auto: "undeclared",
};

/** A server takes every version of HTTP alike, and TLS as it does TCP. */
const handling = ({ protocol }: ServicePort) => (isHttp(protocol) ? "http" : protocol === "auto" ? protocol : "tcp");

function targetConflicts(survey: Survey, workload: Workload): Finding[] {
  const served = servedAt(survey, workload);
  if (served.length < 2) return [];
  return [...groupBy(served, ({ target }) => target).values()].flatMap(([first, ...others]) =>
    others
      .filter(({ port }) => handling(port) !== handling(first.port))
      .filter(() => hasSidecar(survey.mesh, workload) && !isGateway(survey, workload))
      .map(({ service, port, target }) => {
        const message = `port ${port.number} is ${NAMES[port.protocol]}, but ${named(workload.origin)} takes its port ${target} as ${NAMES[first.port.protocol]}, from ${named(first.service.origin)}`;
        return warning("protocol-conflict", at(service.origin, "spec.ports"), message);
      }),
  );
}

function audienceOf({ mesh }: Survey, { origin, exportTo = meshConfig(mesh).serviceExportTo }: Service) {
  return exportTo.map((to) => (to === "." ? origin.namespace : to));
}

/** Of the entries that define one host, each is held against this many older ones. */
const MOST_OLDER = 50;

function hostConflicts(survey: Survey, all: readonly Service[]): Finding[] {
  const meet = (a: Service, b: Service) => {
    const [these, those] = [audienceOf(survey, a), audienceOf(survey, b)];
    return these.some((to) => those.some((other) => to === other || to === "*" || other === "*"));
  };
  return all.flatMap((service, index) => {
    const older = all.slice(0, Math.min(index, MOST_OLDER));
    if (service.registry === "kubernetes") return clusterMismatch(service, older);
    const rivals = older.filter((other) => meet(service, other));
    return service.ports.flatMap(({ number, protocol }) => {
      const differing = ({ ports }: Service) => ports.find((it) => it.number === number && it.protocol !== protocol);
      const rival = rivals.find(differing);
      if (!rival) return [];
      const message = `port ${number} of ${service.host} is ${NAMES[protocol]} here and ${NAMES[differing(rival)!.protocol]} in ${named(rival.origin)}, and a proxy follows only one`;
      return warning("protocol-conflict", at(service.origin, "spec.ports"), message);
    });
  });
}

function clusterMismatch(service: Service, older: readonly Service[]): Finding[] {
  const portsOf = ({ ports }: Service) =>
    ports.map(({ number, protocol }) => `${number} (${NAMES[protocol]})`).toSorted();
  const twin = older.find(({ registry }) => registry === "kubernetes");
  if (!twin || portsOf(twin).join() === portsOf(service).join()) return [];
  const where = twin.origin.cluster ? `cluster ${twin.origin.cluster}` : "the mesh's own cluster";
  const message = `are ${listed(portsOf(service))} here, and ${listed(portsOf(twin))} in ${where}`;
  return [warning("cluster-mismatch", at(service.origin, "spec.ports"), message)];
}

export const isSystemNamespace = ({ mesh }: Survey, name: string): boolean =>
  name.startsWith("kube-") || name === mesh.settings.systemNamespace;

function undeclared(survey: Survey, { origin, ports, registry, resolution }: Service): Finding[] {
  const numbers = ports.flatMap(({ number, protocol }) => (protocol === "auto" ? number : []));
  const isSystem =
    isSystemNamespace(survey, origin.namespace) || (origin.name === "kubernetes" && origin.namespace === "default");
  if (registry !== "kubernetes" || isSystem || numbers.length === 0) return [];
  const effect =
    resolution === "alias"
      ? "it is not matched by name unless that is HTTP or TLS"
      : "a protocol in which the server speaks first stalls";
  const message = `port ${listed(numbers)} declares no protocol, so proxies guess it and ${effect}; set appProtocol, or a name such as http or tcp-db`;
  return [info("undeclared-protocol", at(origin, "spec.ports"), message)];
}

function unaddressed({ mesh }: Survey, service: Service): Finding[] {
  const { origin, registry, addresses, allocated, ports, selector, resolution } = service;
  const numbers = ports.flatMap(({ number, protocol }) => (protocol === "tcp" || protocol === "auto" ? number : []));
  if (
    registry !== "entry" ||
    addresses[0] ||
    allocated ||
    numbers.length === 0 ||
    (selector && resolution === "original")
  )
    return [];
  const message = `has no addresses, so a sidecar that does not capture DNS takes every connection to port ${listed(numbers)} for this entry`;
  // With resolution NONE the connection still goes where it was sent.
  return [
    (resolution === "original" || isAmbient(mesh) ? info : warning)("unaddressed-entry", at(origin, "spec"), message),
  ];
}

function unselecting(survey: Survey, service: Service): Finding[] {
  const { origin, registry, selector } = service;
  if (!nonEmpty(selector) || origin.cluster) return [];
  const field = registry === "entry" ? "spec.workloadSelector" : "spec.selector";
  const found = unmatched(survey, service, field, origin.namespace, "has no endpoints");
  // In a running mesh, a service that is scaled to zero is nothing unusual.
  return survey.mesh.settings.offline ? found : found.map((it) => ({ ...it, severity: "info" }));
}

export function serviceFindings(survey: Survey): Finding[] {
  const all = services(survey);
  const conflicts = workloads(survey).flatMap((workload) => targetConflicts(survey, workload));
  return [
    ...all.flatMap((service) => [undeclared, unaddressed, unselecting].flatMap((check) => check(survey, service))),
    ...uniqueBy(conflicts, ({ origin }) => refKey(origin)),
    ...[...groupBy(all, ({ host }) => host).values()].flatMap((same) =>
      same.length > 1 ? hostConflicts(survey, same) : [],
    ),
  ];
}
