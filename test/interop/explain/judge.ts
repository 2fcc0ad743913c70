// Holds an explanation against what happened. It knows the cast, and nothing of how rules are evaluated.
import type { Explanation, Step, Verdict } from "../../../core/explain/types.ts";
import type { PodSpec } from "../harness/index.ts";
import { ALL_SERVICES, API, FAR, idOf, PORTS } from "./cast.ts";
import type { RandomMesh } from "./meshes.ts";
import type { Probe } from "./requests.ts";
import type { Observation, Rig, Watch } from "./rig.ts";
import { DIRECT_BODY } from "./virtual-services.ts";

/** One thing that an explanation says can happen. */
interface Prediction {
  readonly verdict: Verdict;
  /** A percentage. */
  readonly weight: number;
  readonly status?: number;
  readonly location?: string;
  readonly host?: string;
  readonly port?: number;
  readonly subset?: string;
  readonly targetPort?: number;
  readonly authority?: string;
  readonly path?: string;
  readonly mtls?: boolean;
  /** Absent where it ends at no pod. */
  readonly pod?: PodSpec;
  /** The Envoys of which one refuses it by authorization, if any does. Absent if their counts cannot tell. */
  readonly deniers?: readonly string[];
}

const arrives = ({ verdict }: Prediction) => verdict === "allowed" || verdict === "passthrough";

function deniersOf({ verdict, status }: Prediction, last: Step, workloads: readonly string[]): string[] | undefined {
  if (verdict !== "denied" || last.stage !== "authorization" || last.hop === "ztunnel") return [];
  // A proxy of TCP connects before its policy has read a byte, so whatever lies behind it may close first.
  const isRaced = status === undefined && (last.hop === "gateway" || last.hop === "waypoint");
  return isRaced ? undefined : [last.at, ...workloads];
}

function predictionsOf({ pods }: RandomMesh, explanation: Explanation): Prediction[] {
  const { destinations, steps } = explanation;
  return destinations.flatMap(({ workloads = [], ...arrival }, index) => {
    const last = steps.findLast((step) => step.verdict && (step.destination ?? index) === index);
    if (!arrives(arrival)) return { ...arrival, deniers: deniersOf(arrival, last, workloads) };
    const takers = pods.filter((pod) => workloads.includes(idOf(pod)));
    return takers.length > 0
      ? takers.map((pod) => ({ ...arrival, pod, weight: arrival.weight / takers.length }))
      : arrival;
  });
}

/** The verdicts that a client could not tell apart, given this reply. */
function verdictsOf({ seen, status, body = "", headers, outcome }: Observation): Verdict[] {
  if (seen) return ["allowed", "passthrough"];
  if (headers?.["x-checked-by"]) return ["unknown"];
  if (status === undefined) return /JSON/.test(outcome) ? ["responded"] : ["denied", "no-route", "unreachable"];
  if (body === DIRECT_BODY || body === "fault filter abort" || status === 200) return ["responded"];
  if (headers.location) return ["redirected"];
  if (status === 401 || status === 403) return ["denied"];
  if (status === 404 || status === 502) return ["no-route"];
  if (body.startsWith("upstream connect error")) return ["denied", "no-route", "unreachable"];
  return status === 400 ? ["responded", "denied"] : ["unreachable", "no-route", "responded"];
}

/** Whether the host that answered stands behind the service, subset and port that were predicted. */
function serves({ host, port, subset, verdict }: Prediction, { seen }: Observation, { sent }: Probe): boolean {
  const target = [...ALL_SERVICES, API].find((it) => it.host === host);
  if (!target || verdict === "passthrough") {
    const dialled =
      ALL_SERVICES.find((it) => it.address === sent.to)?.servers ??
      [...FAR, ...ALL_SERVICES.flatMap((it) => it.servers)].filter((it) => it.address === sent.to);
    return dialled.some(({ name }) => name === seen.host);
  }
  const server = target.servers.find(({ name }) => name === seen.host);
  const version = server?.labels?.version ?? server?.name.slice(-2);
  const ports = Object.values(PORTS).find((pair) => pair.includes(port));
  return server !== undefined && (!subset || subset === version) && ports?.includes(seen.port);
}

const GRPC_CODES = { 400: "13", 401: "16", 403: "7", 404: "12", 502: "14", 503: "14" };

