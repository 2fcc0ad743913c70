import { Code, ConnectError } from "@connectrpc/connect";
import { WATCHERS } from "./limits.ts";

export interface Tick {
  readonly mesh: string;
  readonly proxies: string;
}

const LOOK_EVERY_MS = 1000;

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
  #watchers = 0;

  constructor(look: () => Promise<Tick>) {
    this.#look = look;
  }

  async *watch(signal: AbortSignal): AsyncGenerator<Tick> {
    if (this.#watchers >= WATCHERS) {
      throw new ConnectError(`${WATCHERS} watches are open already`, Code.ResourceExhausted);
    }
    // A generator whose reader has gone may never be resumed, so its `finally` alone would not do.
    let isCounted = true;
    const leave = (): void => {
      if (isCounted) this.#watchers--;
      isCounted = false;
    };
    this.#watchers++;
    signal.addEventListener("abort", leave);
    try {
      for (let sent: Tick | undefined; !signal.aborted; await pause(signal)) {
        const tick = await this.#shared(sent ? LOOK_EVERY_MS / 2 : 0);
        if (tick.mesh !== sent?.mesh || tick.proxies !== sent.proxies) yield (sent = tick);
        if (signal.aborted) return;
      }
    } finally {
      leave();
    }
  }

  #shared(maxAgeMs: number): Promise<Tick> {
    const at = Date.now();
    if (!this.#latest || Math.abs(at - this.#latest.at) >= maxAgeMs) this.#latest = { tick: this.#look(), at };
    return this.#latest.tick;
  }
}
