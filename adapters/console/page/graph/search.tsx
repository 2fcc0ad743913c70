import { useState } from "preact/hooks";
import { Icon } from "../icons.tsx";
import { searchFor } from "../words.ts";
import { groupOf, type Item, itemOf, nameOf } from "./items.ts";
import type { Reachability } from "./model.ts";

const SHOWN = 12;

function find(reach: Reachability, search: string): Item[] {
  const text = search.trim().toLowerCase();
  if (!text) return [];
  const isFound = searchFor(text);
  const rank = ({ title }: Item) => (title === text ? 0 : title.startsWith(text) ? 1 : 2);
  return [
    ...[...reach.byNamespace].flatMap(([namespace, members]) => (isFound(namespace) ? groupOf(members) : [])),
    ...reach.nodes.filter((node) => isFound(nameOf(node), node.host, ...node.workloads)).map(itemOf),
  ].toSorted((a, b) => rank(a) - rank(b));
}

export function Search({ reach }: { reach: Reachability }) {
  const [{ text, at }, setState] = useState({ text: "", at: 0 });
  const clear = () => setState({ text: "", at: 0 });
  const found = find(reach, text);
  const shown = found.slice(0, SHOWN);

  function go(item: Item | undefined): void {
    if (!item) return;
    location.hash = item.href!;
    clear();
  }

  function onKeyDown(event: KeyboardEvent): void {
    const step = { ArrowDown: 1, ArrowUp: shown.length - 1 }[event.key];
    if (event.key === "Enter") go(shown[at]);
    else if (event.key === "Escape") clear();
    else if (step !== undefined && shown.length > 0) {
      event.preventDefault();
      setState({ text, at: (at + step) % shown.length });
    }
  }

  return (
    <div class="search">
      <Icon name="search" />
      <input
        type="text"
        role="combobox"
        aria-label="Find a service or namespace"
        placeholder="Find a service or namespace"
        aria-controls="found"
        aria-expanded={shown.length > 0}
        aria-activedescendant={shown.length > 0 ? `found-${at}` : undefined}
        value={text}
        onInput={({ currentTarget }) => setState({ text: currentTarget.value, at: 0 })}
        onKeyDown={onKeyDown}
        onBlur={clear}
      />
      <kbd>/</kbd>
      <div class="found card" hidden={!text.trim()}>
        <ul id="found" role="listbox" aria-label="Matches">
          {shown.map((item, index) => (
            <li id={`found-${index}`} role="option" aria-selected={index === at} onPointerDown={() => go(item)}>
              <Icon name={item.icon} /> <span>{item.title}</span> <span class="muted">{item.subtitle}</span>
            </li>
          ))}
        </ul>
        {found.length === 0 && <p class="muted">Nothing matches</p>}
        {found.length > SHOWN && <p class="muted">and {found.length - SHOWN} more</p>}
      </div>
    </div>
  );
}
