import { Command, InvalidArgumentError, Option } from "commander";
import type { Protocol } from "./envoy/wire.ts";
import type { MeshSize } from "./mesh.ts";

export const GROUPS = [
  "fleet",
  "memory",
  "core",
  "render",
  "commands",
  "certificates",
  "edge",
  "cluster",
  "ambient",
] as const;

export type Group = (typeof GROUPS)[number];

export interface Options extends MeshSize {
  readonly sidecars: number;
  readonly ztunnels: number;
  readonly rounds: number;
  readonly protocol: Protocol;
  readonly output: "text" | "json";
  readonly only?: Group;
  readonly server?: string;
  readonly write?: string;
}

/** The defaults of `--only ambient`. */
const AMBIENT = { services: 500, pods: 20_000 };

const upTo =
  (limit: number) =>
  (text: string): number => {
    if (/^[1-9]\d*$/.test(text) && Number(text) <= limit) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from 1 to ${limit}.`);
  };

function loopback(text: string): string {
  if (/^(localhost|127(\.\d{1,3}){3}|\[::1\]):\d{1,5}$/.test(text)) return text;
  throw new InvalidArgumentError("Give a loopback address and a port, such as 127.0.0.1:15010.");
}

export function parseOptions(): Options {
  const command = new Command("npm run bench --")
    .description("Measures Luff on a generated mesh. docs/performance.md explains each figure.")
    .option("--services <count>", "services", upTo(20_000), 1000)
    .option("--pods <count>", "pods, spread evenly over the services", upTo(100_000), 2000)
    .option("--sidecars <count>", "pods whose sidecar connects", upTo(10_000), 1000)
    .option("--ztunnels <count>", "with --only ambient: nodes, each with a ztunnel", upTo(2000), 200)
    .option("--namespaces <count>", "namespaces", upTo(1000), 50)
    .option("--seed <number>", "seed of the mesh", upTo(2 ** 31), 1)
    .option("--rounds <count>", "services edited, and restored, for each kind of change", upTo(100), 5)
    .addOption(new Option("--protocol <name>", "the sidecars' protocol").choices(["delta", "sotw"]).default("delta"))
    .addOption(new Option("-o, --output <format>", "output format").choices(["text", "json"]).default("text"))
    .addOption(new Option("--only <group>", "run one group of measures").choices(GROUPS).conflicts(["server", "write"]))
    .addOption(new Option("--write <dir>", "only write the mesh's manifests").conflicts("server"))
    .option("--server <host:port>", "only sync and reconnect, against a plaintext ADS server on loopback", loopback)
    .exitOverride((error) => process.exit(error.exitCode === 0 ? 0 : 2));
  const options = command.parse().opts<Options>();
  if (options.only === "ambient") {
    const given = (name: keyof typeof AMBIENT) =>
      command.getOptionValueSource(name) === "cli" ? options[name] : AMBIENT[name];
    return { ...options, services: given("services"), pods: given("pods") };
  }
  if (options.write !== undefined || options.only === "cluster") return options;
  if (options.sidecars > options.pods) command.error("error: --sidecars cannot be more than --pods");
  if (options.server === undefined && (options.pods <= options.services || options.sidecars < 2)) {
    command.error(
      "error: memory is measured on replicas, so give more --pods than --services, and two --sidecars or more",
    );
  }
  return options;
}