/** To a gRPC client, Envoy gives its own answers as 200 and a code. This undoes that, if the code fits the prediction. */
function beforeGrpc(reply: Observation, { status }: Prediction): Observation {
  const { "grpc-status": code, "grpc-message": message = "" } = reply.headers ?? {};
  return code === (GRPC_CODES[status] ?? "2") ? { ...reply, status, body: decodeURIComponent(String(message)) } : reply;
}

/** What is wrong with the prediction, as an account of this reply. */
function faultsOf(prediction: Prediction, observed: Observation, probe: Probe, isRelayed: boolean): string[] {
  const reply = beforeGrpc(observed, prediction);
  const { seen, status, headers, mtls } = reply;
  if (!verdictsOf(reply).includes(prediction.verdict)) return ["verdict"];
  if (prediction.verdict === "unknown") return [];
  const same = (field: keyof Prediction, value: unknown) =>
    prediction[field] === undefined || prediction[field] === value;
  const checks = seen
    ? {
        status: prediction.status === undefined,
        workload: prediction.pod ? prediction.pod.name === seen.host : FAR.some(({ name }) => name === seen.host),
        destination: serves(prediction, reply, probe),
        targetPort: same("targetPort", seen.port),
        path: same("path", seen.path),
        authority: same("authority", seen.authority),
        // Only the last link is measured, and an earlier one between two pods may be plaintext.
        mtls: mtls === undefined || prediction.mtls === mtls || (mtls && isRelayed),
      }
    : {
        status: prediction.status === status,
        location: prediction.location === headers?.location,
      };
  return Object.keys(checks).filter((name) => !checks[name]);
}

/**
 * A client cannot see why a connection was closed, so the proxies' counts of denials must fit too. Envoy counts after
 * it has closed, so it is enough that they fit once.
 */
const isBorneOut = ({ deniers: expected }: Prediction, { deniers = [] }: Observation): boolean =>
  !expected || (expected.length === 0 ? deniers.length === 0 : deniers.some((it) => expected.includes(it)));

/** So many requests miss the rarest prediction less than once in 10^8 runs. */
const triesFor = (predictions: readonly Prediction[]) =>
  Math.ceil(2000 / Math.min(...predictions.map((it) => it.weight)));

/** By then, what has not happened may be kept from it by a pooled connection. */
const SOME_TRIES = 10;

const watchFor = (awaited: readonly Prediction[], onPath: readonly PodSpec[]): Watch => ({
  servers: [...new Set(awaited.flatMap(({ pod }) => pod ?? []))],
  guards: awaited.every(arrives) ? [] : onPath,
});

export interface Judgement {
  /** Empty if they agree. */
  readonly faults: readonly string[];
  readonly replies: readonly Observation[];
}

/** Whatever happens must have been predicted, and whatever was predicted must happen. */
export async function judge(rig: Rig, mesh: RandomMesh, probe: Probe, explanation: Explanation): Promise<Judgement> {
  const predictions = predictionsOf(mesh, explanation);
  const verdicts = new Set(predictions.map(({ verdict }) => verdict));
  if (explanation.verdict !== (verdicts.size > 1 ? "mixed" : predictions[0].verdict)) {
    return { faults: ["the verdict is not that of the destinations"], replies: [] };
  }

  const isRelayed = probe.asked.from !== "outside" && explanation.steps.some(({ hop }) => hop === "gateway");
  const named = [
    ...explanation.steps.map(({ at }) => at),
    ...explanation.destinations.flatMap((it) => it.workloads ?? []),
  ];
  const onPath = mesh.pods.filter((pod) => pod.sidecar && named.includes(idOf(pod)));
  const awaited = new Set(predictions);
  const replies: Observation[] = [];
  // A second request may take another way, or a pooled connection.
  while (replies.length < 2 || awaited.size > 0) {
    // The node chose an endpoint when the sidecar connected, and the sidecar keeps that connection.
    if (replies.length === SOME_TRIES && (await rig.isPassedThrough(probe))) break;
    if (replies.length === triesFor(predictions))
      return { faults: [`never happened: ${[...awaited].map((it) => it.verdict)}`], replies };
    const reply = await rig.send(probe, watchFor([...awaited], onPath));
    replies.push(reply);
    const faults = predictions.map((prediction) => faultsOf(prediction, reply, probe, isRelayed));
    const fitting = predictions.filter((_, index) => faults[index].length === 0);
    if (fitting.length === 0)
      return { faults: faults.find(([first]) => first !== "verdict") ?? ["verdict"], replies: [reply] };
    for (const prediction of fitting) if (isBorneOut(prediction, reply)) awaited.delete(prediction);
  }
  return { faults: [], replies };
}
