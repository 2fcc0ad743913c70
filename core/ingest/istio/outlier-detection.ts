import { compact } from "../../base/records.ts";
import type { OutlierDetection } from "../../model/traffic-policy.ts";
import { count, duration, flag, integer, orUnset, uint32 } from "../schema/scalars.ts";
import { fields, listOf, type Output, ruled, unsupported } from "../schema/structure.ts";

export const outlierDetection = ruled(
  fields({
    consecutive5xxErrors: uint32,
    consecutiveGatewayErrors: uint32,
    consecutiveLocalOriginFailures: orUnset(uint32),
    splitExternalLocalOriginErrors: flag,
    interval: duration,
    baseEjectionTime: duration,
    maxEjectionPercent: orUnset(integer(0, 100)),
    minHealthPercent: integer(0, 100),
    consecutiveErrors: unsupported(count, { effect: "as in istiod it has no effect; use consecutive5xxErrors" }),
    outlierDetectionHttpErrorCodes: unsupported(listOf(integer(100, 599)), { effect: "as in istiod it has no effect" }),
  }),
  (outlier, refuse) => {
    if (outlier.consecutiveLocalOriginFailures && !outlier.splitExternalLocalOriginErrors) {
      refuse("needs splitExternalLocalOriginErrors to be true", "consecutiveLocalOriginFailures");
    }
  },
);

export const toOutlierDetection = (outlier: Output<typeof outlierDetection>): OutlierDetection =>
  compact({
    consecutive5xx: outlier.consecutive5xxErrors,
    consecutiveGatewayErrors: outlier.consecutiveGatewayErrors,
    consecutiveLocalFailures: outlier.consecutiveLocalOriginFailures,
    splitLocalErrors: outlier.splitExternalLocalOriginErrors ?? false,
    interval: outlier.interval,
    baseEjectionTime: outlier.baseEjectionTime,
    maxEjectionPercent: outlier.maxEjectionPercent,
    minHealthPercent: outlier.minHealthPercent,
  });
