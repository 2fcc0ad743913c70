import type { Sidecar, UnknownTraffic } from "../model/sidecar.ts";
import { authorizationFor } from "./authorization.ts";
import { Caller } from "./caller.ts";
import type { Policies } from "./entrances.ts";
import { type InboundPort, inboundPorts } from "./inbound.ts";
import { asDefault, selecting } from "./indexes.ts";
import { jwtPoliciesFor } from "./jwt.ts";
import { type Mesh, meshConfig } from "./mesh.ts";
import { type PeerModes, peerModesOf } from "./peers.ts";
import type { Placed } from "./placement.ts";

/** What a workload serves, and whom it lets in. */
export interface Inbound {
  readonly ports: readonly InboundPort[];
  readonly peers: PeerModes;
  readonly policies: Policies;
}

/** The part of a view that a Sidecar resource bears on. */
export interface SidecarView {
  readonly unknownTraffic: UnknownTraffic;
  readonly inbound: Inbound;
}

/** Exactly one applies: one that selects the workload, else its namespace's default, else the root's. */
export function sidecarFor(mesh: Mesh, { namespace, labels, proxy }: Placed): Sidecar | undefined {
  if (proxy.role === "router") return undefined;
  const defaults = mesh.sidecars.by(asDefault);
  return (
    selecting(mesh.sidecars, namespace, labels)[0] ??
    defaults.get(namespace)[0] ??
    defaults.get(meshConfig(mesh).rootNamespace)[0]
  );
}

export function narrowsEgress({ egress }: Sidecar): boolean {
  const [only] = egress;
  if (!only) return false;
  const everything = only.hosts.some(({ namespace, host }) => namespace === "*" && host === "*");
  const plain = egress.length === 1 && !only.port && !only.bind && only.captured;
  return !(plain && everything && only.hosts.every((entry) => !entry.exclude));
}

export function sidecarView(mesh: Mesh, placed: Placed): SidecarView {
  const { namespace, cluster } = placed;
  const sidecar = sidecarFor(mesh, placed);
  // Rules that select callers govern what they send, not what they receive.
  const receiver = new Caller(mesh, { namespace, selectors: [], cluster });
  return {
    unknownTraffic: sidecar?.unknownTraffic ?? meshConfig(mesh).unknownTraffic,
    inbound: {
      ports: inboundPorts(mesh, placed, receiver, sidecar?.inboundConnectionPool),
      peers: peerModesOf(mesh, namespace, placed.labels),
      policies: { authorization: authorizationFor(mesh, placed), jwt: jwtPoliciesFor(mesh, placed) },
    },
  };
}
