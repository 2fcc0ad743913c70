import type { Finding } from "./origin.ts";

/** What a manifest says that only `check` cares for. Most have none. */
export interface Notes {
  /** The codes that its annotation suppresses. */
  readonly suppressed?: readonly string[];
  readonly remarks?: readonly Finding[];
  /** Its pod opts out of injection, or is written with a proxy of its own. */
  readonly declinesInjection?: true;
  /** The field of an `image: auto`, which only the injector fills in. */
  readonly autoImage?: string;
  /** It is another project's, whose operator may make Services and pods from it, as for a HelmRelease. */
  readonly operated?: true;
}

/** istioctl's annotation, so that what a mesh already suppresses stays so. */
export const SUPPRESS = "galley.istio.io/analyze-suppress";
