import { COLLECTION_STYLE, type Event, EVENT_ID, parseEvents, YAMLException } from "js-yaml";
import { errorAt, type Problem } from "../problem.ts";
import { COMPLEX_KEY, Composer } from "./compose.ts";
import {
  type AliasBudget,
  LimitError,
  MAX_ALIAS_EXPANSION,
  MAX_DEPTH,
  OVER_BUDGET,
  TOO_DEEP,
  TOO_EXPANSIVE,
} from "./limits.ts";
import { falseComment, falseIndent, pastedTrace } from "./pasted.ts";
import { lineCounter } from "./split.ts";

/** Bounds the characters that are parsed again for the sake of shallow lines. */
const REPARSE_BUDGET = 2 ** 25;

/** To kubectl `[fd00::]` holds a string, where YAML 1.2 sees a mapping: one key, no value, and its end. */
function keepTrailingColons(source: string, events: Event[]): Event[] {
  if (!/\S:[,\]]/.test(source)) return events;
  let dropped = 0;
  return events.flatMap((event, index): Event | [] => {
    if (dropped-- > 0) return [];
    const key = events[index + 1];
    const inList =
      event.type === EVENT_ID.MAPPING && event.style === COLLECTION_STYLE.FLOW && source[event.start] !== "{";
    if (!inList || key?.type !== EVENT_ID.SCALAR || !/^:[,\]]/.test(source.slice(key.valueEnd, key.valueEnd + 2)))
      return event;
    dropped = 3;
    return { ...key, valueEnd: key.valueEnd + 1 };
  });
}

/**
 * kubectl lets a line inside brackets or quotes be indented less than YAML allows, as a closing `]` often is.
 * Leading space means nothing there, so such a line is indented and the text is parsed again. Lines keep their numbers.
 */
export function parseLeniently(text: string): { source: string; events: Event[] } {
  let source = text;
  for (let spent = 0; ; spent += source.length) {
    try {
      return { source, events: keepTrailingColons(source, parseEvents(source, { maxDepth: MAX_DEPTH })) };
    } catch (error) {
      const shallow = error instanceof YAMLException && error.reason === "deficient indentation";
      const at = shallow ? error.mark?.position : undefined;
      if (at === undefined || at >= source.length || spent > REPARSE_BUDGET) throw error;
      const start = source.lastIndexOf("\n", at) + 1;
      source = source.slice(0, start) + " ".repeat(32) + source.slice(start);
    }
  }
}

interface Extent {
  size: number;
  depth: number;
}

/** Measures what aliases stand for without expanding them. An alias inside its own anchor is infinitely deep. */
function checkAliases(source: string, events: readonly Event[], budget: AliasBudget | undefined): void {
  const anchors = new Map<string, Extent>();
  const open: Extent[] = [];
  let expansion = 0;
  const close = ({ size, depth }: Extent): void => {
    const parent = open.at(-1);
    if (!parent) return;
    parent.size += size;
    parent.depth = Math.max(parent.depth, depth + 1);
  };
  for (const event of events) {
    if (event.type === EVENT_ID.DOCUMENT) continue;
    if (event.type === EVENT_ID.POP) {
      close(open.pop() ?? { size: 0, depth: 0 });
      continue;
    }
    const anchor = source.slice(event.anchorStart, event.anchorEnd);
    if (event.type === EVENT_ID.ALIAS) {
      const target = anchors.get(anchor) ?? { size: 0, depth: 0 };
      if (open.includes(target) || open.length + target.depth > MAX_DEPTH) throw new LimitError(TOO_DEEP);
      if ((expansion += target.size) > MAX_ALIAS_EXPANSION) throw new LimitError(TOO_EXPANSIVE);
      close(target);
      continue;
    }
    const scalar = event.type === EVENT_ID.SCALAR;
    const extent = { size: 4 + (scalar ? event.valueEnd - event.valueStart : 0), depth: 0 };
    if (anchor) anchors.set(anchor, extent);
    if (scalar) close(extent);
    else open.push(extent);
  }
  if (budget && (budget.left -= expansion) < 0) throw new LimitError(OVER_BUDGET);
}

/** The parser may trip over `{{` only on the line after it, and gives no line when it reads `{{ a }}` as a key. */
function templateLine(text: string, { reason, mark }: YAMLException): number | undefined {
  if (reason === COMPLEX_KEY) {
    const index = text.split("\n").findIndex((line) => /^[^#"']*\{\{/.test(line));
    return index < 0 ? undefined : index;
  }
  const line = mark?.line ?? 0;
  const lines = text.split("\n", line + 1);
  return [line, line - 1].find((index) => /^[^#]*\{\{/.test(lines[index] ?? ""));
}

function textProblem(text: string, error: unknown): Problem {
  if (error instanceof LimitError) return errorAt([], error.message, "limit");
  if (!(error instanceof YAMLException)) return errorAt([], `not valid YAML: ${String(error)}`, "syntax");
  const template = templateLine(text, error);
  if (template !== undefined) {
    const message = "this looks like an unrendered template; render it first, as with `helm template`";
    return { ...errorAt([], message, "syntax"), linesBelow: template };
  }
  const trace = pastedTrace(text, error.mark?.line);
  if (trace) return trace;
  // The parser repeats a tag, and an unquoted password can look like one.
  const reason = error.reason.replace(/(?<=handle) ".*|(?<=characters): .*/s, "");
  const problem = error.reason.includes("maxDepth")
    ? errorAt([], TOO_DEEP, "limit")
    : errorAt([], `not valid YAML or JSON: ${reason}`, "syntax");
  return { ...problem, linesBelow: error.mark?.line };
}

/** Reads one document. Its value is undefined if it is empty or has an error. */
export function readYaml(text: string, report: (problem: Problem) => void, aliases?: AliasBudget): unknown {
  try {
    const { source, events } = parseLeniently(text);
    const misread = falseIndent(source, events) ?? falseComment(source, events);
    if (misread) return report(misread);
    if (source.includes("*") && events.some((event) => event.type === EVENT_ID.ALIAS))
      checkAliases(source, events, aliases);
    const composer = new Composer(source, events);
    const value = composer.value();
    if (composer.repeated !== undefined) {
      const message = "this key is repeated; as with kubectl, only its last value counts";
      const linesBelow = lineCounter(source, 0)(composer.repeated);
      report({ severity: "warning", code: "duplicate-key", message, path: [], linesBelow });
    }
    return value;
  } catch (error) {
    report(textProblem(text, error));
    return undefined;
  }
}
