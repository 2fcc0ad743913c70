import { Code, ConnectError } from "@connectrpc/connect";
import { WATCHERS } from "./limits.ts";

export interface Tick {
  readonly mesh: string;
  readonly proxies: string;
}

const LOOK_EVERY_MS = 1000;

/** A Worker learns that its client has gone only by writing to it, so an unchanged tick is sent again. */
const LOOKS_PER_REPEAT = 3;

function pause(signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const end = (): void => {
      clearTimeout(timer);
      signal.removeEventListener("abort", end);
      resolve();
    };
    const timer = setTimeout(end, LOOK_EVERY_MS);
    signal.addEventListener("abort", end);
  });
}

/** Looks at intervals, so that neither a push nor an acknowledgement costs more for being watched. */
export class Ticks {
  readonly #look: () => Promise<Tick>;
  #latest: { readonly tick: Promise<Tick>; readonly at: number } | undefined;
  #waiting = 0;

  constructor(look: () => Promise<Tick>) {
    this.#look = look;
  }

  async *watch(signal: AbortSignal): AsyncGenerator<Tick> {
    if (this.#waiting >= WATCHERS) {
      throw new ConnectError(`${WATCHERS} watches are open already`, Code.ResourceExhausted);
    }
    for (let tick = await this.#shared(0); !signal.aborted; tick = await this.#after(tick, signal)) yield tick;
  }

  /** A watch counts only while it waits here, since one whose reader has gone may never be resumed. */
  async #after(sent: Tick, signal: AbortSignal): Promise<Tick> {
    this.#waiting++;
    try {
      for (let looks = 0; looks < LOOKS_PER_REPEAT && !signal.aborted; looks++) {
        await pause(signal);
        const tick = signal.aborted ? sent : await this.#shared(LOOK_EVERY_MS / 2);
        if (tick.mesh !== sent.mesh || tick.proxies !== sent.proxies) return tick;
      }
      return sent;
    } finally {
      this.#waiting--;
    }
  }

  #shared(maxAgeMs: number): Promise<Tick> {
    const at = Date.now();
    if (!this.#latest || Math.abs(at - this.#latest.at) >= maxAgeMs) this.#latest = { tick: this.#look(), at };
    return this.#latest.tick;
  }
}
