import type { Layers } from "../../model/resource.ts";
import type { Mesh } from "../../resolve/mesh.ts";
import { NO_LAYERS } from "../renderer.ts";

export const addressLayers = (_mesh: Mesh, _type: "addresses" | "workloads"): Layers => NO_LAYERS;
