// What the wide measures have in common: a feature, and the mesh that uses it everywhere.
import { isDeepStrictEqual } from "node:util";
import type { MeshRequest } from "../../core/index.ts";
import type { Identity } from "../envoy/wire.ts";
import { meshManifests } from "../manifests.ts";
import { type App, generateMesh, hostOf, type Mesh } from "../mesh.ts";

export interface Client extends Identity {
  /** What it asks for by name or as a whole, beyond what Envoy finds in its clusters and listeners. */
  readonly asks?: Readonly<Record<string, readonly string[]>>;
  /** It is no Envoy, and asks for nothing else. */
  readonly bare?: boolean;
}

export interface Feature {
  readonly label: string;
  /** Editions 0 and 1 differ in one resource, in a way that the first client is sent. */
  readonly manifests: (apps: readonly App[], edition: number) => object[];
  /** It reaches beyond the services that it is given, so the mixed mesh leaves it out. */
  readonly alone?: boolean;
  readonly ambient?: boolean;
  /** By default, sidecars. */
  readonly clients?: (apps: readonly App[]) => Client[];
  /** By default, from the first service's peer to the first service. */
  readonly request?: (first: App) => MeshRequest;
}

const CLIENTS = 30;
const PER_NAMESPACE = 10;
export const HTTP = { name: "http", port: 80, targetPort: 8080 };

/** A service of another namespace. */
export const peerOf = (apps: readonly App[], index: number): App => apps[(index + 1) % apps.length]!;

/** Resources for each service. Only the first one's are edited. */
export const forEach =
  (own: (app: App, edition: number, peer: App) => object[]): Feature["manifests"] =>
  (apps, edition) =>
    apps.flatMap((app, index) => own(app, index === 0 ? edition : 0, peerOf(apps, index)));

export const sidecarsOf = (apps: readonly App[]): Client[] => apps.slice(0, CLIENTS).map(({ pods }) => pods[0]!);

export const requestTo = (apps: readonly App[]): MeshRequest => {
  const { namespace, name } = peerOf(apps, 0).pods[0]!;
  return { from: `${namespace}/${name}`, url: `http://${hostOf(apps[0]!)}/v1/items` };
};

/** Services with two pods each, an HTTP port among their ports, and no rule of any kind. */
function bareMesh(services: number, seed: number, ambient = false): Mesh {
  const namespaces = Math.max(2, Math.ceil(services / PER_NAMESPACE));
  const { nodes, apps } = generateMesh({ services, pods: 2 * services, namespaces, seed });
  return {
    nodes,
    apps: apps.map(({ name, namespace, address, ports, pods }) => ({
      name,
      namespace,
      address,
      ports: [HTTP, ...ports.filter((port) => port.name !== HTTP.name)],
      pods: pods.map((pod, index) => ({ ...pod, labels: { app: name, version: `v${index + 1}` } })),
      ambient: ambient ? "open" : undefined,
    })),
  };
}

export interface Scene {
  readonly apps: readonly App[];
  readonly manifests: readonly object[];
  readonly clients: readonly Client[];
  readonly request: MeshRequest;
  /** The manifest in which editions differ. */
  readonly edit: (edition: number) => object[];
}

const identify = (manifest: object): string => {
  const { apiVersion, kind, metadata } = manifest as { apiVersion: string; kind: string; metadata: Identity };
  return `${apiVersion} ${kind} ${metadata.namespace}/${metadata.name}`;
};

/** Later manifests replace earlier ones of the same name. */
export const overlaid = (...lists: (readonly object[])[]): object[] => [
  ...new Map(lists.flat().map((manifest) => [identify(manifest), manifest])).values(),
];

export function sceneOf(feature: Feature, services: number, seed: number): Scene {
  const mesh = bareMesh(services, seed, feature.ambient);
  const { apps } = mesh;
  const own = feature.manifests(apps, 0);
  const edited = feature.manifests(apps, 1).findIndex((manifest, at) => !isDeepStrictEqual(manifest, own[at]));
  return {
    apps,
    manifests: overlaid(meshManifests(mesh), own),
    clients: (feature.clients ?? sidecarsOf)(apps),
    request: feature.request?.(apps[0]!) ?? requestTo(apps),
    edit: (edition) => [feature.manifests(apps, edition)[edited]!],
  };
}
