import { setTimeout } from "node:timers/promises";
import { isClusterName, refKey, resourceOf, type ResourceRef } from "../../../core/index.ts";
import { Failure, reasonOf } from "../failure.ts";
import { KubeClient, type KubeObject } from "./client.ts";
import { Cluster } from "./cluster.ts";
import type { Informer } from "./informer.ts";
import { parseKubeconfig } from "./kubeconfig.ts";
import { ClusterSource, type Sink } from "./source.ts";

/** As in istiod, configuration comes from the primary cluster alone. A gateway's Secrets are in its own. */
const wants = (kind: string) => ["Namespace", "Node", "Pod", "Service", "EndpointSlice", "Secret"].includes(kind);

/** Istiod's default. */
const START_WAIT_SECONDS = 30;

interface Secret extends KubeObject {
  readonly data?: Readonly<Record<string, string>>;
}

/** One cluster's share of the mesh. It outlives a connection, so a changed kubeconfig leaves no gap. */
class Remote {
  /** As its Secret has it, in base64. */
  kubeconfig: string | undefined;
  cluster: Cluster | undefined;
  synced: Promise<void> | undefined;
  readonly #name: string;
  readonly #sink: Sink;
  readonly #inForce = new Map<string, ResourceRef>();

  constructor(name: string, sink: Sink) {
    this.#name = name;
    this.#sink = sink;
  }

  follow(cluster: Cluster, primary: ClusterSource): void {
    this.cluster?.close();
    this.cluster = cluster;
    let whole = true;
    const sink: Sink = (change) => {
      this.#write(change, whole);
      whole = false;
    };
    this.synced = new ClusterSource(cluster, sink, { wants, primary }).synced;
    void this.synced.then(() => cluster.log.info("remote cluster loaded"));
  }

  leave(): void {
    this.cluster?.close();
    this.#write({ put: [], remove: [] }, true);
  }

  #write(change: Parameters<Sink>[0], whole: boolean): void {
    const cluster = this.#name;
    const put = change.put.map((document) => ({ ...document, cluster }));
    const remove = whole ? [...this.#inForce.values()] : change.remove.map((ref) => ({ ...ref, cluster }));
    for (const ref of remove) this.#inForce.delete(refKey(ref));
    for (const ref of put.flatMap((document) => resourceOf(document) ?? [])) this.#inForce.set(refKey(ref), ref);
    this.#sink({ put, remove: remove.filter((ref) => !this.#inForce.has(refKey(ref))) });
  }
}

/** The clusters that the primary's `istio/multiCluster` Secrets name. They end with the primary. */
export class RemoteClusters {
  readonly #primary: Cluster;
  readonly #source: ClusterSource;
  readonly #sink: Sink;
  readonly #ownName: string;
  readonly #secrets: Informer<Secret, Readonly<Record<string, string>>>;
  readonly #remotes = new Map<string, Remote>();
  #updated = Promise.resolve();

  constructor(primary: Cluster, source: ClusterSource, sink: Sink, ownName: string) {
    this.#primary = primary;
    this.#source = source;
    this.#sink = sink;
    this.#ownName = ownName;
    this.#secrets = primary.follow({
      collections: [{ apiVersion: "v1", plural: "secrets", namespace: primary.settings.namespace }],
      labelSelector: "istio/multiCluster=true",
      keep: ({ data = {} }: Secret) => data,
      changed: () => {
        this.#updated = this.#updated
          .then(() => this.#update())
          .catch((error: unknown) => primary.log.error({ err: error }, "cannot apply a change of remote clusters"));
      },
    });
    primary.signal.addEventListener("abort", () => this.#remotes.forEach((remote) => remote.cluster?.close()));
  }

  client(name: string): KubeClient | undefined {
    return this.#remotes.get(name)?.cluster?.client;
  }

  /** Resolves once each cluster named so far is in force, or has been waited for long enough. */
  async loaded(waitSeconds = START_WAIT_SECONDS): Promise<void> {
    const { log, signal } = this.#primary;
    const loaded = this.#secrets.synced
      .then(() => this.#updated)
      .then(() => Promise.all([...this.#remotes.values()].flatMap(({ synced }) => synced ?? [])));
    const late = setTimeout(waitSeconds * 1000, undefined, { signal, ref: false }).catch(() => []);
    if (!(await Promise.race([loaded, late]))) log.warn("starting without the remote clusters that have not answered");
  }

  /** Of two Secrets that name one cluster, the first by name wins. */
  async #update(): Promise<void> {
    const keys = [...this.#secrets.keys()].toSorted().toReversed();
    const wanted = new Map(keys.flatMap((key) => Object.entries(this.#secrets.get(key)!)));
    // A mesh's Secrets are often applied to every one of its clusters.
    wanted.delete(this.#ownName);
    for (const [name, remote] of this.#remotes) {
      if (wanted.has(name)) continue;
      this.#remotes.delete(name);
      remote.leave();
      this.#primary.log.info({ cluster: name }, "remote cluster removed");
    }
    for (const [name, kubeconfig] of wanted) await this.#connect(name, kubeconfig);
  }

  /** A kubeconfig that cannot be used leaves the one before it in service. */
  async #connect(name: string, kubeconfig: string): Promise<void> {
    const remote = this.#remotes.get(name) ?? new Remote(name, this.#sink);
    if (remote.kubeconfig === kubeconfig) return;
    remote.kubeconfig = kubeconfig;
    this.#remotes.set(name, remote);
    const { settings, signal } = this.#primary;
    const log = this.#primary.log.child({ cluster: name });
    try {
      if (!isClusterName(name)) throw new Failure("a cluster's name starts with a letter or digit");
      const connection = await parseKubeconfig(Buffer.from(kubeconfig, "base64").toString(), "the kubeconfig");
      if (!signal.aborted) remote.follow(new Cluster(new KubeClient(connection), settings, log), this.#source);
    } catch (error) {
      log.error({ reason: reasonOf(error) }, "cannot use a remote cluster's Secret");
    }
  }
}
