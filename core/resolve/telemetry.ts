import { uniqueBy } from "../base/order.ts";
import { compact, nonEmpty } from "../base/records.ts";
import { addressesOf, type ServiceAddress } from "../model/providers.ts";
import type { Connections, ProxyHeaders, Topology } from "../model/proxy-settings.ts";
import type { Side, Telemetry } from "../model/telemetry.ts";
import { attachedFrom } from "./attachment.ts";
import type { Scope } from "./caller.ts";
import { type Mesh, meshConfig } from "./mesh.ts";
import type { Placed } from "./placement.ts";
import { providerUpstreams, servicesAt } from "./provider-services.ts";
import { type Log, logsOf } from "./telemetry/logs.ts";
import { type Meter, metersOf } from "./telemetry/metrics.ts";
import { providerNamed } from "./telemetry/providers.ts";
import { proxySettingsOf } from "./telemetry/proxy-settings.ts";
import { type Spans, type Tracing, tracingOf } from "./telemetry/tracing.ts";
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

/** The root's default, the namespace's, then every one of the namespace that picks the workload, oldest first. */
function layersFor(mesh: Mesh, placed: Placed): Telemetry[] {
  const homes = new Set([meshConfig(mesh).rootNamespace, placed.namespace]);
  return [
    ...[...homes].flatMap((home) => defaultIn(mesh, home) ?? []),
    ...attachedFrom(mesh, mesh.telemetries, placed.namespace, placed).filter((row) => !isDefault(row)),
  ];
}

const UNOBSERVED = { conduct: {} };

export function telemetryFor(mesh: Mesh, placed: Placed): Observation {
  const { role } = placed.proxy;
  if (role === "grpc") return { client: UNOBSERVED, server: UNOBSERVED };
  const layers = layersFor(mesh, placed);
  const settings = proxySettingsOf(mesh, placed.proxy);
  const on = (side: Side) => {
    const { spans, ...tracing } = tracingOf(mesh, placed, settings.tracing, layers, side);
    const conduct = compact<Conduct>({
      ...tracing,
      logs: logsOf(mesh, layers, side),
      meters: placed.proxy.build === "istio" ? nonEmpty(metersOf(mesh, layers, side)) : undefined,
      headers: nonEmpty(settings.headers),
      topology: role === "router" ? nonEmpty(settings.topology) : undefined,
      connections: nonEmpty(settings.connections),
    });
    return compact({ conduct, spans });
  };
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
