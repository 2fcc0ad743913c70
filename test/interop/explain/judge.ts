// Holds an explanation against what happened. It knows the cast, and nothing of how rules are evaluated.
import type { Explanation, Verdict } from "../../../core/explain/types.ts";
import type { PodSpec } from "../harness/index.ts";
import { ALL_SERVICES, API, FAR, idOf, PORTS } from "./cast.ts";
import type { RandomMesh } from "./meshes.ts";
import type { Probe } from "./requests.ts";
import type { Observation, Rig } from "./rig.ts";
import { DIRECT_BODY } from "./virtual-services.ts";

/** One thing that an explanation says can happen. */
interface Prediction {
  readonly verdict: Verdict;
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
}

const arrives = ({ verdict }: Prediction) => verdict === "allowed" || verdict === "passthrough";

function predictionsOf({ pods }: RandomMesh, explanation: Explanation): Prediction[] {
  const { verdict, status, location, destinations } = explanation;
  if (destinations.length === 0) return [{ verdict, status, location }];
  return destinations.flatMap(({ workloads = [], ...arrival }) => {
    const takers = arrives(arrival) ? pods.filter((pod) => workloads.includes(idOf(pod))) : [];
    return takers.length > 0 ? takers.map((pod) => ({ ...arrival, pod })) : { location, ...arrival };
  });
}

/** The verdicts that a client could not tell apart, given this reply. */
function verdictsOf({ seen, status, body = "", headers, outcome }: Observation): Verdict[] {
  if (seen) return ["allowed", "passthrough"];
  if (status === undefined) return /JSON/.test(outcome) ? ["responded"] : ["denied", "no-route", "unreachable"];
  if (body === DIRECT_BODY || body === "fault filter abort" || status === 200) return ["responded"];
  if (headers.location) return ["redirected"];
  if (status === 401 || status === 403) return ["denied"];
  if (status === 404 || status === 502) return ["no-route"];
  if (body.startsWith("upstream connect error")) return ["denied", "unreachable"];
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

/** What is wrong with the prediction, as an account of this reply. */
function faultsOf(prediction: Prediction, reply: Observation, probe: Probe, isRelayed: boolean): string[] {
  const { seen, status, headers, mtls } = reply;
  if (!verdictsOf(reply).includes(prediction.verdict)) return ["verdict"];
  const same = (field: keyof Prediction, value: unknown) =>
    prediction[field] === undefined || prediction[field] === value;
  const checks = seen
    ? {
        status: prediction.status === undefined,
        workload: prediction.pod
          ? prediction.pod.name === seen.host
          : prediction.verdict === "passthrough" || FAR.some(({ name }) => name === seen.host),
        destination: serves(prediction, reply, probe),
        targetPort: same("targetPort", seen.port),
        path: same("path", seen.path),
        authority: same("authority", seen.authority),
        // Only the last link is measured, and an earlier one between two pods may be plaintext.
        mtls: mtls === undefined || prediction.mtls === mtls || (mtls && isRelayed),
      }
    : { status: prediction.status === status, location: prediction.location === headers?.location };
  return Object.keys(checks).filter((name) => !checks[name]);
}

/** The rarest prediction has one request in twelve or so, and is missed by this many once in 10^9 runs. */
const MOST_TRIES = 250;
const SOME_TRIES = 10;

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
  if (verdicts.has("unknown")) return { faults: [], replies: [] };
  const isRelayed =
    probe.asked.from !== "outside" && explanation.steps.some(({ hop }) => hop === "gateway" || hop === "waypoint");
  const awaited = new Set(predictions);
  const replies: Observation[] = [];
  // A second request may take another way, or a pooled connection.
  while (replies.length < 2 || awaited.size > 0) {
    // The node chose an endpoint when the sidecar connected, and the sidecar keeps that connection.
    if (replies.length === SOME_TRIES && (await rig.isPassedThrough(probe))) break;
    if (replies.length === MOST_TRIES)
      return { faults: [`never happened: ${[...awaited].map((it) => it.verdict)}`], replies };
    const reply = await rig.send(probe, [...new Set([...awaited].flatMap(({ pod }) => pod ?? []))]);
    replies.push(reply);
    const faults = predictions.map((prediction) => faultsOf(prediction, reply, probe, isRelayed));
    const fitting = predictions.filter((_, index) => faults[index].length === 0);
    if (fitting.length === 0)
      return { faults: faults.find(([first]) => first !== "verdict") ?? ["verdict"], replies: [reply] };
    for (const prediction of fitting) awaited.delete(prediction);
  }
  return { faults: [], replies };
}
