import type { ControlPlane, Explainer, Explanation, MeshRequest } from "../../../core/index.ts";

const REQUESTS_PER_SHIFT = 50;

/**
 * Holds only what its latest requests have rendered, where a plain explainer would come to hold every proxy's
 * configuration. Two work in overlapping shifts, so that what all requests share is never let go between them.
 */
export class ForgetfulExplainer implements Explainer {
  readonly plane: ControlPlane;
  /** How many it has explained. */
  requests = 0;
  #current: Explainer;
  #previous: Explainer | undefined;

  constructor(plane: ControlPlane) {
    this.plane = plane;
    this.#current = plane.explainer();
  }

  explain(request: MeshRequest): Explanation {
    if (++this.requests % REQUESTS_PER_SHIFT === 0) {
      this.#previous?.close();
      [this.#previous, this.#current] = [this.#current, this.plane.explainer()];
    }
    return this.#current.explain(request);
  }

  close(): void {
    this.#previous?.close();
    this.#current.close();
  }
}
