import { dequal } from "dequal";
import { compact, isRecord } from "../../base/records.ts";
import type { Facts } from "../../model/facts.ts";
import type { InjectionDefaults } from "../../model/injection.ts";
import { DEFAULT_MESH_CONFIG, type MeshConfig } from "../../model/mesh-config.ts";
import { type Entity, refKey } from "../../model/origin.ts";
import { toExportTo } from "../conventions.ts";
import type { Path } from "../document.ts";
import { readProxyConfig } from "../injection/proxy-config.ts";
import { errorAt, type Problem, unsupportedAt } from "../problem.ts";
import { metadata, type Reader, reader, type Reading } from "../resource.ts";
import { check } from "../schema/check.ts";
import { text } from "../schema/scalars.ts";
import { type Output, someFields } from "../schema/structure.ts";
import { camelCase } from "../text/outline.ts";
import { readYaml } from "../text/yaml.ts";
import type { Report } from "./mesh/section.ts";
import { toListenerConfig } from "./mesh/listeners.ts";
import { toUpstreamConfig } from "./mesh/upstreams.ts";
import { toIngressConfig } from "./mesh/ingress.ts";
import { toTelemetryConfig } from "./mesh/telemetry.ts";
import { meshSettings } from "./mesh-settings.ts";
import { toRetries } from "./retries.ts";

type Settings = Output<typeof meshSettings>;

function toMeshConfig(settings: Settings, report: Report): MeshConfig {
  const { defaultHttpRetryPolicy: retries, meshMTLS, tlsDefaults } = settings;
  const config = {
    ...DEFAULT_MESH_CONFIG,
    ...compact<Partial<MeshConfig>>({
      ...toListenerConfig(settings),
      ...toUpstreamConfig(settings, report),
      ...toIngressConfig(settings, report),
      ...toTelemetryConfig(settings, report),
      rootNamespace: settings.rootNamespace,
      discoverySelectors: settings.discoverySelectors,
      trustDomain: settings.trustDomain,
      trustDomainAliases: settings.trustDomainAliases,
      autoMtls: settings.enableAutoMtls,
      meshTls: { minimumVersion: meshMTLS?.minProtocolVersion, cipherSuites: meshMTLS?.cipherSuites },
      tlsDefaults: {
        cipherSuites: tlsDefaults?.cipherSuites,
        ecdhCurves: tlsDefaults?.ecdhCurves,
        minimumVersion: tlsDefaults?.minProtocolVersion,
      },
      outboundPort: settings.proxyListenPort,
      inboundPort: settings.proxyInboundListenPort,
      connectTimeout: settings.connectTimeout,
      protocolDetectionTimeout: settings.protocolDetectionTimeout,
      dnsRefreshRate: settings.dnsRefreshRate,
      tunnelIdleTimeout: settings.hboneIdleTimeout,
      keepalive: settings.tcpKeepalive && compact(settings.tcpKeepalive),
      upgradeToHttp2: settings.h2UpgradePolicy === "UPGRADE",
      defaultRetries: retries && toRetries(retries),
      pathNormalization: settings.pathNormalization?.normalization,
      serviceExportTo: toExportTo(settings.defaultServiceExportTo),
      routeExportTo: toExportTo(settings.defaultVirtualServiceExportTo),
      ruleExportTo: toExportTo(settings.defaultDestinationRuleExportTo),
    }),
  };
  if (config.inboundPort === config.outboundPort) {
    report.problems.push(errorAt([...report.root, "proxyInboundListenPort"], "must differ from proxyListenPort"));
  }
  return config;
}

function toInjectionDefaults(settings: Settings, { root, problems }: Report): InjectionDefaults {
  const found: Problem[] = [];
  const { defaultConfig, enablePrometheusMerge: mergeMetrics } = settings;
  const proxyConfig = defaultConfig ? readProxyConfig(defaultConfig, [...root, "defaultConfig"], found) : undefined;
  // The sections that shape listeners have been read once already.
  problems.push(...found.filter(({ path }) => !problems.some((earlier) => dequal(earlier.path, path))));
  return compact({ proxyConfig, mergeMetrics });
}

/** Unlike a custom resource, MeshConfig may use protobuf's own field names. What Luff reads is two levels deep. */
function withJsonNames(value: unknown, levels = 2): unknown {
  if (levels === 0 || !isRecord(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [camelCase(key), withJsonNames(item, levels - 1)]),
  );
}

/** For when an invalid MeshConfig is contained: one bad setting must not take the root namespace's policies with it. */
function validSettings(written: unknown): Settings | undefined {
  const valid = Object.entries(isRecord(written) ? written : {}).filter(([key, item]) =>
    check(meshSettings, { [key]: item }, []),
  );
  return check(meshSettings, Object.fromEntries(valid), []);
}

function toFacts(value: unknown, root: Path, entity: Entity, rank: number, { problems, discovered }: Reading): Facts {
  const written = withJsonNames(value);
  const settings = check(meshSettings, written, problems, root) ?? validSettings(written);
  if (!settings) return {};
  if (settings.discoverySelectors?.length && !discovered) {
    problems.push(unsupportedAt([...root, "discoverySelectors"], "applies only to resources read from a cluster"));
  }
  const config = toMeshConfig(settings, { root, problems });
  return { meshConfigs: [{ ...entity, rank, config, injection: toInjectionDefaults(settings, { root, problems }) }] };
}

export const readBareMeshConfig: Reader = (value, reading) => {
  const { ref, problems } = reading;
  if (isRecord(value) && "kind" in value) {
    problems.push(
      errorAt(["kind"], "this file must hold the settings alone; give a ConfigMap with the other manifests"),
    );
    return {};
  }
  return toFacts(value, [], { id: refKey(ref), origin: ref, created: 0 }, 0, reading);
};

const MESH = ["data", "mesh"];

export const meshConfigMapName = (revision: string): string => (revision === "default" ? "istio" : `istio-${revision}`);

export const holdsMeshConfig = (name: string, value: unknown): boolean =>
  name === "istio" || (name.startsWith("istio-") && isRecord(value) && isRecord(value.data) && "mesh" in value.data);

export const readMeshConfigMap = reader(
  someFields({ metadata, data: someFields({ mesh: text, meshNetworks: text }) }),
  ({ data: { mesh, meshNetworks = "" } = {} }, context) => {
    const { entity, ref, settings, problems } = context;
    const own = meshConfigMapName(settings.revision);
    if (ref.name !== own) {
      problems.push(
        unsupportedAt(["metadata", "name"], `Luff reads only the ConfigMap "${own}", so this has no effect`),
      );
      return {};
    }
    if (!/^\s*(?:networks:\s*(?:\{\}\s*)?)?$/.test(meshNetworks)) {
      problems.push(unsupportedAt(["data", "meshNetworks"], "Luff does not support this, so it has no effect"));
    }
    if (mesh === undefined) return {};
    const value = readYaml(mesh, (problem) => problems.push({ ...problem, path: MESH }));
    const stray = ref.namespace !== settings.systemNamespace;
    if (stray) {
      const message = `this configures the whole mesh unless there is one in ${settings.systemNamespace}, where it belongs`;
      problems.push({ severity: "warning", code: "misplaced", message, path: ["metadata", "namespace"] });
    }
    // Another cluster's ranks below any of the mesh's own.
    return toFacts(value ?? {}, MESH, entity, (stray ? 2 : 1) + (ref.cluster ? 2 : 0), context);
  },
);
