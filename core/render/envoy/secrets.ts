import type { Identity } from "../../identity/spiffe.ts";
import type { Proxy } from "../../model/proxy.ts";
import type { Layers } from "../../model/resource.ts";
import type { Mesh } from "../../resolve/mesh.ts";
import { NO_LAYERS } from "../renderer.ts";

export const secretLayers = (_mesh: Mesh, _proxy: Proxy, _proved: readonly Identity[]): Layers => NO_LAYERS;
