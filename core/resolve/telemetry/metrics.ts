import { sortedSet } from "../../base/order.ts";
import { compact, nonEmpty } from "../../base/records.ts";
import type { Millis } from "../../model/route.ts";
import { isFor, type MetricOverride, type Side, type Telemetry } from "../../model/telemetry.ts";
import { type Mesh, meshConfig } from "../mesh.ts";
import { inheriting, usableProvider } from "./providers.ts";

/** One provider's metrics. Later overrides win. */
export interface Meter {
  readonly interval?: Millis;
  readonly overrides?: readonly MetricOverride[];
}

const disablesAll = ({ metric, disabled }: MetricOverride) => metric === undefined && disabled === true;

/** The last rule chooses the providers. Disabling all metrics holds only until the next override of any. */
export function metersOf(mesh: Mesh, layers: readonly Telemetry[], side: Side): Meter[] {
  const defaults = meshConfig(mesh).defaultProviders.metrics;
  const rules = inheriting(
    layers.flatMap(({ metrics }) => metrics),
    defaults,
  );
  return sortedSet(rules.at(-1)?.providers ?? defaults).flatMap((provider) => {
    const own = rules.filter(({ providers }) => providers.includes(provider));
    const overrides = own.flatMap((rule) => rule.overrides.filter(isFor(side)));
    if (!usableProvider(mesh, "metrics", provider) || overrides.slice(-1).some(disablesAll)) return [];
    return compact({
      interval: own.findLast(({ interval }) => interval !== undefined)?.interval,
      overrides: nonEmpty(overrides.filter((it) => !disablesAll(it)).map((it) => compact({ ...it, side: undefined }))),
    });
  });
}
