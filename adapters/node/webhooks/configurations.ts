import { STATUS_CODES } from "node:http";
import {
  isRefusalBy,
  ownWebhooks,
  validationProbes,
  type Webhook,
  type WebhookConfiguration,
  webhookSelector,
  withOwnWebhooks,
} from "../../../core/index.ts";
import { reasonOf } from "../failure.ts";
import { hasStatus, type KubeObject, KubeError, pathOf } from "../kubernetes/client.ts";
import type { Cluster } from "../kubernetes/cluster.ts";
import type { Informer } from "../kubernetes/informer.ts";
import { WriteQueue } from "../kubernetes/write-queue.ts";
import type { WebhookMetrics } from "./metrics.ts";

export type WebhookKind = "mutating" | "validating";

interface Held {
  readonly object: WebhookConfiguration;
  /** Those that lead to this control plane. */
  readonly webhooks: readonly Webhook[];
}

const ENTRIES = { apiVersion: "networking.istio.io/v1beta1", plural: "workloadentries" };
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
        object,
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
    const { revisions, settings } = this.#cluster;
    // An istiod of the same revision keeps these itself, and would undo any other spelling of the roots.
    if (!held || revisions.standing.istiods.includes(settings.revision)) return undefined;
    const caBundle = base64(this.#roots.join(""));
    if (held.webhooks.some(({ clientConfig }) => clientConfig.caBundle !== caBundle)) {
      return this.#write(held, "caBundle", (it) => ({ ...it, clientConfig: { ...it.clientConfig, caBundle } }), signal);
    }
    if (this.#kind === "mutating" || !held.webhooks.some((it) => it.failurePolicy === "Ignore")) return undefined;
    const { at = 0, gap = 250 } = this.#probes.get(key) ?? {};
    if (performance.now() < at) return undefined;
    this.#probes.set(key, { at: performance.now() + gap, gap: Math.min(gap * 2, MAX_PROBE_GAP_MS) });
    return this.#close(held, gap === MAX_PROBE_GAP_MS, signal);
  }

  /** A validator fails closed only once the API server is seen to reach Luff through it. */
  async #close(held: Held, isLate: boolean, signal: AbortSignal): Promise<void> {
    const { client, settings, log } = this.#cluster;
    const path = pathOf({ ...ENTRIES, namespace: settings.namespace });
    let reason = "";
    for (const body of validationProbes(settings)) {
      try {
        await client.call(path, { method: "POST", query: { dryRun: "All" }, body, signal });
        reason ||= "the API server admitted a resource that Luff would refuse";
      } catch (error) {
        const isOurs = held.webhooks.some((webhook) => isRefusalBy(webhook, reasonOf(error)));
        if (isOurs) return this.#write(held, "failurePolicy", (it) => ({ ...it, failurePolicy: "Fail" }), signal);
        // Without Istio's CRDs there is nothing to validate.
        if (hasStatus(error, 404)) return;
        reason ||= reasonOf(error);
      }
    }
    log[isLate ? "warn" : "debug"]({ configuration: held.object.metadata.name, reason }, "validation still fails open");
  }

  /** Replaces the object at its version. That is all that istiod's ClusterRole allows for a validator. */
  async #write({ object }: Held, field: string, edit: (webhook: Webhook) => Webhook, signal: AbortSignal) {
    const { client, log, settings } = this.#cluster;
    const { name } = object.metadata;
    const collection = this.#configurations.collection;
    if (!collection) return;
    const count = (failure?: string) =>
      this.#kind === "mutating"
        ? this.#metrics.patchedInjector(name, failure)
        : this.#metrics.patchedValidator(failure);
    const body = withOwnWebhooks(object, settings, edit);
    try {
      await client.call(pathOf(collection, name), { method: "PUT", query: { fieldManager: "luff" }, body, signal });
    } catch (error) {
      count((error instanceof KubeError && STATUS_CODES[error.status]) || "Unknown");
      if (!hasStatus(error, 403) || field !== "caBundle") throw error;
      throw new KubeError(403, `${reasonOf(error)}; a rotation of the root waits until its caBundle is current`);
    }
    count();
    log.info({ configuration: name, field }, "webhook patched");
  }
}
