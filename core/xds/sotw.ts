import { BinaryWriter, WireType } from "@bufbuild/protobuf/wire";
import { digest } from "../base/digest.ts";
import type { Layers, Resource } from "../model/resource.ts";
import { resource } from "../render/encoding.ts";
import type { Request } from "./requests.ts";
import type { Update } from "./responses.ts";
import { Subscription, WILDCARD } from "./subscription.ts";
import { isWildcardType } from "./types.ts";

/** An empty load assignment or route table. Each has its name in field 1. */
function placeholder(name: string): Resource {
  const bytes = new BinaryWriter().tag(1, WireType.LengthDelimited).string(name).finish();
  return resource(name, [{ digest: digest(bytes), bytes }]);
}

export class StateOfTheWorldSubscription extends Subscription {
  /** Until a client names something, naming nothing means everything. */
  #hasNamed = false;

  receive({ subscribe, nonce }: Request): boolean {
    const opening = nonce === "" || this.nonce === "";
    // The client has yet to see the last response, and will state its names again when it has.
    if (!opening && nonce !== this.nonce) return false;
    const wanted = new Set(subscribe);
    this.#hasNamed ||= wanted.size > 0;
    const wildcard = isWildcardType(this.type) && (wanted.delete(WILDCARD) || !this.#hasNamed);
    const { names } = this.subscribed;
    const added = [...wanted].filter((name) => !names.has(name));
    const widened = (opening || (wildcard && !this.wildcard)) && (wildcard || wanted.size > 0);
    this.wildcard = wildcard;
    this.changeNames(
      added,
      [...names].filter((name) => !wanted.has(name)),
    );
    if (widened) this.mustAnswer = true;
    else this.sendAgain(added);
    return widened || added.length > 0;
  }

  protected respond(lacking: Update, layers: Layers): Update | undefined {
    if (isWildcardType(this.type)) return { resources: this.everything(layers).resources, removed: [] };
    // A secret that is withheld must stay missing: Envoy refuses an empty one.
    if (this.type === "secrets" || this.type === "extensions")
      return lacking.resources.length > 0 ? { ...lacking, removed: [] } : undefined;
    // There is no way to say that a name is gone, and whatever asked for it would wait for ever without an answer.
    const unknown = lacking.removed.filter((name) => this.mustAnswer || this.isOwedAgain(name));
    const resources = [...lacking.resources, ...unknown.map(placeholder)];
    return resources.length > 0 ? { resources, removed: [] } : undefined;
  }
}
