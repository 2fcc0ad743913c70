import type { Command } from "commander";
import type { ConsoleFlags } from "./console.ts";
import { port, seconds, withInputs } from "./options.ts";
import { withListedCluster } from "./source-options.ts";

export function addConsoleCommand(program: Command): void {
  const command = withInputs(program.command("console"), "optional");
  withListedCluster(command, "list this cluster, and write nothing", ["filename", "namespace", "meshConfig"])
    .description("show files or a cluster in a browser, on this machine only, with no control plane of Luff's")
    .option("--refresh <seconds>", "how often to list the cluster again while a page is open", seconds, 30)
    .option("--port <number>", "the port on 127.0.0.1; 0 takes any that is free", port, 0)
    .action(async (flags: ConsoleFlags) => {
      if (!flags.filename && !flags.kubeconfig) {
        command.error("error: give -f PATH or --kubeconfig FILE; a running Luff has its own console, at /console/");
      }
      await (await import("./console.ts")).openConsole(flags);
    });
}
