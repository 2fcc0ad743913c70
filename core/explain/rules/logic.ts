/** "Any" and "all", where a test may be undecidable. That counts only if the other tests do not settle the matter. */
import { Undecidable } from "../decoding.ts";
import { isInBlock, type Range } from "../matchers.ts";

/** Gives the doubt in place of throwing it. */
export function tried<T>(run: () => T): T | Undecidable {
  try {
    return run();
  } catch (error) {
    if (error instanceof Undecidable) return error;
    throw error;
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
    const result = tried(() => passes(item));
    if (result === true) return { item };
    if (result !== false) possible ??= { item, doubt: result };
  }
  return possible;
}

export function anyOf<T>(items: readonly T[], passes: (item: T) => boolean): boolean {
  const found = firstOf(items, passes);
  if (found?.doubt) throw found.doubt;
  return found !== undefined;
}

export const allOf = <T>(items: readonly T[], passes: (item: T) => boolean): boolean =>
  !anyOf(items, (item) => !passes(item));

export const both = (...tests: readonly (() => boolean)[]): boolean => allOf(tests, (test) => test());

/** As `isInBlock`, for the one address that a request can state. */
export function callerIsIn(range: Range, address: string): boolean {
  const result = tried(() => isInBlock(range, address));
  if (result instanceof Undecidable)
    throw new Undecidable(`${result.message}; the request's source address settles it`);
  return result;
}
