/** What becomes of each listener of a Gateway or ListenerSet. */
import { derive } from "../../graph/graph.ts";
import {
  type ApiGateway,
  type ApiListener,
  type Flaw,
  GATEWAY_API_GROUP,
  type ListenerOwner,
  type RouteKind,
} from "../../model/gateway-api.ts";
import type { Gateway, Serving } from "../../model/gateway.ts";
import { API_GATEWAY, refKey } from "../../model/origin.ts";
import { HBONE_PORT } from "../../model/workload.ts";
import type { Mesh } from "../mesh.ts";
import { roleOf } from "./classes.ts";
import { conflictOf, listenerId, mayJoin } from "./conflicts.ts";
import { deploymentOf } from "./deployment.ts";
import { terminationOf } from "./listener-tls.ts";
import { gatewayAt, GENERATED, typeOf } from "./references.ts";

export interface SettledListener {
  readonly listener: ApiListener;
  readonly id: string;
  /** Of the gateway that stands for it. */
  readonly name: string;
  readonly kinds: readonly RouteKind[];
  /** Absent if it is not programmed. */
  readonly serving?: Serving;
  readonly conflict?: Flaw;
  readonly refusal?: Flaw;
  readonly unresolved?: Flaw;
  /** It is well formed, and not what a waypoint listens on. istiod counts it as valid and does not accept it. */
  readonly misfit?: Flaw;
}

/** A Gateway's HTTPS listener without `tls` serves nothing, and yet is as it should be. */
export const isValid = ({ serving, refusal, listener }: SettledListener): boolean =>
  !refusal && (!!serving || !listener.tls);

/** A listener that waits for its certificate still has its port, and so the Gateway its address. */
export const portsOf = (listeners: readonly SettledListener[]): number[] =>
  listeners.flatMap(({ listener, conflict }) => (conflict ? [] : listener.port));

export const isHbone = ({ protocol, port }: ApiListener): boolean => protocol === "HBONE" && port === HBONE_PORT;

const MISFIT = { reason: "UnsupportedProtocol", message: `a waypoint listens only for HBONE on port ${HBONE_PORT}` };

function carriedKinds({ protocol, tls }: ApiListener): string[] {
  if (protocol === "HTTP" || protocol === "HTTPS") return ["HTTPRoute", "GRPCRoute"];
  if (protocol === "TLS") return tls?.mode === "Terminate" ? ["TLSRoute", "TCPRoute"] : ["TLSRoute"];
  return protocol === "TCP" ? ["TCPRoute"] : [];
}

function kindsOf(listener: ApiListener): { kinds: RouteKind[]; flaw?: Flaw } {
  const carried = carriedKinds(listener).map((kind) => ({ group: GATEWAY_API_GROUP, kind }));
  const wanted = listener.kinds.map(typeOf);
  const stray = wanted.find((type) => !carried.map(typeOf).includes(type));
  return {
    kinds: carried.filter((kind) => wanted.length === 0 || wanted.includes(typeOf(kind))),
    flaw: stray ? { reason: "InvalidRouteKinds", message: `${listener.protocol} carries no ${stray}` } : undefined,
  };
}

type Outcome = Pick<SettledListener, "serving" | "refusal" | "unresolved">;

const unsupported = (message: string): Outcome => ({ refusal: { reason: "UnsupportedProtocol", message } });

