/** Carries a connection from one workload to the next. */
import { canonicalIp } from "../base/ip.ts";
import { groupBy } from "../base/order.ts";
import type { AuthorizationPolicy } from "../model/authorization.ts";
import type { Resource } from "../model/resource.ts";
import { HBONE_PORT, type Workload } from "../model/workload.ts";
import { CONNECT_TERMINATE } from "../render/envoy/hbone/names.ts";
import { VIRTUAL_INBOUND } from "../render/envoy/inbound-chains.ts";
import { listenerName } from "../render/envoy/names.ts";
import { SERVER_PREFIX } from "../render/grpc/servers.ts";
import { isStandIn } from "../resolve/stand-ins.ts";
import { inboundBypass } from "./capture.ts";
import { headerOf, type Socket } from "./connection.ts";
import { cached, Undecidable } from "./decoding.ts";
import { readyEndpoints, resolve, serviceAt, workloadAt } from "./directory.ts";
import { objection } from "./handshake.ts";
import { enter } from "./listener.ts";
import type { Choice, Exits, Incoming } from "./passage.ts";
import { listenerIn } from "./resources.ts";
import { nameOf, type Station, type Stations } from "./stations.ts";
import { type Trail, UNREACHABLE } from "./trail.ts";
import { identityOf, isMeshTls, messageIn, socketText, type Wire } from "./wire.ts";
import { count } from "./wording.ts";
import { ztunnelInbound } from "./ztunnel/index.ts";

/** Far more than any real path has. */
const MOST_STEPS = 200;
const MOST_CONNECTIONS = 20_000;

const asksForAddress = ({ rules }: AuthorizationPolicy) =>
  rules.some(({ operations }) => operations.some(({ allOf }) => allOf.some((it) => it.attribute === "destination-ip")))
    ? [""]
    : [];

/** Workloads that have the same are sent the same configuration. */
const likenessOf = cached(
  ({ origin, labels, serviceAccount, ports, sidecar, tunnel, type, workloadName, injection }: Workload) =>
    JSON.stringify([
      origin.namespace,
      origin.cluster,
      workloadName,
      labels,
      serviceAccount,
      ports,
      sidecar,
      tunnel,
      type,
      injection,
    ]),
);

/** The listener with a socket of its own, or with an address to which another hands connections. */
export function listenerAt(station: Station, { address: dialled, port }: Socket): Resource | undefined {
  for (const address of [dialled, "0.0.0.0", "::"]) {
    const isThere = (listener: Resource) => {
      const own = listenerIn(listener).address?.socketAddress;
      return own?.address === address && own.portValue === port;
    };
    const found = station.find("listeners", listenerName(address, port)) ?? station.added().find(isThere);
    if (found) return found;
  }
  return undefined;
}

/** For one request. */
export class Network implements Exits {
  readonly #stations: Stations;
  /** Where the request began, and so whose addresses count first. */
  readonly #cluster: string | undefined;
  #connections = 0;

  constructor(stations: Stations, cluster: string | undefined) {
    this.#stations = stations;
    this.#cluster = cluster;
  }

