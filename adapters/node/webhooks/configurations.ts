import { STATUS_CODES } from "node:http";
import {
  isRefusalBy,
  ownWebhooks,
  validationProbes,
  type Webhook,
  type WebhookConfiguration,
  webhookSelector,
} from "../../../core/index.ts";
import { reasonOf } from "../failure.ts";
import { hasStatus, type KubeObject, KubeError, pathOf } from "../kubernetes/client.ts";
import type { Cluster } from "../kubernetes/cluster.ts";
import type { Informer } from "../kubernetes/informer.ts";
import { WriteQueue } from "../kubernetes/write-queue.ts";
import type { WebhookMetrics } from "./metrics.ts";

export type WebhookKind = "mutating" | "validating";

interface Held {
  readonly name: string;
  readonly version: string | undefined;
  readonly webhooks: readonly Webhook[];
}

const ENTRIES = { apiVersion: "networking.istio.io/v1beta1", plural: "workloadentries" };
const STRATEGIC_MERGE = "application/strategic-merge-patch+json";
const MAX_PROBE_GAP_MS = 30_000;

const base64 = (text: string) => Buffer.from(text).toString("base64");
const bare = (pem: string) => pem.replace(/\s/g, "");

const trusts = ({ clientConfig: { caBundle = "" } }: Webhook, roots: readonly string[]): boolean =>
  roots.every((root) => bare(Buffer.from(caBundle, "base64").toString()).includes(bare(root)));

/** Keeps the configurations of one kind that lead to this control plane, for one term as leader. */
export class ConfigurationKeeper {
  readonly #cluster: Cluster;
  readonly #kind: WebhookKind;
  readonly #metrics: WebhookMetrics;
  readonly #queue: WriteQueue;
  readonly #configurations: Informer<WebhookConfiguration & KubeObject, Held>;
  /** When each validator that still fails open may next be probed. */
  readonly #probes = new Map<string, { readonly at: number; readonly gap: number }>();
  #isSynced = false;
  #roots: readonly string[] = [];

  constructor(cluster: Cluster, kind: WebhookKind, metrics: WebhookMetrics, term: AbortSignal) {
    this.#cluster = cluster;
    this.#kind = kind;
    this.#metrics = metrics;
    this.#queue = new WriteQueue(cluster.log, term);
    const plural = `${kind}webhookconfigurations`;
    this.#configurations = cluster.follow({
      collections: [{ apiVersion: "admissionregistration.k8s.io/v1", plural }],
      labelSelector: webhookSelector(cluster.settings),
      optional: true,
      keep: (object: WebhookConfiguration & KubeObject) => ({
        name: object.metadata.name,
        version: object.metadata.resourceVersion,
        webhooks: ownWebhooks(object, cluster.settings),
      }),
      changed: (keys) => keys.forEach((key) => this.#probes.delete(key)),
      signal: term,
    });
    void this.#configurations.synced.then(() => {
      this.#isSynced = true;
      if (this.#configurations.collection) return;
      cluster.log.warn({ resource: plural }, "may not list webhook configurations, so cannot keep their caBundle");
    });
  }

  /** Queues what is to be put right, and gives true if every webhook already trusts all the roots. Call it often. */
  keep(roots: readonly string[]): boolean {
    this.#roots = roots;
    if (!this.#isSynced) return false;
    const keys = [...this.#configurations.keys()];
    for (const key of keys) if (!this.#queue.has(key)) this.#queue.add(key, (signal) => this.#correct(key, signal));
    return keys.every((key) => this.#configurations.get(key)?.webhooks.every((webhook) => trusts(webhook, roots)));
  }

  #correct(key: string, signal: AbortSignal): Promise<void> | undefined {
    const held = this.#configurations.get(key);
    if (!held) return undefined;
    const caBundle = base64(this.#roots.join(""));
    const stale = held.webhooks.filter((webhook) => this.#isStale(webhook, caBundle));
    if (stale.length > 0) return this.#patch(held, stale, { clientConfig: { caBundle } }, signal);
    const open = held.webhooks.filter(({ failurePolicy }) => failurePolicy === "Ignore");
    if (this.#kind === "mutating" || open.length === 0) return undefined;
    const { at = 0, gap = 250 } = this.#probes.get(key) ?? {};
    if (performance.now() < at) return undefined;
    this.#probes.set(key, { at: performance.now() + gap, gap: Math.min(gap * 2, MAX_PROBE_GAP_MS) });
    return this.#close(held, open, gap === MAX_PROBE_GAP_MS, signal);
  }

  /** An istiod of the same revision writes its own spelling of the same roots, and would undo any other. */
  #isStale(webhook: Webhook, caBundle: string): boolean {
    const { revisions, settings } = this.#cluster;
    const isShared = revisions.standing.istiods.includes(settings.revision);
    return isShared ? !trusts(webhook, this.#roots) : webhook.clientConfig.caBundle !== caBundle;
  }

  /** A validator fails closed only once the API server is seen to reach Luff through it. */
  async #close(held: Held, open: readonly Webhook[], isLate: boolean, signal: AbortSignal): Promise<void> {
    const { client, settings, log } = this.#cluster;
    const path = pathOf({ ...ENTRIES, namespace: settings.namespace });
    let reason = "";
    for (const body of validationProbes(settings)) {
      try {
        await client.call(path, { method: "POST", query: { dryRun: "All" }, body, signal });
        reason ||= "the API server admitted a resource that Luff would refuse";
      } catch (error) {
        const isOurs = held.webhooks.some((webhook) => isRefusalBy(webhook, reasonOf(error)));
        if (isOurs) return this.#patch(held, open, { failurePolicy: "Fail" }, signal);
        reason ||= hasStatus(error, 404) ? "the cluster lacks Istio's CRDs" : reasonOf(error);
      }
    }
    log[isLate ? "warn" : "debug"]({ configuration: held.name, reason }, "validation still fails open");
  }

  /** The version keeps a webhook that has since been removed, or given to another revision, from being written. */
  async #patch({ name, version }: Held, changed: readonly Webhook[], change: object, signal: AbortSignal) {
    const { client, log } = this.#cluster;
    const collection = this.#configurations.collection;
    if (!collection) return;
    const count = (failure?: string) =>
      this.#kind === "mutating"
        ? this.#metrics.patchedInjector(name, failure)
        : this.#metrics.patchedValidator(failure);
    const body = { metadata: { resourceVersion: version }, webhooks: changed.map(({ name }) => ({ name, ...change })) };
    const call = { method: "PATCH", contentType: STRATEGIC_MERGE, query: { fieldManager: "luff" } } as const;
    try {
      await client.call(pathOf(collection, name), { ...call, body, signal });
    } catch (error) {
      count((error instanceof KubeError && STATUS_CODES[error.status]) || "Unknown");
      if (!hasStatus(error, 403)) throw error;
      throw new KubeError(403, `${reasonOf(error)}; a rotation of the root waits until its caBundle is current`);
    }
    count();
    log.info(
      { configuration: name, field: "clientConfig" in change ? "caBundle" : "failurePolicy" },
      "webhook patched",
    );
  }
}
