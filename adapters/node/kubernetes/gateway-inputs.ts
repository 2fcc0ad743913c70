import {
  CLASS_DEFAULTS,
  GATEWAY_KINDS,
  type GatewayKind,
  type Holding,
  holdingOf,
  type LiveObject,
  MANAGED,
  type Overlay,
  overlayOf,
  type Overlays,
  pluralOf,
} from "../../../core/index.ts";
import { type Collection, CONFIG_MAPS, type KubeObject } from "./client.ts";
import type { Cluster } from "./cluster.ts";
import type { Informer } from "./informer.ts";

/** A ConfigMap may have a megabyte, and a page is parsed whole. */
const CONFIG_MAP_PAGE = 50;

export const collectionOf = ({ apiVersion, kind }: GatewayKind, namespace?: string): Collection => ({
  apiVersion,
  plural: pluralOf(kind),
  namespace,
});

/** What deploying reads beyond the mesh. Each watch starts when first needed, so a cluster without Gateways has none. */
export class GatewayInputs {
  readonly #cluster: Cluster;
  readonly #term: AbortSignal;
  readonly #changed: (keys?: readonly string[]) => void;
  readonly #made = new Map<GatewayKind, Informer<LiveObject, Holding>>();
  readonly #listing = new Set<object>();
  #defaults: Informer<KubeObject, Overlay> | undefined;
  #parameters: Informer<KubeObject, Overlay> | undefined;

  /** `changed` is given the `NAMESPACE/NAME` of objects, or nothing if any Gateway may be affected. */
  constructor(cluster: Cluster, term: AbortSignal, changed: (keys?: readonly string[]) => void) {
    this.#cluster = cluster;
    this.#term = term;
    this.#changed = changed;
  }

  /** Undefined until all that a Gateway needs has been listed. `parameters` is a ConfigMap's `NAMESPACE/NAME`. */
  overlays(parameters: string | undefined): Overlays | undefined {
    const defaults = (this.#defaults ??= this.#start());
    if (parameters) this.#parameters ??= this.#followParameters();
    const needed = [defaults, ...this.#made.values(), ...(parameters ? [this.#parameters!] : [])];
    if (needed.some((informer) => this.#listing.has(informer))) return undefined;
    return {
      classDefaults: Array.from(defaults.keys(), (key) => defaults.get(key)!),
      parameters: parameters ? this.#parameters!.get(parameters) : undefined,
    };
  }

  /** Only what carries a controller's label is watched, and the watch may lag. */
  seen(kind: GatewayKind, key: string): Holding | undefined {
    return this.#made.get(kind)?.get(key);
  }

  #start(): Informer<KubeObject, Overlay> {
    const [cluster, signal, changed] = [this.#cluster, this.#term, this.#changed];
    for (const kind of GATEWAY_KINDS) {
      const options = { collections: [collectionOf(kind)], labelSelector: MANAGED, keep: holdingOf, changed, signal };
      this.#made.set(kind, this.#awaiting(cluster.follow(options)));
    }
    const collections = [{ ...CONFIG_MAPS, namespace: cluster.settings.namespace }];
    const options = { collections, labelSelector: CLASS_DEFAULTS, keep: overlayOf, changed: () => changed(), signal };
    return this.#awaiting(cluster.follow<KubeObject, Overlay>(options));
  }

  #followParameters(): Informer<KubeObject, Overlay> {
    const informer = this.#cluster.follow<KubeObject, Overlay>({
      collections: [CONFIG_MAPS],
      pageSize: CONFIG_MAP_PAGE,
      keep: overlayOf,
      changed: this.#changed,
      signal: this.#term,
    });
    return this.#awaiting(informer);
  }

  #awaiting<Full extends KubeObject, Item>(informer: Informer<Full, Item>): Informer<Full, Item> {
    this.#listing.add(informer);
    void informer.synced.then(() => [this.#listing.delete(informer), this.#changed()]);
    return informer;
  }
}
