import { type Command, Option } from "commander";
import { isLoopbackHost } from "../address.ts";
import type { AgentFlags } from "./agent.ts";
import type { BootstrapFlags } from "./bootstrap.ts";
import {
  addIp,
  addLabel,
  gatewayOption,
  grpcOption,
  lifetime,
  logLevelOption,
  serverName,
  path,
  port,
  proxyOption,
  serverAddress,
  waypointOption,
  withInputs,
  XDS_ADDRESS,
} from "./options.ts";

const SERVER = "localhost:15012";

/** The commands that run beside a proxy. */
export function addProxyCommands(program: Command): void {
  withInputs(program.command("bootstrap"), "optional")
    .description("print an Envoy or gRPC bootstrap file for a proxy outside Kubernetes")
    .addOption(proxyOption())
    .addOption(gatewayOption())
    .addOption(waypointOption())
    .addOption(grpcOption().conflicts(["tokenFile", "adminPort", "sotw"]))
    .option("--ip <address>", "the proxy's IP address (repeats; default: the workload's, else 127.0.0.1)", addIp)
    .option("--label <key=value>", "a label of the proxy (repeats)", addLabel)
    .option("--metadata <key=value>", "an entry of its node's metadata, such as ENABLE_HBONE=true (repeats)", addLabel)
    .addOption(
      new Option("--xds-addr <host:port>", "where the proxy finds luff serve or luff relay")
        .argParser(serverAddress)
        .default(serverAddress(XDS_ADDRESS), XDS_ADDRESS),
    )
    .addOption(
      new Option("--agent <dir>", "get xDS and certificates from the luff agent with this --dir")
        .argParser(path)
        .conflicts("xdsAddr"),
    )
    .addOption(
      new Option("--token-file <file>", "copy this token into the output, for a luff relay on loopback")
        .argParser(path)
        .conflicts("agent"),
    )
    .option("--admin-port <port>", "Envoy's admin port, on loopback", port, 15000)
    .option("--sotw", "use state-of-the-world xDS instead of delta")
    .addOption(new Option("-o, --output <format>", "the output format").choices(["json"]).default("json"))
    .action(async (flags: BootstrapFlags, command: Command) => {
      if (flags.tokenFile && !isLoopbackHost(flags.xdsAddr.host)) {
        command.error("error: --token-file needs an --xds-addr on loopback, as Envoy sends the token in plaintext");
      }
      await (await import("./bootstrap.ts")).bootstrap(flags);
    });

  program
    .command("agent")
    .description("keep one workload's certificate fresh, and serve it and xDS to the local proxy")
    .addOption(
      new Option("--server <host:port>", "the TLS port of luff serve or luff relay")
        .argParser(serverAddress)
        .default(serverAddress(SERVER), SERVER),
    )
    .option("--server-name <name>", "the name in the server's certificate (default: the host of --server)", serverName)
    .option("--root-cert <file>", "the roots that vouch for the server", path)
    .addOption(
      new Option("--plaintext", `no TLS, for a luff relay on loopback (default --server: ${XDS_ADDRESS})`)
        .implies({ server: serverAddress(XDS_ADDRESS) })
        .conflicts(["rootCert", "serverName"]),
    )
    .requiredOption("--token-file <file>", "the workload's token, read on each use", path)
    .requiredOption("--dir <dir>", "where to keep the key, the certificates and the sockets", path)
    .option("--ttl <duration>", "the certificate's lifetime, such as 1h (default: the server's)", lifetime)
    .addOption(new Option("--key-type <type>", "P-256 or RSA-2048").choices(["p256", "rsa"]).default("p256"))
    .addOption(logLevelOption())
    .action(async (flags: AgentFlags, command: Command) => {
      if (!flags.rootCert && !flags.plaintext) command.error("error: give either --root-cert or --plaintext");
      if (flags.plaintext && !isLoopbackHost(flags.server.host)) {
        command.error("error: --plaintext needs a --server on loopback, as the token would be exposed");
      }
      await (await import("./agent.ts")).agent(flags);
    });
}
