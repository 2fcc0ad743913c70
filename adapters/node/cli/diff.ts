import { statSync } from "node:fs";
import {
  appliedOver,
  type Diagnostic,
  type Effect,
  formatDiagnostic,
  listed,
  Memo,
  type MeshDiff,
  refKey,
} from "../../../core/index.ts";
import { Failure } from "../failure.ts";
import { STDIN } from "../files/scan.ts";
import { markdownOf } from "./diff-markdown.ts";
import { reportOf } from "./diff-report.ts";
import { textLines } from "./diff-text.ts";
import { printLines } from "./paint.ts";
import { progress } from "./progress.ts";
import type { SourceFlags } from "./source-options.ts";
import { copyOfFiles, copyOfMesh, load, type MeshCopy } from "./sources.ts";
import { print, printJson } from "./terminal.ts";

export interface DiffFlags extends SourceFlags {
  readonly newMeshConfig?: string;
  readonly failOn?: readonly Effect[];
  readonly maxRequests: number;
  readonly output: "text" | "json" | "markdown";
}

type Copies = readonly [before: MeshCopy, after: MeshCopy];

async function copyOfPath(path: string, meshConfig: string | undefined, flags: DiffFlags, memo: Memo) {
  const copy = await copyOfFiles({ ...flags, filename: [path], meshConfig }, memo);
  const isEmpty = copy.faults.length === 0 && copy.documents.every(({ bareMeshConfig }) => bareMeshConfig);
  // The step that feeds it has failed, and that must not pass for a mesh with nothing in it.
  if (isEmpty && (path === STDIN || statSync(path).isFIFO())) {
    throw new Failure(`${path === STDIN ? "standard input" : path} is empty; give /dev/null for an empty mesh`);
  }
  return copy;
}

async function twoVersions([old, next]: readonly string[], flags: DiffFlags, memo: Memo): Promise<Copies> {
  const { filename = [], meshConfig, newMeshConfig = meshConfig } = flags;
  // A pipe can be read only once.
  const common = filename.length > 0 ? await copyOfFiles({ ...flags, meshConfig: undefined }, memo) : undefined;
  const version = async (path: string, config: string | undefined): Promise<MeshCopy> => {
    const own = await copyOfPath(path, config, flags, memo);
    if (!common) return own;
    const { documents } = appliedOver(common.documents, own.documents);
    return {
      ...own,
      documents,
      faults: [...common.faults, ...own.faults],
      unapplied: own.unapplied ?? common.unapplied,
    };
  };
  return [await version(old!, meshConfig), await version(next!, newMeshConfig)];
}

async function overMesh(path: string, flags: DiffFlags, memo: Memo): Promise<Copies> {
  const change = await copyOfPath(path, flags.newMeshConfig, flags, memo);
  const held = await copyOfMesh(flags);
  const { settings, running } = held;
  // What runs may hold an invalid resource, but the change may not.
  load({ ...change, settings }, { memo });
  const now = running ? new Date().toISOString().replace(/\.\d+/, "") : undefined;
  const { documents, notes } = appliedOver(held.documents, change.documents, now);
  return [held, { ...held, documents, notes: [...held.notes, ...notes], unapplied: change.unapplied }];
}

/** The change may be the one that mends them. */
function leftOut(diagnostics: readonly Diagnostic[]): string[] {
  const errors = diagnostics.filter(({ severity }) => severity === "error").map(formatDiagnostic);
  return errors.length > 0
    ? [`The old mesh is compared as a cluster would contain its errors: ${listed(errors, 2)}`]
    : [];
}

/** What could not be compared may hide anything, so it fails too. */
function gate({ outcomes, notCovered }: MeshDiff, failOn: readonly Effect[], unapplied: string | undefined): void {
  const effects = new Set<Effect>([...failOn, ...(failOn.includes("opened") ? (["uncertain"] as const) : [])]);
  const found = [...new Set(outcomes.map(({ effect }) => effect))].filter((effect) => effects.has(effect));
  if (found.length > 0) throw new Failure(`--fail-on: outcomes are ${found.join(", ")}`);
  if (notCovered.some(({ code }) => code === "limit"))
    throw new Failure("--fail-on: a limit kept some requests from being tried");
  if (unapplied) throw new Failure(`--fail-on: ${unapplied}`);
  const risk = failOn.includes("opened") && notCovered.find(({ code }) => code === "risk");
  if (risk) throw new Failure(`--fail-on: access may be opened. ${risk.message}`);
}

export async function diff(paths: readonly string[], flags: DiffFlags): Promise<void> {
  const memo = new Memo();
  const [old, next] = paths.length > 1 ? await twoVersions(paths, flags, memo) : await overMesh(paths[0]!, flags, memo);
  const after = load(next, { memo });
  // Text that cannot be read might have held any policy, so only an invalid resource is contained.
  const before = load(old, { memo, contain: old.faults.every(({ severity }) => severity !== "error") });
  const compared = before.plane.diff(after.plane, {
    maxRequests: flags.maxRequests,
    onProgress: (stage, done, total) => progress.show(`Comparing ${stage}`, done, total),
  });
  const unapplied = next.unapplied ?? old.unapplied;
  const notes = [...(unapplied ? [unapplied] : []), ...next.notes, ...leftOut(before.diagnostics)].map(
    (message) => ({ code: "source", message }) as const,
  );
  const result = { ...compared, notCovered: [...compared.notCovered, ...notes] };

  const changed = new Set(result.resources.map(({ source }) => refKey(source)));
  const remarks = after.diagnostics.filter(({ source }) => changed.has(refKey(source)));
  print(remarks.map(formatDiagnostic), process.stderr);
  const report = () => reportOf(result, after.plane.settings.domainSuffix);
  if (flags.output === "json") printJson(result);
  else if (flags.output === "markdown") print(markdownOf(report()));
  else printLines(textLines(report()));
  if (flags.failOn) gate(result, flags.failOn, unapplied);
}