  enter(at: Station, listener: Resource, incoming: Incoming, trail: Trail): Trail[] {
    if (trail.steps.length > MOST_STEPS) return trail.stop(UNREACHABLE, "route", "the routes lead round in a loop");
    if (++this.#connections > MOST_CONNECTIONS) throw new Undecidable("the request forks too often to be followed");
    return enter(this, at, listener, incoming, trail);
  }

  among<T extends Choice>(choices: readonly T[], trail: Trail, go: (choice: T, trail: Trail) => Trail[]): Trail[] {
    const { mesh } = this.#stations;
    const byAddress = mesh.authorizationPolicies.by(asksForAddress).keys().size > 0;
    const variants = [...new Set(choices.map(({ variant }) => variant))];
    const placed = choices.map((choice) => ({
      choice,
      workload: workloadAt(mesh, choice.socket.address, this.#cluster),
    }));
    const groups = groupBy(placed, ({ choice: { socket, variant }, workload }) => {
      const who = workload && !byAddress ? likenessOf(workload) + this.#stations.buildOf(workload) : socket.address;
      return `${socket.port} ${variants.indexOf(variant)} ${who}`;
    });
    const replicas = Array.from(groups.values(), (alike) => ({
      choice: alike[0].choice,
      weight: alike.reduce((sum, { choice }) => sum + choice.weight, 0),
      names: alike.flatMap(({ workload }) => (workload ? nameOf(workload) : [])),
    }));
    return trail.split(replicas, ({ choice, names }, own) => {
      // A later choice of one address, such as a tunnel's, is still for all these replicas.
      if (!own.workloads?.includes(names[0]!) || names.length > 1) own.workloads = names;
      return go(choice, own);
    });
  }

  /** `from` is absent for a client outside the cluster's pods. */
  send(from: Station | undefined, wire: Wire, trail: Trail): Trail[] {
    const { mesh } = this.#stations;
    const { address, port } = wire.destination;
    const cluster = from ? from.workload.origin.cluster : this.#cluster;
    const onward = ({ socket }: Choice, own: Trail) => this.send(from, { ...wire, destination: socket }, own);
    if (!canonicalIp(address)) {
      const { addresses } = resolve(mesh, address, {
        namespace: from?.workload.origin.namespace,
        cluster,
        captured: false,
      });
      if (addresses.length === 0) return trail.stop(UNREACHABLE, "cluster", `the name ${address} does not resolve`);
      return this.among(
        addresses.map((each) => ({ socket: { address: each, port }, weight: 1 })),
        trail,
        onward,
      );
    }
    const workload = workloadAt(mesh, address, cluster);
    if (workload) {
      // An outside client's way to a gateway is not the mesh's to secure.
      const station = this.#stations.at(workload);
      if (from || station.kind !== "gateway") trail.mutual = trail.mutual !== false && isMeshTls(wire.content);
      return this.arrive(station, wire, trail);
    }
    const service = serviceAt(mesh, address, cluster);
    if (!service) return this.#leave(wire, trail);
    if (!service.ports.some(({ number }) => number === port)) {
      const ports = service.ports.map(({ number }) => number).join(", ");
      return trail.stop(UNREACHABLE, "cluster", `${service.host} has no port ${port}, only ${ports}`, {
        ...service.origin,
        field: "spec.ports",
      });
    }
    const endpoints = readyEndpoints(mesh, service, port).filter(({ addresses }) => addresses[0] !== address);
    if (endpoints.length === 0)
      return trail.stop(UNREACHABLE, "cluster", `${service.host} has no ready endpoint`, service.origin);
    trail.note(
      "cluster",
      `Kubernetes spreads ${service.host}:${port} over ${count(endpoints.length, "endpoint")}`,
      service.origin,
    );
    return this.among(
      endpoints.map((it) => ({ socket: { address: it.addresses[0]!, port: it.port }, weight: 1 })),
      trail,
      onward,
    );
  }

  deliver(to: Station, wire: Wire, trail: Trail): Trail[] {
    trail.reach(to.name, "server");
    if (isMeshTls(wire.content)) {
      trail.mutual = false;
      return trail.stop(UNREACHABLE, "tls", "is sent the mesh's mutual TLS, which no proxy ends on this port");
    }
    return this.#delivered(wire, trail, `the application takes it on port ${wire.destination.port}`);
  }

  #leave(wire: Wire, trail: Trail): Trail[] {
    trail.workloads = undefined;
    // An endpoint that a ServiceEntry lists may have a sidecar of which the mesh knows nothing more.
    if (isMeshTls(wire.content)) trail.mutual ??= true;
    trail.reach(trail.heading.host, "server");
    return this.#delivered(wire, trail, `it reaches port ${wire.destination.port} of a server outside the cluster`);
  }

  #delivered({ destination, content }: Wire, trail: Trail, decision: string): Trail[] {
    const [authority, path] = [":authority", ":path"].map((name) => headerOf(messageIn(content)?.headers ?? {}, name));
    trail.delivery = { targetPort: destination.port, authority, path };
    return trail.stop({ verdict: trail.passedThrough ? "passthrough" : "allowed" }, "listener", decision);
  }

  arrive(station: Station, wire: Wire, trail: Trail): Trail[] {
    const { kind, name } = station;
    const { destination } = wire;
    if (kind === "gateway" || kind === "waypoint") trail.workloads = undefined;
    else if (!trail.workloads?.includes(name)) trail.workloads = [name];
    if (kind === "none") return this.deliver(station, wire, trail);
    trail.reach(name, kind === "grpc" ? "server" : kind);
    const bypass = kind === "sidecar" && inboundBypass(station.workload, destination);
    if (bypass) {
      trail.note("listener", `port ${destination.port} is not captured, so no policy applies to it`, bypass.origin);
      return this.deliver(station, wire, trail);
    }
    if (isStandIn(station.workload))
      trail.note("listener", `no pod of this ${kind} is among the inputs, so one is assumed`);
    if (kind === "ztunnel") return this.#throughZtunnel(station, wire, trail);
    const listener = this.#listenerFor(station, destination);
    if (listener) return this.enter(station, listener, wire, trail);
    return trail.stop(
      UNREACHABLE,
      "listener",
      `nothing listens on port ${destination.port}, so the connection is refused`,
    );
  }

  #listenerFor(station: Station, destination: Socket): Resource | undefined {
    const { kind } = station;
    if (kind === "grpc")
      return station.find("listeners", SERVER_PREFIX + socketText({ ...destination, address: "0.0.0.0" }));
    const tunnels = destination.port === HBONE_PORT ? station.find("listeners", CONNECT_TERMINATE) : undefined;
    const captures = kind === "sidecar" ? station.find("listeners", VIRTUAL_INBOUND) : undefined;
    return tunnels ?? captures ?? listenerAt(station, destination);
  }

  #throughZtunnel(station: Station, wire: Wire, trail: Trail): Trail[] {
    const { source, content } = wire;
    const tunnelled = wire.destination.port === HBONE_PORT && content.type === "tls" && content.inner.type === "tunnel";
    const tunnel = tunnelled && content.inner.type === "tunnel" ? content.inner : undefined;
    const refused = tunnelled && objection(content.handshake, { identity: station.identity });
    if (refused) return trail.stop(UNREACHABLE, "tls", `the caller refuses the server's certificate: ${refused}`);
    const destination = tunnel?.target ?? wire.destination;
    const tls = tunnelled ? { peer: identityOf(content.handshake) } : undefined;
    const connection = { source, destination, tls, filterState: {}, metadata: {} };
    const { notes, end } = ztunnelInbound(this.#stations.ztunnel(station.workload), station.workload, connection);
    trail.add(notes);
    return end
      ? trail.finish(end)
      : this.deliver(station, { source, destination, content: tunnel?.inner ?? content }, trail);
  }
}
