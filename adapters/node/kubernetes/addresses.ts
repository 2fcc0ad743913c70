import { dequal } from "dequal";
import {
  type AddressClaim,
  addressClaim,
  allocateAddresses,
  essentialsOf,
  type HostAddress,
  onlyAdding,
} from "../../../core/index.ts";
import type { Collection, KubeObject } from "./client.ts";
import type { Cluster } from "./cluster.ts";
import { watchedKinds } from "./source-kinds.ts";
import type { ClusterSource, Found } from "./source.ts";
import { patchStatus, refOf } from "./status.ts";
import { WriteQueue } from "./write-queue.ts";

interface Entry extends Found {
  readonly claim: AddressClaim;
}

const KIND = "ServiceEntry";

/** istiod allocates at once, so an entry that waits this long is outside its `discoverySelectors`. */
const ISTIOD_FIRST_MS = 5000;

/** Luff's one turn, while istiod allocates, at an entry with these hosts. */
interface Turn {
  readonly hosts: string;
  state: "waiting" | "due" | "taken";
}

function entryOf(full: KubeObject, collection: Collection): Entry {
  const { name, namespace, resourceVersion } = full.metadata;
  const object = { metadata: { name, namespace, resourceVersion } };
  const claim = addressClaim(essentialsOf(collection.apiVersion, KIND, full) as KubeObject);
  return { object, collection: { ...collection, namespace }, claim };
}

/**
 * Gives addresses to ServiceEntries, for one term of leadership. It lists them afresh, so as to miss nothing that the
 * last leader wrote, and lists those outside this mesh too, which keep what they hold but are given nothing.
 * While istiod allocates, it only fills in what istiod leaves out.
 */
export function assignAddresses(cluster: Cluster, source: ClusterSource, term: AbortSignal): void {
  const queue = new WriteQueue(cluster.log, term);
  /** What this leader's writes made of entries, until the watch catches up. */
  const written = new WeakMap<Entry, Entry>();
  const { collections } = watchedKinds(cluster.settings).find(({ kind }) => kind === KIND)!;
  const replan = () => queue.add("plan", plan);
  const informer = cluster.follow({ collections, keep: entryOf, changed: replan, signal: term });
  let planned = new Map<string, { readonly claim: AddressClaim; readonly addresses: HostAddress[] }>();
  const turns = new Map<string, Turn>();

  function isTurnOf(key: string, claim: AddressClaim): boolean {
    const hosts = [claim.seniority, ...claim.hosts].join(" ");
    if (turns.get(key)?.hosts === hosts) return turns.get(key)!.state === "due";
    const turn: Turn = { hosts, state: "waiting" };
    turns.set(key, turn);
    setTimeout(() => [(turn.state = "due"), replan()], ISTIOD_FIRST_MS).unref();
    return false;
  }

  function current(key: string): Entry | undefined {
    const seen = informer.get(key);
    return seen && (written.get(seen) ?? seen);
  }

  /** It runs in the queue, so never during a write. */
  function plan(): undefined {
    const claims = Array.from(informer.keys(), (key) => {
      const entry = current(key)!;
      const { claim } = entry;
      return { key, claim, granted: source.get(refOf(KIND, entry)) ? claim : { ...claim, takesNew: false } };
    });
    const allocation = allocateAddresses(claims.map(({ granted }) => granted));
    const isCeded = cluster.revisions.standing.ceded.includes("addresses");
    for (const key of turns.keys()) if (!isCeded || !informer.get(key)) turns.delete(key);
    planned = new Map();
    for (const { key, claim, granted } of claims) {
      const addresses = isCeded ? onlyAdding(claim, allocation.get(granted)!) : allocation.get(granted)!;
      if (granted.takesNew && addresses.length < claim.hosts.length * 2)
        cluster.log.warn({ entry: key }, "no address is left to allocate");
      if (dequal(addresses, claim.held) || (isCeded && !isTurnOf(key, claim))) continue;
      planned.set(key, { claim, addresses });
      queue.add(`${KIND}/${key}`, () => write(key));
    }
  }

  function write(key: string): Promise<void> | undefined {
    const [seen, entry, wanted] = [informer.get(key), current(key), planned.get(key)];
    if (!seen || !entry || !wanted || !dequal(entry.claim, wanted.claim)) return undefined;
    if (!source.get(refOf(KIND, entry))) return undefined;
    const addresses = wanted.addresses.length > 0 ? wanted.addresses : null;
    return patchStatus<KubeObject>(cluster.client, entry, { addresses }, term).then((result) => {
      const turn = turns.get(key);
      if (turn?.state === "due") turn.state = "taken";
      if (result) written.set(seen, entryOf(result, entry.collection));
    });
  }

  const unlisten = source.listen((refs) => refs.some(({ kind }) => kind === KIND) && replan());
  term.addEventListener("abort", unlisten);
  cluster.revisions.listen(replan, term);
}
