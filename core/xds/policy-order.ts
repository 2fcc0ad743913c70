import { fromBinary } from "@bufbuild/protobuf";
import { concatBytes } from "@noble/hashes/utils.js";
import { dequal } from "dequal";
import { AuthorizationSchema, Scope } from "../gen/istio/security/authorization_pb.ts";
import { allResources, findResource, type Layers, type Resource, type ResourceType } from "../model/resource.ts";
import type { Ranged } from "../render/ztunnel/addresses-messages.ts";
import type { Request } from "./requests.ts";
import { inBatches, isEmpty, type Update } from "./responses.ts";
import type { Feed, Step } from "./rounds.ts";
import { lookUp, type Subscription } from "./subscription.ts";
import { Unaccepted } from "./unaccepted.ts";

/** ztunnel ends a stream whose message passes 200 MiB. It is ready after the first, so less is never split. */
const MAX_BATCH_BYTES = 192 << 20;

const scopes = new WeakMap<Resource, Scope>();

/** Whether a policy applies only to the workloads that list it. */
function isListed(policy: Resource | undefined): boolean {
  if (!policy) return false;
  if (!scopes.has(policy)) scopes.set(policy, fromBinary(AuthorizationSchema, concatBytes(...policy.parts)).scope);
  return scopes.get(policy) === Scope.WORKLOAD_SELECTOR;
}

/**
 * Orders a ztunnel's stream. It skips a policy that it lacks, which lets traffic through, so no workload is sent before
 * the policies that it lists are accepted, and no policy is removed before the workloads that dropped it are.
 */
export class PolicyOrder {
  readonly #policies: Feed["layers"];
  /** Policies that were new to the client. */
  readonly #lacked = new Unaccepted();
  /** Workloads whose copy in the client may list other policies. */
  readonly #outdated = new Unaccepted();
  /** Workloads that list a lacked policy. The client keeps what it had of them. */
  readonly #withheld = new Set<string>();
  /** Policies whose removal, or whose narrowing to the workloads that list them, waits for those workloads. */
  readonly #deferred = new Set<string>();
  #sent: Layers = [];
  /** The policies that the client kept from an earlier stream, until its first response. */
  #kept: Request["held"];
  /** Likewise its addresses. */
  #keptAddresses: Request["held"];
  #isResuming = false;

  constructor(policies: Feed["layers"]) {
    this.#policies = policies;
  }

  get isWaiting(): boolean {
    return this.#withheld.size + this.#deferred.size > 0;
  }

  /** Takes the client's first request of a type. */
  open(type: ResourceType, { held }: Request): void {
    if (type === "addresses") this.#keptAddresses = held;
    if (type === "authorizations") [this.#kept, this.#isResuming] = [held, held !== undefined];
  }

  /** Takes an ACK or a NACK, after `subscription` has. Returns whether more may now be sent. */
  settle(request: Request, subscription: Subscription): boolean {
    if (subscription.type === "addresses") return this.#outdated.settle(request, subscription);
    return subscription.type === "authorizations" && this.#lacked.settle(request, subscription);
  }

  next(policies: Subscription | undefined, addresses: Feed | undefined): Step[] {
    const layers = this.#policies.get();
    // Policies that name no workload apply to it too, so a client must ask for them unless there are none.
    if (!policies && layers.some(({ size }) => size > 0)) return [];
    const steps = policies ? this.#leadingPolicies(policies, layers) : [];
    const isConfirming = this.#lacked.pending.some((name) => isListed(findResource(layers, name)));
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
    const sent = this.#lacked.expect(resources.filter(isNew).map(({ name }) => name));
    for (const name of [...update.resources.map((it) => it.name), ...update.removed]) this.#deferred.add(name);
    for (const name of [...resources.map((it) => it.name), ...removed]) this.#deferred.delete(name);
    return isWorthSending(subscription, { resources, removed })
      ? [{ subscription, update: { resources, removed }, sent }]
      : [];
  }

  #addresses({ subscription, layers }: Feed): Step[] {
    const [current, kept] = [layers.get(), this.#keptAddresses];
    const replaced = subscription.superseded(current);
    const relisted = replaced.filter(({ name, needs }) => !dequal(findResource(current, name)?.needs, needs));
    const changing = new Set([...this.#withheld, ...relisted.map(({ name }) => name)]);
    subscription.sendAgain(this.#withheld);
    this.#withheld.clear();
    this.#keptAddresses = undefined;
    const owed = subscription.advance(current)?.update;
    if (!owed) return [];
    for (const { name, needs } of this.#lacked.size > 0 ? owed.resources : []) {
      if (needs.some((policy) => this.#lacked.has(policy))) this.#withheld.add(name);
    }
    const update = { ...owed, resources: owed.resources.filter(({ name }) => !this.#withheld.has(name)) };
    if (!isWorthSending(subscription, update)) return [];
    this.#outdated.forget(update.removed);
    const isOutdated = (name: string) => changing.has(name) || kept?.has(name) || this.#outdated.has(name);
    const steps = inBatches(update, MAX_BATCH_BYTES).map((batch) => {
      const sent = this.#outdated.expect(batch.resources.map(({ name }) => name).filter(isOutdated));
      return { subscription, update: batch, sent };
    });
    // What a client kept from an earlier stream may have served any service.
    const refresh = rangesOf(current, kept ? allResources(current) : [...replaced, ...update.resources]);
    return isEmpty(refresh) ? steps : [...steps, { subscription, update: refresh }];
  }

  /** The client's copy of a withheld or outdated workload may rely on any of these. */
  #trailingPolicies(subscription: Subscription, layers: Layers): Step[] {
    if (this.#withheld.size + this.#outdated.size > 0) return [];
    const update = lookUp(layers, this.#deferred);
    this.#deferred.clear();
    this.#lacked.forget(update.removed);
    return isEmpty(update) ? [] : [{ subscription, update }];
  }
}

/** ztunnel finds a service by a CIDR block as it was when last sent, without the endpoints of that response or since. */
function rangesOf(layers: Layers, changed: readonly Ranged[]): Update {
  const names = new Set<string>();
  for (const { ranges } of changed) ranges?.forEach((name) => names.add(name));
  return { resources: lookUp(layers, names).resources, removed: [] };
}

/** ztunnel waits for a first response of each type, even an empty one. */
const isWorthSending = ({ nonce }: Subscription, update: Update) => nonce === "" || !isEmpty(update);
