/** The ProxyConfig that one proxy gets. */
import type { Labels } from "../../base/labels.ts";
import { compareText } from "../../base/order.ts";
import { compact, nonEmpty } from "../../base/records.ts";
import { PROXY_CONFIG_FIELDS } from "../../ingest/injection/proxy-config.ts";
import type { Settings } from "../../model/facts.ts";
import type { ProxyConfig } from "../../model/injection.ts";
import type { Injector } from "./injector.ts";

export const STATUS_PORT = 15020;

/** What pilot-agent assumes, and so need not be told. */
const ASSUMED: Readonly<Record<string, readonly unknown[]>> = {
  configPath: ["./etc/istio/proxy"],
  binaryPath: ["/usr/local/bin/envoy"],
  serviceCluster: ["istio-proxy"],
  drainDuration: ["45s"],
  terminationDrainDuration: ["5s"],
  discoveryAddress: ["istiod.istio-system.svc:15012"],
  proxyAdminPort: [15000],
  statusPort: [STATUS_PORT],
  statNameLength: [189, 0],
  interceptionMode: ["REDIRECT"],
  // istiod passes on neither, so only a pod's own annotation, which the agent reads itself, turns TLS off.
  controlPlaneAuthPolicy: ["MUTUAL_TLS", "NONE"],
};

export const controlPlaneHost = ({ revision, systemNamespace }: Settings): string =>
  `istiod${revision === "default" ? "" : `-${revision}`}.${systemNamespace}.svc`;

export const controlPlaneAddress = (settings: Settings): string => `${controlPlaneHost(settings)}:15012`;

export const sortedEntries = (record: Labels = {}): [string, string][] =>
  Object.entries(record).toSorted(([a], [b]) => compareText(a, b));

/** Istio lets only these of `proxyHeaders` show through a stronger layer. */
const INHERITED_HEADERS = new Set(["forwardedClientCert", "requestId", "attemptCount", "server", "envoyDebugHeaders"]);

/** A field replaces the weaker layer's whole, but variables add up. */
function layered(weak: ProxyConfig, strong: ProxyConfig): ProxyConfig {
  const inherited = Object.entries(weak.proxyHeaders ?? {}).filter(([header]) => INHERITED_HEADERS.has(header));
  const named = "serviceCluster" in strong || "tracingServiceName" in strong;
  return compact({
    ...weak,
    ...(named && { serviceCluster: undefined, tracingServiceName: undefined }),
    ...strong,
    ...(strong.proxyHeaders && { proxyHeaders: { ...Object.fromEntries(inherited), ...strong.proxyHeaders } }),
    proxyMetadata: nonEmpty(Object.fromEntries(sortedEntries({ ...weak.proxyMetadata, ...strong.proxyMetadata }))),
  });
}

export function proxyConfigOf(
  injector: Injector,
  namespace: string,
  labels: Labels,
  annotated: ProxyConfig,
): ProxyConfig {
  const { wide, own } = injector.proxyConfigs(namespace, labels);
  const base: ProxyConfig = { discoveryAddress: controlPlaneAddress(injector.settings) };
  return [injector.defaults.proxyConfig ?? {}, ...wide, annotated, ...own].reduce(layered, base);
}

/** The value of `PROXY_CONFIG`. */
export function proxyConfigText(config: ProxyConfig): string {
  const stated = PROXY_CONFIG_FIELDS.filter(
    (field) => config[field] !== "" && !ASSUMED[field]?.includes(config[field]),
  );
  return `${JSON.stringify(Object.fromEntries(stated.map((field) => [field, config[field]])))}\n`;
}
