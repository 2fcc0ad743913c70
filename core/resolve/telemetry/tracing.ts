import { compareText } from "../../base/order.ts";
import { compact } from "../../base/records.ts";
import type { Tracer } from "../../model/providers.ts";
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

function serviceNameOf({ labels, namespace, proxy }: Placed, tracer: Tracer | undefined): string {
  if (tracer?.type !== "opentelemetry" || !tracer.conventions) {
    return proxy.serviceCluster || `${labels["app"] ?? proxy.name}.${namespace}`;
  }
  return (
    proxy.annotations?.["resource.opentelemetry.io/service.name"] ||
    labels["app.kubernetes.io/instance"] ||
    labels["app.kubernetes.io/name"] ||
    proxy.metadata?.["WORKLOAD_NAME"] ||
    proxy.name
  );
}

function spansOf(placed: Placed, own: ProxyTracing, tracer: Tracer | undefined, settings: TraceSettings): Spans {
  const { proxy } = placed;
  const { istioTags = true } = settings;
  const minor = /^1\.(\d+)/.exec(proxy.version ?? "")?.[1];
  const release = minor === undefined ? undefined : Number(minor);
  const written = (settings.tags ?? own.tags ?? []).filter(({ type }) => type !== "formatter" || (release ?? 29) >= 29);
  const decidesItself = tracer?.type === "opentelemetry" && tracer.sampler;
  return compact({
    percent: decidesItself ? 100 : (settings.sampling ?? own.sampling ?? DEFAULT_SAMPLING),
    maxPathLength: tracer?.maxPathLength ?? own.maxPathLength,
    tracer,
    serviceName: serviceNameOf(placed, tracer),
    tags: [...(istioTags ? workloadTags(placed) : []), ...written].toSorted((a, b) => compareText(a.name, b.name)),
    dryRunTags: istioTags,
    upstreamSpan: tracer !== undefined && (proxy.role === "router" || tracer.type === "skywalking"),
    withholdContext: settings.withholdContext === true && (release ?? 30) >= 30,
    release,
  });
}

/** Any tracing rule or default provider takes the place of the bootstrap's tracer, on both sides. */
export function tracingOf(
  mesh: Mesh,
  placed: Placed,
  own: ProxyTracing,
  layers: readonly Telemetry[],
  side: Side,
): Tracing {
  const { defaultProviders, bootstrapTracing } = meshConfig(mesh);
  const written = layers.flatMap(({ tracing }) => tracing);
  if (written.length === 0 && defaultProviders.tracing.length === 0) {
    return bootstrapTracing ? byBootstrap(placed, own) : {};
  }
  const rules = written.filter(isFor(side));
  const settings = rules.reduce<TraceSettings>((merged, rule) => ({ ...merged, ...rule.settings }), {});
  const [name = ""] = rules.findLast(({ providers }) => providers.length > 0)?.providers ?? defaultProviders.tracing;
  const tracer = usableProvider(mesh, "tracing", name);
  if (!tracer || settings.disabled) return {};
  return compact<Tracing>({
    spans: spansOf(placed, own, tracer, settings),
    sampleByRequestId: settings.sampleByRequestId === false ? false : undefined,
  });
}

function byBootstrap(placed: Placed, own: ProxyTracing): Tracing {
  if (own.ownTracer) return { spans: spansOf(placed, own, undefined, { istioTags: own.istioTags }) };
  return { sampling: compact({ percent: own.sampling ?? DEFAULT_SAMPLING, maxPathLength: own.maxPathLength }) };
}
