import { selects } from "../base/labels.ts";
import type { EntryLimit } from "../model/mesh/upstreams.ts";
import type { Service } from "../model/service.ts";
import { type Mesh, meshConfig } from "./mesh.ts";
import { namespaceOf } from "./topology.ts";

/** How far MeshConfig's `serviceEntryVisibility` lets a service be seen. */
export function entryReach(mesh: Mesh, { registry, origin }: Service): EntryLimit["reach"] {
  if (registry !== "entry") return "mesh";
  const labels = () => namespaceOf(mesh, origin)?.labels ?? { "kubernetes.io/metadata.name": origin.namespace };
  const limit = meshConfig(mesh).entryLimits.find(({ selectors }) => selectors.every((it) => selects(it, labels())));
  return limit?.reach ?? "mesh";
}
