import { isIP } from "node:net";
import { type Command, InvalidArgumentError, Option } from "commander";
import { isDottedName, isShortName, parseDuration } from "../../../core/index.ts";
import { type Address, parseAddress, parsePort } from "../address.ts";
import type { Inputs } from "../files/input.ts";

export interface InputFlags {
  readonly filename?: readonly string[];
  readonly namespace?: string;
  readonly meshConfig?: string;
  readonly domain: string;
  readonly revision: string;
}

export interface ProxyName {
  readonly namespace: string;
  readonly name: string;
}

export function invalid(expected: string): never {
  throw new InvalidArgumentError(`Expected ${expected}.`);
}

export const path = (text: string): string => text || invalid("a path");

export const addPath = (text: string, earlier: readonly string[] = []): string[] => [...earlier, path(text)];

export const filesOption = (): Option =>
  new Option("-f, --filename <path>", "a manifest file, a directory, or - for standard input (repeats)").argParser(
    addPath,
  );

export const namespaceName = (text: string): string =>
  isShortName(text) ? text : invalid("a namespace, such as shop");

export const domainSuffix = (text: string): string =>
  isDottedName(text) ? text : invalid("a DNS name, such as cluster.local");

/** The flags of every command that reads manifests. */
export const withInputs = (command: Command, files: "required" | "optional"): Command =>
  command
    .addOption(filesOption().makeOptionMandatory(files === "required"))
    .option("-n, --namespace <name>", 'the namespace of resources that name none (default: "default")', namespaceName)
    .option("--mesh-config <file>", "a MeshConfig file", path)
    .option("--domain <suffix>", "the cluster's DNS suffix", domainSuffix, "cluster.local")
    .option("--revision <name>", "leave out resources that istio.io/rev gives to another", meshName, "default");

export const inputsOf = ({
  filename = [],
  namespace,
  meshConfig,
}: Omit<InputFlags, "domain" | "revision">): Inputs => ({
  paths: filename,
  namespace,
  meshConfig,
});

export const proxyOption = (): Option =>
  new Option("--proxy <namespace/name>", "a Pod, WorkloadEntry, Deployment, StatefulSet or DaemonSet")
    .argParser((text): ProxyName => {
      const [, namespace = "", name = ""] = /^([^/]*)\/(.*)$/.exec(text) ?? [];
      const isValid = isShortName(namespace) && isDottedName(name);
      return isValid ? { namespace, name } : invalid("NAMESPACE/NAME in lower case, such as shop/storefront");
    })
    .makeOptionMandatory();

/** Its value is an Address, or "" for a listener that is off. */
export const listenOption = (flag: string, serves: string, address: string): Option =>
  new Option(`${flag} <host:port>`, `${serves}; empty turns it off`)
    .argParser((text) => text && (parseAddress(text) ?? invalid(`host:port or :port, such as ${address}`)))
    .default(parseAddress(address), address);

export function serverAddress(text: string): Address {
  const address = parseAddress(text);
  return address?.host && address.port > 0 ? address : invalid("host:port, such as 127.0.0.1:15010");
}

export const meshName = (text: string): string => (isShortName(text) ? text : invalid("a DNS label, such as staging"));

export const port = (text: string): number => parsePort(text) ?? invalid("a port from 0 to 65535");

export const seconds = (text: string): number =>
  Number(text) >= 0.1 && Number(text) <= 3600 ? Number(text) : invalid("seconds, from 0.1 to 3600");

/** In seconds. A certificate of less than two could expire before its renewal. */
export function lifetime(text: string): number {
  const seconds = Math.floor((parseDuration(text) ?? 0) / 1000);
  return seconds >= 2 ? seconds : invalid("a duration of 2s or more, such as 30m or 24h");
}

/** In seconds. 0 is for no limit. */
export function streamAge(text: string): number {
  const age = (parseDuration(text) ?? NaN) / 1000;
  return age === 0 || age >= 1 ? age : invalid("a duration of 1s or more, such as 30m, or 0 for no limit");
}

/** In seconds. */
export function drainTime(text: string): number {
  const time = (parseDuration(text) ?? NaN) / 1000;
  return time >= 0 && time <= 3600 ? time : invalid("a duration from 0 to 1h, such as 10s");
}

export function serverName(text: string): string {
  const name = text.toLowerCase();
  const isValid = isIP(name) ? !name.includes("%") : isDottedName(name);
  return isValid ? name : invalid("a DNS name or an IP address, without a port");
}

export const logLevelOption = (): Option =>
  new Option("--log-level <level>", "the least severe level to log")
    .choices(["debug", "info", "warn", "error"])
    .default("info");

export const addIp = (text: string, earlier: readonly string[] = []): string[] =>
  isIP(text) && !text.includes("%") ? [...earlier, text] : invalid("an IP address");

export function addLabel(text: string, earlier: Readonly<Record<string, string>> = {}): Record<string, string> {
  const [, key, value = ""] = /^([\w./-]+)=([\w.-]*)$/.exec(text) ?? [];
  return key ? { ...earlier, [key]: value } : invalid("one key=value, such as app=storefront");
}

export const XDS_ADDRESS = "127.0.0.1:15010";

export interface RoleFlags {
  readonly gateway?: boolean;
  readonly grpc?: boolean;
  readonly waypoint?: boolean;
}

export const gatewayOption = () =>
  new Option("--gateway", "the proxy is a gateway (default: if its workload looks like one)").conflicts("grpc");
export const grpcOption = () => new Option("--grpc", "there is no proxy: the application's gRPC library speaks xDS");

export const waypointOption = () =>
  new Option("--waypoint", "the proxy is a waypoint (default: if its workload looks like one)").conflicts([
    "grpc",
    "gateway",
  ]);

export const roleOf = ({ gateway, grpc, waypoint }: RoleFlags) =>
  grpc ? "grpc" : gateway ? "router" : waypoint ? "waypoint" : undefined;
