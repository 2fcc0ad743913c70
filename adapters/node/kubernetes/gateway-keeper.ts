import {
  type DeploymentFlaw,
  digestOfObject,
  GATEWAY_FIELD_MANAGER,
  GATEWAY_KINDS,
  type GatewayKind,
  type GatewayObject,
  type GatewayRequest,
  type GatewayStep,
  gatewaySteps,
  type Holding,
  holdingOf,
  type Holdings,
  type LiveObject,
  nameOfKind,
} from "../../../core/index.ts";
import { KubeError, pathOf, unlessGone } from "./client.ts";
import type { Cluster } from "./cluster.ts";
import { collectionOf, type GatewayInputs } from "./gateway-inputs.ts";
import { pauseAfter } from "./route-status.ts";

/** The last apply of one object. */
interface Applied {
  /** The digests of what was sent, and of what came of it. */
  readonly sent: string;
  readonly result: string;
  /** How often in a row the same has had to be written. */
  readonly times: number;
  readonly at: number;
}

/** An apply at a version that no object has creates the object, and conflicts with one that has appeared meanwhile. */
const ONLY_IF_ABSENT = { resourceVersion: "1" };

const MAX_RECHECK_MS = 60_000;
const FORGIVEN_MS = 1_200_000;

/** What the API server will say again. It answers an unknown field in an apply with 500. */
function flawOf(error: unknown, { kind }: GatewayKind, name: string): DeploymentFlaw | undefined {
  if (!(error instanceof KubeError)) return undefined;
  const message = `the API server refused ${kind} ${name}: ${error.message}`;
  if (error.status === 403) return { reason: "NoResources", message };
  const isInvalid = [400, 413, 422].includes(error.status) || error.message.includes("typed patch object");
  return isInvalid ? { reason: "Invalid", message } : undefined;
}

/** Keeps one Gateway's objects. The watches say when to look, and what is written is decided on a fresh read. */
export class GatewayKeeper {
  /** `NAMESPACE/NAME` of each object that bears on it. */
  keys: readonly string[] = [];
  readonly #cluster: Cluster;
  readonly #inputs: GatewayInputs;
  readonly #wake: () => void;
  readonly #applied = new Map<GatewayKind, Applied>();
  /** What was wanted and held when the last pass ended, and what that pass found. */
  #settled: { readonly wanted: string; readonly held: Holdings; readonly flaw?: DeploymentFlaw } | undefined;
  #rechecks = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(cluster: Cluster, inputs: GatewayInputs, wake: () => void) {
    this.#cluster = cluster;
    this.#inputs = inputs;
    this.#wake = wake;
  }

  get flaw(): DeploymentFlaw | undefined {
    return this.#settled?.flaw;
  }

  /** Undefined if nothing has changed since the last pass. */
  keep(request: GatewayRequest, objects: readonly GatewayObject[], signal: AbortSignal): Promise<void> | undefined {
    const wanted = digestOfObject(objects);
    const isAsLeft = (kind: GatewayKind) => {
      const [seen, left] = [this.#seen(request, kind), this.#settled?.held[kind.kind]];
      return seen ? seen.digest === left?.digest : left?.madeFor === undefined;
    };
    if (this.#settled?.wanted === wanted && GATEWAY_KINDS.every(isAsLeft)) return undefined;
    return this.#pass(request, objects, wanted, signal);
  }

  /** Has the next pass read everything again, whatever the watches show. */
  recheck(): void {
    this.#settled &&= { ...this.#settled, wanted: "" };
    this.#wake();
  }

  stop(): void {
    clearTimeout(this.#timer);
  }

  #seen({ gateway, plan }: GatewayRequest, kind: GatewayKind): Holding | undefined {
    return this.#inputs.seen(kind, `${gateway.metadata.namespace}/${nameOfKind(plan, kind.kind)}`);
  }

  async #pass(request: GatewayRequest, objects: readonly GatewayObject[], wanted: string, signal: AbortSignal) {
    const { gateway, plan } = request;
    const pathTo = (kind: GatewayKind) =>
      pathOf(collectionOf(kind, gateway.metadata.namespace), nameOfKind(plan, kind.kind));
    this.stop();
    this.#settled = undefined;
    const held: Holdings = {};
    for (const kind of GATEWAY_KINDS) {
      if (!objects.some((it) => it.kind === kind.kind) && !this.#seen(request, kind)) continue;
      const live = await this.#cluster.client.call<LiveObject>(pathTo(kind), { signal }).catch(unlessGone);
      held[kind.kind] = live && holdingOf(live);
    }
    let { steps, flaw } = gatewaySteps(gateway, objects, held);
    const waits: number[] = [];
    for (const step of steps) {
      const wait = this.#waitBefore(step);
      if (wait > 0 && wait < Infinity) waits.push(wait);
      if (wait > 0) continue;
      try {
        held[step.kind.kind] = await this.#take(step, pathTo(step.kind), signal);
      } catch (error) {
        flaw = flawOf(error, step.kind, nameOfKind(plan, step.kind.kind));
        if (!flaw) throw error;
        break;
      }
    }
    this.#settled = { wanted, held, flaw };
    // No watch tells when a quota is raised, or when another's object goes.
    const isUnwatched = flaw !== undefined || Object.values(held).some((it) => it && it.madeFor === undefined);
    this.#rechecks = isUnwatched ? this.#rechecks + 1 : 0;
    if (isUnwatched) waits.push(Math.min(500 * 2 ** this.#rechecks, MAX_RECHECK_MS));
    if (waits.length > 0) this.#timer = setTimeout(() => this.recheck(), Math.min(...waits) + 1).unref();
  }

  #sameAs(step: GatewayStep): Applied | undefined {
    const last = this.#applied.get(step.kind);
    return step.type === "apply" && last?.sent === digestOfObject(step.object) ? last : undefined;
  }

  /** Infinite if the step would change nothing. */
  #waitBefore(step: GatewayStep): number {
    const same = this.#sameAs(step);
    if (!same) return 0;
    return same.result === step.over?.digest ? Infinity : same.at + pauseAfter(same.times - 1) - performance.now();
  }

  async #take(step: GatewayStep, path: string, signal: AbortSignal): Promise<Holding | undefined> {
    const { client, log } = this.#cluster;
    const version = step.over ? { uid: step.over.uid, resourceVersion: step.over.resourceVersion } : ONLY_IF_ABSENT;
    if (step.type === "delete") {
      await client.call(path, { method: "DELETE", body: { preconditions: version }, signal }).catch(unlessGone);
      log.info({ object: path }, "deleted for a Gateway");
      return void this.#applied.delete(step.kind);
    }
    const result = holdingOf(
      await client.call<LiveObject>(path, {
        method: "PATCH",
        contentType: "application/apply-patch+yaml",
        query: { fieldManager: GATEWAY_FIELD_MANAGER, force: "true" },
        body: { ...step.object, metadata: { ...step.object.metadata, ...version } },
        signal,
      }),
    );
    const [same, now] = [this.#sameAs(step), performance.now()];
    const wrote = result.digest !== step.over?.digest;
    const times = (same && now - same.at < FORGIVEN_MS ? same.times : 0) + Number(wrote);
    const at = wrote ? now : (same?.at ?? now);
    this.#applied.set(step.kind, { sent: digestOfObject(step.object), result: result.digest, times, at });
    if (wrote) log.info({ object: path }, "applied for a Gateway");
    if (wrote && times === 5) log.warn({ object: path }, "another controller keeps changing this object");
    return result;
  }
}
