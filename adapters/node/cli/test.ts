import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { type Case, casesIn, formatDiagnostic, judgeCase } from "../../../core/index.ts";
import { Failure, InvalidInput, reasonOf } from "../failure.ts";
import { STDIN } from "../files/scan.ts";
import { answersTo } from "./answers.ts";
import { printLines, terminalWidth } from "./paint.ts";
import type { SourceFlags } from "./source-options.ts";
import { readOnce } from "./read-once.ts";
import { printJson } from "./terminal.ts";
import { junitOf } from "./test-junit.ts";
import { reportLines, tally } from "./test-text.ts";

export interface TestFlags extends SourceFlags {
  readonly junit?: string;
  readonly quiet?: boolean;
  readonly output: "text" | "json";
}

async function readCases(paths: readonly string[]): Promise<Case[]> {
  const reading = await readOnce({ paths });
  const files = Array.from(reading, ([path, content]) => casesIn(content, path === STDIN ? "<stdin>" : path));
  const faults = files.flatMap(({ diagnostics }) => diagnostics);
  if (faults.length > 0) throw new InvalidInput(faults.map(formatDiagnostic).join("\n"));
  return files.flatMap(({ cases }) => cases);
}

function write(file: string, text: string): void {
  try {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text);
  } catch (error) {
    throw new Failure(`cannot write ${file}: ${reasonOf(error)}`);
  }
}

export async function test(paths: readonly string[], flags: TestFlags): Promise<void> {
  const cases = await readCases(paths);
  const answers = await answersTo(
    cases.map(({ request }) => request),
    flags,
  );
  const results = cases.map((each, index) => judgeCase(each, answers[index]!));
  const counts = tally(results);
  const shown = flags.quiet ? results.filter(({ outcome }) => outcome !== "passed") : results;
  if (flags.output === "json") printJson({ ...counts, cases: shown });
  else printLines(reportLines(shown, counts, terminalWidth()));
  if (counts.passed < results.length) process.exitCode = 1;
  if (flags.junit) write(flags.junit, junitOf(results));
}
