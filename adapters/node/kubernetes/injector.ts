import {
  type ControlPlane,
  type Injector,
  type InjectorConfig,
  injectorConfigMapName,
  type InjectorOptions,
  readInjectorConfigMap,
} from "../../../core/index.ts";
import { logDiagnostics } from "../log.ts";
import { CONFIG_MAPS, type KubeObject } from "./client.ts";
import type { Cluster } from "./cluster.ts";

interface ConfigMap extends KubeObject {
  readonly data?: Readonly<Record<string, string>>;
}

/** Follows the injector's ConfigMap, for all that builds a proxy's container. */
export class InjectorSource {
  readonly synced: Promise<void>;
  readonly #cluster: Cluster;
  readonly #plane: ControlPlane;
  readonly #options: InjectorOptions;
  readonly #listeners = new Set<() => void>();
  /** The last that could be read. */
  #config: InjectorConfig | undefined;
  #seen: string | undefined;

  constructor(cluster: Cluster, plane: ControlPlane, options: InjectorOptions = {}) {
    this.#cluster = cluster;
    this.#plane = plane;
    this.#options = options;
    const { namespace, revision } = cluster.settings;
    const name = injectorConfigMapName(revision);
    const read = () => this.#read(name, informer.get(`${namespace}/${name}`));
    const informer = cluster.follow<ConfigMap, Pick<ConfigMap, "data">>({
      collections: [{ ...CONFIG_MAPS, namespace }],
      fieldSelector: `metadata.name=${name}`,
      keep: ({ data }) => ({ data }),
      changed: () => read(),
    });
    // An empty list is no change.
    this.synced = informer.synced.then(read);
  }

  /** Undefined if the ConfigMap has never been readable. The defaults in its place could bring in another image. */
  current(): Injector | undefined {
    return this.#config && this.#plane.injector(this.#config, this.#options);
  }

  /** Tells of each change to the ConfigMap. Returns the function that ends this. */
  listen(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  #read(name: string, held: Pick<ConfigMap, "data"> | undefined): void {
    const seen = JSON.stringify(held ?? null);
    if (seen === this.#seen) return;
    this.#seen = seen;
    const { log, settings } = this.#cluster;
    const { config, diagnostics } = readInjectorConfigMap({
      value: { metadata: { name, namespace: settings.namespace }, ...held },
    });
    logDiagnostics(diagnostics, log);
    if (!config) {
      const effect = this.#config ? "the last good one stays in service" : "pods are refused until it is corrected";
      return log.error(`the injector's ConfigMap is invalid; ${effect}`);
    }
    this.#config = config;
    log.info({ configMap: held ? name : undefined }, "injector loaded");
    for (const listener of this.#listeners) listener();
  }
}
