import { Command, Option } from "commander";
import { Failure, reasonOf } from "../failure.ts";
import { VERSION } from "../version.ts";
import { addApiCommands } from "./api-commands.ts";
import { addCheckCommand } from "./check-command.ts";
import { IN_POD, withCluster } from "./cluster-options.ts";
import { addConsoleCommand } from "./console-command.ts";
import { addDiffCommand } from "./diff-command.ts";
import { addDiscoveryCommand } from "./discovery-command.ts";
import { fail } from "./exit.ts";
import { addExplainCommands } from "./explain-commands.ts";
import { addIdentityCommands, withSecurePort } from "./identity-commands.ts";
import { addInjectCommand } from "./inject-command.ts";
import { addInstallCommand } from "./install-command.ts";
import {
  listenOption,
  gatewayOption,
  grpcOption,
  logLevelOption,
  proxyOption,
  seconds,
  waypointOption,
  withInputs,
  XDS_ADDRESS,
} from "./options.ts";
import { addProxyCommands } from "./proxy-commands.ts";
import { addRelayCommand } from "./relay-command.ts";
import type { RenderFlags } from "./render.ts";
import type { ServeFlags } from "./serve.ts";
import { addSyncCommand } from "./sync-command.ts";
import { withWebhooks } from "./webhook-options.ts";

/** In a pod, probes and scrapes come from outside. */
const LOCAL = IN_POD ? "" : "127.0.0.1";

// Each action imports its own code, so that no command pays for another's libraries.
const program = new Command("luff")
  .description("An Istio-compatible control plane")
  .version(VERSION)
  .showHelpAfterError("Add --help for usage.")
  .exitOverride();

const serve = withWebhooks(withCluster(withSecurePort(withInputs(program.command("serve"), "optional"))))
  .description(
    "serve proxies over xDS: from files or a cluster, following changes, or else from what luff apply stores",
  )
  .addOption(listenOption("--grpc-addr", "plaintext xDS, unauthenticated", XDS_ADDRESS))
  .addOption(listenOption("--http-addr", "/ready, /debug and the API", `${LOCAL}:8080`))
  .addOption(listenOption("--monitoring-addr", "/metrics, /debug and /version", `${LOCAL}:15014`))
  .option("--keepalive <seconds>", "ping each proxy this often, and drop one that has not answered", seconds, 30)
  .addOption(logLevelOption())
  .action(async (flags: ServeFlags, command: Command) => {
    if (!flags.filename && (flags.meshConfig ?? flags.namespace)) {
      command.error("error: --mesh-config and -n go with -f; without it, give them to luff apply");
    }
    await (await import("./serve.ts")).serve(flags);
  });

withInputs(program.command("render"), "required")
  .description("print the configuration that a proxy would be sent")
  .addOption(proxyOption().makeOptionMandatory(false))
  .addOption(
    new Option("--ztunnel", "what every ztunnel is sent, in place of --proxy").conflicts([
      "gateway",
      "waypoint",
      "grpc",
      "upstreamEnvoy",
    ]),
  )
  .addOption(gatewayOption())
  .addOption(waypointOption())
  .addOption(grpcOption())
  .option("--upstream-envoy", "render for plain Envoy, without the filters of Istio's build")
  .addOption(new Option("-o, --output <format>", "the output format").choices(["yaml", "json"]).default("yaml"))
  .action(async (flags: RenderFlags, command: Command) => {
    if (!flags.proxy && !flags.ztunnel) command.error("error: give --proxy <namespace/name>, or --ztunnel");
    await (await import("./render.ts")).render(flags);
  });

addExplainCommands(program);
addConsoleCommand(program);
addCheckCommand(program);
addDiffCommand(program);
addDiscoveryCommand(program, serve);
addApiCommands(program);
addProxyCommands(program);
addRelayCommand(program);
addSyncCommand(program);
addIdentityCommands(program);
addInstallCommand(program);
addInjectCommand(program);

process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  // A reader such as `head` has all that it wants.
  if (error.code !== "EPIPE") fail(new Failure(`cannot write the output: ${reasonOf(error)}`));
});
process.stderr.on("error", () => {});

/** Not awaited here: the installed program is a script, which launch.ts runs and waits for. */
export const finished = program.parseAsync().catch(fail);
