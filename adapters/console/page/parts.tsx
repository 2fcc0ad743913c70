import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { Icon } from "./icons.tsx";
import type { Encryption, Source } from "./types.ts";
import { ENCRYPTION, type Tone } from "./words.ts";

export const Badge = ({ tone, children }: { tone: Tone; children: ComponentChildren }) => (
  <span class={`badge ${tone}`}>{children}</span>
);

export const Lock = ({ encryption }: { encryption: Encryption }) => (
  <span class={`lock lock-${encryption}`}>
    <Icon name={encryption} />
    {ENCRYPTION[encryption]}
  </span>
);

export const resourceOf = ({ kind, namespace, name }: Source): string =>
  `${kind} ${namespace ? `${namespace}/` : ""}${name}`;

export function Place({ source }: { source: Source }) {
  const { field, file, line, cluster } = source;
  return (
    <span class="place">
      {source.kind && <span>{resourceOf(source)}</span>}
      {cluster && <span>in {cluster}</span>}
      {field && <code>{field}</code>}
      {file && <code class="file">{line ? `${file}:${line}` : file}</code>}
    </span>
  );
}

export const Problem = ({ children }: { children?: string }) =>
  children ? (
    <p class="problem" role="alert">
      {children}
    </p>
  ) : null;

export const Empty = ({ title, children }: { title: string; children?: ComponentChildren }) => (
  <div class="empty">
    <h2>{title}</h2>
    {children && <p>{children}</p>}
  </div>
);

export const Filter = ({ label, value, onInput }: { label: string; value: string; onInput: (to: string) => void }) => (
  <label class="search">
    <Icon name="search" />
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      value={value}
      onInput={(event) => onInput(event.currentTarget.value)}
    />
    <kbd>/</kbd>
  </label>
);

interface ChoiceProps<T> {
  readonly label: string;
  readonly options: readonly (readonly [value: T, text: string])[];
  readonly value: T;
  readonly onChange: (to: T) => void;
}

export const Choice = <T extends string>({ label, options, value, onChange }: ChoiceProps<T>) => (
  <div class="choice" role="group" aria-label={label}>
    {options.map(([option, text]) => (
      <button key={option} type="button" aria-pressed={option === value} onClick={() => onChange(option)}>
        {text}
      </button>
    ))}
  </div>
);

/** The first items of a long list, and a button for more. */
export function useFirst<T>(items: readonly T[], first: number): [readonly T[], ComponentChildren] {
  const [count, setCount] = useState(first);
  const more = items.length > count && (
    <button type="button" class="more" onClick={() => setCount(count + Math.max(first, 50))}>
      Show more of {items.length.toLocaleString("en")}
    </button>
  );
  return [items.slice(0, count), more];
}
