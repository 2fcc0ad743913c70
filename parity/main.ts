import { existsSync } from "node:fs";
import { Command } from "commander";
import { recordingFile, recordingOf } from "./cache.ts";
import { compare, type CompareOptions } from "./compare.ts";
import { GENERAL, reasonRows } from "./known.ts";
import { outsideScenarios } from "./outside.ts";
import { ownScenarios, type Scenario } from "./scenario.ts";
import { Schema } from "./schema.ts";

interface Options extends CompareOptions {
  readonly replay?: boolean;
  readonly record?: boolean;
  readonly table?: boolean;
}

const command = new Command("npm run parity --")
  .description("Gives scenarios to istiod and to Luff, and prints where their xDS resources differ")
  .argument("[names...]", "scenarios, as AREA, NAME or AREA/NAME (default: all)")
  .option("--replay", "start no peer, and fail a scenario that has no recording")
  .option("--record", "ask istiod again, even for a scenario that has not changed")
  .option("--verbose", "print every difference whole")
  .option("--dump", "write both sides as YAML under .peers/parity/dumps")
  .option("--table", "print the deliberate differences as rows for docs/compatibility.md")
  .parse();

const failed = new Set<string>();

function fail(name: string, faults: readonly string[]): void {
  failed.add(name);
  console.log(`FAIL ${name}\n${faults.map((fault) => `  ${fault}`).join("\n")}`);
}

function choose(names: readonly string[]): Scenario[] {
  const all = [...ownScenarios(), ...outsideScenarios()];
  const covers = (wanted: string, name: string) => wanted === name || name.split("/").includes(wanted);
  const unknown = names.find((wanted) => !all.some(([name]) => covers(wanted, name)));
  if (unknown) command.error(`no scenario or area is called ${unknown}`);
  return all.flatMap(([name, read]) => {
    try {
      return names.length === 0 || names.some((wanted) => covers(wanted, name)) ? [read()] : [];
    } catch (error) {
      fail(name, [(error as Error).message]);
      return [];
    }
  });
}

async function refresh(scenarios: readonly Scenario[], options: Options): Promise<Record<string, string[]>> {
  const stale = scenarios.filter((scenario) => options.record || !existsSync(recordingFile(scenario)));
  if (stale.length === 0 || options.replay) return {};
  const unset = ["ISTIOD_BIN", "ISTIO_SRC", "GATEWAY_API_SRC"].filter((variable) => !process.env[variable]);
  if (unset.length > 0) command.error(`set ${unset.join(" and ")} to record ${stale.length} of the scenarios`);
  return (await import("./record.ts")).record(stale);
}

async function run(names: readonly string[], options: Options): Promise<void> {
  const scenarios = choose(names);
  const troubles = await refresh(scenarios, options);
  const { registry } = new Schema();
  // Only a run of everything can show that a general difference is gone.
  const unused = new Set(names.length === 0 && process.env.ISTIO_SRC ? GENERAL : []);
  let passed = 0;
  for (const scenario of scenarios) {
    try {
      const trouble = troubles[scenario.name]?.join("\n  ");
      if (trouble) throw new Error(trouble);
      const recording = recordingOf(scenario);
      if (!recording) throw new Error("istiod's side has not been recorded");
      const { faults, used } = await compare(scenario, recording, registry, options);
      for (const known of used) unused.delete(known);
      if (faults.length > 0) fail(scenario.name, faults);
      else passed++;
    } catch (error) {
      fail(scenario.name, [(options.verbose && (error as Error).stack) || (error as Error).message]);
    }
  }
  console.log(`${passed} of ${passed + failed.size} scenarios agree with istiod`);
  const stale = Array.from(unused, ({ at }) => `no longer differs: ${at}`);
  if (stale.length > 0) fail("differences.yaml", stale);
  if (failed.size > 0) process.exitCode = 1;
}

const options = command.opts<Options>();
if (options.table) console.log(reasonRows().join("\n"));
else await run(command.args, options);
