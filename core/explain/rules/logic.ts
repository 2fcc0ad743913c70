/** "Any" and "all", where a test may be undecidable. That counts only if the other tests do not settle the matter. */
import { Undecidable } from "../decoding.ts";
import { isInBlock, type Range } from "../matchers.ts";

function doubtIn(error: unknown): Undecidable {
  if (error instanceof Undecidable) return error;
  throw error;
}

/** Gives the doubt in place of throwing it. */
export function tried<T>(run: () => T): T | Undecidable {
  try {
    return run();
  } catch (error) {
    return doubtIn(error);
  }
}

export interface Found<T> {
  readonly item: T;
  /** Present if it only may pass. */
  readonly doubt?: Undecidable;
}

/** The first item that is known to pass, or else the first that may. */
export function firstOf<T>(items: readonly T[], passes: (item: T) => boolean): Found<T> | undefined {
  let possible: Found<T> | undefined;
  for (const item of items) {
    try {
      if (passes(item)) return { item };
    } catch (error) {
      const doubt = doubtIn(error);
      possible ??= { item, doubt };
    }
  }
  return possible;
}

export function anyOf<T>(items: readonly T[], passes: (item: T) => boolean): boolean {
  if (items.length === 1) return passes(items[0]!);
  const found = firstOf(items, passes);
  if (found?.doubt) throw found.doubt;
  return found !== undefined;
}

export const allOf = <T>(items: readonly T[], passes: (item: T) => boolean): boolean =>
  items.length === 1 ? passes(items[0]!) : !anyOf(items, (item) => !passes(item));

export const both = (...tests: readonly (() => boolean)[]): boolean => allOf(tests, (test) => test());

/** As `isInBlock`, for the one address that a request can state. */
export function callerIsIn(range: Range, address: string): boolean {
  const result = tried(() => isInBlock(range, address));
  if (result instanceof Undecidable)
    throw new Undecidable(`${result.message}; the request's source address settles it`);
  return result;
}
