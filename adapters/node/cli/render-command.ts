import { type Command, Option } from "commander";
import { gatewayOption, grpcOption, proxyOption, waypointOption, withInputs } from "./options.ts";
import type { RenderFlags } from "./render.ts";

export function addRenderCommand(program: Command): void {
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
    .option("--upstream-envoy", "render for upstream Envoy under pilot-agent, without the filters of Istio's build")
    .addOption(new Option("-o, --output <format>", "the output format").choices(["yaml", "json"]).default("yaml"))
    .action(async (flags: RenderFlags, command: Command) => {
      if (!flags.proxy && !flags.ztunnel) command.error("error: give --proxy <namespace/name>, or --ztunnel");
      await (await import("./render.ts")).render(flags);
    });
}
