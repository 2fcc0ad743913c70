import type { Role } from "../model/proxy.ts";
import type { Layers, Snapshot } from "../model/resource.ts";
import type { Mesh } from "../resolve/mesh.ts";
import type { View } from "../resolve/view.ts";
import { extensionLayers } from "./envoy/extensions/layers.ts";
import { GATEWAY } from "./envoy/gateway/index.ts";
import { patched } from "./envoy/patches/index.ts";
import { SIDECAR } from "./envoy/sidecar.ts";
import { nameLayers } from "./name-table.ts";
import { traced } from "./envoy/telemetry/traced.ts";
import { WAYPOINT } from "./envoy/waypoint/index.ts";
import { grpcLayers } from "./grpc/index.ts";
import { NO_LAYERS, type Renderer } from "./renderer.ts";

const RENDERERS: Readonly<Record<Exclude<Role, "grpc" | "ztunnel">, Renderer>> = {
  sidecar: SIDECAR,
  router: GATEWAY,
  waypoint: WAYPOINT,
};

export type ViewType = keyof Snapshot;

/** As a renderer makes them, before any patch. `names` may narrow them to those that one client asks for. */
export function rendered(mesh: Mesh, view: View, type: ViewType, names?: readonly string[]): Layers {
  const { role } = view;
  if (role === "ztunnel") return NO_LAYERS;
  if (type === "names") return nameLayers(mesh, view);
  if (role === "grpc") return type === "extensions" ? NO_LAYERS : grpcLayers(mesh, view, type, names);
  if (type === "extensions") return extensionLayers(mesh, view);
  const layers = RENDERERS[role][type](mesh, view, names);
  return type === "listeners" ? traced(mesh, view, layers) : layers;
}

/** What every proxy with this view is sent of one type. */
export const layersOf = (mesh: Mesh, view: View, type: ViewType, names?: readonly string[]): Layers =>
  view.role === "grpc"
    ? rendered(mesh, view, type, names)
    : patched(mesh, view, type, (own) => rendered(mesh, view, own));
