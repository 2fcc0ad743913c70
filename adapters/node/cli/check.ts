import {
  type Diagnostic,
  formatDiagnostic,
  inReadingOrder,
  isInvalidity,
  type Move,
  namesCode,
  resourceText,
} from "../../../core/index.ts";
import { toSarif } from "./check-sarif.ts";
import { answered, loadMoving } from "./move.ts";
import { type Line, paint, printLines } from "./paint.ts";
import { progress } from "./progress.ts";
import type { SourceFlags } from "./source-options.ts";
import { loadMesh } from "./sources.ts";
import { print, printJson } from "./terminal.ts";

type Severity = Diagnostic["severity"];

export interface Suppression {
  readonly code: string;
  /** `Kind namespace/name`, in which `*` is any text. Absent, every resource. */
  readonly resource?: string | undefined;
}

export interface CheckFlags extends SourceFlags {
  readonly failureThreshold: Severity;
  readonly outputThreshold: Severity;
  readonly suppress?: readonly Suppression[];
  readonly output: "text" | "json" | "sarif";
  readonly move: boolean;
}

interface Checked {
  readonly diagnostics: readonly Diagnostic[];
  /** What was not looked at, in sentences. */
  readonly notes: readonly string[];
  /** Its diagnostics are the last of the above. */
  readonly move?: Move;
}

async function checked(flags: CheckFlags): Promise<Checked> {
  const { server } = flags;
  if (server) {
    const { diagnostics, omitted } = await (await import("./source-server.ts")).checkOnServer({ ...flags, server });
    return { diagnostics, notes: omitted > 0 ? [`the server left out ${omitted} more findings`] : [] };
  }
  const moving = flags.kubeconfig && flags.move ? await loadMoving(flags.kubeconfig, flags) : undefined;
  const { plane, faults, diagnostics, notes } = moving ?? (await loadMesh(flags, { contain: true }));
  progress.show("Checking the mesh");
  // A plane holds one document for each name, and none for text that does not parse.
  const refused = diagnostics.filter(({ severity }) => severity === "error");
  return {
    diagnostics: [...inReadingOrder([...faults, ...refused, ...plane.check()]), ...(moving?.move.diagnostics ?? [])],
    move: moving?.move,
    notes,
  };
}

function fits(pattern: string, text: string): boolean {
  const parts = pattern.split("*");
  let from = 0;
  return parts.every((part, index) => {
    const at = index === parts.length - 1 ? text.length - part.length : text.indexOf(part, from);
    const isThere = at >= from && text.startsWith(part, at) && (index > 0 || at === 0);
    from = at + part.length;
    return isThere;
  });
}

const isSuppressed = (diagnostic: Diagnostic, suppressions: readonly Suppression[]): boolean =>
  !isInvalidity(diagnostic) &&
  suppressions.some(
    ({ code, resource = "*" }) => namesCode(code, diagnostic.code) && fits(resource, resourceText(diagnostic.source)),
  );

const RANKS: Readonly<Record<Severity, number>> = { info: 0, warning: 1, error: 2 };
const COLOURS = { error: "red", warning: "yellow", info: "cyan" } as const;
const NOUNS: Readonly<Record<Severity, string>> = { error: "error", warning: "warning", info: "note" };

const lineOf = (diagnostic: Diagnostic): Line => [
  `${formatDiagnostic(diagnostic)} `,
  paint(`[${diagnostic.severity} ${diagnostic.code}]`, COLOURS[diagnostic.severity]),
];

function summaryOf(diagnostics: readonly Diagnostic[], leftOut: number): Line {
  const counts = (["error", "warning", "info"] as const).flatMap((severity) => {
    const { length } = diagnostics.filter((it) => it.severity === severity);
    return length > 0 ? `${length} ${NOUNS[severity]}${length > 1 ? "s" : ""}` : [];
  });
  return [paint(counts.join(", ") || "No problems found", "bold"), leftOut > 0 ? ` (${leftOut} not shown)` : ""];
}

export async function check(flags: CheckFlags): Promise<void> {
  const { diagnostics, notes, move } = await checked(flags);
  const kept = diagnostics.filter((it) => !isSuppressed(it, flags.suppress ?? []));
  const reaches = (threshold: Severity) => (it: Diagnostic) => RANKS[it.severity] >= RANKS[threshold];
  const fails = reaches(flags.failureThreshold);
  // What fails the run is always shown.
  const shown = kept.filter((it) => fails(it) || reaches(flags.outputThreshold)(it));
  print(
    notes.map((note) => `note: ${note}`),
    process.stderr,
  );
  const answer = move && answered(move, kept, flags.revision);
  if (flags.output === "json") printJson({ diagnostics: shown, move: answer });
  else if (flags.output === "sarif") printJson(toSarif(shown, answer && { move: answer }));
  else
    printLines([
      ...shown.map(lineOf),
      ...(shown[0] ? [[]] : []),
      summaryOf(shown, diagnostics.length - shown.length),
      ...(answer ? [[paint(`Verdict: ${answer.text}`, "bold")]] : []),
    ]);
  if (kept.some(fails)) process.exitCode = 1;
}
