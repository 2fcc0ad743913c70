import type { Labels } from "../base/labels.ts";
import type { Preference } from "./locality.ts";
import type { Entity } from "./origin.ts";
import type { ProxySettings } from "./proxy-settings.ts";

export interface Namespace extends Entity {
  readonly labels: Labels;
  /** For those of its services that state none. */
  readonly preference?: Preference;
  /** As a service's. */
  readonly canaryWeight?: string;
}

export interface Node extends Entity {
  readonly locality: Locality;
  readonly externalAddresses?: readonly string[];
}

/** `region/zone/subzone`, without trailing empty parts. Empty if unknown. */
export type Locality = string;

/** A terminating endpoint takes no new traffic, and differs from one that is merely failing its probe. */
export type Health = "healthy" | "unhealthy" | "terminating";

/** How a workload takes HBONE: through the ztunnel that the CNI agent redirects it to, or by itself. */
export type Tunnel = "captured" | "native";

export const offersTunnel = (labels: Labels): boolean =>
  labels["networking.istio.io/tunnel"]?.split(",").includes("http") ?? false;

/** Istio's `traffic.sidecar.istio.io` annotations, each a list with commas. */
export const CAPTURE_DEFAULTS = {
  includeInboundPorts: "*",
  excludeInboundPorts: "15020",
  includeOutboundIPRanges: "*",
  excludeOutboundIPRanges: "",
  includeOutboundPorts: "",
  excludeOutboundPorts: "",
};

/** What a pod asks of the injector. It is for tools that have no proxy to ask, and nothing that is served reads it. */
export interface Injection {
  readonly declined?: true;
  readonly role?: "grpc" | "router";
  readonly settings?: Partial<ProxySettings>;
  readonly capture?: Readonly<Partial<typeof CAPTURE_DEFAULTS>>;
}

/** Something that runs: a Pod, a WorkloadEntry, an endpoint listed in a ServiceEntry, or a pod template. */
export interface Workload extends Entity {
  readonly type: "pod" | "entry" | "inline" | "template";
  /** A pod's own, which tells it from an earlier pod of its name. */
  readonly uid?: string;
  readonly labels: Labels;
  readonly serviceAccount: string;
  /** The name that telemetry uses: the owning Deployment, StatefulSet and so on, else its own. */
  readonly workloadName: string;
  /** Canonical IP addresses, the primary first. An entry may have a DNS name or `unix://` path instead. */
  readonly addresses: readonly string[];
  /** Port numbers by name: a pod's named TCP container ports, or an entry's `ports`. */
  readonly ports: Readonly<Record<string, number>>;
  readonly health: Health;
  /** Whether a sidecar is known to run beside it. A template's depends on its namespace, so it is undefined. */
  readonly sidecar: boolean | undefined;
  /** What its resource says. An endpoint listed in a ServiceEntry has the entry's. */
  readonly tunnel?: Tunnel;
  readonly hostNetwork: boolean;
  readonly nodeName?: string;
  /** Its own statement of locality, which wins over its node's. */
  readonly locality?: Locality;
  readonly network?: string;
  readonly weight?: number;
  /** A pod's `hostname.subdomain`, by which DNS knows it behind a headless Service. */
  readonly dnsName?: string;
  readonly injection?: Injection;
}

/** Where ztunnels, waypoints and sidecars take HBONE. */
export const HBONE_PORT = 15_008;

const IN_SPEC = ["spec", "template"];

/** The kinds that make pods, and where each has their template. */
export const TEMPLATE_PATHS: ReadonlyMap<string, readonly string[]> = new Map([
  ...["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job", "Rollout"].map((kind) => [kind, IN_SPEC] as const),
  ["CronJob", ["spec", "jobTemplate", ...IN_SPEC]],
]);

/** A template whose pods end, as a migration's do. */
export const isBatch = ({ origin }: Workload): boolean => origin.kind === "Job" || origin.kind === "CronJob";

/** Charts often give a Job the labels of the application, whose Service it does not serve. */
export const withoutBatch = (workloads: readonly Workload[]): readonly Workload[] =>
  workloads.every(isBatch) ? workloads : workloads.filter((workload) => !isBatch(workload));
