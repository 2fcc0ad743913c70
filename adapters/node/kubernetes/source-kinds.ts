import { kindName, KINDS, meshConfigMapName, pluralOf } from "../../../core/index.ts";
import type { Collection } from "./client.ts";
import type { ClusterSettings } from "./cluster.ts";

export interface WatchedKind {
  /** As a reference has it. */
  readonly kind: string;
  /** As a manifest has it. */
  readonly manifestKind: string;
  readonly collections: readonly Collection[];
  readonly fieldSelector?: string;
  /** False for a kind that is watched only to warn that it has no effect. */
  readonly acts: boolean;
  /** Of ConfigMaps, one watch is for the settings and another for roots. */
  readonly holds?: "settings" | "credentials";
}

type Home = Pick<ClusterSettings, "namespace" | "revision">;

/** Templates stand for pods only offline, and Kubernetes copies Endpoints into slices. */
const UNWATCHED = new Set(["DaemonSet", "Deployment", "StatefulSet", "Endpoints"]);

const excluding = (field: string, values: readonly string[]) => values.map((value) => `${field}!=${value}`).join();

/** The commonest large Secrets never leave the API server. */
const RELEVANT_SECRETS = excluding("type", ["helm.sh/release.v1", "kubernetes.io/service-account-token"]);

function narrowed(watched: WatchedKind, { namespace, revision }: Home): WatchedKind[] {
  if (watched.kind === "Secret") return [{ ...watched, holds: "credentials", fieldSelector: RELEVANT_SECRETS }];
  if (watched.kind !== "ConfigMap") return [watched];
  const own = meshConfigMapName(revision);
  const collections = watched.collections.map((collection) => ({ ...collection, namespace }));
  const others = excluding("metadata.name", [...new Set([own, "istio", "istio-ca-root-cert"])]);
  return [
    { ...watched, holds: "settings", collections, fieldSelector: `metadata.name=${own}` },
    { ...watched, holds: "credentials", fieldSelector: others },
  ];
}

export const watchedKinds = (settings: Home): WatchedKind[] =>
  [...KINDS].flatMap(([group, kinds]) =>
    [...kinds].flatMap(([manifestKind, { versions, read }]) => {
      if (UNWATCHED.has(manifestKind)) return [];
      const plural = pluralOf(manifestKind);
      const collections = versions.map((version) => ({ apiVersion: group ? `${group}/${version}` : version, plural }));
      const kind = kindName(group, manifestKind);
      return narrowed({ kind, manifestKind, collections, acts: read !== undefined }, settings);
    }),
  );
