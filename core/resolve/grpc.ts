import { isWildcard } from "../base/hosts.ts";
import { derive } from "../graph/graph.ts";
import type { Condition } from "../model/authorization.ts";
import { Caller, type Scope } from "./caller.ts";
import { atHost } from "./indexes.ts";
import type { Mesh } from "./mesh.ts";
import { modeAt, type PeerModes } from "./peers.ts";
import type { Placed } from "./placement.ts";
import { rulesFor } from "./rules.ts";
import { addressesFor, concreteHost, dialledPorts, ownerOf } from "./services.ts";
import { serviceSites, type Site } from "./sites.ts";
import { type Target, type Upstream, upstreamsOf } from "./upstreams.ts";

/** What only an application without a proxy has. */
export interface GrpcView {
  /** It says that its callers use mutual TLS. */
  readonly expectsMeshTls: boolean;
}

export const grpcFor = ({ labels }: Placed): GrpcView => ({
  expectsMeshTls: labels["security.istio.io/tlsMode"] === "istio",
});

/** gRPC cannot take both plaintext and TLS on one port, so PERMISSIVE becomes the one that its callers will use. */
export function servesMeshTls(peers: PeerModes, { expectsMeshTls }: GrpcView, port: number): boolean {
  const mode = modeAt(peers, port);
  return mode === "strict" || (mode === "permissive" && expectsMeshTls);
}

/** gRPC refuses a listener whose rules have one of these. */
export const isBeyondGrpc = (condition: Condition): boolean =>
  (condition.attribute === "path" && condition.anyOf.some(({ type }) => type === "template")) ||
  (condition.attribute === "header" && /^(?:grpc-|:scheme$)/i.test(condition.name));

/** Where a channel's target leads. */
export interface Channel extends Target {
  readonly address: string | undefined;
}

/** `name` is a service's host, or short for one as the caller's DNS search path would have it. */
export const channelTo = derive((mesh: Mesh, scope: Scope, name: string, port: number): Channel | undefined => {
  const caller = new Caller(mesh, scope);
  const { domainSuffix } = mesh.settings;
  const hosts = ["", `.${scope.namespace}.svc.${domainSuffix}`, `.svc.${domainSuffix}`, `.${domainSuffix}`];
  const owner = hosts.map((suffix) => ownerOf(mesh, caller, name.toLowerCase() + suffix)).find(Boolean);
  if (!owner || !dialledPorts(caller, owner).some((dialled) => dialled.port.number === port)) return undefined;
  return { host: owner.service.host, port, address: addressesFor(mesh, caller, owner.service)[0]?.address };
});

/** Every service port that a caller could open a channel to. */
export function channelsOf(mesh: Mesh, scope: Scope): Target[] {
  const caller = new Caller(mesh, scope);
  const hosts = mesh.services.by(atHost).keys().entries();
  return hosts.flatMap(([host]) => {
    const owner = isWildcard(host) ? undefined : ownerOf(mesh, caller, host);
    return owner ? dialledPorts(caller, owner).map(({ port }) => ({ host, port: port.number })) : [];
  });
}

/** An alias with no routes of its own is a domain of the host that it leads to. */
export const siteAt = derive((mesh: Mesh, scope: Scope, { host, port }: Target): Site | undefined => {
  const caller = new Caller(mesh, scope);
  return [host, concreteHost(mesh, caller, host)]
    .flatMap((each) => ownerOf(mesh, caller, each) ?? [])
    .flatMap((owner) => serviceSites(mesh, caller, owner))
    .find((site) => site.port === port);
});

export const upstreamAt = derive((mesh: Mesh, scope: Scope, { host, port, subset }: Target): Upstream | undefined => {
  const caller = new Caller(mesh, scope);
  const owner = ownerOf(mesh, caller, host);
  if (!owner) return undefined;
  const ports = owner.ports.filter(({ number }) => number === port);
  return upstreamsOf(owner, ports, rulesFor(mesh, caller, owner.service)).find((it) => it.subset === subset);
});
