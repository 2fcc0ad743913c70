import { canonicalIp, isIpv6 } from "../base/ip.ts";
import type { Build, Certificates, Proxy } from "../model/proxy.ts";
import { endsTunnels } from "./hbone.ts";
import type { Mesh } from "./mesh.ts";
import type { Placed } from "./placement.ts";
import { proxySettingsOf } from "./telemetry/proxy-settings.ts";

export interface Families {
  /** It is served in IPv6 alone. */
  readonly ipv6: boolean;
  /** It is served in both families, IPv4 first. */
  readonly dualStack?: true;
}

/** Paths on a proxy's host that take the place of its mesh certificate and roots. */
export interface MountedFiles {
  readonly certificate: string;
  readonly key: string;
  readonly roots?: string;
}

/** What even a resource that everyone shares must know of its proxy. */
export interface Dialect extends Families {
  readonly build: Build;
  readonly certificates: Certificates;
  readonly serverFiles?: MountedFiles;
  /** It ends tunnels, and its release of Istio's build has no hashable text for filter state. */
  readonly unhashedState?: true;
}

export function mountedFiles({ metadata = {} }: Proxy, side: "CLIENT" | "SERVER"): MountedFiles | undefined {
  const [certificate, key, roots] = ["CERT_CHAIN", "KEY", "ROOT_CERT"].map((name) => metadata[`TLS_${side}_${name}`]);
  return certificate && key ? { certificate, key, roots: roots || undefined } : undefined;
}

function familiesOf(mesh: Mesh, { addresses, proxy }: Placed): Families {
  const families = [...addresses, ...proxy.addresses].filter(canonicalIp).map(isIpv6);
  if (new Set(families).size > 1 && proxySettingsOf(mesh, proxy).dualStack) return { ipv6: false, dualStack: true };
  return { ipv6: families[0] ?? false };
}

function predatesHashedState({ version = "" }: Proxy): boolean {
  const [, minor, patch = 0] = /^1\.(\d+)(?:\.(\d+))?/.exec(version) ?? [];
  return Number(minor) < 29 || (Number(minor) === 29 && Number(patch) < 2);
}

export function dialectOf(mesh: Mesh, placed: Placed): Dialect {
  const { build, certificates } = placed.proxy;
  const serverFiles = certificates === "pilot-agent" ? mountedFiles(placed.proxy, "SERVER") : undefined;
  const unhashedState = build === "istio" && predatesHashedState(placed.proxy) && endsTunnels(mesh, placed.proxy);
  return {
    build,
    certificates,
    ...familiesOf(mesh, placed),
    ...(serverFiles && { serverFiles }),
    ...(unhashedState && { unhashedState }),
  };
}

export const speaks = ({ ipv6, dualStack }: Families, address: string): boolean =>
  dualStack ?? isIpv6(address) === ipv6;
