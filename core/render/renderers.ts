import type { Role } from "../model/proxy.ts";
import type { Layers, Snapshot } from "../model/resource.ts";
import type { Mesh } from "../resolve/mesh.ts";
import type { View } from "../resolve/view.ts";
import { extensionLayers } from "./envoy/extensions/layers.ts";
import { GATEWAY } from "./envoy/gateway/index.ts";
import { patched } from "./envoy/patches/index.ts";
import { SIDECAR } from "./envoy/sidecar.ts";
import { nameLayers } from "./name-table.ts";
import type { Renderer } from "./renderer.ts";

const RENDERERS: Readonly<Record<Role, Renderer>> = { sidecar: SIDECAR, router: GATEWAY, grpc: SIDECAR };

export type ViewType = keyof Snapshot;

function rendered(mesh: Mesh, view: View, type: ViewType): Layers {
  if (type === "names") return nameLayers(mesh, view);
  return type === "extensions" ? extensionLayers(mesh, view) : RENDERERS[view.role][type](mesh, view);
}

/** What every proxy with this view is sent of one type. */
export const layersOf = (mesh: Mesh, view: View, type: ViewType): Layers =>
  patched(mesh, view, type, (own) => rendered(mesh, view, own));
