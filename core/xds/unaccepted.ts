import { shared } from "../base/shared.ts";
import { listedIn } from "./refusals/reading.ts";
import type { Request } from "./requests.ts";

type Names = ReadonlySet<string>;

interface Part {
  names: Names;
  /** The nonce of their response, until the client refuses that. */
  sentIn: number | "refused";
}

/** Costs as much as the smaller. */
export const common = shared((a: Names, b: Names): Names => {
  const [few, many] = a.size <= b.size ? [a, b] : [b, a];
  const names = [...few].filter((name) => many.has(name));
  return names.length === few.size ? few : new Set(names);
});

const besides = shared((names: Names, gone: Names): Names => new Set([...names].filter((name) => !gone.has(name))));

/** Resources of one type that a ztunnel has been sent, and that it has not accepted. A fleet shares the sets of names. */
export class Unaccepted {
  /** None is empty, and no name is in two. */
  #parts: Part[] = [];

  get isEmpty(): boolean {
    return this.#parts.length === 0;
  }

  get sets(): Names[] {
    return this.#parts.map(({ names }) => names);
  }

  /** Those that the client has yet to answer. */
  get pending(): string[] {
    return this.#parts.flatMap(({ names, sentIn }) => (sentIn === "refused" ? [] : [...names]));
  }

  has(name: string): boolean {
    return this.#parts.some(({ names }) => names.has(name));
  }

  forget(gone: Names): void {
    if (gone.size === 0) return;
    for (const part of this.#parts) if (common(part.names, gone).size > 0) part.names = besides(part.names, gone);
    this.#parts = this.#parts.filter(({ names }) => names.size > 0);
  }

  /** For those of one response. What it returns takes that response's nonce. */
  expect(sets: readonly Names[]): (nonce: number) => void {
    const parts = sets.filter(({ size }) => size > 0).map((names): Part => ({ names, sentIn: Infinity }));
    for (const part of parts) {
      this.forget(part.names);
      this.#parts.push(part);
    }
    return (nonce) => parts.forEach((part) => (part.sentIn = nonce));
  }

  /** Takes an ACK or a NACK. Returns whether it settled any. */
  settle({ nonce, error }: Request): boolean {
    const isAnswered = ({ sentIn }: Part) => sentIn !== "refused" && sentIn <= Number(nonce);
    if (!this.#parts.some(isAnswered)) return false;
    const listed = error === undefined ? undefined : listedIn(error);
    this.#parts = this.#parts.flatMap((part): Part | [] => {
      if (!isAnswered(part)) return part;
      const names = listed ? common(listed, part.names) : part.names;
      return error !== undefined && names.size > 0 ? { names, sentIn: "refused" } : [];
    });
    return true;
  }
}
