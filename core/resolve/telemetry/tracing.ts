import { compareText } from "../../base/order.ts";
import { compact } from "../../base/records.ts";
import type { Tracer } from "../../model/providers.ts";
import type { Build, Role } from "../../model/proxy.ts";
import type { ProxyTracing } from "../../model/proxy-settings.ts";
import { isFor, type Side, type SpanTag, type Telemetry, type TraceSettings } from "../../model/telemetry.ts";
import { type Mesh, meshConfig } from "../mesh.ts";
import type { Placed } from "../placement.ts";
import { usableProvider } from "./providers.ts";

const DEFAULT_SAMPLING = 1;

export interface Sampling {
  readonly percent: number;
  readonly maxPathLength?: number;
}

/** How a proxy that has a tracer reports. It names the workload, so few proxies share one. */
export interface Spans extends Sampling {
  /** Absent for the bootstrap's own. */
  readonly tracer?: Tracer;
  readonly serviceName: string;
  /** Sorted by name. */
  readonly tags: readonly SpanTag[];
  /** Whether spans say what dry-run policies would do. */
  readonly dryRunTags: boolean;
  /** Whether the call upstream has a span of its own. */
  readonly upstreamSpan: boolean;
  readonly withholdContext: boolean;
  /** The minor number of the proxy's Istio release. */
  readonly release?: number;
}

/** With no tracer, a proxy still marks requests as sampled, and has `sampling` alone. */
export interface Tracing {
  readonly sampling?: Sampling;
  readonly spans?: Spans;
  readonly sampleByRequestId?: false;
}

function workloadTags({ labels, namespace, proxy }: Placed): SpanTag[] {
  return Object.entries({
    canonical_revision: labels["service.istio.io/canonical-revision"] || "latest",
    canonical_service: labels["service.istio.io/canonical-name"],
    mesh_id: proxy.metadata?.["MESH_ID"],
    namespace,
    cluster_id: proxy.metadata?.["CLUSTER_ID"],
  }).map(([name, value]) => ({ name: `istio.${name}`, type: "literal", source: value || "unknown" }));
}

const PEER_FIELDS = {
  workload: "workload",
  namespace: "namespace",
  cluster_id: "cluster",
  canonical_service: "service",
  canonical_revision: "revision",
  app: "app",
  app_version: "version",
  workload_type: "type",
  instance_name: "name",
};

/** A waypoint is neither end of a call, so its spans name both. Only Istio's Envoy knows them. */
const PEER_TAGS = Object.entries({ source: "downstream", destination: "upstream" }).flatMap(([end, peer]) =>
  Object.entries(PEER_FIELDS).map(([name, field]): SpanTag => ({
    name: `istio.${end}_${name}`,
    type: "formatter",
    source: `%FILTER_STATE(${peer}_peer_obj:FIELD:${field})%`,
  })),
);

/** What spans say of the proxy that reports them. */
export interface Reporter {
  readonly role: Role;
  readonly build: Build;
  readonly tags: readonly SpanTag[];
  readonly serviceName: string;
  /** Its name by OpenTelemetry's conventions. */
  readonly conventionalName: string;
  readonly release: number | undefined;
}

export function reporterOf(placed: Placed): Reporter {
  const { labels, namespace, proxy } = placed;
  const minor = /^1\.(\d+)/.exec(proxy.version ?? "")?.[1];
  return {
    role: proxy.role,
    build: proxy.build,
    tags: workloadTags(placed),
    serviceName: proxy.serviceCluster || `${labels["app"] ?? proxy.name}.${namespace}`,
    conventionalName:
      proxy.annotations?.["resource.opentelemetry.io/service.name"] ||
      labels["app.kubernetes.io/instance"] ||
      labels["app.kubernetes.io/name"] ||
      proxy.metadata?.["WORKLOAD_NAME"] ||
      proxy.name,
    release: minor === undefined ? undefined : Number(minor),
  };
}

function spansOf(reporter: Reporter, own: ProxyTracing, tracer: Tracer | undefined, settings: TraceSettings): Spans {
  const { role, build, release } = reporter;
  const { istioTags = true } = settings;
  const peers = role === "waypoint" && build === "istio" ? PEER_TAGS : [];
  const written = (settings.tags ?? own.tags ?? []).filter(({ type }) => type !== "formatter" || (release ?? 29) >= 29);
  const decidesItself = tracer?.type === "opentelemetry" && tracer.sampler;
  return compact({
    percent: decidesItself ? 100 : (settings.sampling ?? own.sampling ?? DEFAULT_SAMPLING),
    maxPathLength: tracer?.maxPathLength ?? own.maxPathLength,
    tracer,
    serviceName:
      tracer?.type === "opentelemetry" && tracer.conventions ? reporter.conventionalName : reporter.serviceName,
    tags: [...(istioTags ? reporter.tags : []), ...peers, ...written].toSorted((a, b) => compareText(a.name, b.name)),
    dryRunTags: istioTags,
    upstreamSpan: tracer !== undefined && (role === "router" || tracer.type === "skywalking"),
    withholdContext: settings.withholdContext === true && (release ?? 30) >= 30,
    release,
  });
}

/** Any tracing rule or default provider takes the place of the bootstrap's tracer, on both sides. */
export function tracingOf(
  mesh: Mesh,
  reporter: Reporter,
  own: ProxyTracing,
  layers: readonly Telemetry[],
  side: Side,
): Tracing {
  const { defaultProviders, bootstrapTracing } = meshConfig(mesh);
  const written = layers.flatMap(({ tracing }) => tracing);
  if (written.length === 0 && defaultProviders.tracing.length === 0) {
    return bootstrapTracing ? byBootstrap(reporter, own) : {};
  }
  const rules = written.filter(isFor(side));
  const settings = rules.reduce<TraceSettings>((merged, rule) => ({ ...merged, ...rule.settings }), {});
  const [name = ""] = rules.findLast(({ providers }) => providers.length > 0)?.providers ?? defaultProviders.tracing;
  const tracer = usableProvider(mesh, "tracing", name);
  if (!tracer || settings.disabled) return {};
  return compact<Tracing>({
    spans: spansOf(reporter, own, tracer, settings),
    sampleByRequestId: settings.sampleByRequestId === false ? false : undefined,
  });
}

function byBootstrap(reporter: Reporter, own: ProxyTracing): Tracing {
  if (own.ownTracer) return { spans: spansOf(reporter, own, undefined, { istioTags: own.istioTags }) };
  return { sampling: compact({ percent: own.sampling ?? DEFAULT_SAMPLING, maxPathLength: own.maxPathLength }) };
}
