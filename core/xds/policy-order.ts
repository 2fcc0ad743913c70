import { fromBinary } from "@bufbuild/protobuf";
import { concatBytes } from "@noble/hashes/utils.js";
import { AuthorizationSchema, Scope } from "../gen/istio/security/authorization_pb.ts";
import { findResource, type Layers, type Resource } from "../model/resource.ts";
import type { Request } from "./requests.ts";
import { inBatches, isEmpty, type Update } from "./responses.ts";
import type { Feed, Step } from "./rounds.ts";
import { lookUp, type Rejection, type Subscription } from "./subscription.ts";

/** ztunnel ends a stream whose message passes 200 MiB. It is ready after the first, so less is never split. */
const MAX_BATCH_BYTES = 192 << 20;

const scopes = new WeakMap<Resource, Scope>();

/** Whether a policy applies only to the workloads that list it. */
function isListed(policy: Resource | undefined): boolean {
  if (!policy) return false;
  if (!scopes.has(policy)) scopes.set(policy, fromBinary(AuthorizationSchema, concatBytes(...policy.parts)).scope);
  return scopes.get(policy) === Scope.WORKLOAD_SELECTOR;
}

/** A policy that was new to the client, and that it has not accepted. */
interface Lacked {
  readonly listed: boolean;
  /** The nonce of its response, until the client refuses that. */
  sentIn: number | "refused";
}

/**
 * Orders a ztunnel's stream. It skips a policy that it lacks, which lets traffic through, so no workload is sent before
 * the policies that it lists are accepted, and no policy is removed before the workloads that listed it are replaced.
 */
export class PolicyOrder {
  readonly #policies: Feed["layers"];
  readonly #lacked = new Map<string, Lacked>();
  /** Workloads that list a lacked policy. The client keeps what it had of them. */
  readonly #withheld = new Set<string>();
  /** Policies whose removal, or whose narrowing to the workloads that list them, waits for those workloads. */
  readonly #deferred = new Set<string>();
  #sent: Layers = [];
  /** The policies that the client kept from an earlier stream, until its first response. */
  #kept: Request["held"];
  #isResuming = false;
  #refusal: Rejection | undefined;

  constructor(policies: Feed["layers"]) {
    this.#policies = policies;
  }

  get isWaiting(): boolean {
    return this.#withheld.size + this.#deferred.size > 0;
  }

  /** Takes the client's first request for policies. */
  open({ held }: Request): void {
    this.#kept = held;
    this.#isResuming = held !== undefined;
  }

  /** Takes an ACK or a NACK of policies, after `subscription` has. Returns whether it settled any. */
  settle({ nonce, error }: Request, subscription: Subscription): boolean {
    const answered = [...this.#lacked].filter(([, { sentIn }]) => sentIn !== "refused" && sentIn <= Number(nonce));
    // ztunnel applies the rest of a response, and names each resource that it refuses.
    const named = answered.filter(([name]) => `; ${error}`.includes(`; ${name}: `));
    const refused = error === undefined ? [] : named.length > 0 ? named : answered;
    for (const [name] of answered) this.#lacked.delete(name);
    for (const [name, { listed }] of refused) this.#lacked.set(name, { listed, sentIn: "refused" });
    this.#refusal = subscription.rejection ?? this.#refusal;
    if ([...this.#lacked.values()].some(({ sentIn }) => sentIn === "refused")) subscription.rejection = this.#refusal;
    return answered.length > 0;
  }

  next(policies: Subscription | undefined, addresses: Feed | undefined): Step[] {
    const layers = this.#policies.get();
    // Policies that name no workload apply to it too, so a client must ask for them unless there are none.
    if (!policies && layers.some(({ size }) => size > 0)) return [];
    const steps = policies ? this.#leadingPolicies(policies, layers) : [];
    const isConfirming = [...this.#lacked.values()].some(({ listed, sentIn }) => listed && sentIn !== "refused");
    // The first addresses make ztunnel ready, so they are sent whole. Until then it may hold any from an earlier stream.
    if (addresses ? addresses.subscription.nonce === "" && isConfirming : this.#isResuming) return steps;
    if (addresses) steps.push(...this.#addresses(addresses));
    return policies ? [...steps, ...this.#trailingPolicies(policies, layers)] : steps;
  }

  #leadingPolicies(subscription: Subscription, layers: Layers): Step[] {
    const [before, kept] = [this.#sent, this.#kept];
    [this.#sent, this.#kept] = [layers, undefined];
    const update = subscription.advance(layers)?.update;
    if (!update) return [];
    const wasSent = (name: string) => this.#deferred.has(name) || kept?.has(name) || findResource(before, name);
    const isNew = ({ name }: Resource) => this.#lacked.has(name) || !wasSent(name);
    const narrows = (policy: Resource) =>
      isListed(policy) && (this.#deferred.has(policy.name) || !isListed(findResource(before, policy.name)));
    const resources = update.resources.filter((policy) => isNew(policy) || !narrows(policy));
    const removed = update.removed.filter((name) => !wasSent(name));
    const fresh = resources
      .filter(isNew)
      .map((it): [string, Lacked] => [it.name, { listed: isListed(it), sentIn: Infinity }]);
    for (const name of [...update.resources.map((it) => it.name), ...update.removed]) this.#deferred.add(name);
    for (const name of [...resources.map((it) => it.name), ...removed]) this.#deferred.delete(name);
    for (const [name, lacked] of fresh) this.#lacked.set(name, lacked);
    const sent = (nonce: number) => fresh.forEach(([, lacked]) => (lacked.sentIn = nonce));
    return isWorthSending(subscription, { resources, removed })
      ? [{ subscription, update: { resources, removed }, sent }]
      : [];
  }

  #addresses({ subscription, layers }: Feed): Step[] {
    subscription.sendAgain(this.#withheld);
    this.#withheld.clear();
    const owed = subscription.advance(layers.get())?.update;
    if (!owed) return [];
    for (const { name, needs } of this.#lacked.size > 0 ? owed.resources : []) {
      if (needs.some((policy) => this.#lacked.has(policy))) this.#withheld.add(name);
    }
    const update = { ...owed, resources: owed.resources.filter(({ name }) => !this.#withheld.has(name)) };
    if (!isWorthSending(subscription, update)) return [];
    return inBatches(update, MAX_BATCH_BYTES).map((batch) => ({ subscription, update: batch }));
  }

  /** The client's copy of a withheld workload may rely on any of these. */
  #trailingPolicies(subscription: Subscription, layers: Layers): Step[] {
    if (this.#withheld.size > 0) return [];
    const update = lookUp(layers, this.#deferred);
    this.#deferred.clear();
    for (const name of update.removed) this.#lacked.delete(name);
    return isEmpty(update) ? [] : [{ subscription, update }];
  }
}

/** ztunnel waits for a first response of each type, even an empty one. */
const isWorthSending = ({ nonce }: Subscription, update: Update) => nonce === "" || !isEmpty(update);
