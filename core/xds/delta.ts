import { findResource, type Layers } from "../model/resource.ts";
import type { Request } from "./requests.ts";
import type { Update } from "./responses.ts";
import { Subscription, WILDCARD } from "./subscription.ts";
import { isWildcardType } from "./types.ts";

export class DeltaSubscription extends Subscription {
  #started = false;
  /** The versions that a reconnecting client already has. Dropped with the first response. */
  #held: Map<string, string> | undefined;

  /** A delta client states each change once, so it counts whatever the nonce, and on a NACK too. */
  receive({ subscribe, unsubscribe, held }: Request): boolean {
    const first = !this.#started;
    if (!first && subscribe.length + unsubscribe.length === 0) return false;
    this.#started = true;
    const mayBeWildcard = isWildcardType(this.type);
    const named = (names: string[]) => (mayBeWildcard ? names.filter((name) => name !== WILDCARD) : names);
    if (mayBeWildcard) {
      const starts = subscribe.includes(WILDCARD) || (first && subscribe.length === 0);
      this.wildcard = (this.wildcard || starts) && !unsubscribe.includes(WILDCARD);
      this.mustAnswer ||= starts && this.wildcard;
    }

    let added = named(subscribe);
    if (first) {
      this.#held = held;
      this.mustAnswer = true;
      if (held && !this.wildcard) added = [...added, ...held.keys()];
    } else {
      // The client may have dropped what it names again, and cannot tell if the wildcard covers what it gives up.
      this.sendAgain(added);
      if (this.wildcard) this.sendAgain(unsubscribe.filter((name) => this.subscribed.names.has(name)));
    }
    this.changeNames(added, named(unsubscribe));
    return true;
  }

  protected override lacking(owed: Update, layers: Layers): Update {
    const held = this.#held;
    if (!held) return owed;
    this.#held = undefined;
    let kept = 0;
    const resources = owed.resources.filter(({ name, version }) => {
      const has = held.get(name);
      if (has !== undefined) kept++;
      return has !== version || this.isOwedAgain(name);
    });
    const gone = kept === held.size ? [] : [...held.keys()].filter((it) => this.wants(it) && !findResource(layers, it));
    return { resources, removed: [...new Set([...owed.removed, ...gone])] };
  }

  protected respond(lacking: Update): Update | undefined {
    if (this.type !== "extensions") return lacking;
    // A listener that is draining still runs its extensions, and would fail requests without them.
    return lacking.resources.length > 0 ? { ...lacking, removed: [] } : undefined;
  }
}
