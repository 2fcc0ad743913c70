import { uniqueBy } from "../base/order.ts";
import { DEAD, type Language } from "./language.ts";

/** Printable ASCII, in the order that makes examples easiest to read. */
const ALPHABET = Array.from(
  "xabcdefghijklmnopqrstuvwyz1234567890/-_.XABCDEFGHIJKLMNOPQRSTUVWYZ~:=,;+@!$&'()*%?#\"<>[\\]^`{|} ",
  (character) => character.charCodeAt(0),
);

const MAX_STATES = 20_000;

export interface Texts {
  readonly texts: readonly string[];
  /** False if the search was cut short, so that some combination may have no text here. */
  readonly complete: boolean;
}

/** A text, its state in the domain, and the index and state of each language that it can still join. */
interface Prefix {
  readonly text: string;
  readonly state: number;
  readonly alive: readonly (readonly [index: number, state: number])[];
}

/**
 * The shortest text of `domain` for each combination of `languages` that some text belongs to. It searches all the
 * automata at once, so it finds a difference between two regular expressions wherever there is one.
 */
export function textsTelling(languages: readonly Language[], domain: Language): Texts {
  const all = [domain, ...languages];
  const alphabet = uniqueBy(ALPHABET, (character) => all.map((language) => language.classOf(character)).join());
  const started = languages.flatMap(({ start }, index) => (start === DEAD ? [] : [[index, start] as const]));
  const prefixes = new Map<string, Prefix>([["", { text: "", state: domain.start, alive: started }]]);
  const found = new Map<string, string>();
  let complete = true;
  for (const { text, state, alive } of prefixes.values()) {
    const combination = alive.flatMap(([index, own]) => (languages[index]!.accepts(own) ? index : [])).join();
    if (domain.accepts(state) && !found.has(combination)) found.set(combination, text);
    complete &&= prefixes.size < MAX_STATES;
    for (const character of complete ? alphabet : []) {
      const next = domain.step(state, character);
      if (next === DEAD) continue;
      const staying: [number, number][] = [];
      let key = `${next}`;
      for (const [index, own] of alive) {
        const moved = languages[index]!.step(own, character);
        if (moved === DEAD) continue;
        staying.push([index, moved]);
        key += ` ${index}:${moved}`;
      }
      if (prefixes.has(key)) continue;
      prefixes.set(key, { text: text + String.fromCharCode(character), state: next, alive: staying });
    }
  }
  return { texts: [...found.values()], complete };
}
