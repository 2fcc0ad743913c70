import type { CaseResult } from "../../../core/index.ts";
import { indented, outcomeLines, pathLines, requestLines } from "./explain-text.ts";
import { type Line, paint } from "./paint.ts";

export interface Tally {
  readonly passed: number;
  readonly failed: number;
  readonly errors: number;
}

export function tally(results: readonly CaseResult[]): Tally {
  const count = (wanted: CaseResult["outcome"]) => results.filter(({ outcome }) => outcome === wanted).length;
  return { passed: count("passed"), failed: count("failed"), errors: count("error") };
}

/** What differs, then the request and those steps of its path that a resource decided or that ended it. */
export function failureLines({ request, failures, explanation }: CaseResult, width: number): Line[] {
  const reasons = failures.map((each) => [paint(each, "red")]);
  if (!explanation) return reasons;
  const heading: Line[] = [...reasons, [], ...requestLines(request)];
  const steps = explanation.steps.filter(({ source, verdict }) => source ?? verdict);
  return [...heading, ...pathLines({ ...explanation, steps }, width), ...outcomeLines(explanation)];
}

function titleLine({ outcome, name, file, line }: CaseResult): Line {
  if (outcome === "passed") return [paint("✓ ", "green"), name];
  return [paint("✗ ", "red", "bold"), paint(name, "bold"), "  ", paint(`${file}:${line}`, "cyan")];
}

function summaryLine({ passed, failed, errors }: Tally): Line {
  const bad = [failed > 0 && `${failed} failed`, errors > 0 && `${errors} could not be explained`];
  return [
    paint(`${passed} passed`, "green", "bold"),
    ...bad.flatMap((each) => (each ? [", ", paint(each, "red", "bold")] : [])),
  ];
}

/** Failures come last, where a terminal leaves them in view. */
export function reportLines(results: readonly CaseResult[], counts: Tally, width: number): Line[] {
  const blocks = [
    results.filter(({ outcome }) => outcome === "passed").map(titleLine),
    ...results
      .filter(({ outcome }) => outcome !== "passed")
      .map((result) => [titleLine(result), ...indented("    ", failureLines(result, width - 4))]),
  ];
  return [...blocks.flatMap((lines): Line[] => (lines.length > 0 ? [...lines, []] : [])), summaryLine(counts)];
}
