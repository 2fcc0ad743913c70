import { Trie } from "./base/trie.ts";
import type { Status } from "./cluster/status.ts";
import { type Origin, refKey, type ResourceRef } from "./model/origin.ts";
import { gatewayApiStatuses } from "./resolve/gateway-api/status.ts";
import { ingressStatuses } from "./resolve/ingress-status.ts";
import type { Mesh } from "./resolve/mesh.ts";

type Statuses = Trie<{ readonly origin: Origin; readonly status: Status }>;

const statusesOf = (mesh: Mesh): Statuses[] => [...gatewayApiStatuses(mesh), ingressStatuses(mesh)];

/** The status that Gateway API resources and Ingresses should have, at a cost that follows each change. */
export interface StatusWatch {
  /** Undefined for a resource that is not the mesh's to speak of. */
  get(ref: ResourceRef): Status | undefined;
  /** The resources whose status is new since the last call. */
  changes(): ResourceRef[];
  stop(): void;
}

/** After each read, `wake` is called once when some status may have changed. It must not call into the core. */
export function watchStatuses(mesh: Mesh, wake: () => void): StatusWatch {
  const watch = mesh.watch(() => statusesOf(mesh), wake);
  let seen: readonly Statuses[] = [];
  return {
    get: (ref) => watch.get().flatMap((statuses) => statuses.get(refKey(ref)) ?? [])[0]?.status,
    changes() {
      const refs: ResourceRef[] = [];
      const before = seen;
      seen = watch.get();
      seen.forEach((statuses, index) =>
        statuses.changesSince(before[index] ?? Trie.EMPTY, (_, entry) => entry && refs.push(entry.origin)),
      );
      return refs;
    },
    stop: () => watch.stop(),
  };
}
