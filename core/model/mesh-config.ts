import type { LabelSelector } from "../base/labels.ts";
import type { InjectionDefaults } from "./injection.ts";
import { LISTENER_DEFAULTS, type ListenerConfig } from "./mesh/listeners.ts";
import { UPSTREAM_DEFAULTS, type UpstreamConfig } from "./mesh/upstreams.ts";
import { INGRESS_DEFAULTS, type IngressConfig } from "./mesh/ingress.ts";
import { TELEMETRY_DEFAULTS, type TelemetryConfig } from "./mesh/telemetry.ts";
import type { Entity, ExportTo } from "./origin.ts";
import type { Millis, Retries } from "./route.ts";
import type { Keepalive } from "./traffic-policy.ts";

export interface MeshConfig extends ListenerConfig, UpstreamConfig, IngressConfig, TelemetryConfig {
  readonly rootNamespace: string;
  /** A namespace of a cluster is in the mesh if any of these selects it, or if there are none. */
  readonly discoverySelectors?: readonly LabelSelector[];
  readonly trustDomain: string;
  readonly trustDomainAliases: readonly string[];
  readonly autoMtls: boolean;
  /** For sidecars as servers of the mesh's mutual TLS. */
  readonly meshTls: { readonly minimumVersion?: "1.2" | "1.3"; readonly cipherSuites?: readonly string[] };
  /** For any other TLS. */
  readonly tlsDefaults: {
    readonly cipherSuites?: readonly string[];
    readonly ecdhCurves?: readonly string[];
    readonly minimumVersion?: "1.2" | "1.3";
  };
  readonly outboundPort: number;
  readonly inboundPort: number;
  readonly connectTimeout: Millis;
  /** Zero waits for ever. */
  readonly protocolDetectionTimeout: Millis;
  readonly dnsRefreshRate: Millis;
  /** How long an HBONE connection with no stream is kept. */
  readonly tunnelIdleTimeout: Millis;
  readonly keepalive?: Keepalive;
  readonly upgradeToHttp2: boolean;
  readonly defaultRetries?: Retries;
  readonly pathNormalization: "none" | "base" | "merge-slashes" | "decode-and-merge-slashes";
  readonly serviceExportTo: ExportTo;
  readonly routeExportTo: ExportTo;
  readonly ruleExportTo: ExportTo;
}

export const DEFAULT_MESH_CONFIG: MeshConfig = {
  ...LISTENER_DEFAULTS,
  ...UPSTREAM_DEFAULTS,
  ...INGRESS_DEFAULTS,
  ...TELEMETRY_DEFAULTS,
  rootNamespace: "istio-system",
  trustDomain: "cluster.local",
  trustDomainAliases: [],
  autoMtls: true,
  meshTls: {},
  tlsDefaults: {},
  outboundPort: 15001,
  inboundPort: 15006,
  connectTimeout: 10_000,
  protocolDetectionTimeout: 0,
  dnsRefreshRate: 60_000,
  tunnelIdleTimeout: 3_600_000,
  upgradeToHttp2: false,
  pathNormalization: "base",
  serviceExportTo: ["*"],
  routeExportTo: ["*"],
  ruleExportTo: ["*"],
};

/** A whole MeshConfig, defaults filled in. Of several, the lowest rank is in force. */
export interface MeshConfigSource extends Entity {
  readonly rank: number;
  readonly config: MeshConfig;
  /** Apart from `config`, so that a change to these derives nothing again. */
  readonly injection: InjectionDefaults;
}
