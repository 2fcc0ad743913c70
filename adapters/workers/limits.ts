import type { KeySetLimits } from "../api/jwks/scheduler.ts";
import type { Limits } from "../api/resources/registry.ts";

/** What fits in an isolate of 128 MB beside a full budget of streams. docs/limits.md lists these. */
export const LIMITS: Limits = {
  requestBytes: 4 << 20,
  // A row of SQLite holds 2 MB.
  resourceBytes: 1 << 20,
  resources: 10_000,
  meshCharacters: 8 << 20,
  density: { fields: 450_000, fieldsPerDocument: 50_000, documents: 10_000, characters: 4 << 20 },
  census: { clusters: 2400, endpoints: 5500, routes: 1400 },
};

/** One xDS request. A delta client that reconnects names every resource that it holds, and a ztunnel holds every pod. */
export const XDS_REQUEST_BYTES = 4 << 20;

export const STREAMS_PER_OBJECT = 500;

/** For each mesh, beside its own object. */
export const MAX_FOLLOWERS = 31;

/** Of the last objects, one service account gets only a share, so that it cannot shut out the others. */
export const KEPT_OBJECTS = { count: 4, share: 0.1 };

export const KEY_SET_LIMITS: KeySetLimits = {
  // Cloudflare lets six connections wait for an answer, and queues the rest. A fetch that was queued behind issuers that
  // are down would spend its timeout there. One connection is left for the issuers of tokens.
  fetches: 5,
  // One call carries them all to a follower, and each object holds them twice.
  characters: 4 << 20,
  charactersPerNamespace: 1 << 20,
};
