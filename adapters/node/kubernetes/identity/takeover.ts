import { Authority, bundleOf } from "../../../api/authority.ts";
import { systemClock } from "../../../api/clock.ts";
import { StateError, StateUnreachable } from "../../../api/state-error.ts";
import { formatState, newState, parseState, type State } from "../../../api/state.ts";
import { reasonOf } from "../../failure.ts";
import type { PluggedCa } from "../../identity/home.ts";
import { nodeSignatures } from "../../identity/signatures.ts";
import { CONFIG_MAPS, hasStatus, pathOf } from "../client.ts";
import type { Cluster } from "../cluster.ts";
import { readIstioRoot, renewed } from "./istio-root.ts";
import { ROOTS } from "./publisher.ts";
import type { NamedSecret, Texts } from "./secret.ts";
import { secretStorage } from "./storage.ts";

export interface Takeover {
  readonly cluster: Cluster;
  readonly stateSecret: NamedSecret;
  readonly istioSecret: NamedSecret;
  readonly plugged: PluggedCa | undefined;
  /** How long, in seconds, a certificate that istiod issued may last. */
  readonly longestLifetime: number;
}

/** Makes the state follow on from whatever signed before. Of replicas that do so at once, one wins for all. */
export async function takeOver(takeover: Takeover): Promise<void> {
  const storage = secretStorage(takeover.stateSecret);
  for (;;) {
    const now = systemClock();
    // Roots are published only after the state is stored, so looking in this order never takes a replica for a stranger.
    const [isPublished, istios] = await Promise.all([
      hasPublishedRoots(takeover.cluster),
      takeover.istioSecret.reread(),
    ]);
    await takeover.stateSecret.reread();
    const stored = await storage.read();
    // A damaged state is reported here, before anything is built on it.
    if (stored) await Authority.open(storage, systemClock, nodeSignatures);
    const before = { now, isPublished, held: istios?.texts };
    const state = stored
      ? resumed(takeover, before, parseState(storage.name, stored.text))
      : await first(takeover, before);
    const text = formatState(state);
    if (text === stored?.text || (await storage.write(text, stored?.version))) return;
  }
}

interface Before {
  readonly now: number;
  readonly isPublished: boolean;
  readonly held: Texts | undefined;
}

async function first(takeover: Takeover, { now, isPublished, held }: Before): Promise<State> {
  const { cluster, istioSecret, plugged, longestLifetime } = takeover;
  const state = await newState(now);
  const ledger = { ...state.ledger, issuedUntil: now + longestLifetime };
  if (plugged) return { ...state, ledger, pluggedRoots: bundleOf((await plugged.issuer(now)).roots) };
  if (held) return { ...state, ledger: { ...ledger, signer: await readIstioRoot(istioSecret.name, held, now) } };
  if (!isPublished) return state;
  throw new StateError(
    `ConfigMap ${cluster.settings.namespace}/${ROOTS.name} shows a root whose key is in neither istio-ca-secret nor ` +
      "cacerts; restore that Secret, or delete the ConfigMap to give the mesh a new root",
  );
}

/** istiod may have been put back for a while, and renewed the root or issued certificates that the ledger lacks. */
function resumed({ longestLifetime }: Takeover, { now, held }: Before, state: State): State {
  let ledger = { ...state.ledger, signer: renewed(state.ledger.signer, held) };
  // A running Luff keeps this in the future by renewing its own certificate. Zero is a state that has yet to sign.
  if (ledger.issuedUntil > 0 && ledger.issuedUntil < now) {
    const until = now + longestLifetime;
    ledger = { ...ledger, issuedUntil: until, ...(ledger.phase === "publishing" && { until }) };
  }
  return { ...state, ledger };
}

function hasPublishedRoots({ client, settings: { namespace } }: Cluster): Promise<boolean> {
  return client.call(pathOf({ ...CONFIG_MAPS, namespace }, ROOTS.name)).then(
    () => true,
    (error: unknown) => {
      if (hasStatus(error, 404)) return false;
      throw new StateUnreachable(`cannot read ConfigMap ${namespace}/${ROOTS.name}: ${reasonOf(error)}`);
    },
  );
}
