import { join } from "node:path";
import type { Registry } from "@bufbuild/protobuf";
import { dump } from "js-yaml";
import { groupBy } from "../core/base/order.ts";
import { formatDiagnostic } from "../core/index.ts";
import { CACHE, type Recording, save } from "./cache.ts";
import { diffConfigs, type Difference } from "./diff.ts";
import { explains, GENERAL, type Known, REASONS } from "./known.ts";
import { askLuff, disagreements, planeOf } from "./luff.ts";
import type { Scenario } from "./scenario.ts";

export interface Verdict {
  /** Empty if the scenario passes. */
  readonly faults: readonly string[];
  readonly used: ReadonlySet<Known>;
}

export interface CompareOptions {
  /** Prints every difference, whole. */
  readonly verbose?: boolean;
  /** Writes both sides as YAML. */
  readonly dump?: boolean;
}

/** Those that differ only in which resource has them are printed once. */
function describe(differences: readonly Difference[], verbose = false): string[] {
  const show = (value: unknown) => {
    const text = JSON.stringify(value) ?? "absent";
    return verbose || text.length <= 500 ? text : `${text.slice(0, 500)}...`;
  };
  const shape = ({ path, left, right }: Difference) => JSON.stringify([path.replaceAll(/\[.*?\]/g, ""), left, right]);
  return Array.from(
    groupBy(differences, (it) => (verbose ? it.path : shape(it))).values(),
    ([{ path, left, right }, ...like]) => {
      const more = like.length > 0 ? ` (and ${like.length} like it)` : "";
      return `${path}${more}\n    istiod: ${show(left)}\n    luff:   ${show(right)}`;
    },
  );
}

export async function compare(
  scenario: Scenario,
  recording: Recording,
  schema: Registry,
  options: CompareOptions,
): Promise<Verdict> {
  const plane = planeOf(recording.objects, scenario.ambient);
  const differences: Difference[] = [];
  for (const client of scenario.clients) {
    const sides = { istiod: recording.configs[client.name]!, luff: await askLuff(plane, client, schema) };
    differences.push(
      ...diffConfigs(sides.istiod, sides.luff).map((it) => ({ ...it, path: `${client.name} ${it.path}` })),
    );
    for (const [side, config] of options.dump ? Object.entries(sides) : []) {
      const file = join(CACHE, "dumps", scenario.name, `${client.name.replace("/", ".")}.${side}.yaml`);
      save(file, dump(config, { lineWidth: -1, noRefs: true, sortKeys: true }));
    }
  }
  // Golden files and Envoy's check start from the manifests, with none of the API server's defaults.
  const drifts = await disagreements(plane, planeOf(scenario.objects, scenario.ambient), scenario.clients);
  const listed = [...scenario.known, ...GENERAL];
  const used = new Set(listed.filter((known) => differences.some((it) => explains(known, it))));
  const unlisted = differences.filter((it) => ![...used].some((known) => explains(known, it)));
  const faults = [
    ...describe(unlisted, options.verbose),
    ...drifts.map((path) => `Luff differs without the API server: ${path}`),
    ...scenario.known.filter((known) => !used.has(known)).map(({ at }) => `no longer differs: ${at}`),
    ...scenario.known
      .filter(({ reason }) => !REASONS[reason])
      .map(({ reason }) => `not in differences.yaml: ${reason}`),
  ];
  const diagnostics = plane.diagnostics().map((it) => `Luff says: ${formatDiagnostic(it)}`);
  return { faults: faults.length > 0 ? [...diagnostics, ...faults] : [], used };
}
