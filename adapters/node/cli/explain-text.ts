import {
  type Arrival,
  describeRequest,
  describeTarget,
  type Explanation,
  type MeshRequest,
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

const STAGE_WIDTH = "authorization  ".length;
const NARROWEST = 30;

function verdictSpan({ verdict, status }: Pick<Explanation, "verdict" | "status">): Span {
  const [mark, colour] = MARKS[verdict] ?? MARKS.unknown;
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

function stepLines({ stage, decision, source, nearest, verdict }: Step, fullWidth: number): Line[] {
  const width = Math.max(NARROWEST, fullWidth - STAGE_WIDTH);
  const colour = verdict && verdict !== "allowed" ? [(MARKS[verdict] ?? MARKS.unknown)[1]] : [];
  const body: Line[] = [
    ...wrapped(decision, width).map((text) => [paint(text, ...colour)]),
    ...(source ? sourceLines(source, width) : []),
  ];
  const labelled = (label: string, lines: readonly Line[]): Line[] =>
    lines.map((line, at) => [paint((at === 0 ? label : "").padEnd(STAGE_WIDTH), "dim"), ...line]);
  if (!nearest) return labelled(stage, body);
  const failed = nearest.failed.flatMap((condition) =>
    wrapped(condition, width - 2).map((text, at): Line => [paint(at === 0 ? "✗ " : "  ", "red"), text]),
  );
  return [...labelled(stage, body), ...labelled("nearest rule", [...sourceLines(nearest.source, width), ...failed])];
}

/** Steps under the workload that takes them. */
function hopLines(steps: readonly Step[], width: number): Line[] {
  return steps.flatMap((step, index) => {
    const before = steps[index - 1];
    const isNewHop = before?.at !== step.at || before.hop !== step.hop;
    const heading: Line[] = isNewHop ? [[paint(step.at, "bold"), paint(` · ${step.hop}`, "dim")]] : [];
    return [...heading, ...indented("  ", stepLines(step, width - 2))];
  });
}

function arrivalLine(arrival: Arrival, isOnly: boolean): Line {
  const reaches = arrival.verdict === "allowed" || arrival.verdict === "passthrough";
  const encryption = arrival.mtls
    ? [paint(", mutual TLS", "green")]
    : reaches
      ? [paint(", no mutual TLS", "yellow")]
      : [];
  const target = [describeTarget(arrival), ...encryption];
  return isOnly ? target : [paint(percentage(arrival.weight), "bold"), " → ", ...target, "  ", verdictSpan(arrival)];
}

/** What all destinations share, and then a branch for each. */
export function pathLines({ steps, destinations }: Explanation, width: number): Line[] {
  if (destinations.length <= 1) return hopLines(steps, width);
  const stepsTo = (index?: number) => steps.filter(({ destination }) => destination === index);
  const branches = destinations.flatMap((arrival, index): Line[] => {
    const isLast = index === destinations.length - 1;
    const rail = paint(isLast ? "   " : "│  ", "dim");
    return [
      [paint("│", "dim")],
      [paint(isLast ? "└─ " : "├─ ", "dim"), ...arrivalLine(arrival, false)],
      ...hopLines(stepsTo(index), width - 3).map((line) => [rail, ...line]),
    ];
  });
  return [...hopLines(stepsTo(), width), ...branches];
}

export function outcomeLines(explanation: Explanation): Line[] {
  const { location, destinations } = explanation;
  const verdict = verdictSpan(explanation);
  if (location !== undefined) return [[verdict, " → ", location]];
  if (destinations.length === 1) return [[verdict, " → ", ...arrivalLine(destinations[0]!, true)]];
  return [
    [verdict],
    ...indented(
      "  ",
      destinations.map((arrival) => arrivalLine(arrival, false)),
    ),
  ];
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
