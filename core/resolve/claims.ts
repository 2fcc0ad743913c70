import type { Cidr } from "../base/ip.ts";
import type { Entity } from "../model/origin.ts";
import { isHttp, type Protocol, type Service, type ServicePort } from "../model/service.ts";
import type { EgressListener } from "../model/sidecar.ts";
import type { Caller } from "./caller.ts";
import type { EndpointQuery } from "./endpoints.ts";
import { streamSetsFor } from "./mesh-routes.ts";
import type { Mesh } from "./mesh.ts";
import type { Rules } from "./rules.ts";
import { addressedMembers, addressesFor, aliasesOf, dialledPorts, importsService, type Owner } from "./services.ts";
import { mayBeHttp, proxyTableOf, spellings } from "./sites.ts";
import { bindStreams, type BoundStream, forwardAll, type TcpForward } from "./streams.ts";
import { endpointQuery } from "./upstreams.ts";

/** One service's wish to receive the caller's connections to a port. Listeners are settled from all on that port. */
export interface Claim extends Pick<ServicePort, "variant"> {
  /** The older service wins a clash. */
  readonly by: Entity;
  readonly host: string;
  readonly port: number;
  readonly protocol: Protocol;
  readonly addresses: readonly Cidr[];
  /** A headless service has no address, so it claims those of its endpoints. */
  readonly endpoints: EndpointQuery | undefined;
  /**
   * What it takes while it has no address. An entry takes any connection to its port. A Service that has yet to be
   * given one takes only what names it, by Host header or server name.
   */
  readonly unaddressed: "everything" | "named" | "nothing";
  readonly serverNames: readonly string[];
  /** Its TLS routes on a TLS port, else its TCP routes. */
  readonly streams: readonly BoundStream[];
  /** Where a connection goes without them. An HTTP port has none. */
  readonly forward: TcpForward | undefined;
  /** The proxy resolves whichever name is asked for. */
  readonly resolves: boolean;
  /** From the Sidecar's egress listener. */
  readonly bind: string | undefined;
  readonly captured: boolean;
  readonly proxyTable: string | undefined;
  /** The catch-all listener is heard only where the one that names its port is not. */
  readonly yieldsTo: Pick<EgressListener, "bind"> | undefined;
}

function unaddressedReach({ registry, selector }: Service, headless: boolean): Claim["unaddressed"] {
  if (headless) return registry === "entry" && !selector ? "everything" : "nothing";
  return registry === "entry" ? "everything" : "named";
}

/** A port that the caller dials, and the service's port that this leads to. */
interface Way {
  readonly listener: EgressListener;
  readonly number: number;
  readonly protocol: Protocol;
  readonly port: ServicePort | undefined;
  readonly yieldsTo?: Claim["yieldsTo"];
}

/** Only the listener that names a port has route tables for it, so the catch-all cannot sniff a service without them. */
function sharedWays(caller: Caller, { service, ports }: Owner): Way[] {
  const listener = caller.egress.at(-1)!;
  if (listener.port || caller.egress.length === 1 || !importsService(caller, listener, service)) return [];
  return ports.flatMap((port) => {
    const named = caller.listenerFor(port.number)!;
    if (named === listener) return [];
    const routed = !named.anyPort && importsService(caller, named, service);
    const protocol = port.protocol === "auto" && !routed ? "tcp" : port.protocol;
    return { listener, number: port.number, protocol, port, yieldsTo: { bind: named.bind } };
  });
}

/** A listener that leads to every port can pass a connection on only where there is no choice of them. */
function waysTo(caller: Caller, owner: Owner): Way[] {
  const direct = dialledPorts(caller, owner).filter(({ listener }) => !listener.anyPort);
  const proxied = caller.egress
    .filter((listener) => listener.anyPort && importsService(caller, listener, owner.service))
    .map((listener) => ({ listener, ...listener.port!, port: owner.ports.length === 1 ? owner.ports[0] : undefined }))
    .filter(({ protocol }) => !isHttp(protocol) || owner.ports.some((port) => mayBeHttp(port.protocol)));
  return [
    ...direct.map((dialled) => ({ ...dialled, number: dialled.port.number })),
    ...proxied,
    ...sharedWays(caller, owner),
  ];
}

function connectionsOf(mesh: Mesh, caller: Caller, owner: Owner, way: Way, rules: Rules) {
  const { host } = owner.service;
  const { listener, number, protocol, port } = way;
  if (isHttp(protocol)) return { streams: [], forward: undefined };
  const streams = streamSetsFor(mesh, caller, listener, host).flatMap((routeSet) =>
    bindStreams(mesh, caller, routeSet, protocol === "tls" ? "tls" : "tcp", number),
  );
  const target = { host, port: port?.number ?? number };
  return { streams, forward: forwardAll(mesh, target, owner, rules) };
}

export function claimsOf(mesh: Mesh, caller: Caller, owner: Owner, rules: Rules): Claim[] {
  const { host, resolution } = owner.service;
  if (resolution === "alias") return [];
  const claimants = addressedMembers(caller, owner);
  return waysTo(caller, owner).flatMap((way) => {
    const { listener, number, protocol, port } = way;
    const aliases = protocol === "tls" ? aliasesOf(mesh, caller, host) : [];
    const members = claimants.filter((member) => listener.anyPort ?? member.ports.some((it) => it.number === number));
    const connections = connectionsOf(mesh, caller, owner, way, rules);
    return members.map((member): Claim => {
      const headless = resolution === "original" && member.addresses.length === 0 && !listener.port;
      return {
        by: { id: member.id, origin: member.origin, created: member.created },
        host,
        port: number,
        protocol,
        variant: (listener.port ?? port)?.variant,
        addresses: addressesFor(mesh, caller, member),
        endpoints: headless ? endpointQuery(owner, port!) : undefined,
        unaddressed: unaddressedReach(member, headless),
        serverNames: [host, ...aliases.flatMap((alias) => spellings(mesh, caller, alias.host))],
        ...connections,
        resolves: resolution === "dynamic-dns",
        bind: listener.bind,
        captured: listener.captured,
        proxyTable: proxyTableOf(listener),
        yieldsTo: way.yieldsTo,
      };
    });
  });
}
