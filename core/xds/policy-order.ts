import { fromBinary } from "@bufbuild/protobuf";
import { concatBytes } from "@noble/hashes/utils.js";
import { dequal } from "dequal";
import { remembered } from "../base/remembered.ts";
import { NONE, setOf, shared } from "../base/shared.ts";
import { AuthorizationSchema, Scope } from "../gen/istio/security/authorization_pb.ts";
import { allResources, findResource, type Layers, type Resource, type ResourceType } from "../model/resource.ts";
import type { Ranged } from "../render/ztunnel/addresses-messages.ts";
import { namesOf } from "./refusals/reading.ts";
import type { Request } from "./requests.ts";
import type { Feed, Step } from "./rounds.ts";
import type { Subscription } from "./subscription.ts";
import { common, Unaccepted } from "./unaccepted.ts";
import { inBatches, isEmpty, lookUp, type Update, withoutRemoved } from "./updates.ts";

/** ztunnel ends a stream whose message passes 200 MiB. It is ready after the first, so less is never split. */
const MAX_BATCH_BYTES = 192 << 20;

const batchesOf = shared((update: Update) => inBatches(update, MAX_BATCH_BYTES));

const scopeOf = shared((policy: Resource) => fromBinary(AuthorizationSchema, concatBytes(...policy.parts)).scope);

/** Whether a policy applies only to the workloads that list it. */
const isListed = (policy: Resource | undefined) => policy !== undefined && scopeOf(policy) === Scope.WORKLOAD_SELECTOR;

/** The names of those `replaced` that now list other policies. */
const relistedAmong = shared((replaced: readonly Resource[], current: Layers) =>
  replaced.filter(({ name, needs }) => !dequal(findResource(current, name)?.needs, needs)).map(({ name }) => name),
);

const listedBy = shared(({ resources }: Update) => [...new Set(resources.flatMap(({ needs }) => needs))]);

const splitsOf = shared((_owed: Update) => new Map<string, { withheld: readonly string[]; rest: Update }>());

