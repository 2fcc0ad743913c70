import type { Layers } from "../../../model/resource.ts";
import type { Mesh } from "../../../resolve/mesh.ts";
import type { View } from "../../../resolve/view.ts";
import { NO_LAYERS } from "../../renderer.ts";

export const extensionLayers = (_mesh: Mesh, _view: View): Layers => NO_LAYERS;
