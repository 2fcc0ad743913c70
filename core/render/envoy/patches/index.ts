import type { Layers, Snapshot } from "../../../model/resource.ts";
import type { Mesh } from "../../../resolve/mesh.ts";
import type { View } from "../../../resolve/view.ts";

type Type = keyof Snapshot;

export const patched = (_mesh: Mesh, _view: View, type: Type, unpatched: (type: Type) => Layers): Layers =>
  unpatched(type);
