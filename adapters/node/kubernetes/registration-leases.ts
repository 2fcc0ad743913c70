import { randomUUID } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import { reasonOf } from "../failure.ts";
import { hasStatus, type KubeObject, pathOf, unlessGone } from "./client.ts";
import type { Cluster } from "./cluster.ts";

const LABELS = { "app.kubernetes.io/name": "luff", "app.kubernetes.io/component": "registration" };
const LEASES = { apiVersion: "coordination.k8s.io/v1", plural: "leases" };
const RENEWALS = 6;

/** A replica that holds machines' streams shows that it lives by a Lease, which their entries name. */
export class ReplicaLeases {
  /** As `REPLICA@NAMESPACE/LEASE`. The Lease is this process's alone: a restart has lost the streams. */
  readonly controller: string;
  readonly #cluster: Cluster;
  readonly #lapseMs: number;
  readonly #name = `luff-replica-${randomUUID()}`;
  #held = false;

  constructor(cluster: Cluster, lapseMs: number) {
    this.#cluster = cluster;
    this.#lapseMs = lapseMs;
    this.controller = `${cluster.settings.replica}@${cluster.settings.namespace}/${this.#name}`;
  }

  /** Keeps this replica's Lease from now on. */
  hold(): void {
    const { client, settings, signal } = this.#cluster;
    if (this.#held) return;
    this.#held = true;
    void this.#repeat(signal, "cannot renew this replica's lease", async () => {
      const metadata = { name: this.#name, labels: LABELS, annotations: { renewed: new Date().toISOString() } };
      const spec = { holderIdentity: settings.replica };
      await client.call(this.#path(this.#name), {
        method: "PATCH",
        contentType: "application/apply-patch+yaml",
        query: { fieldManager: "luff", force: "true" },
        body: { apiVersion: LEASES.apiVersion, kind: "Lease", metadata, spec },
        timeoutMs: this.#lapseMs / 3,
        signal,
      });
    });
  }

  /** Undefined for a controller that keeps no Lease here, such as istiod. */
  leaseOf(controller: string | undefined): string | undefined {
    const [, namespace, name] = /@([^/]+)\/(luff-replica-.+)$/.exec(controller ?? "") ?? [];
    return namespace === this.#cluster.settings.namespace ? name : undefined;
  }

  /**
   * For one term, reports the Leases that have stood unchanged, or been named and missing, for too long. Time counts
   * only while the API server answers, since no one can renew while it does not.
   */
  watch(term: AbortSignal, named: () => Iterable<string>, lapsed: (leases: ReadonlySet<string>) => void): void {
    const { client } = this.#cluster;
    const labelSelector = Object.entries(LABELS)
      .map(([key, value]) => `${key}=${value}`)
      .join(",");
    let seen = new Map<string, { readonly version: string | undefined; readonly since: number }>();
    void this.#repeat(term, "cannot check the replicas' leases", async () => {
      const before = seen;
      seen = new Map();
      const call = { query: { labelSelector }, timeoutMs: this.#lapseMs / 3, signal: term };
      const { items } = await client.call<{ items: KubeObject[] }>(this.#path(), call);
      const versions = new Map(items.map(({ metadata }) => [metadata.name, metadata.resourceVersion]));
      const now = performance.now();
      for (const name of new Set([...versions.keys(), ...named()])) {
        const [known, version] = [before.get(name), versions.get(name)];
        seen.set(name, known && (known.version === version || !version) ? known : { version, since: now });
      }
      const dead = [...seen].filter(([, { since }]) => now - since >= this.#lapseMs).map(([name]) => name);
      lapsed(new Set(dead));
      for (const name of dead.filter((it) => versions.has(it))) {
        // Its replica may have renewed it since the list, and then it stays.
        const body = { preconditions: { resourceVersion: versions.get(name) } };
        await client
          .call(this.#path(name), { method: "DELETE", body, signal: term })
          .catch((error: unknown) => hasStatus(error, 409) || unlessGone(error));
      }
    });
  }

  #path(...name: string[]): string {
    return pathOf({ ...LEASES, namespace: this.#cluster.settings.namespace }, ...name);
  }

  async #repeat(signal: AbortSignal, failure: string, action: () => Promise<void>): Promise<void> {
    while (!signal.aborted) {
      await action().catch((error: unknown) => {
        if (!signal.aborted) this.#cluster.log.warn({ reason: reasonOf(error) }, failure);
      });
      await setTimeout(this.#lapseMs / RENEWALS, undefined, { signal }).catch(() => {});
    }
  }
}
