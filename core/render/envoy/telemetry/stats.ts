import { compareText, sortedSet } from "../../../base/order.ts";
import { type MetricConfigSchema, PluginConfigSchema, Reporter } from "../../../gen/stats/config_pb.ts";
import { derive } from "../../../graph/graph.ts";
import { type MetricOverride, STANDARD_METRICS } from "../../../model/telemetry.ts";
import type { Mesh } from "../../../resolve/mesh.ts";
import type { Meter } from "../../../resolve/telemetry/metrics.ts";
import { duration, type Extension, extension, type Init } from "../../encoding.ts";

const STATISTICS: ReadonlyMap<string, string> = new Map(Object.entries(STANDARD_METRICS));

/** The filter takes overrides metric by metric. */
function metricConfigs(overrides: readonly MetricOverride[]): Init<typeof MetricConfigSchema>[] {
  const metricsOf = ({ metric }: MetricOverride) => (metric === undefined ? [...STATISTICS.keys()] : [metric]);
  return sortedSet(overrides.flatMap(metricsOf)).map((metric) => {
    const own = overrides.filter((override) => metricsOf(override).includes(metric));
    const labels = [...new Map(own.flatMap((override) => override.labels))].toSorted(([a], [b]) => compareText(a, b));
    return {
      name: STATISTICS.get(metric) ?? metric,
      drop: own.findLast(({ disabled }) => disabled !== undefined)?.disabled,
      dimensions: Object.fromEntries(labels.flatMap(([name, value]) => (value === null ? [] : [[name, value]]))),
      tagsToRemove: labels.filter(([, value]) => value === null).map(([name]) => name),
    };
  });
}

/** The same filter serves HTTP and TCP. A Host header that anyone can send must not become a label. */
export const statsFilters = derive(
  (_mesh: Mesh, meters: readonly Meter[], trustsHost: boolean, waypoint?: true): Extension[] =>
    meters.map(({ interval, overrides = [] }) =>
      extension("istio.stats", PluginConfigSchema, {
        disableHostHeaderFallback: !trustsHost,
        tcpReportingDuration: duration(interval),
        reporter: waypoint && Reporter.SERVER_GATEWAY,
        metrics: metricConfigs(overrides),
      }),
    ),
);
