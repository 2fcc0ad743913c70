/** For a comment on a pull request. Whatever comes from a manifest is in a code span, where nothing links or mentions. */
import { type Effect, printable } from "../../../core/index.ts";
import type { Entry, Place, Report } from "./diff-report.ts";

/** GitHub refuses a comment of more than 65,536 characters. */
const MAX_LENGTH = 60_000;
const MAX_SPAN = 1000;

const ICONS: Readonly<Record<Effect, string>> = {
  opened: "🔓",
  uncertain: "❓",
  unencrypted: "⚠️",
  closed: "🔒",
  changed: "🔀",
};

/** Its fence is longer than any run of backticks within. */
export function code(text: string): string {
  const whole = printable(text);
  const shown = whole.length > MAX_SPAN ? `${whole.slice(0, MAX_SPAN)}…` : whole;
  const fence = "`".repeat(Math.max(0, ...Array.from(shown.matchAll(/`+/g), ([run]) => run.length)) + 1);
  return fence.length > 1 ? `${fence} ${shown} ${fence}` : fence + shown + fence;
}

const placeText = ({ resource, line }: Place) => code(resource) + (line ? ` at ${code(line)}` : "");

const entryLines = ({ callers, hosts, request, others, before, after, cause }: Entry): string[] => [
  `- ${code(callers)} → ${code(hosts)} ${code(request)}: ${code(before)} → **${code(after)}**`,
  ...(others ? [`  - also ${code(others)}`] : []),
  ...(cause ? [`  - by ${placeText(cause)}`] : []),
];

export function markdownOf({
  summary,
  sections,
  proxiesTitle,
  proxies,
  resources,
  notCovered,
  method,
}: Report): string[] {
  let room = MAX_LENGTH;
  const fitted = (items: readonly (readonly string[])[], most = Infinity): string[] => {
    const lines: string[] = [];
    for (const [at, item] of items.entries()) {
      const length = item.join("\n").length + 1;
      if (length > room || at >= most)
        return [...lines, `- and ${items.length - at} more, which \`luff diff -o json\` lists`];
      room -= length;
      lines.push(...item);
    }
    return lines;
  };
  const headed = (title: string, lines: readonly string[]) =>
    lines.length > 0 ? [`### ${title}`, "", ...lines, ""] : [];
  const folded = (title: string, lines: readonly string[]) =>
    lines.length > 0 ? [`<details><summary>${title}</summary>`, "", ...lines, "", "</details>", ""] : [];

  // In order of need, since each takes room from the next.
  const gaps = fitted(
    notCovered.map((message) => [`- ${code(message)}`]),
    10,
  );
  const outcomes = sections.flatMap(({ effect, title, entries }) =>
    headed(`${ICONS[effect]} ${title}`, fitted(entries.map(entryLines))),
  );
  const pushes = proxies.map(({ names, sent, drains }) => [
    `- ${code(names)}: ${code(sent)}`,
    ...drains.map((drain) => `  - drains ${code(drain)}`),
  ]);
  const opens = sections.some(({ effect }) => effect === "opened");
  return [
    "## Mesh changes",
    "",
    ...(opens ? ["> [!WARNING]", "> This change opens access.", ""] : []),
    summary,
    "",
    ...outcomes,
    ...folded(proxiesTitle, fitted(pushes, 50)),
    ...folded(
      `Resources: ${resources.length}`,
      fitted(
        resources.map((it) => [`- ${it.change} ${placeText(it)}`]),
        50,
      ),
    ),
    ...headed("Not covered", gaps),
    ...(resources.length > 0 ? [`<sub>${method}</sub>`] : []),
  ];
}
