/**
 * What a directory of manifests relies on and does not hold: the pods and Service that a controller makes for a Gateway,
 * and a gateway that is installed elsewhere.
 */
import { type Labels, matches } from "../base/labels.ts";
import { groupBy, uniqueBy } from "../base/order.ts";
import { nonEmpty } from "../base/records.ts";
import type { ApiGateway } from "../model/gateway-api.ts";
import type { Gateway, Server } from "../model/gateway.ts";
import type { Entity } from "../model/origin.ts";
import type { Workload } from "../model/workload.ts";
import { DATAPLANE_MODE } from "./ambient/tunnel.ts";
import { roleOf } from "./gateway-api/classes.ts";
import { deploymentOf } from "./gateway-api/deployment.ts";
import { planOf, servicePorts } from "./gateway-api/plan.ts";
import { byRunner } from "./gateways/selection.ts";
import { atHost, labelKeys } from "./indexes.ts";
import type { Mesh } from "./mesh.ts";

export const isStandIn = (row: Entity): boolean => row.standIn === true;

export interface StandIn {
  readonly namespace: string;
  readonly name: string;
  readonly labels: Labels;
  /** Absent if it has pods already. */
  readonly serviceAccount?: string | undefined;
  /** Those of its Service. Absent if it has one already, or needs none. */
  readonly ports?:
    | readonly {
        readonly name?: string;
        readonly port: number;
        readonly targetPort?: number;
        readonly appProtocol: string;
      }[]
    | undefined;
}

/** Files workloads by their labels, whatever their namespace. */
export const withAnyLabel = ({ labels }: Workload): string[] => labelKeys("", labels);

function isRunning(mesh: Mesh, selector: Labels, namespace?: string): boolean {
  return mesh.workloads
    .by(withAnyLabel)
    .narrowest(labelKeys("", selector))
    .some(
      (it) =>
        !isStandIn(it) && matches(selector, it.labels) && (namespace ?? it.origin.namespace) === it.origin.namespace,
    );
}

const UNCAPTURED = { "sidecar.istio.io/inject": "false", [DATAPLANE_MODE]: "none" };

/** The labels by which Istio's own charts are selected. */
const chartLabels = (name: string): Labels => ({ app: name, istio: name.replace(/^istio-/, "") });

function forApiGateway(mesh: Mesh, gateway: ApiGateway): StandIn[] {
  const role = roleOf(mesh, gateway);
  if (role !== "ingress" && role !== "waypoint") return [];
  const { namespace } = gateway.origin;
  const plan = planOf(mesh, gateway);
  const suffix = `.${namespace}.svc.${mesh.settings.domainSuffix}`;
  return deploymentOf(mesh, gateway).hosts.flatMap((host): StandIn[] => {
    const name = host.endsWith(suffix) ? host.slice(0, -suffix.length) : undefined;
    const service = mesh.services
      .by(atHost)
      .get(host)
      .find((it) => !isStandIn(it));
    const own = plan?.selector ?? (name && chartLabels(name));
    const selector = service ? service.selector : own;
    if (!name || !selector) return [];
    const running = isRunning(mesh, selector, namespace);
    const labels = running ? selector : { ...selector, ...(plan?.podLabels ?? UNCAPTURED) };
    return [
      {
        namespace,
        name,
        labels,
        serviceAccount: running ? undefined : (plan?.serviceAccount ?? name),
        ports: service ? undefined : servicePorts(mesh, gateway),
      },
    ];
  });
}

const CHARTS = ["istio-ingressgateway", "istio-egressgateway"];
const CHART_PORTS = [
  { port: 80, targetPort: 8080, appProtocol: "http2" },
  { port: 443, targetPort: 8443, appProtocol: "https" },
];

const portOf = (server: Server) => ({
  port: server.port,
  appProtocol:
    server.type === "http" ? (server.tls ? "https" : "http") : server.type === "tcp" && !server.tls ? "tcp" : "tls",
});

const selectorOf = ({ runners }: Gateway) => (runners.type === "selector" ? nonEmpty(runners.selector) : undefined);

/** A Service or a policy that selects a gateway's pods is in their namespace. */
function homeOf(mesh: Mesh, labels: Labels): string | undefined {
  const rows = [...mesh.services.rows(), ...mesh.authorizationPolicies.rows(), ...mesh.jwtPolicies.rows()];
  return rows.find((row) => !isStandIn(row) && nonEmpty(row.selector) && matches(row.selector!, labels))?.origin
    .namespace;
}

function forSelectors(mesh: Mesh, others: readonly StandIn[]): StandIn[] {
  const { systemNamespace, domainSuffix } = mesh.settings;
  const idle = mesh.gateways.rows().filter((gateway) => {
    const selector = selectorOf(gateway);
    return selector && !isRunning(mesh, selector) && !others.some(({ labels }) => matches(selector, labels));
  });
  const chartOf = (gateway: Gateway) => CHARTS.find((name) => matches(selectorOf(gateway)!, chartLabels(name)));
  return Array.from(
    groupBy(idle, (gateway) => chartOf(gateway) ?? byRunner(gateway)[0]).values(),
    (gateways): StandIn => {
      const chart = chartOf(gateways[0]);
      const selector = chart ? chartLabels(chart) : selectorOf(gateways[0])!;
      const namespace = homeOf(mesh, selector) ?? systemNamespace;
      const labels = { ...UNCAPTURED, ...selector };
      if (!chart) return { namespace, name: gateways[0].origin.name, labels, serviceAccount: "default" };
      const exposed = mesh.services
        .by(atHost)
        .get(`${chart}.${namespace}.svc.${domainSuffix}`)
        .some((it) => !isStandIn(it));
      const ports = [
        ...CHART_PORTS,
        ...gateways.flatMap(({ servers }) => servers.filter(({ port }) => port > 0).map(portOf)),
      ];
      return {
        namespace,
        name: chart,
        labels,
        serviceAccount: `${chart}-service-account`,
        ports: exposed ? undefined : ports,
      };
    },
  );
}

/** It reads no row that is itself a stand-in, so history does not matter. */
export function standInsOf(mesh: Mesh): StandIn[] {
  const deployed = mesh.apiGateways.rows().flatMap((gateway) => forApiGateway(mesh, gateway));
  const all = [...deployed, ...forSelectors(mesh, deployed)];
  return Array.from(groupBy(all, ({ namespace, name }) => `${namespace}/${name}`).values(), (same) => ({
    ...same[0],
    ports:
      same[0].ports &&
      uniqueBy(
        same.flatMap(({ ports = [] }) => ports),
        ({ port }) => port,
      ),
  }));
}
