import { type CaseResult, printable } from "../../../core/index.ts";
import { textOf } from "./paint.ts";
import { failureLines, tally } from "./test-text.ts";

/** XML 1.0 has no way to write most control characters, nor the last two of the basic plane. */
const escaped = (text: string): string =>
  printable(text)
    .replace(/[\ufffe\uffff]/g, "\ufffd")
    .replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);

const attributes = (values: Readonly<Record<string, string | number | undefined>>): string =>
  Object.entries(values)
    .flatMap(([name, value]) => (value === undefined ? [] : `${name}="${escaped(String(value))}"`))
    .join(" ");

function totals(results: readonly CaseResult[]) {
  const { failed, errors } = tally(results);
  return { tests: results.length, failures: failed, errors };
}

/** CI systems take cases of one name for one case, so that a pass could hide a failure. */
function testCases(results: readonly CaseResult[]): string[] {
  const seen = new Map<string, number>();
  return results.map((result) => {
    const { file, line, outcome, failures } = result;
    const nth = (seen.get(result.name) ?? 0) + 1;
    seen.set(result.name, nth);
    const name = nth > 1 ? `${result.name} #${nth}` : result.name;
    const start = `    <testcase ${attributes({ name, classname: file, file, line, time: 0 })}`;
    if (outcome === "passed") return `${start}/>`;
    const tag = outcome === "error" ? "error" : "failure";
    const details = failureLines(result, Infinity).map((each) => escaped(textOf(each).trimEnd()));
    const element = `<${tag} ${attributes({ message: failures.join("; ") })}>${details.join("\n")}</${tag}>`;
    return `${start}>\n      ${element}\n    </testcase>`;
  });
}

/** One suite for each file. */
export function junitOf(results: readonly CaseResult[]): string {
  const byFile = new Map(results.map(({ file }) => [file, [] as CaseResult[]]));
  for (const result of results) byFile.get(result.file)!.push(result);
  const suites = [...byFile].flatMap(([name, own]) => [
    `  <testsuite ${attributes({ name, ...totals(own) })}>`,
    ...testCases(own),
    "  </testsuite>",
  ]);
  const root = `<testsuites ${attributes({ name: "luff test", ...totals(results) })}>`;
  return ['<?xml version="1.0" encoding="UTF-8"?>', root, ...suites, "</testsuites>", ""].join("\n");
}
