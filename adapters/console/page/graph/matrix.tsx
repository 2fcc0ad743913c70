import { useMemo, useState } from "preact/hooks";
import { TONES } from "../words.ts";
import { wordsFor } from "./canvas.tsx";
import type { Item } from "./items.ts";
import type { Reachability } from "./model.ts";

/** Rows, and columns, on one sheet. */
const SHEET = 60;

export const MARKS = { allowed: "✓", partly: "◐", denied: "✕", unreachable: "–", unknown: "?" };

function useSheet(label: string, items: readonly Item[]) {
  const [wanted, setStart] = useState(0);
  const start = wanted < items.length ? wanted : 0;
  const starts = Array.from({ length: Math.ceil(items.length / SHEET) }, (_, at) => at * SHEET);
  const picker = starts.length > 1 && (
    <label>
      {label}
      <select value={start} onChange={({ currentTarget }) => setStart(Number(currentTarget.value))}>
        {starts.map((at) => (
          <option value={at}>{`${items[at]!.title} to ${(items[at + SHEET - 1] ?? items.at(-1)!).title}`}</option>
        ))}
      </select>
    </label>
  );
  return { shown: useMemo(() => items.slice(start, start + SHEET), [items, start]), picker };
}

const Heading = ({ item, scope }: { item: Item; scope: "row" | "col" }) => (
  <th scope={scope}>
    <a href={item.href} title={`${item.title}, ${item.subtitle}`}>
      {item.title}
    </a>
  </th>
);

interface Props {
  readonly reach: Reachability;
  readonly callers: readonly Item[];
  readonly services: readonly Item[];
}

/** Every pair, where a drawing has only those that stand out. */
export function Matrix({ reach, callers, services }: Props) {
  const rows = useSheet("Callers", callers);
  const columns = useSheet("Called", services);
  const body = useMemo(
    () =>
      rows.shown.map((from) => (
        <tr key={from.key}>
          <Heading item={from} scope="row" />
          {columns.shown.map((to) => {
            const summary = reach.between(from.members, to.members);
            if (!summary) return <td />;
            const title = `${from.title} → ${to.title}: ${wordsFor(summary)}`;
            return (
              <td class={`${TONES[summary.access]} ${summary.encryption ?? ""}`} title={title} aria-label={title}>
                {MARKS[summary.access]}
              </td>
            );
          })}
        </tr>
      )),
    [reach, rows.shown, columns.shown],
  );
  return (
    <div class="matrix">
      <div class="sheets">
        {rows.picker}
        {columns.picker}
      </div>
      <div class="scrolls">
        <table aria-label="Who may call whom" class={columns.shown.length > 24 ? "dense" : undefined}>
          <thead>
            <tr>
              <td class="corner">caller ↓ called →</td>
              {columns.shown.map((item) => (
                <Heading key={item.key} item={item} scope="col" />
              ))}
            </tr>
          </thead>
          <tbody>{body}</tbody>
        </table>
      </div>
    </div>
  );
}
