import { markdown, rounded } from "../report.ts";
import { CHANGE_LABELS, kindsOf, perChange, typical } from "./ratios.ts";
import { type Comparison, CONTENDERS, type Measured, type Ratio, type Run, type Sample } from "./results.ts";

export const NAMES = { luff: "Luff", istiod: "istiod", istiod1ms: "istiod at 1 ms", floor: "bare node:http2" };

const targetText = (target: number): string => (target < 1 ? `1/${Math.round(1 / target)}` : `${target}`);

const ratioRow = ({ label, against, luff, other, unit, ratio, target, met, floor }: Ratio): string[] => [
  label,
  NAMES[against],
  `${rounded(luff)} ${unit}`,
  `${rounded(other)} ${unit}`,
  rounded(ratio),
  `${targetText(target)}: ${met ? "met" : "MISSED"}`,
  floor === undefined ? "" : rounded(floor),
];

/** Where the client's CPU is near the time, that time is the client's limit. */
function rawTable(measured: Measured): string {
  type Field = keyof Sample;
  const rows = (label: string, read: (field: Field) => (runs: readonly Run[]) => number) =>
    CONTENDERS.flatMap((contender) => {
      const value = (field: Field) => read(field)(measured.runs[contender]);
      const times = (["elapsedMs", "serverCpuMs", "clientCpuMs"] as const).map(
        (field) => `${rounded(value(field))} ms`,
      );
      const sent = Number.isNaN(value("bytes")) ? "" : `${rounded(value("bytes") / 1e3)} KB`;
      return Number.isNaN(value("elapsedMs")) ? [] : [[label, NAMES[contender], ...times, sent]];
    });
  const { changes, certificates = {} } = measured.runs.luff[0]!;
  return markdown(
    ["Step", "Server", "Time", "Server CPU", "Client CPU", "Sent"],
    [
      ...rows("Cold sync, once ready", (field) => typical((run) => run.sync[field])),
      ...kindsOf(measured).flatMap((kind) =>
        rows(`${CHANGE_LABELS[kind]}, mean of ${changes[kind]?.length}`, (field) =>
          perChange(kind, (sample) => sample[field]),
        ),
      ),
      ...rows("Reconnect", (field) => typical((run) => run.reconnect?.[field])),
      ...Object.keys(certificates).flatMap((key) =>
        rows(`${key} certificate`, (field) =>
          typical((run) => (field === "bytes" ? undefined : run.certificates?.[key]?.[field])),
        ),
      ),
    ],
  );
}

/** Of the ratios against the 1 ms debounce, only the times have targets of their own. */
export const isHeadline = ({ against, id }: Ratio): boolean => against !== "istiod1ms" || /\.(median|p99)$/.test(id);

export const titleOf = ({ label, against }: Ratio): string =>
  against === "istiod" ? label : `${label} (${NAMES[against]})`;

const twoDigits = (value: number): string => (value < 10 ? value.toPrecision(2) : value.toFixed(0));

/** A column for each workload. */
function summaryTable({ workloads }: Comparison): string {
  const columns = workloads.flatMap((outcome) => ("failure" in outcome ? [] : outcome));
  const titles = new Set(
    columns
      .toSorted((a, b) => b.ratios.length - a.ratios.length)
      .flatMap(({ ratios }) => ratios.filter(isHeadline).map(titleOf)),
  );
  const rows = [...titles].map((title) => {
    const ratios = columns.map((column) => column.ratios.find((ratio) => titleOf(ratio) === title));
    const targets = new Set(ratios.flatMap((ratio) => (ratio ? targetText(ratio.target) : [])));
    const cells = ratios.map((ratio) => {
      if (!ratio) return "";
      const text = ratio.ratio < 0.001 ? "<0.001" : twoDigits(ratio.ratio);
      const target = targets.size > 1 ? ` of ${targetText(ratio.target)}` : "";
      return `${ratio.met ? text : `**${text}**`}${target}${ratio.floor ? ` [${twoDigits(ratio.floor)}]` : ""}`;
    });
    return [title, targets.size > 1 ? "" : [...targets].join(), ...cells];
  });
  return markdown(["Luff ÷ istiod", "Target", ...columns.map(({ name }) => name)], rows);
}

export function headingOf({ istiod, seed, repeats, scale, workloads }: Comparison): string {
  const others = workloads.flatMap((it) =>
    "failure" in it || it.runs.luff.length === repeats ? [] : ` (${it.name}: ${it.runs.luff.length})`,
  );
  const trial = scale < 1 ? `; a trial at ${scale} of the size` : "";
  return `Luff ÷ istiod ${istiod}; seed ${seed}, repeats ${repeats}${others.join("")}${trial}`;
}

export const versusTables = (comparison: Comparison): string[] => [
  headingOf(comparison),
  "Bold misses its target. In brackets is what a bare node:http2 server reaches.",
  summaryTable(comparison),
  ...comparison.workloads.flatMap((outcome) =>
    "failure" in outcome
      ? [`${outcome.name} FAILED: ${outcome.failure}`]
      : [
          `${outcome.name}: ${outcome.size}`,
          markdown(
            ["Measure", "Against", "Luff", "Theirs", "Ratio", "Target", "Bare Node"],
            outcome.ratios.map(ratioRow),
          ),
          rawTable(outcome),
        ],
  ),
];
