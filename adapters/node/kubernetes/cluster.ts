import { setMaxListeners } from "node:events";
import type { Logger } from "pino";
import type { KubeClient, KubeObject } from "./client.ts";
import { Informer, type InformerOptions } from "./informer.ts";
import { Revisions } from "./revisions.ts";

export interface ClusterSettings {
  /** Where the control plane's own objects live. */
  readonly namespace: string;
  /** `default` unless this control plane is one of several. */
  readonly revision: string;
  /** This replica's name, unique among them. */
  readonly replica: string;
}

/** One API server, and the life of everything that follows it. */
export class Cluster {
  readonly client: KubeClient;
  readonly settings: ClusterSettings;
  readonly log: Logger;
  readonly #life = new AbortController();
  #revisions: Revisions | undefined;

  constructor(client: KubeClient, settings: ClusterSettings, log: Logger) {
    this.client = client;
    this.settings = settings;
    this.log = log;
    setMaxListeners(0, this.#life.signal);
  }

  get signal(): AbortSignal {
    return this.#life.signal;
  }

  /** Followed from first use, since only a control plane that writes here has need of them. */
  get revisions(): Revisions {
    return (this.#revisions ??= new Revisions(this));
  }

  /** Follows a collection until `close`, or until the given signal. */
  follow<Full extends KubeObject, Item>(
    options: Omit<InformerOptions<Full, Item>, "client" | "log" | "signal"> & { readonly signal?: AbortSignal },
  ): Informer<Full, Item> {
    return new Informer({ client: this.client, log: this.log, ...options, signal: options.signal ?? this.signal });
  }

  close(): void {
    this.#life.abort();
    this.client.close();
  }
}
