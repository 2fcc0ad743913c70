import type { Watch } from "../graph/cell.ts";
import type { Layers } from "../model/resource.ts";
import type { Mesh } from "../resolve/mesh.ts";
import type { Subscription } from "./subscription.ts";

/** Layers for a type whose names cannot be listed in advance, so that only those asked for are rendered. */
export class NamedLayers {
  readonly #subscription: Subscription;
  readonly #start: (names: readonly string[] | undefined) => Watch<Layers>;
  #asked: object | undefined;
  #watch: Watch<Layers> | undefined;

  /** `render` is given no names for a wildcard subscription. */
  constructor(
    mesh: Mesh,
    subscription: Subscription,
    render: (names: readonly string[] | undefined) => Layers,
    wake: () => void,
  ) {
    this.#subscription = subscription;
    this.#start = (names) => mesh.watch(() => render(names), wake);
  }

  get(): Layers {
    const asked = this.#subscription.asked;
    if (this.#watch && asked === this.#asked) return this.#watch.get();
    const before = this.#watch;
    this.#asked = asked;
    this.#watch = this.#start(asked && this.#subscription.names);
    try {
      return this.#watch.get();
    } finally {
      // Only now, so that what both read is not computed again.
      before?.stop();
    }
  }

  stop(): void {
    this.#watch?.stop();
  }
}
