import type { Layers } from "../../model/resource.ts";
import type { Mesh } from "../../resolve/mesh.ts";
import { NO_LAYERS } from "../renderer.ts";

export const authorizationLayers = (_mesh: Mesh): Layers => NO_LAYERS;
