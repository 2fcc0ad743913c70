import { type Command, Option } from "commander";
import type { InjectFlags } from "./inject.ts";
import { addPath, namespaceName, path, withInputs } from "./options.ts";
import { withInjector } from "./webhook-options.ts";

export function addInjectCommand(program: Command): void {
  const command = withInjector(withInputs(program.command("inject"), "required"));
  command.options.find(({ long }) => long === "--revision")!.description = "the control plane that proxies connect to";
  command
    .description("print manifests with a sidecar in each pod, as the webhook would add it")
    .option(
      "--settings <path>",
      "the control plane's ConfigMaps and ProxyConfigs, not to be printed (repeats)",
      addPath,
    )
    .option("--values <file>", "the injector's values, such as global.hub, in place of its ConfigMap's", path)
    .option("--system-namespace <name>", "where the control plane lives", namespaceName, "istio-system")
    .addOption(new Option("-o, --output <format>", "the output format").choices(["yaml", "json"]).default("yaml"))
    .action(async (flags: InjectFlags) => {
      const sources = [flags.filename, flags.settings, [flags.values], [flags.meshConfig]];
      if (sources.filter((paths) => paths?.includes("-")).length > 1) {
        command.error("error: only one flag can read standard input");
      }
      await (await import("./inject.ts")).inject(flags);
    });
}
