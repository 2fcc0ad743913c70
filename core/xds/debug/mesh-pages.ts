import { groupBy, uniqueBy } from "../../base/order.ts";
import { spiffeId } from "../../identity/spiffe.ts";
import type { MeshConfig } from "../../model/mesh-config.ts";
import { type Entity, refKey } from "../../model/origin.ts";
import type { Protocol, Resolution, Service } from "../../model/service.ts";
import { endpointsOf } from "../../resolve/endpoints.ts";
import { meshConfig } from "../../resolve/mesh.ts";
import { type Inspected, timeOf } from "./connection.ts";

/** Items by key, each group put as one value. */
const indexed = <T>(items: Iterable<T>, keyOf: (item: T) => string, value: (group: [T, ...T[]]) => unknown): object =>
  Object.fromEntries(Array.from(groupBy(items, keyOf), ([key, group]) => [key, value(group)]));

const namespaceOf = ({ origin }: Entity) => origin.namespace;

/** Luff keeps what a resource means and not its text, so there is no `spec`. */
export function configPage({ mesh }: Inspected): object[] {
  const list = (group: string, rows: readonly Entity[]) =>
    uniqueBy(rows, ({ origin }) => refKey(origin)).map(({ origin: { kind, name, namespace }, created }) => ({
      apiVersion: `${group}.istio.io/v1`,
      kind,
      metadata: { name, namespace, creationTimestamp: timeOf(created) },
    }));
  return [
    ...list("networking", [
      ...mesh.destinationRules.rows(),
      ...mesh.services.rows().filter(({ registry }) => registry === "entry"),
      ...mesh.sidecars.rows(),
      ...mesh.routeSets.rows(),
      ...mesh.workloads.rows().filter(({ type }) => type === "entry"),
    ]),
    ...list("security", [
      ...mesh.authorizationPolicies.rows(),
      ...mesh.peerAuthentications.rows(),
      ...mesh.jwtPolicies.rows(),
    ]),
  ];
}

const protocolName = (protocol: Protocol) => (protocol === "auto" ? "UnsupportedProtocol" : protocol.toUpperCase());

/** istiod's numbers. */
const RESOLUTIONS: Readonly<Record<Resolution, number>> = {
  endpoints: 0,
  dns: 1,
  original: 2,
  "logical-dns": 3,
  alias: 4,
  "dynamic-dns": 5,
};

const registryOf = ({ registry }: Service) => (registry === "kubernetes" ? "Kubernetes" : "External");

export const registryPage = ({ mesh }: Inspected): object[] =>
  mesh.services.rows().map((service) => ({
    Attributes: {
      ServiceRegistry: registryOf(service),
      Name: service.registry === "kubernetes" ? service.origin.name : service.host,
      Namespace: service.origin.namespace,
      Labels: service.labels,
      LabelSelectors: service.selector,
      ExportTo: service.exportTo && Object.fromEntries(service.exportTo.map((namespace) => [namespace, {}])),
    },
    ports: service.ports.map(({ name, number, protocol }) => ({
      name,
      port: number,
      protocol: protocolName(protocol),
    })),
    creationTime: timeOf(service.created),
    hostname: service.host,
    defaultAddress: service.addresses[0]?.address ?? "0.0.0.0",
    Resolution: RESOLUTIONS[service.resolution],
    MeshExternal: service.external,
  }));

export function endpointsPage({ mesh }: Inspected): object {
  const endpoints = ({ id, ports }: Service) =>
    ports.flatMap(({ name, number }) =>
      endpointsOf(mesh, { services: [id], port: number, labels: {} }).map((endpoint) => ({
        Addresses: endpoint.addresses,
        ServicePortName: name,
        EndpointPort: endpoint.port,
        ServiceAccount: endpoint.account && spiffeId(meshConfig(mesh).trustDomain, endpoint.account),
        Locality: { Label: endpoint.locality },
        LbWeight: endpoint.weight,
        TLSMode: endpoint.meshTls ? "istio" : "disabled",
        WorkloadName: endpoint.telemetry[0],
        Namespace: endpoint.telemetry[1],
        HealthStatus: endpoint.healthy ? 1 : 2,
      })),
    );
  const shardOf = (service: Service) => `${registryOf(service)}/${service.origin.cluster ?? mesh.settings.clusterId}`;
  const shards = (services: Service[]) => ({ Shards: indexed(services, shardOf, (same) => same.flatMap(endpoints)) });
  return indexed(
    mesh.services.rows(),
    ({ host }) => host,
    (services) => indexed(services, namespaceOf, shards),
  );
}

/** The rules, as enforced, are in each proxy's config dump. */
export const authorizationPage = ({ mesh }: Inspected): object => ({
  authorization_policies: {
    root_namespace: meshConfig(mesh).rootNamespace,
    namespace_to_policies: indexed(mesh.authorizationPolicies.rows(), namespaceOf, (policies) =>
      policies.map(({ origin, action, provider, selector, dryRun }) => ({
        name: origin.name,
        namespace: origin.namespace,
        annotations: dryRun ? { "istio.io/dry-run": "true" } : {},
        spec: {
          action: action.toUpperCase(),
          provider: provider && { name: provider },
          selector: selector && { matchLabels: selector },
        },
      })),
    ),
  },
});

const seconds = (millis: number) => `${millis / 1000}s`;

const providersOf = ({ authorizers }: MeshConfig) =>
  authorizers.map(({ name, host, port, timeout, failOpen, http }) => ({
    name,
    [http ? "envoyExtAuthzHttp" : "envoyExtAuthzGrpc"]: { service: host, port, timeout: seconds(timeout), failOpen },
  }));

export function meshPage({ mesh }: Inspected): object {
  const config = meshConfig(mesh);
  const { minimumVersion, cipherSuites } = config.meshTls;
  return {
    rootNamespace: config.rootNamespace,
    trustDomain: config.trustDomain,
    trustDomainAliases: config.trustDomainAliases,
    enableAutoMtls: config.autoMtls,
    meshMTLS: { minProtocolVersion: minimumVersion && `TLSV${minimumVersion.replace(".", "_")}`, cipherSuites },
    tlsDefaults: config.tlsDefaults,
    outboundTrafficPolicy: { mode: config.unknownTraffic === "allow" ? "ALLOW_ANY" : "REGISTRY_ONLY" },
    proxyListenPort: config.outboundPort,
    proxyInboundListenPort: config.inboundPort,
    connectTimeout: seconds(config.connectTimeout),
    protocolDetectionTimeout: seconds(config.protocolDetectionTimeout),
    dnsRefreshRate: seconds(config.dnsRefreshRate),
    h2UpgradePolicy: config.upgradeToHttp2 ? "UPGRADE" : "DO_NOT_UPGRADE",
    pathNormalization: { normalization: config.pathNormalization.toUpperCase().replaceAll("-", "_") },
    defaultServiceExportTo: config.serviceExportTo,
    defaultVirtualServiceExportTo: config.routeExportTo,
    defaultDestinationRuleExportTo: config.ruleExportTo,
    accessLogFile: config.accessLog.path,
    accessLogEncoding: config.accessLog.encoding.toUpperCase(),
    extensionProviders: providersOf(config),
  };
}

/** As istiod's: by the kind of trouble, then by what has it. */
export const troublePage = (inspected: Inspected): object =>
  indexed(
    inspected.diagnostics(),
    ({ code }) => code,
    (diagnostics) =>
      indexed(
        diagnostics,
        ({ source }) => refKey(source),
        (same) => ({
          message: same.map(({ source, message }) => `${source.field ?? ""} ${message}`.trim()).join("; "),
        }),
      ),
  );
