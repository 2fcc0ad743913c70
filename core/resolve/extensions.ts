import type { TrafficExtension, WasmModule } from "../model/extension.ts";
import type { Proxy } from "../model/proxy.ts";
import { isFor, type Side } from "../model/telemetry.ts";
import { attached, type Subject } from "./attachment.ts";
import type { Mesh } from "./mesh.ts";
import type { Placed } from "./placement.ts";

/** Which modules a proxy can load: only pilot-agent downloads one. */
export type Loads = "any" | "files" | "none";

/** The plugins that a proxy runs. */
export interface Extensions {
  /** The ids of each side's, in the order that they run within a phase. */
  readonly running: Readonly<Record<Side, readonly string[]>>;
  readonly loads: Loads;
  /** Whether it has proved to be in the namespace whose plugins it is given, and so may have their pull secrets. */
  readonly trusted: boolean;
}

const loadsOf = ({ lacksWasm, certificates }: Proxy): Loads =>
  lacksWasm ? "none" : certificates === "pilot-agent" ? "any" : "files";

export const canLoad = (loads: Loads, { source }: WasmModule): boolean =>
  loads === "any" || (loads === "files" && "file" in source);

export type Loader = Pick<Extensions, "loads" | "trusted">;

export const loaderOf = ({ proxy, namespace }: Placed): Loader => ({
  loads: loadsOf(proxy),
  trusted: proxy.identity?.namespace === namespace,
});

export const runningOn = (mesh: Mesh, subject: Subject, side: Side): string[] =>
  attached(mesh, mesh.trafficExtensions, subject)
    .filter(({ matches }) => matches.length === 0 || matches.some(isFor(side)))
    .toSorted((a, b) => b.priority - a.priority)
    .map(({ id }) => id);

export function extensionsFor(mesh: Mesh, placed: Placed): Extensions | undefined {
  const { role } = placed.proxy;
  if (role === "grpc") return undefined;
  const client = runningOn(mesh, placed, "client");
  const server = role === "router" ? [] : runningOn(mesh, placed, "server");
  return client.length + server.length > 0 ? { running: { client, server }, ...loaderOf(placed) } : undefined;
}

/** A chain for every other port has no port, and takes only the extensions that list none. */
export const takes = ({ matches }: TrafficExtension, side: Side, port: number | undefined): boolean =>
  matches.length === 0 ||
  matches.filter(isFor(side)).some(({ ports }) => ports.length === 0 || ports.includes(port ?? 0));
