import { dequal } from "dequal";
import {
  type Arrival,
  describeRequest,
  describeTarget,
  type Explanation,
  type MeshRequest,
  type NearestRule,
  particularsOf,
  percentage,
  type Source,
  type Step,
  type Verdict,
} from "../../../core/index.ts";
import { type Line, paint, type Span, type Style, textOf } from "./paint.ts";

const MARKS: Readonly<Record<Verdict, readonly [mark: string, colour: Style]>> = {
  allowed: ["✓", "green"],
  passthrough: ["→", "yellow"],
  redirected: ["↪", "cyan"],
  responded: ["↩", "cyan"],
  mixed: ["±", "yellow"],
  unknown: ["?", "magenta"],
  denied: ["✗", "red"],
  "no-route": ["✗", "red"],
  unreachable: ["✗", "red"],
};

/** A newer server may have a verdict that this release lacks. */
const markOf = (verdict: Verdict) => MARKS[verdict] ?? MARKS.unknown;

const STAGE_WIDTH = "authorization  ".length;
const NARROWEST = 30;

function verdictSpan({ verdict, status }: Pick<Explanation, "verdict" | "status">): Span {
  const [mark, colour] = markOf(verdict);
  return paint(`${mark} ${verdict}${status === undefined ? "" : ` (${status})`}`, colour, "bold");
}

/** A word longer than the width keeps a line of its own, so that names and paths can be copied whole. */
function wrapped(text: string, width: number): string[] {
  const lines: string[] = [];
  for (const word of text.split(" ")) {
    const last = lines.at(-1);
    if (last !== undefined && last.length + 1 + word.length <= width) lines[lines.length - 1] = `${last} ${word}`;
    else lines.push(word);
  }
  return lines;
}

function sourceLines({ kind, namespace, name, field, file, line }: Source, width: number): Line[] {
  const resource = [kind.split(".")[0], namespace ? `${namespace}/${name}` : name, field].filter(Boolean).join(" ");
  if (!file) return [[paint(resource, "dim")]];
  const place = paint(line ? `${file}:${line}` : file, "cyan");
  const together = [paint(resource, "dim"), "  ", place];
  return textOf(together).length <= width ? [together] : [[paint(resource, "dim")], [place]];
}

export const indented = (by: string, lines: readonly Line[]): Line[] => lines.map((line) => [by, ...line]);

const labelled = (label: string, lines: readonly Line[]): Line[] =>
  lines.map((line, at) => [paint((at === 0 ? label : "").padEnd(STAGE_WIDTH), "dim"), ...line]);

function nearestLines({ source, failed, failedAt = [] }: NearestRule, width: number): Line[] {
  const conditions = failed.flatMap((condition, index) => {
    const { line, field } = failedAt[index] ?? {};
    const lines = wrapped(condition, width - 2).map((text, at): Line => [paint(at === 0 ? "✗ " : "  ", "red"), text]);
    const place = line === undefined ? field : `line ${line}`;
    return place ? [...lines.slice(0, -1), [...lines.at(-1)!, paint(`  (${place})`, "dim")]] : lines;
  });
  return [...sourceLines(source, width), ...conditions];
}

function stepLines({ stage, decision, source, nearest, verdict }: Step, fullWidth: number, before?: Step): Line[] {
  const width = Math.max(NARROWEST, fullWidth - STAGE_WIDTH);
  const colour = verdict && verdict !== "allowed" ? [markOf(verdict)[1]] : [];
  const said = wrapped(decision, width).map((text) => [paint(text, ...colour)]);
  const isCitedNearby = [nearest, before].some((other) => dequal(source, other?.source));
  const cited = source && !isCitedNearby ? sourceLines(source, width) : [];
  return [
    ...labelled(stage, [...said, ...cited]),
    ...labelled("nearest rule", nearest ? nearestLines(nearest, width) : []),
  ];
}

/** Steps under the workload that takes them. `earlier` is the step that leads to the first. */
function hopLines(steps: readonly Step[], width: number, earlier?: Step): Line[] {
  return steps.flatMap((step, index) => {
    const before = steps[index - 1] ?? earlier;
    const isNewHop = before?.at !== step.at || before.hop !== step.hop;
    const heading: Line[] = isNewHop ? [[paint(step.at, "bold"), paint(` · ${step.hop}`, "dim")]] : [];
    return [...heading, ...indented("  ", stepLines(step, width - 2, isNewHop ? undefined : steps[index - 1]))];
  });
}

/** Encryption is said only of what arrives. */
function targetLine(arrival: Arrival): Line {
  const { verdict, mtls, location } = arrival;
  if (verdict !== "allowed" && verdict !== "passthrough") return [location ?? describeTarget(arrival)];
  return [describeTarget(arrival), ", ", mtls ? paint("mutual TLS", "green") : paint("no mutual TLS", "yellow")];
}

const shareLine = (arrival: Arrival): Line => [
  paint(percentage(arrival.weight), "bold"),
  " → ",
  ...targetLine(arrival),
];

/** What all destinations share, and then a branch for each. */
export function pathLines({ steps, destinations }: Explanation, width: number): Line[] {
  if (destinations.length <= 1) return hopLines(steps, width);
  const stepsTo = (index?: number) => steps.filter(({ destination }) => destination === index);
  const trunk = stepsTo();
  const branches = destinations.flatMap((arrival, index): Line[] => {
    const isLast = index === destinations.length - 1;
    const rail = paint(isLast ? "   " : "│  ", "dim");
    return [
      [paint("│", "dim")],
      [
        paint(isLast ? "└─ " : "├─ ", "dim"),
        paint(percentage(arrival.weight), "bold"),
        ` → ${describeTarget(arrival)}`,
      ],
      ...hopLines(stepsTo(index), width - 3, trunk.at(-1)).map((line) => [rail, ...line]),
    ];
  });
  return [...hopLines(trunk, width), ...branches];
}

export function outcomeLines(explanation: Explanation): Line[] {
  const { location, destinations } = explanation;
  const verdict = verdictSpan(explanation);
  if (location !== undefined) return [[verdict, " → ", location]];
  if (destinations.length === 1) return [[verdict, " → ", ...targetLine(destinations[0]!)]];
  const differs = (arrival: Arrival) =>
    arrival.verdict !== explanation.verdict || arrival.status !== explanation.status;
  const shares = destinations.map((each) => [
    "  ",
    ...shareLine(each),
    ...(differs(each) ? ["  ", verdictSpan(each)] : []),
  ]);
  return [[verdict], ...shares];
}

export const requestLines = (request: MeshRequest): Line[] => [
  [paint(describeRequest(request), "bold")],
  ...particularsOf(request).map((each) => ["  ", each]),
];

/** The outcome comes last, where a terminal leaves it in view. */
export const explanationLines = (request: MeshRequest, explanation: Explanation, width: number): Line[] => [
  ...requestLines(request),
  [],
  ...pathLines(explanation, width),
  [],
  ...outcomeLines(explanation),
];
