import { useState } from "preact/hooks";
import type { Api } from "./api.ts";
import type { Fetched } from "./live.ts";
import { Badge, Choice, Empty, Filter, Place, Problem, resourceOf, useFirst } from "./parts.tsx";
import type { Diagnostic } from "./types.ts";
import { counted, searchFor } from "./words.ts";

const TONES = { error: "bad", warning: "warn", info: "plain" } as const;
const SEVERITIES = Object.keys(TONES) as Diagnostic["severity"][];

function Group({ diagnostics }: { diagnostics: readonly Diagnostic[] }) {
  const { severity, code } = diagnostics[0]!;
  const [shown, more] = useFirst(diagnostics, 5);
  return (
    <section class="card findings" aria-label={code}>
      <h2>
        <Badge tone={TONES[severity]}>{severity}</Badge>
        <code>{code}</code>
        <span class="muted">{counted(diagnostics.length, "place")}</span>
      </h2>
      <ul>
        {shown.map(({ message, source }) => (
          <li>
            <p>{message}</p>
            <Place source={source} />
          </li>
        ))}
      </ul>
      {more}
    </section>
  );
}

export function DiagnosticsPage({ fetched }: { fetched: Fetched<Awaited<ReturnType<Api["check"]>>> }) {
  const [search, setSearch] = useState("");
  const [wanted, setWanted] = useState<Diagnostic["severity"] | "all">("all");
  const { diagnostics = [], omitted = 0 } = fetched.value ?? {};
  const bySeverity = Object.groupBy(diagnostics, ({ severity }) => severity);
  const isFound = searchFor(search);
  const found = SEVERITIES.filter((severity) => wanted === "all" || wanted === severity)
    .flatMap((severity) => bySeverity[severity] ?? [])
    .filter(({ code, message, source }) => isFound(code, message, resourceOf(source), source.file));

  return (
    <main class="page">
      <div class="tools">
        <h1>Diagnostics</h1>
        <Filter label="Filter diagnostics" value={search} onInput={setSearch} />
        <Choice
          label="Severity"
          value={wanted}
          onChange={setWanted}
          options={[
            ["all", `all ${diagnostics.length}`],
            ...SEVERITIES.map((severity) => [severity, `${severity} ${bySeverity[severity]?.length ?? 0}`] as const),
          ]}
        />
      </div>
      <Problem>{fetched.error}</Problem>
      {fetched.value && diagnostics.length === 0 && (
        <Empty title="Nothing to report">Every resource in force is valid, and no check found a fault.</Empty>
      )}
      {found.length === 0 && diagnostics.length > 0 && <Empty title="No diagnostic matches" />}
      {Array.from(
        Map.groupBy(found, ({ severity, code }) => `${severity} ${code}`),
        ([key, group]) => (
          <Group key={key} diagnostics={group} />
        ),
      )}
      {omitted > 0 && <p class="muted">The server left out {counted(omitted, "less severe diagnostic")}.</p>}
    </main>
  );
}
