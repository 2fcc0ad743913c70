import { setTimeout as sleep } from "node:timers/promises";
import {
  type ClusterObject,
  creation,
  entryFor,
  entryName,
  type EntryWrite,
  expiry,
  type Hold,
  presenceOf,
  refKey,
  type Registrant,
  release,
  type ResourceRef,
  upkeep,
  XdsError,
} from "../../../core/index.ts";
import type { MachineStream } from "../ads.ts";
import { pathOf, unlessGone } from "./client.ts";
import type { Cluster } from "./cluster.ts";
import type { Leadership } from "./leadership.ts";
import { ReplicaLeases } from "./registration-leases.ts";
import type { ClusterSource, Found } from "./source.ts";
import { patchStatus, refOf } from "./status.ts";
import { WriteQueue } from "./write-queue.ts";

interface Stream {
  readonly registrant: Registrant;
  readonly ref: ResourceRef;
  hold: Hold;
}

/** An entry that some replica has, or had. */
interface Presence extends ReturnType<typeof presenceOf> {
  readonly ref: ResourceRef;
  /** Runs out the grace of a disconnected entry, on this replica's own clock. */
  timer?: NodeJS.Timeout;
  overdue?: boolean;
  /** Its replica's Lease had lapsed at the leader's last look. A replica that takes it back has until the next. */
  abandoned?: boolean;
}

const ENTRY = "WorkloadEntry";
const LAST_WRITES_MS = 2000;
/** An entry needs upkeep as time passes, though nothing changes. */
const UPKEEP_MS = 60_000;

/** Keeps the WorkloadEntries of the machines whose streams this replica holds. The leader also clears up after others. */
export class Registration {
  readonly #cluster: Cluster;
  readonly #source: ClusterSource;
  readonly #leadership: Leadership;
  readonly #graceMs: number;
  readonly #queue: WriteQueue;
  readonly #leases: ReplicaLeases;
  /** By entry, the newest last. */
  readonly #streams = new Map<string, Stream[]>();
  readonly #presences = new Map<string, Presence>();

