import type { Condition } from "../../model/authorization.ts";

/** Keeps what one condition is rendered to on its own, for as long as its policy and the other arguments stand. */
export function perCondition<Args extends unknown[], T>(
  render: (condition: Condition, ...args: Args) => T,
): (condition: Condition, ...args: Args) => T {
  const kept = new WeakMap<Condition, Map<string, T>>();
  return (condition, ...args) => {
    const [known, key] = [kept.get(condition) ?? new Map<string, T>(), args.join()];
    if (!known.has(key)) kept.set(condition, known.set(key, render(condition, ...args)));
    return known.get(key)!;
  };
}
