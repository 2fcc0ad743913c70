/** One resource of a view. A request touches a few clusters, and rendering or patching all of a large mesh's is slow. */
import { findResource, type Resource } from "../model/resource.ts";
import type { Mesh } from "../resolve/mesh.ts";
import type { View } from "../resolve/view.ts";
import { patchingOf } from "./envoy/patches/index.ts";
import { localClusters } from "./envoy/sidecar.ts";
import { upstreamNamed } from "./envoy/upstream-layers.ts";
import { layersOf, rendered, type ViewType } from "./renderers.ts";

/** Undefined says nothing: the resource may still be in some layer. */
function shortcut(mesh: Mesh, view: View, type: ViewType, name: string): Resource | undefined {
  const isSidecar = view.role === "sidecar";
  if ((type !== "clusters" && type !== "endpoints") || !(isSidecar || view.role === "router")) return undefined;
  const local = type === "clusters" && isSidecar ? findResource(localClusters(mesh, view), name) : undefined;
  return local ?? upstreamNamed(mesh, type, view, name);
}

/** What `layersOf` has under a name. */
export function resourceNamed(mesh: Mesh, view: View, type: ViewType, name: string): Resource | undefined {
  if (view.role === "grpc") return findResource(layersOf(mesh, view, type, [name]), name);
  const patching = patchingOf(mesh, view, type);
  const generated = shortcut(mesh, view, type, name) ?? findResource(rendered(mesh, view, type, [name]), name);
  const patched = generated && patching ? patching.transform(generated) : generated;
  if (patched || !patching?.additions.length) return patched ?? undefined;
  // Whether an addition is let in depends on all the rest.
  return findResource(layersOf(mesh, view, type), name);
}
