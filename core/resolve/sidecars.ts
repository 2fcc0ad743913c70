import { canonicalIp } from "../base/ip.ts";
import { sortedSet } from "../base/order.ts";
import type { Sidecar, UnknownTraffic } from "../model/sidecar.ts";
import { authorizationFor } from "./authorization.ts";
import type { Policies } from "./entrances.ts";
import { endsTunnels } from "./hbone.ts";
import { receivingPorts } from "./inbound-ports.ts";
import type { InboundPort } from "./inbound.ts";
import { asDefault, selecting } from "./indexes.ts";
import { jwtPoliciesFor } from "./jwt.ts";
import { canBind } from "./listeners.ts";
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
  /** Where it serves its workload as an HTTP proxy. */
  readonly httpProxyPort: number | undefined;
  /** If it ends HBONE: its own addresses, which are all that a tunnel may ask for. Its replicas then share no view. */
  readonly tunnelledAddresses: readonly string[] | undefined;
}

/** Exactly one applies: one that selects the workload, else its namespace's default, else the root's. */
export function sidecarFor(mesh: Mesh, { namespace, labels, proxy }: Placed): Sidecar | undefined {
  if (proxy.role === "router" || proxy.role === "waypoint") return undefined;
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

function httpProxyPortOf(mesh: Mesh, { proxy }: Placed, ports: readonly InboundPort[]): number | undefined {
  const asked = /^\d{1,5}$/.exec(proxy.metadata?.["HTTP_PROXY_PORT"] ?? "");
  const port = asked ? Number(asked[0]) : meshConfig(mesh).httpProxyPort;
  if (!port || port > 65_535 || ports.some((it) => it.port === port && it.ingress?.binds)) return undefined;
  return canBind(mesh, proxy.listeners, port) ? port : undefined;
}

export function sidecarView(mesh: Mesh, placed: Placed): SidecarView {
  const sidecar = sidecarFor(mesh, placed);
  const { role } = placed.proxy;
  const ports = role === "waypoint" ? [] : receivingPorts(mesh, placed, sidecar);
  const tunnelled = role === "sidecar" && endsTunnels(mesh, placed.proxy);
  return {
    httpProxyPort: httpProxyPortOf(mesh, placed, ports),
    tunnelledAddresses: tunnelled
      ? sortedSet([...placed.addresses, ...placed.proxy.addresses].filter(canonicalIp))
      : undefined,
    unknownTraffic: sidecar?.unknownTraffic ?? meshConfig(mesh).unknownTraffic,
    inbound: {
      ports,
      peers: peerModesOf(mesh, placed.namespace, placed.labels),
      policies: { authorization: authorizationFor(mesh, placed), jwt: jwtPoliciesFor(mesh, placed) },
    },
  };
}
