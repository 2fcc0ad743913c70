import { type Command, Option } from "commander";
import { assignments } from "./install-values.ts";
import type { InstallFlags } from "./install.ts";
import { addPath, invalid, meshName, namespaceName, path } from "./options.ts";

const home = (text: string): string =>
  text === "default" ? invalid("a namespace for the control plane alone, such as istio-system") : namespaceName(text);

const NOT_FOR_CRDS = ["revision", "image", "values", "set", "like", "printValues"];

export function addInstallCommand(program: Command): void {
  program
    .command("install")
    .description("print the manifests that run Luff in a cluster, for kubectl apply -f -")
    .option("--revision <name>", "stand beside istiod under this revision", meshName)
    .option("-n, --namespace <name>", "the control plane's namespace, which must exist", home, "istio-system")
    .option("--image <reference>", "Luff's image")
    .option("-f, --values <file>", "values, as for the Helm chart (repeats)", addPath)
    .option("--set <path=value>", "one value, such as meshConfig.accessLogFile=/dev/stdout (repeats)", assignments)
    .option("--like <revision>", "start from the settings of this revision in the cluster", meshName)
    .option("--print-values", "print the values that these flags come to, for Helm or -f")
    .option("--kubeconfig <file>", "the cluster to read first (default: $KUBECONFIG, else ~/.kube/config)", path)
    .addOption(new Option("--offline", "read no cluster, and so check nothing in it").conflicts(["kubeconfig", "like"]))
    .addOption(new Option("--crds", "print only the CRDs of Istio's kinds").conflicts(NOT_FOR_CRDS))
    .addOption(new Option("--print").implies({ offline: true }).hideHelp())
    .action(async (flags: InstallFlags) => (await import("./install.ts")).install(flags));
}