function outcomeOf(mesh: Mesh, listener: ApiListener, owner: ListenerOwner, gateway: ApiGateway): Outcome {
  const { protocol, tls } = listener;
  if (protocol === "HTTP") return { serving: { type: "http" } };
  if (protocol === "TCP") return { serving: { type: "tcp" } };
  if (protocol === "HBONE" && roleOf(mesh, gateway) === "waypoint") return {};
  if (protocol !== "HTTPS" && protocol !== "TLS") return unsupported(`${protocol} is none of HTTP, HTTPS, TLS and TCP`);
  // On a Gateway, such a listener only opens the port for those of its ListenerSets.
  if (!tls) return owner === gateway ? {} : unsupported(`${protocol} needs tls`);
  if (tls.mode === "Passthrough")
    return { serving: { type: tls.autoPassthrough ? "auto-passthrough" : "passthrough" } };
  const ended = terminationOf(mesh, { ...listener, tls }, owner.origin, gateway);
  // istiod refuses a listener for want of any grant, and gives the CA as the reason.
  const denied = !ended.tls && ended.certificateFlaw?.reason === "RefNotPermitted" ? ended.certificateFlaw : undefined;
  const untrusted = ended.authorityFlaw ?? denied;
  return {
    serving:
      ended.tls &&
      (protocol === "HTTPS" ? { type: "http", tls: ended.tls } : { type: "tcp", tls: ended.tls, routesByName: true }),
    refusal: untrusted && { ...untrusted, reason: "NoValidCACertificate" },
    unresolved: ended.authorityFlaw ?? ended.certificateFlaw,
  };
}

/** istiod's name, but that a ListenerSet never shares one, and with it routes, with a Gateway of its own name. */
function nameOf(mesh: Mesh, { origin }: ListenerOwner, { name }: ApiListener): string {
  const namesake =
    origin.kind === API_GATEWAY ? undefined : mesh.apiGateways.get(refKey({ ...origin, kind: API_GATEWAY }));
  return `${origin.name}~${GENERATED}~${name}${namesake?.listeners.some((it) => it.name === name) ? "~set" : ""}`;
}

/** The Gateway or ListenerSet with this id, if its listeners are Luff's to serve, and the Gateway that runs them. */
function servedOwner(mesh: Mesh, id: string): { owner: ListenerOwner; gateway: ApiGateway } | undefined {
  const set = mesh.listenerSets.get(id);
  const gateway = set ? gatewayAt(mesh, set.parent, set.origin) : mesh.apiGateways.get(id);
  if (!gateway) return undefined;
  const role = roleOf(mesh, gateway);
  if (role === "ingress" ? set && !mayJoin(mesh, set, gateway) : set || role !== "waypoint") return undefined;
  return deploymentOf(mesh, gateway).hosts.length > 0 ? { owner: set ?? gateway, gateway } : undefined;
}

export const listenersOf = derive((mesh: Mesh, ownerId: string): SettledListener[] => {
  const served = servedOwner(mesh, ownerId);
  if (!served) return [];
  const { owner, gateway } = served;
  return owner.listeners.map((listener) => {
    const id = listenerId(owner, listener);
    const { kinds, flaw } = kindsOf(listener);
    const conflict = conflictOf(mesh, gateway.id, id);
    const outcome = conflict ? { conflict, refusal: conflict } : outcomeOf(mesh, listener, owner, gateway);
    const unresolved = flaw ?? ("unresolved" in outcome ? outcome.unresolved : undefined);
    const misfit = roleOf(mesh, gateway) === "waypoint" && !isHbone(listener) ? MISFIT : undefined;
    return { listener, id, name: nameOf(mesh, owner, listener), kinds, ...outcome, unresolved, misfit };
  });
});

/** One for each listener that is programmed, so that a route can attach to it alone. A waypoint has none. */
export function gatewaysOf(mesh: Mesh, ownerId: string): Gateway[] {
  const served = servedOwner(mesh, ownerId);
  if (!served || roleOf(mesh, served.gateway) === "waypoint") return [];
  const { origin, created } = served.owner;
  const { namespace } = served.gateway.origin;
  const { hosts, serviceAccount } = deploymentOf(mesh, served.gateway);
  return listenersOf(mesh, ownerId).flatMap(({ listener, id, name, serving }, index): Gateway[] => {
    if (!serving) return [];
    const server = {
      ...serving,
      origin: { ...origin, field: `spec.listeners[${index}]` },
      port: listener.port,
      portName: "default",
      hosts: [{ host: listener.hostname, namespace: "*" }],
    };
    return [
      {
        id,
        origin,
        created,
        name,
        runners: { type: "services", namespace, hosts },
        servers: [server],
        reader: { namespace, serviceAccount },
        dedicated: serviceAccount !== undefined,
        isolated: true,
      },
    ];
  });
}
