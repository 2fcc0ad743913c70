import { type Account, accountId } from "../model/secret.ts";
import type { Mesh } from "../resolve/mesh.ts";

/**
 * Finds out whether an account may list the Secrets of its namespace, and goes on doing so until the function that it
 * returns is called. It is called from inside a stream, so it must answer later, and must answer even if it fails.
 */
export type SecretReviewer = (account: Account, answer: (allowed: boolean) => void) => () => void;

interface Review {
  readonly stop: () => void;
  readonly wakes: Set<() => void>;
}

/** A cluster's verdicts are an input of the core: it says whose it needs, and an adapter hands them in. */
export class SecretReviews {
  /** How often a secret that a proxy asked for has come to be missing, unusable or forbidden. */
  withheld = 0;
  readonly #mesh: Mesh;
  readonly #running = new Map<string, Review>();
  #reviewer: SecretReviewer | undefined;

  constructor(mesh: Mesh) {
    this.#mesh = mesh;
  }

  /** Call it before any stream opens. Until then there is no cluster to ask, and the mesh's own resources decide. */
  answerWith(reviewer: SecretReviewer): void {
    this.#reviewer = reviewer;
  }

  get hasReviewer(): boolean {
    return this.#reviewer !== undefined;
  }

  isAnswered(account: Account): boolean {
    return this.#mesh.secretReviews.get(accountId(account)) !== undefined;
  }

  /** Streams of one account share a review. `wake` is called at each answer, until the returned function is. */
  need(account: Account, wake: () => void): () => void {
    const id = accountId(account);
    const { stop, wakes } = this.#running.get(id) ?? this.#start(id, account);
    wakes.add(wake);
    return () => {
      if (!wakes.delete(wake) || wakes.size > 0) return;
      this.#running.delete(id);
      this.#mesh.secretReviews.set(id, undefined);
      stop();
    };
  }

  #start(id: string, account: Account): Review {
    const wakes = new Set<() => void>();
    const stop = this.#reviewer!(account, (allowed) => {
      if (wakes.size > 0 && this.#mesh.secretReviews.set(id, { id, allowed })) for (const wake of wakes) wake();
    });
    this.#running.set(id, { stop, wakes });
    return { stop, wakes };
  }
}
