import { canonicalIp, isIpv6 } from "../base/ip.ts";
import type { Build, Certificates } from "../model/proxy.ts";
import type { Mesh } from "./mesh.ts";
import type { Placed } from "./placement.ts";

/** What even a cluster that everyone shares must know of its proxy. */
export interface Dialect {
  readonly build: Build;
  readonly certificates: Certificates;
  readonly ipv6: boolean;
}

export function dialectOf(_mesh: Mesh, { addresses, proxy }: Placed): Dialect {
  const primary = [...addresses, ...proxy.addresses].find(canonicalIp) ?? "";
  return { build: proxy.build, certificates: proxy.certificates, ipv6: isIpv6(primary) };
}
