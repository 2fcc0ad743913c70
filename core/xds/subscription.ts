import { allResources, findResource, type Layers, type Resource, type ResourceType } from "../model/resource.ts";
import { changesBetween } from "./changes.ts";
import { type NameSet, type NameSets, NO_NAMES } from "./name-sets.ts";
import type { Request } from "./requests.ts";
import { isEmpty, type Update } from "./responses.ts";
import type { SyncState } from "./status.ts";

export const WILDCARD = "*";

/** The resource of each name, or the name itself where there is none. */
export function lookUp(layers: Layers, names: Iterable<string>): Update {
  const resources: Resource[] = [];
  const removed: string[] = [];
  for (const name of names) {
    const resource = findResource(layers, name);
    if (resource) resources.push(resource);
    else removed.push(name);
  }
  return { resources, removed };
}

const MAX_REJECTION_LENGTH = 2000;

/** `code` is a gRPC status. */
export interface Rejection {
  readonly code: number;
  readonly message: string;
}

const NOTHING: Update = { resources: [], removed: [] };

/** Proxies that start together ask for the same thousands of names. */
const lookedUp = new WeakMap<Layers, WeakMap<NameSet, Update>>();

/**
 * One type on one stream. It keeps no names or versions of its own: only the layers that the client has been
 * brought up to, and a set of names, both shared with other streams.
 */
export abstract class Subscription {
  readonly type: ResourceType;
  /** Of the last response. */
  nonce = "";
  /** When that was made, if the stream has a clock. */
  sentAt: number | undefined;
  /** The nonce of the last response that the client accepted. */
  accepted = "";
  rejection: Rejection | undefined;
  #answered = "";
  protected wildcard = false;
  protected subscribed: NameSet = NO_NAMES;
  /** What the client has been brought up to. */
  #sent: Layers | undefined;
  /** Names to send whether or not they have changed. */
  #again: Set<string> | undefined;
  /** Whether the client is owed all that it subscribes to, and a response even if that is nothing. */
  protected mustAnswer = false;
  readonly #sets: NameSets;

  constructor(type: ResourceType, sets: NameSets) {
    this.type = type;
    this.#sets = sets;
  }

  /** Returns whether the request may call for a response. */
  abstract receive(request: Request): boolean;

  /** Narrows what the client is owed to what it lacks. */
  protected lacking(owed: Update, _layers: Layers): Update {
    return owed;
  }

  /** Says what the client lacks in this protocol's terms, if it has any. */
  protected abstract respond(lacking: Update, layers: Layers): Update | undefined;

  /** Brings the client up to `layers`. `changed` is what is new to it, which may be less than what is sent. */
  advance(layers: Layers): { update: Update; changed: readonly Resource[] } | undefined {
    const lacking = this.lacking(this.#owed(layers), layers);
    const due = this.mustAnswer || !isEmpty(lacking);
    const update = due ? this.respond(lacking, layers) : undefined;
    this.#sent = layers;
    this.#again = undefined;
    this.mustAnswer = false;
    return update && { update, changed: lacking.resources };
  }

  /** Notes an ACK or a NACK. An ACK of an older response says nothing of the latest. */
  acknowledge({ nonce, error, errorCode: code = 0 }: Request): void {
    if (error !== undefined) this.rejection = { code, message: error.slice(0, MAX_REJECTION_LENGTH) };
    if (nonce === "" || nonce !== this.nonce) return;
    // A state-of-the-world client repeats a nonce whenever its names change, and then it accepts nothing new.
    if (error === undefined && nonce !== this.#answered) {
      this.rejection = undefined;
      this.accepted = nonce;
    }
    this.#answered = nonce;
  }

  syncState(layers: Layers): SyncState {
    if (this.rejection) return { state: "rejected", error: this.rejection.message };
    const owed = this.mustAnswer || changesBetween(this.#sent ?? layers, layers).some((name) => this.wants(name));
    return { state: owed || this.#answered !== this.nonce ? "pending" : "synced" };
  }

  /** What the client has that `layers` would replace or remove. */
  superseded(layers: Layers): Resource[] {
    const sent = this.#sent ?? layers;
    return changesBetween(sent, layers).flatMap((name) => (this.wants(name) && findResource(sent, name)) || []);
  }

  sendAgain(names: Iterable<string>): void {
    for (const name of names) (this.#again ??= new Set()).add(name);
  }

  close(): void {
    this.#sets.release(this.subscribed);
  }

  /** Those that the client has named, which a wildcard adds nothing to. */
  get names(): string[] {
    return [...this.subscribed.names].toSorted();
  }

  /** The same object for as long as the client asks for the same names. Undefined while it asks for all. */
  get asked(): NameSet | undefined {
    return this.wildcard ? undefined : this.subscribed;
  }

  /** Whether it is owed all that its layers hold. */
  protected get takesAll(): boolean {
    return this.wildcard;
  }

  wants(name: string): boolean {
    return this.takesAll || this.subscribed.names.has(name);
  }

  protected isOwedAgain(name: string): boolean {
    return this.#again?.has(name) ?? false;
  }

  protected changeNames(added: readonly string[], removed: readonly string[]): void {
    this.subscribed = this.#sets.change(this.subscribed, added, removed);
    // A client that is not reading must not be able to grow this without bound.
    for (const name of removed) if (!this.wildcard && !this.subscribed.names.has(name)) this.#again?.delete(name);
  }

  everything(layers: Layers): Update {
    let known = lookedUp.get(layers);
    if (!known) lookedUp.set(layers, (known = new WeakMap()));
    let named = known.get(this.subscribed);
    if (!named) known.set(this.subscribed, (named = lookUp(layers, this.subscribed.names)));
    return this.takesAll ? { resources: allResources(layers), removed: named.removed } : named;
  }

  #owed(layers: Layers): Update {
    const changes = changesBetween(this.#sent ?? layers, layers);
    if (!this.mustAnswer && changes.length === 0 && !this.#again) return NOTHING;
    const names = [...new Set([...changes, ...(this.#again ?? [])])].filter((name) => this.wants(name));
    const due = lookUp(layers, names);
    if (!this.mustAnswer) return due;
    const all = this.everything(layers);
    return { resources: all.resources, removed: [...new Set([...all.removed, ...due.removed])] };
  }
}
