import { adsPath, dialGrpc, type Link } from "./dial.ts";
import { encode, encodeNode, encodePair, fieldsOf, text } from "./envoy/wire.ts";
import { deframer, PREFIX_BYTES } from "./framing.ts";

const PATIENCE_MS = 300_000;

/** In the order that ztunnel asks for them. */
const TYPE_URLS = ["type.googleapis.com/istio.workload.Address", "type.googleapis.com/istio.security.Authorization"];

interface Response {
  readonly id: number;
  readonly message: Buffer;
  readonly typeUrl: string;
  readonly nonce: string;
  readonly versions: readonly (readonly [name: string, version: string])[];
  readonly removed: readonly string[];
}

/** What the fleet was sent: gRPC messages with their prefixes, and how often each name was in one. */
export interface Delivered {
  readonly bytes: number;
  readonly names: ReadonlyMap<string, number>;
}

/** A modelled ztunnel on each node, each on a connection of its own. Equal responses are decoded and kept once. */
export class Ztunnels {
  readonly #nodes: readonly string[];
  /** For each ztunnel, all that it has accepted. */
  readonly #histories: Response[][];
  readonly #responses: Response[] = [];
  readonly #requests = new Map<string, Uint8Array>();
  /** How many ztunnels have had each. */
  readonly #recent = new Map<Response, number>();
  #links: Link[] = [];
  #failure: Error | undefined;
  #onProgress: (() => void) | undefined;

  constructor(nodes: readonly string[]) {
    this.#nodes = nodes;
    this.#histories = nodes.map(() => []);
  }

  /** Resolves once each has acknowledged both types. */
  connect(address: string): Promise<void> {
    const links = (this.#links = this.#nodes.map((node, index) => this.#open(address, node, this.#histories[index]!)));
    links.forEach((link, index) => TYPE_URLS.forEach((url) => link.send(this.#firstRequest(index, url))));
    return this.receive(TYPE_URLS.length);
  }

  /** Resolves once each has acknowledged `count` more responses. */
  receive(count: number): Promise<void> {
    const goals = this.#histories.map(({ length }) => length + count);
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => this.#fail("some ztunnels never got what they waited for"), PATIENCE_MS);
      this.#onProgress = () => {
        if (!this.#failure && this.#histories.some(({ length }, index) => length < goals[index]!)) return;
        clearTimeout(timer);
        if (this.#failure) reject(this.#failure);
        else resolve();
      };
    });
  }

  /** What has arrived since the last call. It throws if a stream broke, so that silence is never a dead stream's. */
  takeTraffic(): Delivered {
    if (this.#failure) throw this.#failure;
    const names = new Map<string, number>();
    let bytes = 0;
    for (const [{ message, versions, removed }, count] of this.#recent) {
      bytes += count * (PREFIX_BYTES + message.length);
      for (const name of [...versions.map(([it]) => it), ...removed]) names.set(name, (names.get(name) ?? 0) + count);
    }
    this.#recent.clear();
    return { bytes, names };
  }

  disconnect(): void {
    for (const link of this.#links.splice(0)) link.destroy();
  }

  #fail(message: string): void {
    this.#failure ??= new Error(message);
    this.#onProgress?.();
  }

  #open(address: string, node: string, history: Response[]): Link {
    const onData = deframer((message) => {
      const response = this.#decode(message);
      history.push(response);
      this.#recent.set(response, (this.#recent.get(response) ?? 0) + 1);
      link.send(
        encode([
          [2, response.typeUrl],
          [6, response.nonce],
        ]),
      );
      this.#onProgress?.();
    });
    const fail = (reason: unknown): void => {
      if (this.#links.includes(link)) this.#fail(`the stream of ${node} failed: ${String(reason)}`);
    };
    const link = dialGrpc({ address, path: adsPath("delta"), onData, fail });
    return link;
  }

  #decode(message: Buffer): Response {
    const known = this.#responses.find((response) => response.message.equals(message));
    if (known) return known;
    const [, , resources = [], , typeUrl, nonce, removed = []] = fieldsOf(message);
    const response = {
      id: this.#responses.length,
      message: Buffer.from(message),
      typeUrl: text(typeUrl?.[0]),
      nonce: text(nonce?.[0]),
      versions: resources.map(fieldsOf).map(([, version, , name]) => [text(name?.[0]), text(version?.[0])] as const),
      removed: removed.map(text),
    };
    this.#responses.push(response);
    return response;
  }

  #firstRequest(index: number, typeUrl: string): Uint8Array {
    const history = this.#histories[index]!.filter((response) => response.typeUrl === typeUrl);
    const key = `${typeUrl} ${history.map(({ id }) => id).join()}`;
    if (!this.#requests.has(key)) {
      const held = new Map<string, string>();
      for (const { versions, removed } of history) {
        for (const [name, version] of versions) held.set(name, version);
        for (const name of removed) held.delete(name);
      }
      const versions = Array.from(held, ([name, version]) => [5, encodePair(name, version)] as const);
      this.#requests.set(key, encode([[2, typeUrl], ...versions]));
    }
    const node = encodeNode({
      role: "ztunnel",
      namespace: "istio-system",
      name: `ztunnel-${index}`,
      address: `10.250.${index >> 8}.${index & 255}`,
      labels: {},
      metadata: { NODE_NAME: this.#nodes[index]! },
    });
    return Buffer.concat([encode([[1, node]]), this.#requests.get(key)!]);
  }
}
