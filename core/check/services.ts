/** Services and ServiceEntries: their selectors, protocols and addresses. */
import { compareText, groupBy, uniqueBy } from "../base/order.ts";
import { nonEmpty } from "../base/records.ts";
import { GATEWAY_LABEL } from "../model/markers.ts";
import { type Finding, refKey } from "../model/origin.ts";
import { isHttp, type Protocol, type Service, type ServicePort } from "../model/service.ts";
import type { Workload } from "../model/workload.ts";

import { isAmbient } from "../resolve/ambient/mode.ts";
import { hasSidecar } from "../resolve/ambient/tunnel.ts";
import { targetPort } from "../resolve/endpoints.ts";
import type { Served } from "../resolve/inbound.ts";
import { selecting } from "../resolve/indexes.ts";
import { meshConfig } from "../resolve/mesh.ts";
import { switchesOf } from "../resolve/proxies.ts";
import { isBuiltIn, isSystemNamespace, services } from "./hosts.ts";
import { isGateway, unmatched } from "./selectors.ts";
import { at, info, knowsWorkloads, listed, named, once, replicas, selected, type Survey, warning } from "./survey.ts";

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
const areAlike = (a: ServicePort, b: ServicePort) => isHttp(a.protocol) === isHttp(b.protocol);

function targetConflicts(survey: Survey, workload: Workload): Finding[] {
  // A port that is sniffed takes any protocol, and asks for none.
  const served = servedAt(survey, workload).filter(({ port }) => port.protocol !== "auto");
  if (served.length < 2) return [];
  return [...groupBy(served, ({ target }) => target).values()].flatMap(([first, ...others]) =>
    others
      .filter(({ port }) => !areAlike(port, first.port))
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

/** Whether some caller sees both. */
function meet(survey: Survey, a: Service, b: Service): boolean {
  const those = audienceOf(survey, b);
  return audienceOf(survey, a).some((to) => those.some((other) => to === other || to === "*" || other === "*"));
}

/** Of the entries that share a host or a port, each is held against this many older ones. */
const MOST_OLDER = 50;

function hostConflicts(survey: Survey, all: readonly Service[]): Finding[] {
  return all.flatMap((service, index) => {
    const older = all.slice(0, Math.min(index, MOST_OLDER));
    if (service.registry === "kubernetes") return clusterMismatch(service, older);
    const rivals = older.filter((other) => meet(survey, service, other));
    return service.ports.flatMap(({ number, protocol }) => {
      const differing = ({ ports }: Service) => ports.find((it) => it.number === number && it.protocol !== protocol);
      const rival = rivals.find(differing);
      if (!rival) return [];
      const message = `port ${number} of ${service.host} is ${NAMES[protocol]} here and ${NAMES[differing(rival)!.protocol]} in ${named(rival.origin)}, and a proxy follows only one`;
      return warning("protocol-conflict", at(service.origin, "spec.ports"), message);
    });
  });
}

function shapeOf({ ports, resolution }: Service): string {
  const kind = resolution === "alias" ? "an ExternalName" : resolution === "original" ? "headless" : "a cluster IP";
  return `${kind} with ${
    ports
      .map(({ name, number }) => `${name}:${number}`)
      .toSorted()
      .join(", ") || "no ports"
  }`;
}

function clusterMismatch(service: Service, older: readonly Service[]): Finding[] {
  const twin = older.find(({ registry }) => registry === "kubernetes");
  if (!twin || shapeOf(twin) === shapeOf(service)) return [];
  const where = twin.origin.cluster ? `cluster ${twin.origin.cluster}` : "the mesh's own cluster";
  const message = `is ${shapeOf(service)} here and ${shapeOf(twin)} in ${where}, so callers may miss the other's endpoints`;
  return [warning("cluster-mismatch", at(service.origin, "spec"), message)];
}

function undeclared(survey: Survey, { origin, ports, registry, resolution, selector = {} }: Service): Finding[] {
  const numbers = ports.flatMap(({ number, protocol }) => (protocol === "auto" ? number : []));
  const isOthers = isSystemNamespace(survey, origin.namespace) || isBuiltIn(origin) || GATEWAY_LABEL in selector;
  if (registry !== "kubernetes" || resolution === "alias" || isOthers || numbers.length === 0) return [];
  const message = `port ${listed(numbers)} declares no protocol, so proxies guess it, and stall if the server speaks first; set appProtocol, or a name such as http or tcp-db`;
  return [info("undeclared-protocol", at(origin, "spec.ports"), message)];
}

/** Where no sidecar is known, MeshConfig speaks for them. */
const allCaptureDns = once((survey): boolean => {
  const { mesh } = survey;
  const sidecars = replicas(survey).filter((it) => hasSidecar(mesh, it) && !isGateway(survey, it));
  const settings = nonEmpty(sidecars)?.map((it) => switchesOf(mesh, it).capturesDns) ?? [
    meshConfig(mesh).proxyDefaults.capturesDns,
  ];
  return settings.every((captures) => captures ?? isAmbient(mesh));
});

/** Nothing in a TCP connection names its host, so a sidecar can only go by the port. */
function unaddressed(survey: Survey): Finding[] {
  const claims = services(survey)
    .filter(
      ({ registry, addresses, allocated }) =>
        registry === "entry" && !addresses[0] && !(allocated && allCaptureDns(survey)),
    )
    .filter(({ selector, resolution }) => resolution !== "original" || !selector)
    .flatMap((service) =>
      service.ports.flatMap((port) => (isHttp(port.protocol) || port.protocol === "tls" ? [] : { service, port })),
    );
  const findings = [...groupBy(claims, ({ port }) => port.number)].flatMap(([port, all]) =>
    all.map(({ service }, index) => {
      const older = all.slice(0, Math.min(index, MOST_OLDER)).map((it) => it.service);
      const taker = older.find(
        (it) => it.host !== service.host && it.resolution !== "original" && meet(survey, it, service),
      );
      const start = `has no addresses, so a sidecar${service.allocated ? " that does not capture DNS" : ""}`;
      const origin = at(service.origin, "spec");
      return taker
        ? warning(
            "unaddressed-entry",
            origin,
            `${start} sends connections for ${service.host}:${port} to ${taker.host}, of ${named(taker.origin)}`,
          )
        : info("unaddressed-entry", origin, `${start} takes every connection to port ${port} for ${service.host}`);
    }),
  );
  return uniqueBy([...findings.filter(({ severity }) => severity === "warning"), ...findings], ({ origin }) =>
    refKey(origin),
  );
}

function unselecting(survey: Survey, service: Service): Finding[] {
  const { origin, registry, selector } = service;
  if (!nonEmpty(selector) || origin.cluster || !knowsWorkloads(survey, origin.namespace)) return [];
  const field = registry === "entry" ? "spec.workloadSelector" : "spec.selector";
  const found = unmatched(survey, service, field, origin.namespace, "has no endpoints");
  // In a running mesh, a service that is scaled to zero is nothing unusual.
  return survey.mesh.settings.offline ? found : found.map((it) => ({ ...it, severity: "info" }));
}

export function serviceFindings(survey: Survey): Finding[] {
  const all = services(survey);
  // A clash takes a TCP port, which few services have.
  const opaque = all.filter(({ ports }) => ports.some(({ protocol }) => protocol === "tcp" || protocol === "tls"));
  const servers = new Set(
    opaque.flatMap(({ origin, selector }) => (selector ? selected(survey, origin.namespace, selector) : [])),
  );
  const conflicts = [...servers].flatMap((workload) => targetConflicts(survey, workload));
  return [
    ...all.flatMap((service) => [...undeclared(survey, service), ...unselecting(survey, service)]),
    ...unaddressed(survey),
    ...uniqueBy(conflicts, ({ origin }) => refKey(origin)),
    ...[...groupBy(all, ({ host }) => host).values()].flatMap((same) =>
      same.length > 1 ? hostConflicts(survey, same) : [],
    ),
  ];
}
