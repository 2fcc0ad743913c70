import { remembered } from "../../base/remembered.ts";
import type { Condition } from "../../model/authorization.ts";

/** Keeps what one condition is rendered to on its own, for as long as its policy and the other arguments stand. */
export function perCondition<Args extends unknown[], T>(
  render: (condition: Condition, ...args: Args) => T,
): (...args: Args) => (condition: Condition) => T {
  const kept = new WeakMap<Condition, Map<string, T>>();
  return (...args) => {
    const key = args.join();
    return (condition) => {
      const known = kept.get(condition) ?? kept.set(condition, new Map()).get(condition)!;
      return remembered(known, key, () => render(condition, ...args));
    };
  };
}
