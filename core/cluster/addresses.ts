import { spread } from "../base/digest.ts";
import { isWildcard } from "../base/hosts.ts";
import { isIpv6, isSingleAddress, parseCidr } from "../base/ip.ts";
import { compareText } from "../base/order.ts";
import { allocatedAddresses, type HostAddress, takesAllocation } from "../ingest/istio/allocation.ts";
import { MAX_HOSTS, readServiceEntry } from "../ingest/istio/service-entry.ts";
import { ifValid } from "../ingest/security/salvage.ts";
import { type ClusterObject, fieldOf, listAt } from "./objects.ts";

/** All that allocation needs of one ServiceEntry. */
export interface AddressClaim {
  /** Sorts the oldest first. */
  readonly seniority: string;
  /** Those that should have addresses. */
  readonly hosts: readonly string[];
  /** If not, its hosts only keep what they hold. */
  readonly takesNew: boolean;
  /** The addresses that its author gave it. */
  readonly declared: readonly string[];
  readonly held: readonly HostAddress[];
}

const texts = (value: unknown, key: string) => listAt(value, key).filter((item) => typeof item === "string");

/**
 * An invalid entry keeps what it holds, so that a slip costs no address and Luff never undoes istiod's work.
 * One with too many hosts, which Istio's CRD would refuse, keeps nothing.
 */
export function addressClaim(entry: ClusterObject): AddressClaim {
  const { metadata, spec, status } = entry;
  const fits = listAt(spec, "hosts").length <= MAX_HOSTS;
  const isValid = fits && ifValid(readServiceEntry.schema!, entry) !== undefined;
  const resolution = fieldOf(spec, "resolution");
  const addresses = texts(spec, "addresses");
  const hosts = fits && takesAllocation(metadata.labels, resolution, addresses) ? texts(spec, "hosts") : [];
  return {
    seniority: [metadata.creationTimestamp, metadata.name, metadata.namespace].join(" "),
    hosts: [...new Set(hosts)].filter((host) => !isWildcard(host) || resolution === "DYNAMIC_DNS"),
    takesNew: isValid,
    declared: (isValid ? addresses : [])
      .flatMap((address) => parseCidr(address) ?? [])
      .filter(isSingleAddress)
      .map(({ address }) => address),
    held: allocatedAddresses(status),
  };
}

const POOL_SIZE = 2 ** 16 - 2;

/** The free addresses of one family, in 240.240.0.0/16 or 2001:2::/48. */
class Pool {
  readonly #ipv6: boolean;
  readonly #taken: Set<string>;
  #exhausted = false;

  constructor(ipv6: boolean, taken: Iterable<string>) {
    this.#ipv6 = ipv6;
    this.#taken = new Set(taken);
  }

  keep(address: string): boolean {
    if (isIpv6(address) !== this.#ipv6 || this.#taken.has(address)) return false;
    this.#taken.add(address);
    return true;
  }

  /** Starting from a hash, two leaders choose alike, and an address that DNS caches still hold is rarely reused. */
  take(seed: string): string | undefined {
    const start = spread(seed) >>> 0;
    for (let step = 0; step < POOL_SIZE && !this.#exhausted; step++) {
      const n = ((start + step) % POOL_SIZE) + 1;
      const address = this.#ipv6 ? `2001:2::${n.toString(16)}` : `240.240.${n >> 8}.${n & 255}`;
      if (this.keep(address)) return address;
    }
    this.#exhausted = true;
    return undefined;
  }
}

/** What an entry holds, and its allocation for any host that holds nothing. It undoes no other allocator's choice. */
export function onlyAdding({ held }: AddressClaim, allocation: readonly HostAddress[]): HostAddress[] {
  const served = new Set(held.map(({ host }) => host));
  return [...held, ...allocation.filter(({ host }) => !served.has(host))];
}

/**
 * What each entry's `status.addresses` should be: one address of each family for each host, while any are left.
 * A host keeps what it holds, unless some entry declares that address or an older one holds it too.
 */
export function allocateAddresses(claims: readonly AddressClaim[]): Map<AddressClaim, HostAddress[]> {
  const declared = claims.flatMap((claim) => claim.declared);
  const pools = [new Pool(false, declared), new Pool(true, declared)];
  const slots = claims
    .toSorted((a, b) => compareText(a.seniority, b.seniority))
    .flatMap((claim) => {
      const byHost = new Map(claim.hosts.map((host): [string, string[]] => [host, []]));
      for (const { host, value } of claim.held) byHost.get(host)?.push(value);
      return [...byHost].flatMap(([host, held]) => pools.map((pool) => ({ claim, host, held, pool })));
    });
  const kept = slots.map(({ held, pool }) => held.find((address) => pool.keep(address)));
  const allocation = new Map(claims.map((claim): [AddressClaim, HostAddress[]] => [claim, []]));
  slots.forEach(({ claim, host, pool }, index) => {
    const value = kept[index] ?? (claim.takesNew && pool.take(`${claim.seniority} ${host}`));
    if (value) allocation.get(claim)!.push({ host, value });
  });
  return allocation;
}
