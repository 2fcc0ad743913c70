import { Code, ConnectError } from "@connectrpc/connect";
import { WAITING_CALLS } from "./limits.ts";

/** Runs pieces of work one at a time, each in a turn of its own, so that xDS is served between any two. */
export class Turns {
  #last: Promise<unknown> = Promise.resolve();
  #waiting = 0;

  /** A call has one piece waiting at most, so calls share the time evenly. */
  async take<T>(signal: AbortSignal, work: () => T): Promise<T> {
    if (this.#waiting >= WAITING_CALLS) {
      throw new ConnectError(`${WAITING_CALLS} questions are waiting already; try again`, Code.ResourceExhausted);
    }
    this.#waiting++;
    const result = this.#last.then(async () => {
      await new Promise((resolve) => setTimeout(resolve, 0));
      this.#waiting--;
      if (signal.aborted) throw ConnectError.from(signal.reason, Code.Canceled);
      return work();
    });
    this.#last = result.catch(() => {});
    return result;
  }
}
