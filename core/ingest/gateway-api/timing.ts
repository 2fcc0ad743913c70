import { parseDuration } from "../../base/duration.ts";
import type { Forward, Retries } from "../../model/route.ts";
import { count, integer, parsed } from "../schema/scalars.ts";
import { fields, listOf, type Output, ruled } from "../schema/structure.ts";

const duration = parsed('a duration in whole h, m, s and ms, such as "1m30s"', (value) =>
  /^(?:\d{1,5}(?:h|m|s|ms)){1,4}$/.test(value) ? parseDuration(value) : undefined,
);

export const timeouts = ruled(
  fields({ request: duration, backendRequest: duration }),
  ({ request, backendRequest = 0 }, refuse) => {
    if (request && backendRequest > request) refuse("must not be longer than request", "backendRequest");
  },
);

/** Only the experimental channel has it, but Istio supports it. */
export const retry = fields({ codes: listOf(integer(400, 599)), attempts: count, backoff: duration });

const CONNECTION_ERRORS = ["connect-failure", "refused-stream", "unavailable", "cancelled"];

const toRetries = ({ codes = [], attempts = 2, backoff }: Output<typeof retry>, perTry?: number): Retries => ({
  attempts,
  on: codes.length > 0 ? [...CONNECTION_ERRORS, "retriable-status-codes"] : CONNECTION_ERRORS,
  statusCodes: codes,
  perTryTimeout: perTry || undefined,
  backoff: backoff || undefined,
  remoteLocalities: false,
});

/** A timeout of zero is none. Without `retry`, the backend's timeout bounds the whole request. */
export function toTiming(
  { request, backendRequest }: Output<typeof timeouts> = {},
  retrying: Output<typeof retry> | undefined,
): Pick<Forward, "timeout" | "retries"> {
  if (!retrying) return { timeout: backendRequest || request || undefined };
  const timeout = (retrying.attempts === 0 && backendRequest) || request || undefined;
  return { timeout, retries: toRetries(retrying, backendRequest) };
}
