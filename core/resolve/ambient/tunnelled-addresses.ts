import type { Workload } from "../../model/workload.ts";
import type { Mesh } from "../mesh.ts";
import { isAmbient } from "./mode.ts";
import { tunnelOf } from "./tunnel.ts";

const atOwnAddress = ({ hostNetwork, addresses }: Workload) => (hostNetwork ? [] : [...addresses]);

/** A ServiceEntry or a slice may list the address of a workload of any namespace, and say nothing else of it. */
export const isTunnelledAt = (mesh: Mesh, address: string): boolean =>
  isAmbient(mesh) &&
  mesh.workloads
    .by(atOwnAddress)
    .get(address)
    .some((workload) => tunnelOf(mesh, workload));
