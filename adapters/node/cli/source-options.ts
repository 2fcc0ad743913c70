import { type Command, Option } from "commander";
import { serverOption, withCredentials } from "./api-commands.ts";
import { type InputFlags, namespaceName, path, withInputs } from "./options.ts";

/** Where a mesh comes from: files, a cluster, or a running Luff. */
export interface SourceFlags extends InputFlags {
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly systemNamespace: string;
  readonly server?: URL;
  readonly tokenFile?: string;
  readonly rootCert?: string;
}

/** The flags of a cluster that is only listed. `conflicts` are those that cannot go with `--kubeconfig`. */
export const withListedCluster = (command: Command, description: string, conflicts: string[]): Command =>
  command
    .addOption(new Option("--kubeconfig <file>", description).argParser(path).conflicts(conflicts))
    .option("--context <name>", "a context of the kubeconfig (default: its current one)")
    .option("--system-namespace <name>", "where the control plane's own objects live", namespaceName, "istio-system")
    .hook("preAction", () => {
      const { kubeconfig, context } = command.opts<SourceFlags>();
      if (!kubeconfig && context !== undefined) command.error("error: --context goes with --kubeconfig");
    });

/** The flags of a mesh that runs, without `-f`. */
export const withLiveSource = (command: Command): Command =>
  withCredentials(
    withListedCluster(command, "list this cluster once, and write nothing", ["server"]).addOption(serverOption()),
  ).hook("preAction", () => {
    const { server, tokenFile, rootCert } = command.opts<SourceFlags>();
    if (!server && (tokenFile ?? rootCert)) command.error("error: --token-file and --root-cert go with --server");
  });

/** Exactly one of `-f`, `--kubeconfig` and `--server`. */
export const withSource = (command: Command): Command =>
  withLiveSource(withInputs(command, "optional")).hook("preAction", () => {
    const { filename, kubeconfig, server, namespace, meshConfig } = command.opts<SourceFlags>();
    if ([filename, kubeconfig, server].filter(Boolean).length !== 1) {
      command.error("error: give the mesh with one of -f PATH, --kubeconfig FILE and --server URL");
    }
    if (!filename && (namespace ?? meshConfig)) command.error("error: --mesh-config and -n go with -f");
    const settings = ["domain", "revision", "systemNamespace"];
    if (server && settings.some((name) => command.getOptionValueSource(name) === "cli")) {
      command.error("error: a server has its own --domain, --revision and --system-namespace");
    }
  });
