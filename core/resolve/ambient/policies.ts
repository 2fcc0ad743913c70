import type { Workload } from "../../model/workload.ts";
import type { Mesh } from "../mesh.ts";

/** The names of the Authorization resources that a workload lists, sorted. */
export const policiesOf = (_mesh: Mesh, _workload: Workload): string[] => [];
