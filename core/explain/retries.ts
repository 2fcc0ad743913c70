/** A retry gives a request that fails at one endpoint another chance at the rest. */
import type { RetryPolicy } from "../gen/envoy/config/route/v3/route_pb.ts";
import type { Origin } from "../model/origin.ts";
import type { Trail } from "./trail.ts";
import { percentText } from "./wording.ts";

const AFTER_RESET = ["5xx", "gateway-error", "reset"];
const AFTER_NO_CONNECTION = [...AFTER_RESET, "connect-failure", "reset-before-request"];

function isRetried({ retryOn, retriableStatusCodes }: RetryPolicy, { awaiting, end }: Trail): boolean {
  const status = end?.status;
  if (status === undefined) return false;
  const on = (...conditions: string[]) => retryOn.split(",").some((it) => conditions.includes(it.trim()));
  if (awaiting) return awaiting === "answer" ? on(...AFTER_RESET) : on(...AFTER_NO_CONNECTION);
  return (
    (status >= 500 && on("5xx")) ||
    (status >= 502 && status <= 504 && on("gateway-error")) ||
    (retriableStatusCodes.includes(status) && on("retriable-status-codes"))
  );
}

/** The chance that every attempt fails. With its host predicate, Envoy goes to no endpoint twice. */
function lastingShare({ numRetries = 1, retryHostPredicate }: RetryPolicy, failing: number, endpoints: number): number {
  const each = retryHostPredicate.length > 0 && endpoints > 1 ? 1 / endpoints : 0;
  let share = 1;
  for (let tried = 0; tried <= Math.min(numRetries, 100) && share > 1e-9; tried++) {
    share *= Math.max(0, failing - tried * each) / (1 - tried * each || 1);
  }
  return share > 1e-9 ? share : 0;
}

export interface Attempts {
  readonly policy: RetryPolicy | undefined;
  readonly endpoints: number;
  readonly origin: Origin | undefined;
}

/** `ends` are the trails of one attempt, which all go on from `from`. */
export function retried({ policy, endpoints, origin }: Attempts, from: Trail, ends: readonly Trail[]): Trail[] {
  const failures = new Set(policy ? ends.filter((end) => isRetried(policy, end)) : []);
  // To the hops before this one, a failure here is an answer.
  for (const end of ends) end.awaiting = undefined;
  if (failures.size === 0 || failures.size === ends.length) return [...ends];
  const failing = [...failures].reduce((sum, { share }) => sum + share, 0) / from.share;
  const lasting = lastingShare(policy!, failing, endpoints);
  const at = from.steps.length;
  const [{ steps }] = [...failures] as [Trail];
  const cause = `${steps.at(-1)!.at}: ${steps.at(-1)!.decision}`;
  from.note("route", `retries the ${percentText(failing)} that fail at first (${cause})`, origin);
  for (const end of ends) {
    end.steps = end.steps.toSpliced(at, 0, from.steps[at]!);
    end.share *= failures.has(end) ? lasting / failing : (1 - lasting) / (1 - failing);
  }
  return ends.filter(({ share }) => share > 0);
}
