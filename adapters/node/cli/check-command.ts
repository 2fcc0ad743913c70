import { type Command, Option } from "commander";
import { CODES, MOVE_CODES, namesCode } from "../../../core/index.ts";
import type { CheckFlags, Suppression } from "./check.ts";
import { invalid } from "./options.ts";
import { withSource } from "./source-options.ts";

const SEVERITIES = ["error", "warning", "info"];

/** istioctl's flags take `Warning`. */
const severityOption = (flag: string, description: string, byDefault: string): Option =>
  new Option(`${flag} <severity>`, `${description}: ${SEVERITIES.join(", ")}`)
    .argParser((text) => SEVERITIES.find((it) => it === text.toLowerCase()) ?? invalid(SEVERITIES.join(", ")))
    .default(byDefault);

/** Any of Istio's codes is taken, so that a pipeline's flags carry over whole. */
function addSuppression(text: string, earlier: readonly Suppression[] = []): Suppression[] {
  const [, code = "", resource] = /^\s*([^=\s]*)\s*(?:=\s*(\S.*?)\s*)?$/.exec(text) ?? [];
  const isKnown =
    /^IST\d{4}$/.test(code) || MOVE_CODES.has(code) || [...CODES.keys()].some((it) => namesCode(code, it));
  if (!isKnown) invalid("CODE or 'CODE=Kind namespace/name', with a code that a finding shows, such as missing-host");
  return [...earlier, { code, resource }];
}

export function addCheckCommand(program: Command): void {
  withSource(program.command("check"))
    .description("find invalid resources, and valid ones that will not do what they seem to")
    .addOption(severityOption("--failure-threshold", "exit with 1 for a finding this severe", "error"))
    .addOption(severityOption("--output-threshold", "leave out what is less severe than this", "info"))
    .option(
      "-S, --suppress <code[=resource]>",
      "leave out a code, or only for 'Kind namespace/name', in which * is any text (repeats)",
      addSuppression,
    )
    .option("--no-move", "with --kubeconfig, do not also say whether the cluster can move from istiod to Luff")
    .addOption(
      new Option("-o, --output <format>", "the output format").choices(["text", "json", "sarif"]).default("text"),
    )
    .addHelpText(
      "after",
      "\nExample:\n  luff check -f manifests/ --failure-threshold warning -S 'empty-subset=* staging/*'",
    )
    .action(async (flags: CheckFlags) => (await import("./check.ts")).check(flags));
}
