import { ISSUER_KIND } from "../../api/resources/issuer.ts";
import { digestOf } from "../../api/resources/manifests.ts";
import { refOf } from "../../api/resources/storage.ts";

export interface Batch {
  /** Manifests by key. */
  readonly put: ReadonlyMap<string, string>;
  readonly remove: readonly string[];
}

/** Small enough that even the densest JSON stays within the fields that the edge takes in one request. */
const BATCH_BYTES = 768 << 10;

/**
 * For changes that need several requests: what restricts access comes before what it protects, endpoints before their
 * service, and the keys that let the cluster's pods in last. Removals follow, in the opposite order.
 */
const ORDER = [
  "ConfigMap",
  "Secret",
  "PeerAuthentication",
  "RequestAuthentication",
  "AuthorizationPolicy",
  "Sidecar",
  "Namespace",
  "Node",
  "Pod",
  "WorkloadEntry",
  "EndpointSlice",
  "DestinationRule",
  "BackendTLSPolicy",
  "ReferenceGrant",
  "Service",
  "ServiceEntry",
];

function rankOf(key: string): number {
  const { kind } = refOf(key);
  return ORDER.includes(kind) ? ORDER.indexOf(kind) : ORDER.length + Number(kind === ISSUER_KIND);
}

const inOrder = (keys: readonly string[]): string[] =>
  keys
    .map((key) => ({ key, rank: rankOf(key) }))
    .toSorted((a, b) => a.rank - b.rank)
    .map(({ key }) => key);

/** What a cluster's share should hold, and where the server's copy may differ. */
export class Share {
  readonly #wanted = new Map<string, string>();
  readonly #owed = new Set<string>();
  /** The keys that the server has. */
  #held = new Set<string>();

  get size(): number {
    return this.#wanted.size;
  }

  get owed(): number {
    return this.#owed.size;
  }

  set(key: string, json: string | undefined): void {
    if (this.#wanted.get(key) === json) return;
    if (json === undefined) this.#wanted.delete(key);
    else this.#wanted.set(key, json);
    this.#owed.add(key);
  }

  /** Takes the server's word for what it has. */
  reconcile(digests: ReadonlyMap<string, string>): void {
    this.#held = new Set(digests.keys());
    this.#owed.clear();
    for (const [key, json] of this.#wanted) if (digests.get(key) !== digestOf(json)) this.#owed.add(key);
    for (const key of this.#held) if (!this.#wanted.has(key)) this.#owed.add(key);
  }

  /** The next request, if any. A mesh that is `full` takes nothing new, so that removals and updates still reach it. */
  next(full: boolean): Batch | undefined {
    const owed = inOrder([...this.#owed].filter((key) => !full || this.#held.has(key)));
    const removals = owed.filter((key) => !this.#wanted.has(key)).toReversed();
    const batch = { put: new Map<string, string>(), remove: [] as string[] };
    let bytes = 0;
    for (const key of [...owed.filter((each) => this.#wanted.has(each)), ...removals]) {
      const json = this.#wanted.get(key);
      if (bytes >= BATCH_BYTES) break;
      bytes += Buffer.byteLength(json ?? key);
      if (json === undefined) batch.remove.push(key);
      else batch.put.set(key, json);
    }
    return bytes > 0 ? batch : undefined;
  }

  /** A key that changed while its request was under way is still owed. */
  delivered({ put, remove }: Batch): void {
    for (const key of [...put.keys(), ...remove]) {
      if (put.has(key)) this.#held.add(key);
      else this.#held.delete(key);
      if (this.#wanted.get(key) === put.get(key)) this.#owed.delete(key);
    }
  }
}
