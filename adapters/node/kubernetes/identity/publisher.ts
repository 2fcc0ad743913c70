import { setTimeout as sleep } from "node:timers/promises";
import { CONFIG_MAPS, hasStatus, KubeError, pathOf, unlessGone } from "../client.ts";
import type { Cluster } from "../cluster.ts";
import type { Informer } from "../informer.ts";
import type { WriteQueue } from "../write-queue.ts";
import { type ConfigMap, type Copy, copyOf, judgeOf, MANAGED_BY, type Publication, type Verdict } from "./copies.ts";
import { Holdouts } from "./holdouts.ts";
import { applying } from "./secret.ts";

export const ROOTS: Publication = { name: "istio-ca-root-cert", key: "root-cert.pem", label: "CERTIFICATE" };
export const REVOCATIONS: Publication = { name: "istio-ca-crl", key: "ca-crl.pem", label: "X509 CRL" };

/** As in istiod. */
const SKIPPED = new Set(["kube-public", "kube-node-lease", "local-path-storage"]);

/** Gives the watch time to show a write, and bounds a quarrel with another writer. */
const REST_MS = 1000;

/** Keeps one ConfigMap in every namespace, for one term as leader. A running istiod keeps those that it wrote. */
export class Publisher {
  readonly #cluster: Cluster;
  readonly #queue: WriteQueue;
  readonly #publication: Publication;
  readonly #copies: Informer<ConfigMap, Copy>;
  readonly #holdouts: Holdouts;
  readonly #busy = new Set<string>();
  /** Namespaces that are being deleted, and so take nothing new. */
  readonly #closing = new Set<string>();
  #isSynced = false;
  #isDisputed = false;
  #text: string | undefined;
  #lastRead: string | undefined;
  #judge: ReturnType<typeof judgeOf>;
  #namespaces: ReadonlySet<string> = new Set();

  constructor(cluster: Cluster, queue: WriteQueue, publication: Publication, signal: AbortSignal) {
    this.#cluster = cluster;
    this.#queue = queue;
    this.#publication = publication;
    this.#judge = judgeOf(publication, undefined);
    this.#holdouts = new Holdouts(cluster.log.child({ configMap: publication.name }), cluster.settings.namespace);
    this.#copies = cluster.follow({
      collections: [CONFIG_MAPS],
      fieldSelector: `metadata.name=${publication.name}`,
      keep: (configMap: ConfigMap) => {
        const copy = copyOf(publication, configMap);
        // Thousands of copies share one string.
        if (copy.text !== this.#lastRead) this.#lastRead = copy.text;
        return { ...copy, text: this.#lastRead };
      },
      changed: () => {},
      signal,
    });
    void this.#copies.synced.then(() => (this.#isSynced = true));
  }

  /** Queues what is to be put right, and gives true if none is awaited. Without a text, Luff's own copies are removed. */
  publish(text: string | undefined, namespaces: Iterable<string>): boolean {
    if (text !== this.#text) {
      this.#holdouts.clear();
      this.#judge = judgeOf(this.#publication, text);
    }
    this.#text = text;
    this.#namespaces = new Set(namespaces);
    if (!this.#isSynced) return false;
    const judged = (verdict: Verdict) => [...this.#namespaces].filter((it) => this.#verdictOn(it) === verdict);
    const wrong = judged("wrong");
    if (wrong.length === 0) this.#holdouts.clear();
    for (const namespace of wrong) {
      if (this.#busy.has(namespace)) continue;
      this.#busy.add(namespace);
      this.#queue.add(this.#keyOf(namespace), (signal) => this.#correct(namespace, signal));
    }
    this.#noteDispute(this.#isCeded ? judged("disputed") : []);
    return !this.#isDisputed && wrong.every((it) => this.#closing.has(it) || this.#holdouts.isExcused(it));
  }

  get #isCeded(): boolean {
    return this.#cluster.revisions.standing.ceded.includes("roots");
  }

  #noteDispute([namespace]: readonly string[]): void {
    if (namespace && !this.#isDisputed) {
      const about = { configMap: this.#keyOf(namespace) };
      this.#cluster.log.warn(about, "istiod publishes this without all that Luff would; no rotation goes on meanwhile");
    }
    this.#isDisputed = namespace !== undefined;
  }

  #keyOf(namespace: string): string {
    return `${namespace}/${this.#publication.name}`;
  }

  #verdictOn(namespace: string): Verdict {
    if (SKIPPED.has(namespace) || !this.#namespaces.has(namespace)) return "right";
    return this.#judge(this.#copies.get(this.#keyOf(namespace)), this.#isCeded);
  }

  #correct(namespace: string, signal: AbortSignal): Promise<void> | undefined {
    if (this.#verdictOn(namespace) === "wrong") return this.#write(namespace, signal);
    this.#busy.delete(namespace);
    return undefined;
  }

  /** An immutable copy can only be replaced. */
  async #send(namespace: string, signal: AbortSignal): Promise<void> {
    const { client } = this.#cluster;
    const text = this.#text;
    const { name, key } = this.#publication;
    const metadata = { name, labels: { "istio.io/config": "true", [MANAGED_BY]: "luff" } };
    const body = { apiVersion: "v1", kind: "ConfigMap", metadata, data: { [key]: text } };
    const path = pathOf({ ...CONFIG_MAPS, namespace }, name);
    const copy = this.#copies.get(this.#keyOf(namespace));
    if (copy && (text === undefined || copy.immutable)) {
      // The watch may be behind, and another writer may have put a good copy there since.
      const preconditions = { resourceVersion: copy.resourceVersion };
      await client.call(path, { method: "DELETE", body: { preconditions }, signal }).catch(unlessGone);
    }
    if (text === undefined) return;
    await client.call(path, { ...applying(body, { fieldManager: "luff", force: "true" }), signal });
  }

  async #write(namespace: string, signal: AbortSignal): Promise<void> {
    try {
      await this.#send(namespace, signal);
      this.#holdouts.tried(namespace, performance.now());
    } catch (error) {
      if (!isClosing(error)) {
        if (error instanceof KubeError) this.#holdouts.tried(namespace, performance.now());
        throw error;
      }
      this.#closing.add(namespace);
    }
    const rest = this.#closing.has(namespace) ? 10 * REST_MS : REST_MS;
    void sleep(rest, undefined, { ref: false }).then(() => {
      this.#busy.delete(namespace);
      this.#closing.delete(namespace);
    });
  }
}

const isClosing = (error: unknown): boolean =>
  hasStatus(error, 404) || (error instanceof KubeError && error.message.includes("because it is being terminated"));
