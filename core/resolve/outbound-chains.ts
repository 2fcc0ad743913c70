/** The filter chains that claims ask of a listener, and which of them it can have together. */
import { isWildcard } from "../base/hosts.ts";
import type { Cidr } from "../base/ip.ts";
import { groupBy } from "../base/order.ts";
import { isHttp } from "../model/service.ts";
import type { Claim } from "./claims.ts";
import type { BoundStream } from "./streams.ts";

export interface HttpChain extends Pick<Claim, "variant"> {
  readonly type: "http";
  /** The name of its route table. */
  readonly table: string;
  /** Whether it takes only connections that look like HTTP. */
  readonly sniffed: boolean;
}

export interface TcpChain extends BoundStream, Pick<Claim, "variant"> {
  readonly type: "tcp";
  /** The wildcard host under which it resolves the server name that it is asked for. */
  readonly resolves?: string | undefined;
}

export type OutboundChain = HttpChain | TcpChain;

/** Where a claim is heard. */
export interface Placement {
  readonly claim: Claim;
  readonly address: string;
  /** Its counterpart in IPv6, on a proxy of both families. */
  readonly twin?: string | undefined;
  readonly block?: Cidr | undefined;
  readonly namedOnly?: boolean;
}

export const routeTableName = (port: number, host?: string): string => (host ? `${host}:${port}` : `${port}`);

/** Envoy takes a wildcard server name only as a whole first label. With none that it takes, there is no chain. */
function chainFor({ subnets, serverNames: asked, forward }: BoundStream, resolves?: string): TcpChain[] {
  const serverNames = asked.filter((name) => !isWildcard(name) || name.startsWith("*."));
  const anyName = asked.length === 0 || asked.includes("*");
  if (!anyName && serverNames.length === 0) return [];
  const blocks = subnets.some(({ prefixLength }) => prefixLength === 0) ? [] : subnets;
  return [{ type: "tcp", subnets: blocks, serverNames: anyName ? [] : serverNames, forward, resolves }];
}

/** A service's TLS routes replace its own chain. Its TCP routes go before that, up to the first that takes all. */
function tcpChains({ claim, block, namedOnly }: Placement, onWildcard: boolean): TcpChain[] {
  const own = block ? [block] : [];
  const byName = claim.protocol === "tls" && (onWildcard || claim.resolves);
  if (namedOnly && !byName) return [];
  const subnetsOf = (stream: BoundStream) => (claim.port === 0 ? [] : stream.subnets);
  const routed = claim.streams.map((stream) => ({
    ...stream,
    subnets: subnetsOf(stream).length > 0 ? stream.subnets : own,
  }));
  if (claim.protocol === "tls" && routed.length > 0) return routed.flatMap((stream) => chainFor(stream));
  const last = routed.findIndex((stream) => stream.subnets === own);
  const reached = last < 0 ? routed : routed.slice(0, last + 1);
  const unrouted = { subnets: own, serverNames: byName ? claim.serverNames : [], forward: claim.forward! };
  return [
    ...joined(reached).flatMap((stream) => chainFor(stream)),
    ...(last < 0 ? chainFor(unrouted, claim.resolves ? claim.host : undefined) : []),
  ];
}

/** The subnets of one route's matches share a chain, and a match of the whole service needs no other. */
function joined(streams: readonly BoundStream[]): BoundStream[] {
  return [...groupBy(streams, ({ forward }) => JSON.stringify(forward.origin)).values()].map((all) => ({
    ...all[0],
    subnets: all.some(({ subnets }) => subnets.length === 0) ? [] : all.flatMap(({ subnets }) => subnets),
  }));
}

export function chainsOf(placement: Placement, onWildcard: boolean): OutboundChain[] {
  const { protocol, host, port, proxyTable, variant } = placement.claim;
  const own = protocol === "auto" && !onWildcard;
  const table = proxyTable ?? routeTableName(port, own ? host : undefined);
  if (isHttp(protocol)) return [{ type: "http", table, sniffed: onWildcard && !proxyTable, variant }];
  const opaque = tcpChains(placement, onWildcard).map((chain) => ({ ...chain, variant }));
  return protocol === "auto" ? [...opaque, { type: "http", table, sniffed: true }] : opaque;
}

const textOf = (block: Cidr | undefined) => (block ? `${block.address}/${block.prefixLength}` : "");

/** Keeps of each chain what no earlier one matches, since Envoy refuses a listener where two do. */
export function withoutClashes(chains: readonly OutboundChain[]): OutboundChain[] {
  const taken = new Set<string>();
  const take = (match: string) => !taken.has(match) && taken.add(match);
  return chains.flatMap((chain): OutboundChain[] => {
    if (chain.type === "http") return take(chain.sniffed ? "http" : " ") ? [chain] : [];
    const blocks = chain.subnets.length > 0 ? chain.subnets : [undefined];
    const names = chain.serverNames.length > 0 ? chain.serverNames : [""];
    const left = blocks
      .map((block) => ({ block, free: names.filter((name) => take(`${textOf(block)} ${name}`)) }))
      .filter(({ free }) => free.length > 0);
    return Array.from(groupBy(left, ({ free }) => free.join()).values(), (alike) => ({
      ...chain,
      subnets: alike.flatMap(({ block }) => block ?? []),
      serverNames: alike[0].free.filter(Boolean),
    }));
  });
}
