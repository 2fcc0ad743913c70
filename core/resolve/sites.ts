import { isWildcard, overlaps, patternKey } from "../base/hosts.ts";
import { bracketed, canonicalIp, isSingleAddress } from "../base/ip.ts";
import { uniqueBy } from "../base/order.ts";
import { isHttp, type Protocol } from "../model/service.ts";
import type { EgressListener } from "../model/sidecar.ts";
import type { Caller } from "./caller.ts";
import { underPatterns } from "./indexes.ts";
import type { Mesh } from "./mesh.ts";
import { requestRoutes, routeSetsFor } from "./mesh-routes.ts";
import { bindRoutes, type BoundRoute, defaultRoute } from "./routing.ts";
import {
  addressedMembers,
  addressesFor,
  aliasesOf,
  type DialledPort,
  dialledPorts,
  importsService,
  type Owner,
  ownerOf,
} from "./services.ts";

/** What answers HTTP requests for one host on one port: a virtual host. */
export interface Site {
  readonly host: string;
  readonly port: number;
  /** Its own name first. Where sites clash over one of the others, one that is `routed` wins. */
  readonly domains: readonly string[];
  readonly routed: boolean;
  /** Whether it also has a route table to itself, for listeners that know it by address and sniff the protocol. */
  readonly sniffed: boolean;
  /** The table of a listener that leads to every port. Absent, it is in its own port's. */
  readonly proxiedBy: string | undefined;
  readonly routes: readonly BoundRoute[];
}

/** The names by which the caller's DNS search path finds `host`. */
export function spellings(mesh: Mesh, caller: Caller, host: string): string[] {
  if (canonicalIp(host)) return [bracketed(host)];
  const suffix = `.svc.${mesh.settings.domainSuffix}`;
  const short = host.endsWith(suffix) ? host.slice(0, -suffix.length) : "";
  const dot = short.indexOf(".");
  if (dot < 0) return [host, `${host}.`];
  const name = short.slice(0, dot);
  // A bare `*` would take the place of the catch-all.
  return caller.isIn(short.slice(dot + 1)) && name !== "*"
    ? [host, `${host}.`, name, `${short}.svc`, short]
    : [host, `${host}.`, short, `${short}.svc`];
}

function domainsOf(mesh: Mesh, caller: Caller, listener: EgressListener, owner: Owner): string[] {
  const { service } = owner;
  const aliases = aliasesOf(mesh, caller, service.host).filter((alias) => importsService(caller, listener, alias));
  const names = [service, ...aliases].flatMap(({ host }) => spellings(mesh, caller, host));
  const headless = service.registry === "kubernetes" && service.resolution === "original";
  const addresses = addressedMembers(caller, owner)
    .flatMap((member) => addressesFor(mesh, caller, member))
    .filter(isSingleAddress);
  return [
    ...new Set([
      ...names,
      ...(headless ? names.map((name) => `*.${name}`) : []),
      ...addresses.map(({ address }) => bracketed(address)),
    ]),
  ];
}

export const mayBeHttp = (protocol: Protocol): boolean => isHttp(protocol) || protocol === "auto";

export const proxyTableOf = ({ anyPort, port, bind }: EgressListener): string | undefined =>
  anyPort && (port?.number ? `${port.number}` : bind);

/** The service decides which ports may carry HTTP, whatever a listener says of its own. */
function httpPorts(caller: Caller, owner: Owner | undefined): DialledPort[] {
  if (!owner) return [];
  const proxied = caller.egress
    .filter((it) => it.anyPort && mayBeHttp(it.port!.protocol) && importsService(caller, it, owner.service))
    .flatMap((listener) => owner.ports.map((port) => ({ port, protocol: port.protocol, listener })));
  const direct = dialledPorts(caller, owner).filter(({ listener }) => !listener.anyPort);
  return [...direct, ...proxied].filter(({ port }) => mayBeHttp(port.protocol));
}

export function serviceSites(mesh: Mesh, caller: Caller, owner: Owner): Site[] {
  const { host, resolution } = owner.service;
  return httpPorts(caller, owner).flatMap(({ port: { number: port, protocol: declared }, protocol, listener }) => {
    const routed = requestRoutes(mesh, caller, routeSetsFor(mesh, caller, listener, host), port);
    // An alias is a domain of the host that it leads to, unless it has routes of its own.
    if (resolution === "alias" && !routed) return [];
    return {
      host,
      port,
      domains: domainsOf(mesh, caller, listener, owner),
      routed: routed !== undefined,
      sniffed: [declared, protocol].includes("auto") && !listener.anyPort,
      proxiedBy: proxyTableOf(listener),
      routes: routed ?? [defaultRoute(mesh, caller, host, port)],
    };
  });
}

function portsUnder(mesh: Mesh, caller: Caller, pattern: string): number[] {
  const hosts = isWildcard(pattern)
    ? mesh.services
        .by(underPatterns)
        .get(patternKey(pattern))
        .map((service) => service.host)
    : [pattern];
  return hosts
    .filter((host) => overlaps(pattern, host))
    .flatMap((host) => httpPorts(caller, ownerOf(mesh, caller, host)).map(({ port }) => port.number));
}

/** A routed host that is no service on a port is still served on 80, and wherever its route set's other hosts are. */
export function unregisteredSites(mesh: Mesh, caller: Caller, host: string): Site[] {
  const sites = caller.egress.flatMap((listener) =>
    routeSetsFor(mesh, caller, listener, host)
      .filter((routeSet) => routeSet.hosts.includes(host) && !routeSet.merges)
      .flatMap((routeSet) => {
        const taken = portsUnder(mesh, caller, host);
        const ports = new Set([80, ...routeSet.hosts.flatMap((other) => portsUnder(mesh, caller, other))]);
        return [...ports]
          .filter((port) => !taken.includes(port) && (listener.anyPort ?? caller.listenerFor(port) === listener))
          .map((port): Site => {
            const routes = bindRoutes(mesh, caller, routeSet, port);
            const proxiedBy = proxyTableOf(listener);
            return { host, port, domains: [bracketed(host)], routed: true, sniffed: false, proxiedBy, routes };
          });
      }),
  );
  return uniqueBy(
    sites.filter((site) => site.routes.length > 0),
    (site) => `${site.port} ${site.proxiedBy}`,
  );
}
