import { adsPath, type Call, dialGrpc, type Link } from "./dial.ts";
import { Catalog, type Received, type Response } from "./envoy/catalog.ts";
import { encode, encodeNode } from "./envoy/wire.ts";
import { PATIENCE_MS } from "./fleet.ts";

/** In the order that ztunnel asks for them. */
const TYPE_URLS = ["type.googleapis.com/istio.workload.Address", "type.googleapis.com/istio.security.Authorization"];

/** What the fleet was sent: gRPC messages with their prefixes, and how often each name was in one. */
export interface Delivered {
  readonly bytes: number;
  readonly names: ReadonlyMap<string, number>;
}

type DialFrom = (call: Call, index: number) => Link;

/** A modelled ztunnel on each node, each on a connection of its own. */
export class Ztunnels {
  readonly #nodes: readonly string[];
  readonly #dial: DialFrom;
  readonly #catalog = new Catalog("delta");
  /** For each ztunnel, all that it has accepted. */
  readonly #histories: Response[][];
  #recent: Response[] = [];
  #bytes = 0;
  #links: Link[] = [];
  #failure: Error | undefined;
  #onProgress: ((index?: number) => void) | undefined;

  constructor(nodes: readonly string[], dial: DialFrom = (call) => dialGrpc(call)) {
    this.#nodes = nodes;
    this.#dial = dial;
    this.#histories = nodes.map(() => []);
  }

  /** Resolves once each has acknowledged both types. */
  connect(address: string): Promise<void> {
    const links = (this.#links = this.#nodes.map((_, index) => this.#open(address, index)));
    links.forEach((link, index) => TYPE_URLS.forEach((url) => link.send(this.#firstRequest(index, url))));
    return this.until((news) => TYPE_URLS.every((url) => news.some(({ typeUrl }) => typeUrl === url)));
  }

  /** Resolves once each has acknowledged `count` more responses. */
  receive(count: number): Promise<void> {
    return this.until((news) => news.length >= count);
  }

  /** Resolves once the responses that each has acknowledged from now on are enough. */
  until(suffice: (news: readonly Response[]) => boolean): Promise<void> {
    const behind = new Map(this.#histories.map(({ length }, index) => [index, length]));
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => this.#fail("some ztunnels never got what they waited for"), PATIENCE_MS);
      this.#onProgress = (index = -1) => {
        if (behind.has(index) && suffice(this.#histories[index]!.slice(behind.get(index)))) behind.delete(index);
        if (!this.#failure && behind.size > 0) return;
        clearTimeout(timer);
        if (this.#failure) reject(this.#failure);
        else resolve();
      };
      this.#onProgress();
    });
  }

  /** What one ztunnel holds of a type, by name. */
  held(index: number, typeUrl = TYPE_URLS[0]): Map<string, Received> {
    const held = new Map<string, Received>();
    for (const { resources, removed } of this.#histories[index]!.filter((each) => each.typeUrl === typeUrl)) {
      for (const resource of resources) held.set(resource.name, resource);
      for (const name of removed) held.delete(name);
    }
    return held;
  }

  /** What has arrived since the last call. It throws if a stream broke, so that silence is never a dead stream's. */
  takeTraffic(): Delivered {
    if (this.#failure) throw this.#failure;
    const traffic = { bytes: this.#bytes, names: new Map<string, number>() };
    const count = (name: string) => traffic.names.set(name, (traffic.names.get(name) ?? 0) + 1);
    for (const { resources, removed } of this.#recent) {
      for (const { name } of resources) count(name);
      for (const name of removed) count(name);
    }
    this.#recent = [];
    this.#bytes = 0;
    return traffic;
  }

  disconnect(): void {
    for (const link of this.#links.splice(0)) link.destroy();
  }

  #fail(message: string): void {
    this.#failure ??= new Error(message);
    this.#onProgress?.();
  }

  #open(address: string, index: number): Link {
    const onData = this.#catalog.stream((response, bytes) => {
      this.#histories[index]!.push(response);
      this.#recent.push(response);
      this.#bytes += bytes;
      link.send(
        encode([
          [2, response.typeUrl],
          [6, response.nonce],
        ]),
      );
      this.#onProgress?.(index);
    });
    const fail = (reason: unknown): void => {
      if (this.#links.includes(link)) this.#fail(`the stream of ${this.#nodes[index]} failed: ${String(reason)}`);
    };
    const link = this.#dial({ address, path: adsPath("delta"), onData, fail }, index);
    return link;
  }

  #firstRequest(index: number, typeUrl: string): Uint8Array {
    const versions = Array.from(this.held(index, typeUrl).values(), ({ versionField }) => versionField);
    const node = encodeNode({
      role: "ztunnel",
      namespace: "istio-system",
      name: `ztunnel-${index}`,
      address: `10.250.${index >> 8}.${index & 255}`,
      labels: {},
      metadata: { NODE_NAME: this.#nodes[index]! },
    });
    return Buffer.concat([
      encode([
        [1, node],
        [2, typeUrl],
      ]),
      ...versions,
    ]);
  }
}
