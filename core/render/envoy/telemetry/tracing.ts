import { compareText } from "../../../base/order.ts";
import type { HttpConnectionManager_TracingSchema as TracingSchema } from "../../../gen/envoy/extensions/filters/network/http_connection_manager/v3/http_connection_manager_pb.ts";
import type { SpanTag } from "../../../model/telemetry.ts";
import type { Sampling, Spans } from "../../../resolve/telemetry/tracing.ts";
import type { Init } from "../../encoding.ts";
import { tracerConfig } from "./tracers.ts";

export const samplingFields = ({ percent, maxPathLength }: Sampling) => ({
  clientSampling: { value: 100 },
  randomSampling: { value: percent },
  overallSampling: { value: 100 },
  maxPathTagLength: maxPathLength,
});

function customTag({ name: tag, type, source, otherwise: defaultValue }: SpanTag) {
  if (type === "literal") return { tag, literal: { value: source } };
  if (type === "formatter") return { tag, value: source };
  const from = { name: source, defaultValue };
  return type === "header" ? { tag, requestHeader: from } : { tag, environment: from };
}

const DRY_RUN_TAGS = ["allow", "deny"].flatMap((action) =>
  Object.entries({ name: "effective_policy_id", result: "engine_result" }).map(([part, key]) => ({
    tag: `istio.authorization.dry_run.${action}_policy.${part}`,
    metadata: {
      kind: { request: {} },
      metadataKey: { key: "envoy.filters.http.rbac", path: [{ key: `istio_dry_run_${action}_shadow_${key}` }] },
    },
  })),
);

export const tracingFields = (spans: Spans): Init<typeof TracingSchema> => ({
  ...samplingFields(spans),
  provider: spans.tracer && tracerConfig(spans.tracer, spans.serviceName, spans.release),
  customTags: [...(spans.dryRunTags ? DRY_RUN_TAGS : []), ...spans.tags.map(customTag)].toSorted((a, b) =>
    compareText(a.tag, b.tag),
  ),
  spawnUpstreamSpan: spans.upstreamSpan || undefined,
  noContextPropagation: spans.withholdContext,
});
