/** What decides how a proxy is run beside a workload. */
import type { Labels, LabelSelector } from "../base/labels.ts";
import type { Entity } from "./origin.ts";
import type { Container, Mapping } from "./pod.ts";

/** Istio's ProxyConfig as pilot-agent reads it, with the fields named that the injector acts on too. */
export interface ProxyConfig extends Mapping {
  readonly discoveryAddress?: string;
  readonly statusPort?: number;
  readonly interceptionMode?: string;
  readonly holdApplicationUntilProxyStarts?: boolean;
  readonly proxyMetadata?: Labels;
  readonly proxyHeaders?: Mapping;
  readonly image?: { readonly imageType?: string };
  readonly tracing?: { readonly tlsSettings?: { readonly caCertificates?: string } };
}

/** A ProxyConfig resource. With an empty selector it applies to nothing, as in istiod. */
export interface ProxyConfigRule extends Entity {
  readonly selector?: Labels;
  readonly config: ProxyConfig;
}

/** The settings of MeshConfig that only the injector reads. */
export interface InjectionDefaults {
  readonly proxyConfig?: ProxyConfig;
  readonly mergeMetrics?: boolean;
}

export interface ProxyIds {
  readonly user: number;
  readonly group: number;
}

/** The last IDs of the ranges that OpenShift gives a namespace. Its applications get the first. */
export interface NamespaceIds extends Entity, Partial<ProxyIds> {}

interface ProxyValues {
  readonly image: string;
  readonly clusterDomain: string;
  readonly logLevel: string;
  readonly componentLogLevel: string;
  readonly outlierLogPath: string;
  readonly includeIPRanges: string;
  readonly excludeIPRanges: string;
  readonly includeInboundPorts: string;
  readonly excludeInboundPorts: string;
  readonly includeOutboundPorts: string;
  readonly excludeOutboundPorts: string;
  readonly privileged: boolean;
  readonly capNetBindService: boolean;
  readonly holdApplicationUntilProxyStarts: boolean;
  readonly statusPort: number;
  readonly readinessInitialDelaySeconds: number;
  readonly readinessPeriodSeconds: number;
  readonly readinessFailureThreshold: number;
  readonly startupProbe: { readonly enabled: boolean; readonly failureThreshold: number };
  readonly tracer: string;
  readonly resources: Mapping;
  readonly seccompProfile: Mapping;
  readonly lifecycle: NonNullable<Container["lifecycle"]>;
}

/** The values of Istio's chart that shape a proxy, under the chart's names. What is unset is empty. */
export interface InjectorValues {
  readonly global: {
    readonly hub: string;
    readonly tag: string;
    readonly variant: string;
    readonly imagePullPolicy: string;
    readonly imagePullSecrets: readonly string[];
    readonly platform: string;
    readonly caAddress: string;
    readonly caName: string;
    readonly pilotCertProvider: string;
    readonly trustBundleName: string;
    readonly mountMtlsCerts: boolean;
    readonly meshID: string;
    readonly network: string;
    readonly multiCluster: { readonly clusterName: string };
    readonly logAsJson: boolean;
    readonly logging: { readonly level: string };
    readonly nativeNftables: boolean;
    readonly sds: { readonly token: { readonly aud: string } };
    readonly sts: { readonly servicePort: number };
    readonly proxy: ProxyValues;
    readonly proxy_init: { readonly image: string; readonly forceApplyIptables: boolean };
    readonly waypoint: {
      readonly resources: Mapping;
      readonly affinity: Mapping;
      readonly nodeSelector: Mapping;
      readonly tolerations: readonly unknown[];
      readonly topologySpreadConstraints: readonly unknown[];
    };
  };
  readonly gateways: { readonly securityContext: Mapping; readonly seccompProfile: Mapping };
  readonly pilot: {
    readonly cni: { readonly enabled: boolean; readonly provider: string };
    readonly crlConfigMapName: string;
    readonly env: { readonly ENABLE_CLUSTER_TRUST_BUNDLE_API: boolean };
  };
  readonly sidecarInjectorWebhook: { readonly rewriteAppHTTPProbe: boolean };
}

/** Istio's own templates, whose pods Luff builds in code. */
export const VARIANTS = ["sidecar", "gateway", "grpc-agent", "grpc-simple", "kube-gateway", "waypoint"] as const;
export type Variant = (typeof VARIANTS)[number];

/** What one release's template does that the newest does not. */
export interface Habits {
  /** The init container's image comes from the proxy's settings. */
  readonly oneImage?: true;
  /** The agent is given `GOMAXPROCS`. */
  readonly maxProcs?: true;
}

export interface StockTemplate extends Habits {
  readonly type: "stock";
  readonly variant: Variant;
}

export type Template = StockTemplate | { readonly type: "custom" };

/** The injector's ConfigMap. */
export interface InjectorConfig {
  readonly byDefault: boolean;
  readonly never: readonly LabelSelector[];
  readonly always: readonly LabelSelector[];
  readonly defaultTemplates: readonly string[];
  readonly aliases: ReadonlyMap<string, readonly string[]>;
  readonly templates: ReadonlyMap<string, Template>;
  readonly addedAnnotations: Labels;
  readonly values: InjectorValues;
}

/** What istiod takes from its environment. */
export interface InjectorOptions {
  /** Absent, the versions of the cluster's nodes decide. */
  readonly nativeSidecars?: boolean;
  readonly compliancePolicy?: string;
  readonly openShift?: boolean;
}
