/** What comes along when YAML is copied from a page, a chat or an unfinished merge. */
import { type Event, EVENT_ID, SCALAR_STYLE } from "js-yaml";
import { errorAt, type Problem } from "../problem.ts";
import { lineCounter } from "./split.ts";

/** They look like a space, or like nothing, and to YAML they are letters. */
const FALSE_SPACE = /[\u00a0\u2000-\u200b\u202f\u3000]/;
const AT_A_JOINT = new RegExp(`^(?:[ -]*|[^#"'\\n:]*:)(${FALSE_SPACE.source})`, "m");

function falseSpace(character: string): string {
  const name = character === "\u00a0" ? "a non-breaking space" : "a character that only looks like a space";
  const code = character.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0");
  return `this line has ${name} (U+${code}), which YAML takes for a letter; type a plain space`;
}

const TRACES: readonly (readonly [RegExp, (found: string) => string])[] = [
  [/^(```|~~~)/m, (fence) => `${fence} is a Markdown fence, and no YAML; remove the line`],
  [/^(<{7}) /m, () => "this is the start of a merge conflict; resolve it"],
  [AT_A_JOINT, falseSpace],
];

const problemAt = (text: string, offset: number, message: string): Problem => ({
  ...errorAt([], message, "syntax"),
  linesBelow: lineCounter(text, 0)(offset),
});

/** For text that does not parse. A trace counts only near the line at fault, as a block of text may hold anything. */
export function pastedTrace(text: string, faultLine = 0): Problem | undefined {
  const problems = TRACES.flatMap(([pattern, explain]) => {
    const found = pattern.exec(text);
    return found ? problemAt(text, found.index, explain(found[1]!)) : [];
  });
  return problems.find(({ linesBelow = 0 }) => linesBelow <= faultLine && linesBelow >= faultLine - 2);
}

/** A line that is indented with false spaces parses, as a key of the top level. */
export function falseIndent(source: string, events: readonly Event[]): Problem | undefined {
  if (!FALSE_SPACE.test(source)) return undefined;
  for (const event of events) {
    if (event.type !== EVENT_ID.SCALAR || event.style !== SCALAR_STYLE.PLAIN) continue;
    const first = source[event.valueStart] ?? "";
    const isKey = source[event.valueEnd] === ":";
    if (isKey && FALSE_SPACE.test(first)) return problemAt(source, event.valueStart, falseSpace(first));
  }
  return undefined;
}
