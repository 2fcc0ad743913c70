import { uniqueBy } from "../base/order.ts";
import { compact, nonEmpty } from "../base/records.ts";
import { addressesOf, type ServiceAddress } from "../model/providers.ts";
import type { Connections, ProxyHeaders, Topology } from "../model/proxy-settings.ts";
import type { Side, Telemetry } from "../model/telemetry.ts";
import { attachedFrom, type Subject, targetingFrom } from "./attachment.ts";
import type { Scope } from "./caller.ts";
import { type Mesh, meshConfig } from "./mesh.ts";
import type { Placed } from "./placement.ts";
import { providerUpstreams, servicesAt } from "./provider-services.ts";
import { type Log, logsOf } from "./telemetry/logs.ts";
import { type Meter, metersOf } from "./telemetry/metrics.ts";
import { providerNamed } from "./telemetry/providers.ts";
import { proxySettingsOf } from "./telemetry/proxy-settings.ts";
import { type Reporter, reporterOf, type Spans, type Tracing, tracingOf } from "./telemetry/tracing.ts";
import type { Upstream } from "./upstreams.ts";

/** How a proxy's chains on one side log, count and mark traffic. It names no workload or Telemetry, so that it is shared. */
export interface Conduct extends Omit<Tracing, "spans"> {
  readonly logs?: readonly Log[];
  readonly meters?: readonly Meter[];
  readonly headers?: ProxyHeaders;
  readonly topology?: Topology;
  readonly connections?: Connections;
}

/** What a proxy logs, traces and counts. */
export type Observation = Readonly<Record<Side, { readonly conduct: Conduct; readonly spans?: Spans }>>;

export const isDefault = ({ selector }: Telemetry) => selector !== undefined && !nonEmpty(selector);
const asDefault = (row: Telemetry) => (isDefault(row) ? [row.origin.namespace] : []);

/** The one that counts, of those with no selector or targets. */
export const defaultIn = (mesh: Mesh, namespace: string): Telemetry | undefined =>
  mesh.telemetries.by(asDefault).get(namespace)[0];

/**
 * The root's default, the namespace's, then every one of the namespace that picks the workload, oldest first. At a
 * waypoint its service's namespace comes after its own, and the root's may pick it by its class.
 */
function layersFor(mesh: Mesh, subject: Subject): Telemetry[] {
  const { rootNamespace } = meshConfig(mesh);
  const homes = [...new Set([rootNamespace, subject.namespace, subject.service?.namespace ?? subject.namespace])];
  const picking = (home: string) =>
    (home === subject.namespace ? attachedFrom : targetingFrom)(mesh, mesh.telemetries, home, subject);
  return [
    ...homes.flatMap((home) => defaultIn(mesh, home) ?? []),
    ...homes.flatMap(picking).filter((row) => !isDefault(row)),
  ];
}

/** What a proxy's telemetry depends on, besides the Telemetries that pick it. */
export interface Observer {
  readonly reporter: Reporter;
  readonly settings: ReturnType<typeof proxySettingsOf>;
}

export const observerOf = (mesh: Mesh, placed: Placed): Observer => ({
  reporter: reporterOf(placed),
  settings: proxySettingsOf(mesh, placed.proxy),
});

export function observed(
  mesh: Mesh,
  subject: Subject,
  { reporter, settings }: Observer,
  side: Side,
): Observation[Side] {
  const layers = layersFor(mesh, subject);
  const { spans, ...tracing } = tracingOf(mesh, reporter, settings.tracing, layers, side);
  const conduct = compact<Conduct>({
    ...tracing,
    logs: logsOf(mesh, layers, side),
    meters: reporter.build === "istio" ? nonEmpty(metersOf(mesh, layers, side)) : undefined,
    headers: nonEmpty(settings.headers),
    topology: reporter.role === "router" ? nonEmpty(settings.topology) : undefined,
    connections: nonEmpty(settings.connections),
  });
  return compact({ conduct, spans });
}

const UNOBSERVED = { conduct: {} };

export function telemetryFor(mesh: Mesh, placed: Placed): Observation {
  const { role } = placed.proxy;
  if (role === "grpc") return { client: UNOBSERVED, server: UNOBSERVED };
  const observer = observerOf(mesh, placed);
  const on = (side: Side) => observed(mesh, placed, observer, side);
  return { client: on("client"), server: role === "router" ? UNOBSERVED : on("server") };
}

/** Where a proxy sends its logs and spans. */
export function collectorUpstreams(mesh: Mesh, scope: Scope, observation: Observation): Upstream[] {
  const addresses = Object.values(observation).flatMap(({ conduct, spans }): ServiceAddress[] => {
    const loggers = (conduct.logs ?? []).flatMap(({ provider }) => providerNamed(mesh, provider) ?? []);
    return [...loggers, ...(spans?.tracer ? [spans.tracer] : [])].flatMap(addressesOf);
  });
  return uniqueBy(addresses, ({ host, port }) => `${host}:${port}`).flatMap((address) =>
    servicesAt(mesh, address)
      .slice(0, 1)
      .flatMap((service) => providerUpstreams(mesh, scope, service, address.port)),
  );
}
