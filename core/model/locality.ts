/** Labels that every workload has by where it runs, whether or not it carries them. */
export const TOPOLOGY = {
  region: "topology.kubernetes.io/region",
  zone: "topology.kubernetes.io/zone",
  subzone: "topology.istio.io/subzone",
  cluster: "topology.istio.io/cluster",
  network: "topology.istio.io/network",
  node: "kubernetes.io/hostname",
} as const;

export const LOCALITY_LABELS: readonly string[] = [TOPOLOGY.region, TOPOLOGY.zone, TOPOLOGY.subzone];

/** Callers in `from` divide their traffic by these percentages. A locality here may end early, or in `*`. */
export interface Distribution {
  readonly from: string;
  readonly to: Readonly<Record<string, number>>;
}

/** An endpoint is nearer for having the caller's value of this label, or else the one given. */
export interface Priority {
  readonly label: string;
  readonly value?: string;
}

export interface Failover {
  /** The region that callers in another turn to first. */
  readonly regions: readonly { readonly from: string; readonly to: string }[];
  /** Each counts only if all before it match. */
  readonly priorities: readonly Priority[];
}

/** How the place of a caller bears on its choice of endpoint. */
export type LocalityPolicy =
  | { readonly type: "off" }
  | { readonly type: "distribute"; readonly distributions: readonly Distribution[] }
  | (Failover & { readonly type: "failover" })
  /** Envoy divides traffic among the zones of the caller's region, by how callers and endpoints are spread. */
  | (Failover & { readonly type: "zone-aware"; readonly enabled: boolean; readonly minClusterSize?: number });

/** Kubernetes' `trafficDistribution`. `any` overrides a namespace's preference. */
export type Preference = "zone" | "node" | "any";
