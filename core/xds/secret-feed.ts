import type { Proxy } from "../model/proxy.ts";
import { findResource, type Layers } from "../model/resource.ts";
import type { Account } from "../model/secret.ts";
import { secretLayers } from "../render/envoy/secrets.ts";
import type { Mesh } from "../resolve/mesh.ts";
import { ownKey } from "../resolve/secret-access.ts";
import { NamedLayers } from "./named-layers.ts";
import type { SecretReviews } from "./secret-reviews.ts";
import type { Subscription } from "./subscription.ts";

const MAX_REPORTED = 10;
const MAX_NAME_LENGTH = 300;

/** The secrets that one stream asks for and may read. */
export class SecretFeed extends NamedLayers {
  readonly #reviews: SecretReviews;
  readonly #subscription: Subscription;
  readonly #wake: () => void;
  /** Absent if there is no one to review, or no one to ask. */
  readonly #account: Account | undefined;
  #withheld: { readonly layers?: Layers; readonly names?: ReadonlySet<string> } = {};
  #examined: object | undefined;
  #release: (() => void) | undefined;

  constructor(mesh: Mesh, reviews: SecretReviews, proxy: Proxy, subscription: Subscription, wake: () => void) {
    super(mesh, subscription, (names = []) => secretLayers(mesh, proxy, names, reviews.hasReviewer), wake);
    this.#reviews = reviews;
    this.#subscription = subscription;
    this.#wake = () => wake();
    this.#account = reviews.hasReviewer ? proxy.identity : undefined;
  }

  /** Told that a secret is missing, Envoy would open a listener without it, so nothing is said before the verdict. */
  isPending(): boolean {
    const account = this.#account;
    if (!account) return false;
    if (!this.#release && this.#examined !== this.#subscription.asked) {
      this.#examined = this.#subscription.asked;
      const wantsKey = this.#subscription.names.some((name) => ownKey(name, account.namespace));
      if (wantsKey) this.#release = this.#reviews.need(account, this.#wake);
    }
    return this.#release !== undefined && !this.#reviews.isAnswered(account);
  }

  /** For a log: the first few names that have come to go unanswered since the last call. */
  newlyWithheld(): string[] {
    if (this.isPending()) return [];
    const [layers, before] = [this.get(), this.#withheld];
    if (layers === before.layers) return [];
    const names = this.#subscription.names.filter((name) => !findResource(layers, name));
    this.#withheld = { layers, names: new Set(names) };
    const fresh = names.filter((name) => !before.names?.has(name));
    this.#reviews.withheld += fresh.length;
    return fresh.slice(0, MAX_REPORTED).map((name) => name.slice(0, MAX_NAME_LENGTH));
  }

  override stop(): void {
    super.stop();
    this.#release?.();
  }
}
