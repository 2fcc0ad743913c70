import type { Layers } from "../model/resource.ts";
import type { Mesh } from "../resolve/mesh.ts";
import type { View } from "../resolve/view.ts";

/** What one role of proxy is sent, by type. Each part is keyed by no more of the view than it needs. It may keep to `names`. */
export type Renderer = Readonly<
  Record<
    "clusters" | "endpoints" | "listeners" | "routes",
    (mesh: Mesh, view: View, names?: readonly string[]) => Layers
  >
>;

/** A stream compares layers by identity first. */
export const NO_LAYERS: Layers = [];
