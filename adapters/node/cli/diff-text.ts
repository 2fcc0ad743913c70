import type { Effect } from "../../../core/index.ts";
import type { Entry, Place, Report } from "./diff-report.ts";
import { type Line, paint, type Span, type Style } from "./paint.ts";

const MARKS: Readonly<Record<Effect, readonly [mark: string, colour: Style]>> = {
  opened: ["!", "red"],
  uncertain: ["?", "magenta"],
  unencrypted: ["!", "yellow"],
  closed: ["-", "yellow"],
  changed: ["~", "cyan"],
};

/** Outcomes are never cut. Of the rest, the JSON has all. */
const MOST_LISTED = 20;

const placeSpans = ({ resource, line }: Place): Span[] => [
  paint(resource, "dim"),
  ...(line ? ["  ", paint(line, "cyan")] : []),
];

function entryLines({ callers, hosts, request, others, before, after, cause }: Entry, effect: Effect): Line[] {
  const [mark, colour] = MARKS[effect];
  return [
    [paint(`${mark} `, colour, "bold"), paint(`${callers} → ${hosts}`, "bold"), `  ${request}`],
    [`    ${before} → `, paint(after, colour, "bold")],
    ...(others ? [[paint(`    also ${others}`, "dim")]] : []),
    ...(cause ? [[paint("    by ", "dim"), ...placeSpans(cause)]] : []),
  ];
}

function section<T>(title: string, items: readonly T[], linesOf: (item: T) => Line[]): Line[] {
  const rest =
    items.length > MOST_LISTED ? [[paint(`  and ${items.length - MOST_LISTED} more, which -o json lists`, "dim")]] : [];
  return items.length > 0 ? [[paint(title, "bold")], ...items.slice(0, MOST_LISTED).flatMap(linesOf), ...rest, []] : [];
}

export function textLines({ summary, sections, proxiesTitle, proxies, resources, notCovered, method }: Report): Line[] {
  return [
    ...sections.flatMap(({ effect, title, entries }) => [
      [paint(title, MARKS[effect][1], "bold")],
      ...entries.flatMap((entry) => entryLines(entry, effect)),
      [],
    ]),
    ...section(proxiesTitle, proxies, ({ names, sent, drains }) => [
      [`  ${names}`, paint(`  ${sent}`, "dim")],
      ...drains.map((drain) => [paint("    drains ", "yellow"), drain]),
    ]),
    ...section("Resources", resources, (it) => [[`  ${it.change.padEnd(9)}`, ...placeSpans(it)]]),
    ...section("Not covered", notCovered, (message) => [[`  ${message}`]]),
    [paint(summary, "bold")],
    ...(resources.length > 0 ? [[paint(method, "dim")]] : []),
  ];
}
