import { derive } from "../../graph/graph.ts";
import type { Namespace, Workload } from "../../model/workload.ts";
import { hasWaypointGateway } from "../gateway-api/controllers.ts";
import { type Mesh, meshConfig } from "../mesh.ts";

export const DATAPLANE_MODE = "istio.io/dataplane-mode";

const SIGN = [""];

/** Only the first and the last row to show it change the keys of this index, so the pods between cost nothing. */
const showsAmbient = (row: Namespace | Workload): readonly string[] =>
  row.labels[DATAPLANE_MODE] === "ambient" || ("tunnel" in row && row.tunnel) ? SIGN : [];

const isInUse = derive(
  (mesh: Mesh): boolean =>
    meshConfig(mesh).proxyDefaults.hbone === true ||
    mesh.namespaces.by(showsAmbient).keys().size > 0 ||
    hasWaypointGateway(mesh) ||
    mesh.workloads.by(showsAmbient).keys().size > 0,
);

/** Whether the mesh has ambient mode: as its settings say, or else once its resources show that mode in use. */
export const isAmbient = (mesh: Mesh): boolean => mesh.settings.ambient ?? isInUse(mesh);
