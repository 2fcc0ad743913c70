import { Trie } from "./base/trie.ts";
import type { Status } from "./cluster/status.ts";
import { type Origin, refKey, type ResourceRef } from "./model/origin.ts";
import { gatewayApiStatuses } from "./resolve/gateway-api/status.ts";
import { ingressStatuses } from "./resolve/ingress-status.ts";
import type { Mesh } from "./resolve/mesh.ts";
import { ambientStatuses, blankStatus } from "./resolve/waypoints/binding-status.ts";

type Statuses = Trie<{ readonly origin: Origin; readonly status: Status }>;

const statusesOf = (mesh: Mesh): Statuses[] => [
  ...gatewayApiStatuses(mesh),
  ingressStatuses(mesh),
  ...ambientStatuses(mesh),
];

/** The status that resources should have, at a cost that follows each change. */
export interface StatusWatch {
  /** Undefined for a resource that is not the mesh's to speak of. */
  get(ref: ResourceRef): Status | undefined;
  /** The resources whose status is new, or gone, since the last call. */
  changes(): ResourceRef[];
  stop(): void;
}

/** After each read, `wake` is called once when some status may have changed. It must not call into the core. */
export function watchStatuses(mesh: Mesh, wake: () => void): StatusWatch {
  const watch = mesh.watch(() => statusesOf(mesh), wake);
  let seen: readonly Statuses[] = [];
  return {
    get: (ref) =>
      watch.get().flatMap((statuses) => statuses.get(refKey(ref)) ?? [])[0]?.status ?? blankStatus(mesh, ref.kind),
    changes() {
      const refs: ResourceRef[] = [];
      const before = seen;
      seen = watch.get();
      seen.forEach((statuses, index) => {
        const old: Statuses = before[index] ?? Trie.EMPTY;
        statuses.changesSince(old, (key, entry) => refs.push((entry ?? old.get(key)!).origin));
      });
      return refs;
    },
    stop: () => watch.stop(),
  };
}
