import { setTimeout as sleep } from "node:timers/promises";
import { type Client, Code, ConnectError } from "@connectrpc/connect";
import { blameOf, groupBy, listed, type meshApi } from "../../../core/index.ts";
import { progress } from "./progress.ts";
import { print } from "./terminal.ts";

export interface WaitFlags {
  readonly wait?: boolean;
  /** In milliseconds. */
  readonly timeout: number;
}

const FIRST_PAUSE_MS = 20;
const LAST_PAUSE_MS = 500;
/** A call may outlast the timeout by this much, so that a short one still gets its answer. */
const CALL_MS = 12_000;
const MAX_LAGGARDS = 1000;
const MAX_LINES = 20;

/** The server may be back in time. */
const PASSING = new Set([Code.Unavailable, Code.Aborted, Code.DeadlineExceeded, Code.Canceled]);

const RESTARTED =
  "the server no longer follows this change: it has restarted, or another replica answered. " +
  "Run luff status --wait once the proxies are back";

export const refusalJson = ({ type, error, resources, causes, candidates, narrowed }: meshApi.Refusal) => ({
  type,
  error,
  resources,
  causes: causes.map(({ kind, namespace, name, cluster, field, file, line }) => ({
    kind,
    namespace,
    name,
    cluster: cluster || undefined,
    field: field || undefined,
    file: file || undefined,
    line: line || undefined,
  })),
  candidates,
  narrowed,
});

type Refusal = ReturnType<typeof refusalJson>;

/** A fleet that refuses one thing in the same words gets one entry. */
export function refusalLines(proxies: readonly { namespace: string; name: string; refusals?: Refusal[] }[]): string[] {
  const all = proxies.flatMap(({ namespace, name, refusals = [] }) =>
    refusals.map((it) => ({ ...it, by: `${namespace}/${name}` })),
  );
  return [...groupBy(all, (it) => JSON.stringify([it.type, it.error, it.causes])).values()].flatMap((same) => {
    const [{ type, error }] = same;
    const whose = same.length > 1 ? "their" : "its";
    // Envoy gives each refused listener a line.
    const reason = error.trim().replaceAll("\n", "; ");
    return [`${listed(same.map(({ by }) => by))} rejected ${whose} ${type}: ${reason}`, `  ${blameOf(same[0])}`];
  });
}

function outcomeOf(last: meshApi.RolloutResponse | undefined, result: string, gap?: string) {
  const laggards = (last?.laggards ?? []).map(({ id, namespace, name, state, lacks, refusals }) => ({
    id,
    namespace,
    name,
    state,
    lacks: Object.fromEntries(lacks.map(({ type, resources }) => [type, resources])),
    refusals: refusals.map(refusalJson),
  }));
  const { connected = 0, affected = 0, acknowledged = 0, gaps = [], oneReplica = false } = last ?? {};
  return { result, connected, affected, acknowledged, laggards, gaps: gap ? [...gaps, gap] : gaps, oneReplica };
}

/** `result` is "done", "refused", "timeout" or "lost". */
export type Waited = ReturnType<typeof outcomeOf>;

/** Without an id, it waits for the mesh as it is now, and for there to be a proxy at all. Sets the exit code. */
export async function waitFor(
  client: Client<typeof meshApi.MeshService>,
  { timeout }: WaitFlags,
  wanted: { readonly id?: string; readonly namespace?: string },
): Promise<{ version: number; wait: Waited }> {
  const deadline = performance.now() + timeout;
  let { id } = wanted;
  let last: meshApi.RolloutResponse | undefined;
  const ask = (laggards: number) => client.rollout({ ...wanted, id, laggards }, { timeoutMs: CALL_MS });

  async function look(isLast: boolean): Promise<Waited | undefined> {
    last = await ask(isLast ? MAX_LAGGARDS : 0);
    id = last.id;
    if (!isLast && (last.state === "refused" || last.state === "lost")) last = await ask(MAX_LAGGARDS);
    const isEmpty = !wanted.id && last.state === "done" && last.connected === 0;
    if (isEmpty) id = undefined;
    if (last.state !== "waiting" && !isEmpty) return outcomeOf(last, last.state);
    return isLast ? outcomeOf(last, "timeout") : undefined;
  }

  const waited = await progress.during("Waiting for proxies", async (report) => {
    for (let pause = FIRST_PAUSE_MS; ; pause = Math.min(pause * 1.5, LAST_PAUSE_MS)) {
      const isLast = performance.now() >= deadline;
      try {
        const outcome = await look(isLast);
        if (outcome) return outcome;
        if (last!.affected > 0) report(last!.acknowledged, last!.affected);
      } catch (error) {
        const { code, rawMessage } = ConnectError.from(error);
        if (code === Code.NotFound && id) return outcomeOf(last, "lost", RESTARTED);
        if (!PASSING.has(code) || !(last || wanted.id)) throw error;
        if (isLast) return outcomeOf(last, "lost", `the server does not answer: ${rawMessage}`);
      }
      await sleep(Math.max(0, Math.min(pause, deadline - performance.now())));
    }
  });
  if (waited.result !== "done") process.exitCode = 1;
  return { version: Number(last?.version ?? 0), wait: waited };
}

const proxies = (count: number) => `${count} ${count === 1 ? "proxy" : "proxies"}`;

function headline({ result, connected, affected, acknowledged, gaps }: Waited, version: number): string {
  if (connected === 0 && gaps.length === 0)
    return `No proxy is connected, so none has acknowledged version ${version}.`;
  if (result === "done" && affected === 0) return `No proxy is affected, of ${connected} connected.`;
  const count = `${acknowledged} of ${proxies(affected)} acknowledged version ${version}`;
  if (result === "done") return `${count}${affected < connected ? `; ${connected - affected} more not affected` : ""}.`;
  return `error: ${result === "timeout" ? "timed out" : result === "refused" ? "refused" : "outcome unknown"}: ${count}`;
}

function lackLine({ namespace, name, state, lacks }: Waited["laggards"][number]): string {
  const what = Object.entries(lacks).map(([type, names]) =>
    names.length > 0 ? `${type} (${names.join(", ")})` : type,
  );
  const verb = state === "disconnected" ? "disconnected before it acknowledged" : "has not acknowledged";
  return `${namespace}/${name} ${verb} ${what.join(", ") || "all of it"}`;
}

export function printWaited(waited: Waited, version: number): void {
  const { result, affected, acknowledged, laggards, gaps, oneReplica } = waited;
  const behind = laggards.filter(({ state }) => state !== "refused");
  const unlisted = affected - acknowledged - laggards.length + Math.max(0, behind.length - MAX_LINES);
  const lines = [
    headline(waited, version),
    ...refusalLines(laggards),
    ...behind.slice(0, MAX_LINES).map(lackLine),
    ...(unlisted > 0 && laggards.length > 0 ? [`and ${unlisted} more; -o json lists up to ${MAX_LAGGARDS}`] : []),
    ...gaps,
    ...(oneReplica ? ["This covers the proxies of the server that answered, and none of any other replica."] : []),
  ];
  print(lines, result === "done" ? process.stdout : process.stderr);
}
