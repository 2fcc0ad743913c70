import { type Command, Option } from "commander";
import { serverOption } from "./api-commands.ts";
import { logLevelOption, meshName, namespaceName, path } from "./options.ts";
import type { SyncFlags } from "./sync.ts";

export function addSyncCommand(program: Command): void {
  program
    .command("sync")
    .description("mirror a Kubernetes cluster into its share of a server's mesh, until stopped")
    .option("--kubeconfig <file>", "the cluster of this file's current context (default: the pod's own)", path)
    .addOption(serverOption().makeOptionMandatory())
    .addOption(
      new Option("--token-file <file>", "the cluster's token, from luff token --cluster")
        .argParser(path)
        .makeOptionMandatory(),
    )
    .option("--root-cert <file>", "trust these roots for https, in place of the public ones", path)
    .option("--secrets", "also mirror TLS Secrets, and others that a resource names")
    .option("--system-namespace <name>", "where the cluster's MeshConfig lives", namespaceName, "istio-system")
    .option("--revision <name>", "leave out resources that istio.io/rev gives to another", meshName, "default")
    .addOption(logLevelOption())
    .action(async (flags: SyncFlags) => (await import("./sync.ts")).sync(flags));
}
