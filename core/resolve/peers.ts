import type { Labels } from "../base/labels.ts";
import { sortedSet } from "../base/order.ts";
import { derive } from "../graph/graph.ts";
import type { PeerAuthentication, PeerMode, PortMode } from "../model/peer-authentication.ts";
import type { Workload } from "../model/workload.ts";
import { hasSidecar } from "./ambient/tunnel.ts";
import { asDefault, selecting } from "./indexes.ts";
import { type Mesh, meshConfig } from "./mesh.ts";

/** What one workload accepts. */
export interface PeerModes {
  readonly mode: PeerMode;
  readonly ports: readonly PortMode[];
}

export const trustDomains = derive((mesh: Mesh): string[] => {
  const { trustDomain, trustDomainAliases } = meshConfig(mesh);
  return [trustDomain, ...sortedSet(trustDomainAliases).filter((alias) => alias !== trustDomain)];
});

export const namespaceMode = derive((mesh: Mesh, namespace: string): PeerMode => {
  const modeOf = (name: string) => mesh.peerAuthentications.by(asDefault).get(name)[0]?.mode;
  return modeOf(namespace) ?? modeOf(meshConfig(mesh).rootNamespace) ?? "permissive";
});

/** As in istiod, a selector in the root namespace selects nothing, even there. */
export const canSelectIn = (mesh: Mesh, namespace: string): boolean => namespace !== meshConfig(mesh).rootNamespace;

export const ownPeerPolicy = (mesh: Mesh, namespace: string, labels: Labels): PeerAuthentication | undefined =>
  canSelectIn(mesh, namespace) ? selecting(mesh.peerAuthentications, namespace, labels)[0] : undefined;

/** Port, then workload, then namespace, then mesh. The oldest wins at each level, and what it leaves unset is inherited. */
export function peerModesOf(mesh: Mesh, namespace: string, labels: Labels): PeerModes {
  const own = ownPeerPolicy(mesh, namespace, labels);
  return { mode: own?.mode ?? namespaceMode(mesh, namespace), ports: own?.ports ?? [] };
}

export const modeAt = ({ mode, ports }: PeerModes, port: number): PeerMode =>
  ports.find((own) => own.port === port)?.mode ?? mode;

/** Whether a caller can reach this port of `workload` over the mesh's mutual TLS. */
export function acceptsMeshTls(mesh: Mesh, workload: Workload, port: number): boolean {
  return (
    hasSidecar(mesh, workload) &&
    modeAt(peerModesOf(mesh, workload.origin.namespace, workload.labels), port) !== "disable"
  );
}
