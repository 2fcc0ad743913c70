import { mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Explanation } from "../../../core/explain/types.ts";
import type { Judgement } from "./judge.ts";
import type { RandomMesh } from "./meshes.ts";
import type { Probe } from "./requests.ts";

export interface Trial extends Judgement {
  readonly mesh: RandomMesh;
  readonly probe: Probe;
  readonly explanation: Explanation;
}

/** How many requests show each value of each trait. */
export function spreadOf(trials: readonly Trial[]): Record<string, Record<string, number>> {
  const traits: Record<string, (trial: Trial) => unknown[]> = {
    verdict: ({ explanation: { verdict, destinations } }) => [
      destinations.some((it) => it.verdict === "unknown") ? "unknown" : verdict,
    ],
    hop: ({ explanation }) => explanation.steps.map(({ hop }) => hop),
    deniedBy: ({ explanation }) =>
      explanation.steps.filter((it) => it.verdict === "denied").map((it) => `${it.hop} ${it.stage}`),
    scheme: ({ probe }) => [probe.asked.url.split(":")[0]],
    answer: ({ replies }) => replies.map(({ seen, status }) => (seen ? "application" : (status ?? "closed"))),
    input: ({ mesh }) => [mesh.hasAddresses ? "pods" : "templates"],
    mutualTls: ({ replies }) => replies.flatMap(({ mtls }) => mtls ?? []),
  };
  const counted = (trait) => {
    const values = trials.flatMap((trial) => [...new Set(trait(trial))]);
    const counts = Object.entries(Object.groupBy(values, String)).map(([value, all]) => [value, all.length] as const);
    return Object.fromEntries(counts.toSorted(([, a], [, b]) => b - a));
  };
  return Object.fromEntries(Object.entries(traits).map(([name, trait]) => [name, counted(trait)]));
}

function disagreement({ probe, explanation: { steps, ...answer }, faults, replies }: Trial): string {
  const happened = replies.map(({ seen, status, outcome, body, headers, mtls, deniers }) =>
    JSON.stringify(
      seen
        ? { at: `${seen.host}:${seen.port}`, authority: seen.authority, path: seen.path, mtls }
        : { status, deniers, location: headers?.location, body: body?.slice(0, 240) ?? outcome },
    ),
  );
  return [
    `They differ on: ${faults.join(", ")}`,
    `  request   ${JSON.stringify(probe.asked)} (${probe.sent.url} at ${probe.sent.to})`,
    `  happened  ${[...new Set(happened)].join(" ")}`,
    `  explained ${JSON.stringify(answer)}`,
    ...steps.map(
      ({ at, hop, decision, source }) => `    ${at} ${hop}: ${decision}${source ? ` (line ${source.line})` : ""}`,
    ),
  ].join("\n");
}

/** Empty if all agree. Otherwise it saves the mesh, for `luff explain -f`. */
export function disagreementsOf({ input }: RandomMesh, trials: readonly Trial[]): string {
  const differing = trials.filter(({ faults }) => faults.length > 0);
  if (differing.length === 0) return "";
  const file = join(mkdtempSync(join(tmpdir(), "luff-explain-")), "mesh.yaml");
  writeFileSync(file, input);
  return [`${differing.length} of ${trials.length} requests disagree in ${file}`, ...differing.map(disagreement)].join(
    "\n\n",
  );
}
