import type { Origin, Source } from "../model/origin.ts";
import { compact } from "../base/records.ts";
import type { End, Note } from "./connection.ts";
import { Undecidable } from "./decoding.ts";
import type { Arrival, Hop, Stage, Step } from "./types.ts";
import type { Handshake } from "./wire.ts";

export type Heading = Pick<Arrival, "host" | "port" | "subset">;
export type Delivery = Pick<Arrival, "targetPort" | "authority" | "path">;

/** One way that a request may go, and the share of requests that do. Each fork is a copy. */
export class Trail {
  steps: Step[] = [];
  /** From 0 to 1. */
  share = 1;
  heading: Heading;
  /** Who is deciding now. */
  place: Pick<Step, "at" | "hop">;
  /** Whether every link so far had mutual TLS. Undefined before the first. */
  mutual: boolean | undefined;
  /** A proxy holds the request, and answers 503 if the connection beyond it fails. */
  held = false;
  /** What that proxy is waiting for, until the next one has the request. It decides whether a failure is retried. */
  awaiting: Handshake | "connection" | "answer" | undefined;
  /** It left a proxy for an address that the proxy knew nothing of. */
  passedThrough = false;
  /** Each listener that it has entered, with its proxy. */
  entered: readonly string[] = [];
  /** The replicas that the workload in hand stands for. */
  workloads: readonly string[] | undefined;
  delivery: Delivery | undefined;
  end: End | undefined;
  readonly locate: (origin: Origin) => Source;

  constructor(heading: Heading, at: string, locate: (origin: Origin) => Source) {
    this.heading = heading;
    this.place = { at, hop: "client" };
    this.locate = locate;
  }

  fork(share: number): Trail {
    const copy = Object.assign(new Trail(this.heading, "", this.locate), this);
    copy.steps = [...this.steps];
    copy.share *= share;
    return copy;
  }

  reach(at: string, hop: Hop): void {
    this.place = { at, hop };
  }

  add(notes: readonly Note[]): void {
    for (const note of notes) this.steps.push(compact({ ...this.place, ...note }));
  }

  note(stage: Stage, decision: string, origin?: Origin): void {
    this.add([{ stage, decision, source: origin && this.locate(origin) }]);
  }

  /** Ends it, for the reason in its last step. */
  finish(end: End): Trail[] {
    const closed = end.status === undefined && ["denied", "no-route", "unreachable"].includes(end.verdict);
    this.end = closed && this.held ? { ...end, status: 503 } : end;
    const last = this.steps.at(-1)!;
    if (last.verdict !== end.verdict) this.steps[this.steps.length - 1] = { ...last, verdict: end.verdict };
    return [this];
  }

  stop(end: End, stage: Stage, decision: string, origin?: Origin): Trail[] {
    this.note(stage, decision, origin);
    return this.finish(end);
  }

  /** Ends it as `unknown` if `go` meets something that cannot be evaluated. */
  attempt(go: () => Trail[], patch?: Origin): Trail[] {
    try {
      return go();
    } catch (error) {
      if (!(error instanceof Undecidable)) throw error;
      return this.stop({ verdict: "unknown" }, "filter", error.message, patch);
    }
  }

  /** Follows each choice with its share. */
  split<T extends { readonly weight: number }>(
    choices: readonly T[],
    go: (choice: T, trail: Trail) => Trail[],
  ): Trail[] {
    const total = choices.reduce((sum, { weight }) => sum + weight, 0);
    return choices.flatMap((choice) => {
      if (choice.weight === 0) return [];
      const trail = this.fork(choice.weight / total);
      return trail.attempt(() => go(choice, trail));
    });
  }
}

export const UNREACHABLE: End = { verdict: "unreachable" };
