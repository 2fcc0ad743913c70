// `node bench/versus/show.ts table|chart FILE` prints what `npm run bench -- -o json` wrote, as Markdown or as SVG.
import { readFileSync } from "node:fs";
import { Argument, Command } from "commander";
import { chartOf } from "./chart.ts";
import type { Comparison } from "./results.ts";
import { versusTables } from "./tables.ts";

const command: Command = new Command("node bench/versus/show.ts")
  .addArgument(new Argument("<form>").choices(["table", "chart"]))
  .argument("<file>", "the output of npm run --silent bench -- -o json")
  .parse();
const [form, file = ""] = command.args;

function read(): Comparison | undefined {
  try {
    return (JSON.parse(readFileSync(file, "utf8")) as { versus?: Comparison }).versus;
  } catch (error) {
    return command.error(`error: cannot read ${file} as JSON: ${(error as Error).message}`);
  }
}

const comparison = read() ?? command.error(`error: ${file} holds no comparison with istiod`);
console.log(form === "chart" ? chartOf(comparison) : versusTables(comparison).join("\n\n"));
