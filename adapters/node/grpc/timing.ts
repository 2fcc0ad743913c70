import type { Logger } from "pino";
import { MAX_AGE_SECONDS } from "../../api/grpc/age.ts";
import type { Timing } from "./router.ts";

export interface TimingOptions {
  /** The time between pings, and the least time that a client has to answer one. */
  readonly keepaliveSeconds?: number;
  /** A longer time to answer. */
  readonly keepaliveTimeoutSeconds?: number;
  /** The longest that a stream lasts, or 0 for no limit. */
  readonly maxStreamAgeSeconds?: number;
  /** The longest time over which a stop spreads the ends of streams. */
  readonly drainSeconds?: number;
}

/** With the chart's five seconds before the signal, and the waits that follow, this fits a pod's 30 seconds of grace. */
export const DRAIN_SECONDS = 10;

export function timingOf(options: TimingOptions, log: Logger): Timing {
  const { keepaliveSeconds = 30, maxStreamAgeSeconds = MAX_AGE_SECONDS, drainSeconds = DRAIN_SECONDS } = options;
  return {
    keepaliveMs: keepaliveSeconds * 1000,
    keepaliveTimeoutMs: options.keepaliveTimeoutSeconds && options.keepaliveTimeoutSeconds * 1000,
    onSilent: (peer) => log.warn({ peer }, "dropped a peer that does not answer pings"),
    maxAgeMs: maxStreamAgeSeconds * 1000,
    drainMs: drainSeconds * 1000,
  };
}
