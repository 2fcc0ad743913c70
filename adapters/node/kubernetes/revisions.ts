import { dequal } from "dequal";
import {
  CONFIG_MAP_LOCKS,
  configMapSign,
  DEFAULT_VALIDATOR,
  injectorSign,
  isRelic,
  leaseSign,
  type Lock,
  REVISION_LABEL,
  serviceSign,
  type Sign,
  type Standing,
  standingOf,
  validatorSign,
} from "../../../core/index.ts";
import { type Collection, CONFIG_MAPS, type KubeObject } from "./client.ts";
import type { Cluster } from "./cluster.ts";

interface Place {
  readonly collection: Collection;
  readonly labelSelector?: string;
  readonly fieldSelector?: string;
  readonly keep: (object: KubeObject) => Sign | undefined;
}

const ADMISSION = "admissionregistration.k8s.io/v1";
const REFUSED_POLL_MS = 60_000;

const placesIn = (namespace: string): Place[] => [
  { collection: { apiVersion: "coordination.k8s.io/v1", plural: "leases", namespace }, keep: leaseSign },
  ...Array.from(CONFIG_MAP_LOCKS.keys(), (name) => ({
    collection: { ...CONFIG_MAPS, namespace },
    fieldSelector: `metadata.name=${name}`,
    keep: configMapSign,
  })),
  { collection: { apiVersion: "v1", plural: "services", namespace }, labelSelector: REVISION_LABEL, keep: serviceSign },
  {
    collection: { apiVersion: ADMISSION, plural: "mutatingwebhookconfigurations" },
    labelSelector: REVISION_LABEL,
    keep: injectorSign,
  },
  {
    collection: { apiVersion: ADMISSION, plural: "validatingwebhookconfigurations" },
    fieldSelector: `metadata.name=${DEFAULT_VALIDATOR}`,
    keep: validatorSign,
  },
];

/**
 * Follows the other control planes of a cluster. Luff only reads istiod's locks: it never holds one, so an istiod that
 * comes back never has to wait for Luff.
 */
export class Revisions {
  /** No replica leads before this. */
  readonly synced: Promise<void>;
  readonly #cluster: Cluster;
  readonly #signs = new Map<string, Sign>();
  readonly #lapses = new Map<string, NodeJS.Timeout>();
  readonly #listeners = new Set<() => void>();
  #standing: Standing;
  #isSynced = false;

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
    this.#standing = standingOf(cluster.settings.revision, []);
    const informers = placesIn(cluster.settings.namespace).map((place) => this.#follow(place));
    this.synced = Promise.all(informers).then(() => {
      this.#isSynced = true;
      this.#settle();
    });
    cluster.signal.addEventListener("abort", () => this.#lapses.forEach(clearTimeout));
  }

  get standing(): Standing {
    return this.#standing;
  }

  /** Tells of each change of standing, until `signal`. */
  listen(listener: () => void, signal: AbortSignal): void {
    if (signal.aborted) return;
    this.#listeners.add(listener);
    signal.addEventListener("abort", () => this.#listeners.delete(listener));
  }

  /** Nobody can renew a lock while the API server is away, so that time must not count against one. */
  excuseSilence(): void {
    for (const timer of this.#lapses.values()) timer.refresh();
  }

  /** istiod's own role, which `luff discovery` may be given, cannot list Leases. */
  async #follow({ collection, ...selection }: Place): Promise<void> {
    const informer = this.#cluster.follow<KubeObject, Sign>({
      ...selection,
      collections: [collection],
      optional: true,
      absentPollMs: REFUSED_POLL_MS,
      changed: (keys) => {
        for (const key of keys) this.#note(`${collection.plural}/${key}`, informer.get(key));
        this.#settle();
      },
    });
    await informer.synced;
    if (informer.collection) return;
    this.#cluster.log.warn({ resource: collection.plural }, "may not list these, so other revisions may go unnoticed");
  }

  #note(key: string, sign: Sign | undefined): void {
    // A lock that is given up runs out its time, in which the holder's next replica takes it.
    if (sign?.type === "lock" && !sign.isHeld) return;
    // Only at the start, so that a holder with a wrong clock still counts from its next renewal.
    if (sign?.type === "lock" && !this.#isSynced && isRelic(sign, Date.now())) return;
    this.#forget(key);
    if (sign) this.#signs.set(key, sign);
    if (sign?.type === "lock") this.#time(key, sign);
  }

  #time(key: string, { seconds }: Lock): void {
    const lapse = () => {
      this.#forget(key);
      this.#settle();
    };
    this.#lapses.set(key, setTimeout(lapse, seconds * 1000).unref());
  }

  #forget(key: string): void {
    clearTimeout(this.#lapses.get(key));
    this.#lapses.delete(key);
    this.#signs.delete(key);
  }

  #settle(): void {
    if (!this.#isSynced) return;
    const { settings, log } = this.#cluster;
    const standing = standingOf(settings.revision, [...this.#signs.values()]);
    if (dequal(standing, this.#standing)) return;
    this.#standing = standing;
    const { istiods, ceded, names, defaultRevision } = standing;
    log.info({ istiods, leftToIstiod: ceded, answersTo: names, defaultRevision }, "revisions changed");
    for (const listener of this.#listeners) listener();
  }
}