  constructor(cluster: Cluster, source: ClusterSource, leadership: Leadership, graceSeconds = 10) {
    this.#cluster = cluster;
    this.#source = source;
    this.#leadership = leadership;
    this.#graceMs = graceSeconds * 1000;
    this.#queue = new WriteQueue(cluster.log, cluster.signal);
    this.#leases = new ReplicaLeases(cluster, this.#graceMs * 3);
    source.listen((refs) => {
      for (const ref of refs) if (ref.kind === ENTRY) this.#observe(ref);
      if (refs.some(({ kind }) => kind === "WorkloadGroup")) this.#reviewStreams();
    });
    const timer = setInterval(() => this.#reviewStreams(), UPKEEP_MS).unref();
    cluster.signal.addEventListener("abort", () => clearInterval(timer));
    for (const found of source.all(ENTRY)) this.#observe(refOf(ENTRY, found));
    leadership.whileLeading((term) => this.#lead(term));
  }

  /** Throws an `XdsError` if the stream must be refused. */
  connect(registrant: Registrant): MachineStream | undefined {
    const ref = { kind: ENTRY, namespace: registrant.proxy.namespace, name: entryName(registrant) };
    if (!this.#entryFor(registrant, this.#source.get(ref))) return undefined;
    const key = refKey(ref);
    const stream: Stream = { registrant, ref, hold: { controller: this.#leases.controller, recorded: false } };
    this.#streams.set(key, [...(this.#streams.get(key) ?? []), stream]);
    this.#leases.hold();
    this.#review(ref);
    return {
      report: (health) => {
        stream.hold = { ...stream.hold, health };
        this.#review(ref);
      },
      close: () => {
        const others = this.#streams.get(key)?.filter((it) => it !== stream) ?? [];
        if (others.length > 0) this.#streams.set(key, others);
        else this.#streams.delete(key);
        this.#review(ref);
      },
    };
  }

  /** Marks this replica's machines as disconnected, as far as a moment allows. The leader sees to the rest. */
  async close(): Promise<void> {
    this.#reviewStreams();
    this.#streams.clear();
    await Promise.race([this.#queue.idle(), sleep(LAST_WRITES_MS, undefined, { ref: false })]);
  }

  #lead(term: AbortSignal): void {
    const named = () =>
      [...this.#presences.values()].flatMap((it) => (!it.disconnectedAt && this.#leases.leaseOf(it.controller)) || []);
    this.#leases.watch(term, named, (lapsed) => {
      for (const presence of this.#presences.values()) {
        presence.abandoned = lapsed.has(this.#leases.leaseOf(presence.controller) ?? "");
        if (presence.abandoned) this.#review(presence.ref);
      }
    });
    const reviewOverdue = () => {
      for (const { ref, overdue } of this.#presences.values()) if (overdue) this.#review(ref);
    };
    this.#cluster.revisions.listen(reviewOverdue, term);
    reviewOverdue();
  }

  #reviewStreams(): void {
    for (const [stream] of this.#streams.values()) this.#review(stream!.ref);
  }

  #observe(ref: ResourceRef): void {
    const key = refKey(ref);
    const [found, before] = [this.#source.get(ref), this.#presences.get(key)];
    const presence: Presence | undefined = found && { ref, ...presenceOf(found.object) };
    if (presence?.controller !== before?.controller || presence?.disconnectedAt !== before?.disconnectedAt) {
      clearTimeout(before?.timer);
      if (presence?.controller) this.#presences.set(key, presence);
      else this.#presences.delete(key);
      if (presence?.disconnectedAt) {
        presence.timer = setTimeout(() => {
          presence.overdue = true;
          this.#review(ref);
        }, this.#graceMs).unref();
      }
    }
    if (presence?.controller || this.#streams.has(key)) this.#review(ref);
  }

  #review(ref: ResourceRef): void {
    const key = refKey(ref);
    this.#queue.add(key, () => {
      const [found, stream] = [this.#source.get(ref), this.#streams.get(key)?.at(-1)];
      const now = new Date().toISOString();
      const write = stream ? this.#attended(stream, found, now) : found && this.#unattended(key, found.object, now);
      if (!write) return undefined;
      const { collection } = found ?? this.#groupOf(stream!.registrant)!;
      const place = { ...collection, plural: "workloadentries" };
      return this.#send(write, { object: found?.object ?? { metadata: ref }, collection: place }).then((result) => {
        if (stream && result) stream.hold = { ...stream.hold, recorded: true };
      });
    });
  }

  #attended({ registrant, hold, ref }: Stream, found: Found | undefined, now: string): EntryWrite | undefined {
    try {
      const entry = this.#entryFor(registrant, found);
      return entry && (found ? upkeep(entry, hold, now) : creation(entry, hold, now));
    } catch (error) {
      // The group or the entry has changed since the stream was admitted.
      if (!(error instanceof XdsError)) throw error;
      this.#cluster.log.warn({ object: refKey(ref), reason: error.message }, "cannot keep a machine's entry");
      return undefined;
    }
  }

  #unattended(key: string, entry: ClusterObject, now: string): EntryWrite | undefined {
    const { controller, disconnectedAt } = presenceOf(entry);
    const isOwn = controller === this.#leases.controller;
    if (!isOwn && !this.#leadership.isLeader) return undefined;
    // istiod may have been given a longer grace for its machines.
    if (!this.#leases.leaseOf(controller) && this.#cluster.revisions.standing.istiods.length > 0) return undefined;
    const { overdue, abandoned } = this.#presences.get(key) ?? {};
    if (disconnectedAt) return overdue ? expiry(entry) : undefined;
    return isOwn || abandoned ? release(now) : undefined;
  }

  #groupOf({ proxy, machine }: Registrant): Found | undefined {
    return this.#source.get({ kind: "WorkloadGroup", namespace: proxy.namespace, name: machine.group });
  }

  #entryFor(registrant: Registrant, found: Found | undefined): ClusterObject | undefined {
    return entryFor(registrant, found?.object, this.#groupOf(registrant)?.object);
  }

  /** Each write holds only for the version that was read, so an entry that another replica has just taken is safe. */
  #send(write: EntryWrite, found: Found): Promise<unknown> {
    const { client, signal } = this.#cluster;
    const { collection } = found;
    const { name, resourceVersion } = found.object.metadata;
    if (write.type === "conditions") return patchStatus(client, found, { conditions: write.conditions }, signal);
    if (write.type === "create") {
      const body = { ...write.entry, apiVersion: collection.apiVersion };
      return client.call(pathOf(collection), { method: "POST", body, signal });
    }
    const call =
      write.type === "delete"
        ? ({ method: "DELETE", body: { preconditions: { resourceVersion } } } as const)
        : ({ method: "PATCH", body: { metadata: { resourceVersion, annotations: write.annotations } } } as const);
    return client.call(pathOf(collection, name), { ...call, signal }).catch(unlessGone);
  }
}
