import { HeaderValueOption_HeaderAppendAction as Append } from "../../../gen/envoy/config/core/v3/core_pb.ts";
import {
  DatadogConfigSchema,
  OpenTelemetryConfigSchema,
  SkyWalkingConfigSchema,
  ZipkinConfig_CollectorEndpointVersion as EndpointVersion,
  ZipkinConfig_TraceContextOption as TraceContext,
  ZipkinConfigSchema,
} from "../../../gen/envoy/config/trace/v3/http_tracer_pb.ts";
import {
  DynatraceResourceDetectorConfigSchema,
  EnvironmentResourceDetectorConfigSchema,
} from "../../../gen/envoy/extensions/tracers/opentelemetry/resource_detectors/v3/environment_resource_detector_pb.ts";
import { DynatraceSamplerConfigSchema } from "../../../gen/envoy/extensions/tracers/opentelemetry/samplers/v3/dynatrace_sampler_pb.ts";
import type { Call, OpenTelemetry, ServiceAddress, Tracer, Zipkin } from "../../../model/providers.ts";
import { duration, type Extension, extension } from "../../encoding.ts";
import { outboundClusterName } from "../names.ts";

/** Envoy refuses an HTTP service with no timeout. */
const DEFAULT_TIMEOUT = 5000;

export const grpcServiceAt = (address: ServiceAddress) => ({
  envoyGrpc: { clusterName: outboundClusterName(address), authority: address.host },
});

const httpServiceAt = (address: ServiceAddress, { path, timeout = DEFAULT_TIMEOUT, headers }: Call, scheme = "") => ({
  httpUri: {
    uri: `${scheme}${address.host}${path.replace(/^\/*(?=.)/, "/")}`,
    cluster: outboundClusterName(address),
    timeout: duration(timeout),
  },
  requestHeadersToAdd: headers.map(([key, value]) => ({
    header: { key, value },
    appendAction: Append.OVERWRITE_IF_EXISTS_OR_ADD,
  })),
});

function zipkin({ collector, call, shortIds, alsoW3c }: Zipkin, release: number): Extension {
  const plain = {
    collectorCluster: outboundClusterName(collector),
    collectorEndpoint: call.path,
    collectorHostname: collector.host,
  };
  return extension("envoy.tracers.zipkin", ZipkinConfigSchema, {
    ...(release >= 29 ? { collectorService: httpServiceAt(collector, call, "http://") } : plain),
    collectorEndpointVersion: EndpointVersion.HTTP_JSON,
    traceId128bit: !shortIds,
    sharedSpanContext: false,
    traceContextOption: alsoW3c && release >= 28 ? TraceContext.USE_B3_WITH_W3C_PROPAGATION : TraceContext.USE_B3,
  });
}

const OTEL = "envoy.tracers.opentelemetry";
const DETECTORS = {
  environment: EnvironmentResourceDetectorConfigSchema,
  dynatrace: DynatraceResourceDetectorConfigSchema,
};

function openTelemetry({ collector, transport, call, detectors, sampler }: OpenTelemetry, serviceName: string) {
  const initialMetadata = call.headers.map(([key, value]) => ({ key, value }));
  return extension(OTEL, OpenTelemetryConfigSchema, {
    serviceName,
    ...(transport === "http"
      ? { httpService: httpServiceAt(collector, call) }
      : { grpcService: { ...grpcServiceAt(collector), timeout: duration(call.timeout), initialMetadata } }),
    resourceDetectors: detectors.map((name) => extension(`${OTEL}.resource_detectors.${name}`, DETECTORS[name], {})),
    sampler:
      sampler &&
      extension(`${OTEL}.samplers.dynatrace`, DynatraceSamplerConfigSchema, {
        tenant: sampler.tenant,
        clusterId: sampler.clusterId,
        rootSpansPerMinute: sampler.rootSpansPerMinute,
        httpService: httpServiceAt(sampler.api, sampler.call),
      }),
  });
}

/** `release` is the minor number of the proxy's Istio release. */
export function tracerConfig(tracer: Tracer, serviceName: string, release = Infinity): Extension {
  if (tracer.type === "zipkin") return zipkin(tracer, release);
  if (tracer.type === "opentelemetry") return openTelemetry(tracer, serviceName);
  const { collector } = tracer;
  if (tracer.type === "skywalking") {
    return extension("envoy.tracers.skywalking", SkyWalkingConfigSchema, { grpcService: grpcServiceAt(collector) });
  }
  return extension("envoy.tracers.datadog", DatadogConfigSchema, {
    collectorCluster: outboundClusterName(collector),
    collectorHostname: collector.host,
    serviceName,
  });
}
