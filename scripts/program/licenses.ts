import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

interface Manifest {
  readonly name: string;
  readonly version: string;
  readonly license?: string;
}

function noticeOf(directory: string): string {
  const { name, version, license } = JSON.parse(readFileSync(join(directory, "package.json"), "utf8")) as Manifest;
  const files = readdirSync(directory).filter((file) => /^(licen[cs]e|notice|copyrightnotice)/i.test(file));
  if (files.length === 0 && !license) throw new Error(`${name} states no licence, so it cannot be bundled`);
  const texts = files.map((file) => readFileSync(join(directory, file), "utf8").trim());
  return [`${name} ${version}: ${license ?? "as follows"}`, ...texts].join("\n\n");
}

/** The licence of each package that one of `inputs` is from. */
export function licensesOf(inputs: readonly string[]): string {
  const packages = new Set(inputs.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []));
  const notices = [...packages].toSorted().map(noticeOf);
  return `${["The luff program contains these packages.", ...notices].join(`\n\n${"-".repeat(80)}\n\n`)}\n`;
}
