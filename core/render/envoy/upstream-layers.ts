import { derive } from "../../graph/graph.ts";
import type { Layers, Resource } from "../../model/resource.ts";
import type { Scope } from "../../resolve/caller.ts";
import type { Dialect } from "../../resolve/dialect.ts";
import type { Mesh } from "../../resolve/mesh.ts";
import type { Upstream } from "../../resolve/upstreams.ts";
import type { View } from "../../resolve/view.ts";
import { layerOf, perHost } from "../layers.ts";
import { outboundCluster } from "./clusters.ts";
import { assignmentOf, endpointsResource } from "./endpoints.ts";

type Part = "clusters" | "endpoints";

function ofUpstreams(mesh: Mesh, part: Part, upstreams: readonly Upstream[], dialect: Dialect): Resource[] {
  return upstreams.flatMap((upstream) => {
    const cluster = outboundCluster(mesh, upstream, dialect);
    if (part === "clusters" || !cluster) return cluster ?? [];
    if (cluster.needs.length === 0) return [];
    return endpointsResource(mesh, assignmentOf(upstream, dialect.ipv6), cluster.version);
  });
}

const outboundUpstreams = perHost<readonly [Part, Dialect]>((mesh, { upstreams }, [part, dialect]) =>
  ofUpstreams(mesh, part, upstreams, dialect),
);

/** A provider goes above the scope's own layers, which may hide its service. */
const stack = derive(
  (mesh: Mesh, part: Part, scope: Scope, dialect: Dialect, providers: readonly Upstream[]) => [
    layerOf(ofUpstreams(mesh, part, providers, dialect)),
    ...outboundUpstreams(mesh, scope, [part, dialect]),
  ],
);

/** The outbound clusters of a sidecar or a gateway, or their endpoints. */
export const upstreamLayers = (mesh: Mesh, part: Part, { scope, dialect, providers }: View): Layers =>
  stack(mesh, part, scope, dialect, providers);
