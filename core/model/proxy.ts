import type { Labels } from "../base/labels.ts";
import type { ProxySettings } from "./proxy-settings.ts";
import type { Millis } from "./route.ts";
import type { Account } from "./secret.ts";

/** Istio's Envoy has filters that upstream Envoy refuses. */
export type Build = "istio" | "upstream";

/** Who gives a proxy its certificate. Envoy would refuse any TLS setting that names an agent that it lacks. */
export type Certificates = "pilot-agent" | "agent" | "none";

/** How a proxy wants its listeners, from its node metadata. */
export interface ListenerOptions {
  /** How traffic reaches it. With `none`, listeners really bind their ports. */
  readonly capture: "redirect" | "tproxy" | "none";
  readonly http10: boolean;
  readonly idleTimeout?: Millis;
  readonly unprivileged: boolean;
  readonly balanceInbound: boolean;
  readonly balanceOutbound: boolean;
  /** Ports that its bootstrap already listens on. */
  readonly reservedPorts: readonly number[];
}

export const DEFAULT_LISTENER_OPTIONS: ListenerOptions = {
  capture: "redirect",
  http10: false,
  unprivileged: false,
  balanceInbound: false,
  balanceOutbound: false,
  reservedPorts: [15021, 15090],
};

/** What a proxy outside Kubernetes says of its WorkloadEntry. A field that it leaves out is empty. */
export interface Machine {
  /** The WorkloadGroup to make one from. */
  readonly group: string;
  /** The name of an existing one, which counts only without a group. */
  readonly entry: string;
  readonly network: string;
  readonly locality: string;
  /** Its agent runs a readiness probe. */
  readonly probed: boolean;
}

/** A router is a gateway. `grpc` is an application whose gRPC library takes the place of a proxy. */
export type Role = "sidecar" | "router" | "grpc" | "waypoint" | "ztunnel";

/** What a client says of itself. Where the registry knows its workload, the registry's word wins. */
export interface Proxy {
  readonly id: string;
  readonly role: Role;
  readonly namespace: string;
  readonly name: string;
  /** The primary address first. */
  readonly addresses: readonly string[];
  readonly labels: Labels;
  /** Labels that hold even for a known workload, beneath its own. */
  readonly staticLabels: Labels;
  readonly serviceAccount?: string;
  /** It counts only if the mesh has resources from a cluster of that name. */
  readonly cluster?: string;
  /** What its credential proves. Absent on a transport that authenticates no one. */
  readonly identity?: Account;
  readonly build: Build;
  readonly certificates: Certificates;
  readonly listeners: ListenerOptions;
  readonly capturesDns?: boolean;
  readonly machine?: Machine;
  /** Its release of Istio. */
  readonly version?: string;
  /** As `region/zone/subzone`. */
  readonly locality?: string;
  readonly nodeName?: string;
  /** Its node's `cluster`, which names its service in traces. */
  readonly serviceCluster?: string;
  /** Those of its workload that are Istio's or OpenTelemetry's. */
  readonly annotations?: Labels;
  /** It lists its extensions, and no Wasm runtime is among them. */
  readonly lacksWasm?: boolean;
  /** The values of its node's metadata that are text. */
  readonly metadata?: Labels;
  /** Its own ProxyConfig, as JSON and unchecked. It replaces the mesh's `defaultConfig`. */
  readonly config?: Readonly<Record<string, unknown>>;
  /** For one that is only imagined: the sections of the mesh's `defaultConfig` that its pod's annotation replaces. */
  readonly overrides?: Partial<ProxySettings> | undefined;
}

/** A gRPC application goes by the id of a sidecar. */
export function nodeId(proxy: Pick<Proxy, "role" | "namespace" | "name" | "addresses">, domainSuffix: string): string {
  const { role, namespace, name, addresses } = proxy;
  return `${role === "grpc" ? "sidecar" : role}~${addresses[0] ?? ""}~${name}.${namespace}~${namespace}.svc.${domainSuffix}`;
}