/** Sets aside the workloads that list any of some policies, once for all the ztunnels that lack those. */
const splitBy = (owed: Update, policies: readonly string[]) =>
  remembered(splitsOf(owed), JSON.stringify(policies), () => {
    const lacked = new Set(policies);
    const waits = ({ needs }: Resource) => needs.some((policy) => lacked.has(policy));
    const withheld = owed.resources.filter(waits).map(({ name }) => name);
    return { withheld, rest: { ...owed, resources: owed.resources.filter((it) => !waits(it)) } };
  });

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
  #withheld: readonly string[] = NONE;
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
    return this.#withheld.length + this.#deferred.size > 0;
  }

  /** Takes the client's first request of a type. */
  open(type: ResourceType, { held }: Request): void {
    if (type === "addresses") this.#keptAddresses = held;
    if (type === "authorizations") [this.#kept, this.#isResuming] = [held, held !== undefined];
  }

  /** Takes an ACK or a NACK. Returns whether more may now be sent. */
  settle(request: Request, subscription: Subscription): boolean {
    if (subscription.type === "addresses") return this.#outdated.settle(request);
    return subscription.type === "authorizations" && this.#lacked.settle(request);
  }

  /** Adds to `steps` what may be sent now. */
  next(steps: Step[], policies: Subscription | undefined, addresses: Feed | undefined): void {
    const layers = this.#policies.get();
    // Policies that name no workload apply to it too, so a client must ask for them unless there are none.
    if (!policies && layers.some(({ size }) => size > 0)) return;
    if (policies) this.#leadingPolicies(steps, policies, layers);
    // The first addresses make ztunnel ready, so they are sent whole. Until then it may hold any from an earlier stream.
    if (addresses ? addresses.subscription.nonce === "" && this.#isConfirming(layers) : this.#isResuming) return;
    if (addresses) this.#addresses(steps, addresses);
    if (policies) this.#trailingPolicies(steps, policies, layers);
  }

  #isConfirming(layers: Layers): boolean {
    return this.#lacked.pending.some((name) => isListed(findResource(layers, name)));
  }

  #leadingPolicies(steps: Step[], subscription: Subscription, layers: Layers): void {
    const before = this.#sent;
    const kept = this.#kept?.names;
    this.#sent = layers;
    this.#kept = undefined;
    const owed = subscription.advance(layers)?.update;
    if (!owed) return;
    const wasSent = (name: string) => this.#deferred.has(name) || kept?.has(name) || findResource(before, name);
    const isNew = ({ name }: Resource) => this.#lacked.has(name) || !wasSent(name);
    const narrows = (policy: Resource) =>
      isListed(policy) && (this.#deferred.has(policy.name) || !isListed(findResource(before, policy.name)));
    const resources = owed.resources.filter((policy) => isNew(policy) || !narrows(policy));
    const removed = owed.removed.filter((name) => !wasSent(name));
    const sent = this.#lacked.expect([new Set(resources.filter(isNew).map(({ name }) => name))]);
    const isWhole = resources.length === owed.resources.length && removed.length === owed.removed.length;
    if (!isWhole || this.#deferred.size > 0) {
      for (const name of [...owed.resources.map((it) => it.name), ...owed.removed]) this.#deferred.add(name);
      for (const name of [...resources.map((it) => it.name), ...removed]) this.#deferred.delete(name);
    }
    const update = isWhole ? owed : { resources, removed };
    if (isWorthSending(subscription, update)) steps.push({ subscription, update, sent });
  }

  #addresses(steps: Step[], { subscription, layers }: Feed): void {
    const current = layers.get();
    const replaced = subscription.superseded(current);
    const kept = this.#keptAddresses;
    const released = this.#withheld;
    subscription.sendAgain(released);
    this.#withheld = NONE;
    this.#keptAddresses = undefined;
    const owed = subscription.advance(current)?.update;
    const update = owed && this.#withholding(owed);
    if (!update || !isWorthSending(subscription, update)) return;
    if (update.removed.length > 0) this.#outdated.forget(setOf(update.removed));
    const relisted = relistedAmong(replaced, current);
    const changing = [released, relisted, kept?.others ? [...kept.others.keys()] : NONE].filter((it) => it.length > 0);
    for (const batch of batchesOf(update)) {
      steps.push({ subscription, update: batch, sent: this.#expectOutdated(batch, changing) });
    }
    // What a client kept from an earlier stream may have served any service.
    const refresh = kept ? allRanges(current) : rangesAfter(replaced, update, current);
    if (!isEmpty(refresh)) steps.push({ subscription, update: refresh });
  }

  #expectOutdated(batch: Update, changing: readonly (readonly string[])[]): Step["sent"] {
    if (changing.length === 0 && this.#outdated.isEmpty) return undefined;
    const sets = [...changing.map((names) => setOf(names)), ...this.#outdated.sets];
    return this.#outdated.expect(sets.map((names) => common(names, namesOf(withoutRemoved(batch)))));
  }

  #withholding(owed: Update): Update {
    const lacked = this.#lacked.isEmpty ? NONE : listedBy(owed).filter((policy) => this.#lacked.has(policy));
    if (lacked.length === 0) return owed;
    const { withheld, rest } = splitBy(owed, lacked);
    this.#withheld = withheld;
    return rest;
  }

  /** The client's copy of a withheld or outdated workload may rely on any of these. */
  #trailingPolicies(steps: Step[], subscription: Subscription, layers: Layers): void {
    if (this.#deferred.size === 0 || this.#withheld.length > 0 || !this.#outdated.isEmpty) return;
    const update = lookUp(layers, this.#deferred);
    this.#deferred.clear();
    this.#lacked.forget(new Set(update.removed));
    steps.push({ subscription, update });
  }
}

/** ztunnel finds a service by a CIDR block as it was when last sent, without the endpoints of that response or since. */
function rangesOf(layers: Layers, changed: readonly Ranged[]): Update {
  const names = new Set<string>();
  for (const { ranges } of changed) ranges?.forEach((name) => names.add(name));
  return { resources: lookUp(layers, names).resources, removed: [] };
}

const allRanges = shared((layers: Layers) => rangesOf(layers, allResources(layers)));

const rangesAfter = shared((replaced: readonly Resource[], { resources }: Update, layers: Layers) =>
  rangesOf(layers, [...replaced, ...resources]),
);

/** ztunnel waits for a first response of each type, even an empty one. */
const isWorthSending = ({ nonce }: Subscription, update: Update) => nonce === "" || !isEmpty(update);
