import { canonicalIp, type Cidr, isIpv6, isSingleAddress } from "../base/ip.ts";
import { sortedSet } from "../base/order.ts";
import { nonEmpty } from "../base/records.ts";
import { byAge, type Origin } from "../model/origin.ts";
import type { ListenerOptions } from "../model/proxy.ts";
import { isHttp } from "../model/service.ts";
import type { Claim } from "./claims.ts";
import { type Families, speaks } from "./dialect.ts";
import { endpointsOf } from "./endpoints.ts";
import { type Mesh, meshConfig } from "./mesh.ts";
import { chainsOf, type OutboundChain, type Placement, withoutClashes } from "./outbound-chains.ts";
import { mayBeHttp } from "./sites.ts";

export type Addresses = Pick<Placement, "address" | "twin">;

export interface OutboundListener extends Addresses {
  readonly port: number;
  readonly binds: boolean;
  /** No two match the same connections. */
  readonly chains: readonly OutboundChain[];
  /** The wildcard hosts under which its HTTP chain resolves the names that requests ask for. */
  readonly resolves: readonly string[];
  readonly origins: readonly Origin[];
}

export interface Listening extends Families, Pick<ListenerOptions, "capture" | "unprivileged" | "reservedPorts"> {}

/** Without whatever else the value holds. */
export function listeningOf({ ipv6, dualStack, capture, unprivileged, reservedPorts }: Listening): Listening {
  return { ipv6, dualStack, capture, unprivileged, reservedPorts };
}

const inFamilies =
  (ipv4: string, ipv6: string) =>
  (families: Families): Addresses => ({ address: families.ipv6 ? ipv6 : ipv4, twin: families.dualStack && ipv6 });

export const wildcards = inFamilies("0.0.0.0", "::");
export const loopbacks = inFamilies("127.0.0.1", "::1");

export const anyAddress = (ipv6: boolean): string => wildcards({ ipv6 }).address;

const isWildcardOf = (proxy: Families, address: string) => Object.values(wildcards(proxy)).includes(address);

export function reservedPortsOf(mesh: Mesh, { reservedPorts }: Pick<Listening, "reservedPorts">): number[] {
  const { inboundPort, outboundPort } = meshConfig(mesh);
  return [inboundPort, outboundPort, ...reservedPorts];
}

/** Whether a proxy can open a socket of its own on `port`. A Unix socket has the port 0. */
export const canBind = (mesh: Mesh, proxy: Pick<Listening, "unprivileged" | "reservedPorts">, port: number): boolean =>
  !reservedPortsOf(mesh, proxy).includes(port) && !(proxy.unprivileged && port > 0 && port < 1024);

const binds = (claim: Claim, { capture }: Listening) => capture === "none" || !claim.captured;

/** A headless service is dialled at the addresses of its endpoints. */
function addressesOf(mesh: Mesh, { endpoints, addresses }: Claim): readonly Cidr[] {
  if (!endpoints) return addresses;
  return endpointsOf(mesh, endpoints)
    .flatMap((endpoint) => endpoint.addresses.filter(canonicalIp))
    .map((address) => ({ address, prefixLength: isIpv6(address) ? 128 : 32 }));
}

function placesOf(mesh: Mesh, claim: Claim, proxy: Listening): Omit<Placement, "claim">[] {
  if (claim.bind !== undefined) return [{ address: claim.bind }];
  if (binds(claim, proxy)) return [loopbacks(proxy)];
  const any = wildcards(proxy);
  if (isHttp(claim.protocol)) return [any];
  const addresses = addressesOf(mesh, claim);
  if (addresses.length === 0) {
    return claim.unaddressed === "nothing" ? [] : [{ ...any, namedOnly: claim.unaddressed === "named" }];
  }
  return addresses
    .filter(({ address }) => speaks(proxy, address))
    .map((block) => {
      if (isWildcardOf(proxy, block.address)) return any;
      return isSingleAddress(block) ? { address: block.address } : { ...any, block };
    });
}

/** The addresses at which a proxy hears a claim, leaving out those that it cannot have. */
export function placementsOf(mesh: Mesh, claim: Claim, proxy: Listening): Placement[] {
  if (binds(claim, proxy) && !canBind(mesh, proxy, claim.port)) return [];
  const reserved = reservedPortsOf(mesh, proxy).includes(claim.port);
  return placesOf(mesh, claim, proxy)
    .filter(({ address }) => !(reserved && isWildcardOf(proxy, address)))
    .map((place) => ({ ...place, twin: place.twin === claim.yieldsTo?.bind ? undefined : place.twin, claim }));
}

/**
 * One claim opens a listener to HTTP, and as in istiod a later one that sniffs adds nothing. A wildcard listener always
 * sniffs. Any other does only if a claim that sniffs opens it.
 */
function heard(ordered: readonly Placement[], onWildcard: boolean): Placement[] {
  const opening = ordered.filter(({ claim }) => mayBeHttp(claim.protocol));
  const opener = opening.find(({ claim }) => onWildcard || claim.protocol === "auto") ?? opening[0];
  return ordered.filter((it) => it === opener || !mayBeHttp(it.claim.protocol));
}

const databaseOf = ({ claim: { variant } }: Placement) => (variant === "grpc-web" ? undefined : variant);

/** As in istiod, MySQL and MongoDB share a listener with no other protocol, since sniffing could stall them. */
const likeOldest = (ordered: readonly Placement[]) =>
  ordered.filter((it) => databaseOf(it) === databaseOf(ordered[0]!));

/** Settles all the claims on one address and port. */
export function listenerAt(placements: readonly Placement[], proxy: Listening): OutboundListener | undefined {
  const firm = placements.filter(({ claim }) => !claim.yieldsTo);
  const ordered = likeOldest((nonEmpty(firm) ?? placements).toSorted((a, b) => byAge(a.claim.by, b.claim.by)));
  const onWildcard = isWildcardOf(proxy, placements[0]!.address);
  const chains = withoutClashes(heard(ordered, onWildcard).flatMap((it) => chainsOf(it, onWildcard)));
  if (chains.length === 0) return undefined;
  const { address, twin, claim: first } = ordered[0]!;
  const claims = ordered.map(({ claim }) => claim);
  // The port's HTTP chain belongs to no one service, so naming them would tie it to every one.
  const origins = [
    ...claims.filter(({ protocol }) => !isHttp(protocol)).map(({ by }) => by.origin),
    ...chains.flatMap((chain) => (chain.type === "tcp" && chain.forward.origin) || []),
  ];
  const resolves = sortedSet(claims.filter((it) => it.resolves && mayBeHttp(it.protocol)).map(({ host }) => host));
  return { address, twin, port: first.port, binds: binds(first, proxy), chains, resolves, origins };
}
