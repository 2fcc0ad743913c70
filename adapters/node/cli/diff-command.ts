import { type Command, Option } from "commander";
import { DEFAULT_MAX_REQUESTS, type Effect, EFFECTS } from "../../../core/index.ts";
import type { DiffFlags } from "./diff.ts";
import { invalid, path, withInputs } from "./options.ts";
import { withLiveSource } from "./source-options.ts";

function addEffects(text: string, earlier: readonly Effect[] = []): Effect[] {
  const named = (word: string) =>
    word === "any" ? EFFECTS : [EFFECTS.find((it) => it === word) ?? invalid(`any, or some of ${EFFECTS.join(", ")}`)];
  return [...earlier, ...text.split(",").flatMap((word) => named(word.trim().toLowerCase()))];
}

const count = (text: string): number => (/^[1-9]\d{0,8}$/.test(text) ? Number(text) : invalid("a number above zero"));

const EXAMPLES = `
Examples:
  luff diff main/ branch/ --fail-on opened -o markdown
  luff diff -f services/ rules-v1.yaml rules-v2.yaml     both also hold services/
  luff diff -f manifests/ change.yaml                    change.yaml, applied over manifests/
  luff diff --kubeconfig ~/.kube/config change.yaml      likewise, over a cluster`;

export function addDiffCommand(program: Command): void {
  const command = program
    .command("diff")
    .description("show which requests and proxies a change affects")
    .usage("[options] [OLD] NEW")
    .argument("<paths...>", "the old and the new manifests; or only those to apply over -f, --kubeconfig or --server");
  withLiveSource(withInputs(command, "optional"))
    .option("--new-mesh-config <file>", "the new mesh's MeshConfig file, if it is not that of --mesh-config", path)
    .option(
      "--fail-on <effects>",
      `exit with 1 for these changes of outcome: any, or ${EFFECTS.join(", ")}`,
      addEffects,
    )
    .option("--max-requests <number>", "the most requests to try", count, DEFAULT_MAX_REQUESTS)
    .addOption(
      new Option("-o, --output <format>", "the output format").choices(["text", "json", "markdown"]).default("text"),
    )
    .addHelpText("after", EXAMPLES)
    .action(async (paths: string[], flags: DiffFlags) => {
      const { filename = [], kubeconfig, server, meshConfig } = flags;
      const isLive = Boolean(kubeconfig ?? server);
      const refuse = (isWrong: unknown, message: string) => isWrong && command.error(`error: ${message}`);
      refuse(paths.includes(""), "a path is empty");
      refuse(isLive && paths.length > 1, "--kubeconfig and --server stand for OLD, so give only NEW");
      refuse(
        isLive && (filename.length > 0 || meshConfig),
        "-f and --mesh-config go with files, not with a mesh that runs",
      );
      refuse(paths.length > 2, "give OLD and NEW, each one file or directory; -f adds what both hold");
      refuse(
        paths.length < 2 && !isLive && filename.length === 0,
        "give OLD and NEW, or NEW with -f, --kubeconfig or --server",
      );
      refuse([...paths, ...filename].filter((it) => it === "-").length > 1, "standard input can be read only once");
      const settings = ["domain", "revision", "systemNamespace"].some(
        (it) => command.getOptionValueSource(it) === "cli",
      );
      refuse(server && settings, "a server has its own --domain, --revision and --system-namespace");
      await (await import("./diff.ts")).diff(paths, flags);
    });
}
