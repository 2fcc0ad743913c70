import { NONE, setOf } from "../base/shared.ts";
import type { Layers, Resource, ResourceType } from "../model/resource.ts";
import { type Changes, changesBetween, NO_CHANGES } from "./changes.ts";
import { checkNames } from "./limits.ts";
import { type NameSet, type NameSets, NO_NAMES } from "./name-sets.ts";
import { Ledger } from "./refusals/ledger.ts";
import type { Request } from "./requests.ts";
import type { SyncState } from "./status.ts";
import {
  dueOf,
  EVERY_NAME,
  everythingIn,
  isEmpty,
  type Update,
  type Wanted,
  wantedOf,
  withRemoved,
} from "./updates.ts";

export const WILDCARD = "*";

/** `code` is a gRPC status. */
export interface Rejection {
  readonly code: number;
  readonly message: string;
}

/** What orders a stream, as far as that bears on whether a client is in step. */
export interface Restraint {
  /** Whether it keeps something of this type from the client, which the layers may not show. */
  holds(type: ResourceType): boolean;
  /** Names that are gone, and that the client is left with only for the sake of draining connections. */
  readonly leftovers: readonly string[];
}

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
  readonly ledger = new Ledger();
  /** The highest nonce that the client has answered, either way. */
  heard = 0;
  /** Whether it has refused anything since it was last sent everything. */
  hasRefused = false;
  restraint: Restraint | undefined;
  #answered = "";
  protected wildcard = false;
  protected subscribed: NameSet = NO_NAMES;
  #sent: Layers | undefined;
  /** Names to send whether or not they have changed. */
  #again = NO_NAMES.names;
  /** Whether the client is owed all that it subscribes to, and a response even if that is nothing. */
  protected mustAnswer = false;
  readonly #sets: NameSets;

  constructor(type: ResourceType, sets: NameSets) {
    this.type = type;
    this.#sets = sets;
  }

  /** What the client has been brought up to. */
  get sent(): Layers | undefined {
    return this.#sent;
  }

  /** The latest of those that stand. */
  get rejection(): Rejection | undefined {
    const latest = this.ledger.refusals.at(-1);
    return latest && { code: latest.code, message: latest.reading.message };
  }

  /** Whether it has asked for something that it has not yet been sent. */
  get isOwedAnswer(): boolean {
    return this.mustAnswer;
  }

  /** Whether each response lists all that the client is to have. */
  protected get isRestated(): boolean {
    return false;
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
    if (layers === this.#sent && !this.mustAnswer && this.#again === NO_NAMES.names) return undefined;
    const lacking = this.lacking(this.#owed(layers), layers);
    const due = this.mustAnswer || !isEmpty(lacking);
    const update = due ? this.respond(lacking, layers) : undefined;
    if (update) this.ledger.leave(this.#sent);
    this.#sent = layers;
    this.#again = NO_NAMES.names;
    this.mustAnswer = false;
    return update && { update, changed: lacking.resources };
  }

  /** Notes an ACK or a NACK. An ACK of an older response says nothing of the latest. */
  acknowledge(request: Request): void {
    const { nonce, error } = request;
    this.ledger.answer(request, this.#sent ?? NONE, this.isRestated);
    const serial = Number(nonce);
    if (serial > this.heard && serial <= Number(this.nonce)) this.heard = serial;
    if (error !== undefined) this.hasRefused = true;
    if (nonce === "" || nonce !== this.nonce) return;
    // A state-of-the-world client repeats a nonce whenever its names change, and then it accepts nothing new.
    if (error === undefined && nonce !== this.#answered) this.accepted = nonce;
    this.#answered = nonce;
  }

  /** To follow each request. Returns whether something that it refused is to be sent again. */
  reviewRefusals(): boolean {
    if (this.ledger.refusals.length === 0) return false;
    const again = this.ledger.review(this.#wanted);
    this.sendAgain(again);
    return again.length > 0;
  }

  wantedAmong(changes: Changes): Update {
    return wantedOf(this.#wanted, changes).update;
  }

  syncState(layers: Layers): SyncState {
    if (this.rejection) return { state: "rejected", error: this.rejection.message };
    const { resources, removed } = wantedOf(this.#wanted, this.#changesTo(layers)).update;
    const leftovers = new Set(removed.length > 0 ? this.restraint?.leftovers : NONE);
    const differs = resources.length > 0 || removed.some((name) => !leftovers.has(name));
    const owed = this.mustAnswer || differs || this.restraint?.holds(this.type);
    return { state: owed || this.#answered !== this.nonce ? "pending" : "synced" };
  }

  /** What the client has that `layers` would replace or remove. */
  superseded(layers: Layers): readonly Resource[] {
    return this.#sent === layers ? NONE : wantedOf(this.#wanted, this.#changesTo(layers)).superseded;
  }

  sendAgain(names: readonly string[]): void {
    if (names.length > 0) this.#again = this.#again.size > 0 ? new Set([...this.#again, ...names]) : setOf(names);
  }

  sendAll(): void {
    this.mustAnswer = true;
    this.hasRefused = false;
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
    return this.#again.size > 0 && this.#again.has(name);
  }

  protected changeNames(added: readonly string[], removed: readonly string[]): void {
    this.subscribed = this.#sets.change(this.subscribed, added, removed);
    // A client that is not reading must not be able to grow this without bound.
    if (this.wildcard && removed.length > 0) checkNames(this.#again);
    const isDropped = (name: string) => this.#again.has(name) && !this.subscribed.names.has(name);
    if (this.wildcard || !removed.some(isDropped)) return;
    this.#again = new Set([...this.#again].filter((name) => !(isDropped(name) && setOf(removed).has(name))));
  }

  everything(layers: Layers): Update {
    return everythingIn(this.#wanted, this.subscribed, layers);
  }

  get #wanted(): Wanted {
    return this.takesAll ? EVERY_NAME : this.subscribed.names;
  }

  #changesTo(layers: Layers): Changes {
    return this.#sent && this.#sent !== layers ? changesBetween(this.#sent, layers) : NO_CHANGES;
  }

  #owed(layers: Layers): Update {
    const due = dueOf(this.#wanted, this.#again, this.#changesTo(layers), layers);
    return this.mustAnswer ? withRemoved(this.everything(layers), due.removed) : due;
  }
}
