import type { Labels } from "../core/index.ts";

export interface Manifest<Spec = unknown> {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: {
    readonly name: string;
    readonly namespace?: string;
    readonly labels?: Labels;
    readonly annotations?: Labels;
    readonly creationTimestamp?: string;
  };
  readonly spec?: Spec;
  readonly status?: object;
  readonly [field: string]: unknown;
}

const CLUSTER_WIDE = new Set(["GatewayClass", "IngressClass", "Namespace", "Node"]);

export const namespaced = (manifest: Manifest): Manifest =>
  CLUSTER_WIDE.has(manifest.kind)
    ? manifest
    : { ...manifest, metadata: { namespace: "default", ...manifest.metadata } };

export const groupOf = ({ apiVersion }: Manifest): string => apiVersion.replace(/\/?[^/]+$/, "");

export const keyOf = (manifest: Manifest): string =>
  [groupOf(manifest), manifest.kind, manifest.metadata.namespace, manifest.metadata.name].join("/");

/** Of two with one key, the later stays. */
export const latest = <T>(items: readonly T[], key: (item: T) => string): T[] => [
  ...new Map(items.map((item) => [key(item), item])).values(),
];

export const ofKind = <Spec>(manifests: readonly Manifest[], kind: string): Manifest<Spec>[] =>
  manifests.filter((manifest): manifest is Manifest<Spec> => manifest.kind === kind);
