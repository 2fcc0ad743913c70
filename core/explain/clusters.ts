/** From a cluster to its endpoints, over the socket that each takes. */
import { isRecord } from "../base/records.ts";
import { Cluster_DiscoveryType as Discovery } from "../gen/envoy/config/cluster/v3/cluster_pb.ts";
import type { LbEndpoint } from "../gen/envoy/config/endpoint/v3/endpoint_pb.ts";
import { ORIGINAL_DST } from "../render/envoy/hbone/names.ts";
import { ANY_HOST_CLUSTER, BLACK_HOLE_CLUSTER, PASSTHROUGH_CLUSTER } from "../render/envoy/names.ts";
import { destinationIn } from "../resolve/destinations.ts";
import { atHost } from "../resolve/indexes.ts";
import { noteSkippedWaypoint } from "./surprises.ts";
import { plaintextBehind, subsetBehind, targetNamed, tlsBehind } from "./attribution.ts";
import { headerOf, type Socket } from "./connection.ts";
import { Undecidable, understood } from "./decoding.ts";
import { sharesOf } from "./endpoints.ts";
import { announces, helloOf, secretsOf, socketFor } from "./handshake.ts";
import type { Choice, Passage } from "./passage.ts";
import { assignmentIn, clusterIn } from "./resources.ts";
import { retried } from "./retries.ts";
import { withoutPort } from "./routes.ts";
import { secretFault } from "./secrets.ts";
import type { Station } from "./stations.ts";
import { type Trail, UNREACHABLE } from "./trail.ts";
import { noteUnknown } from "./unknown-traffic.ts";
import { forRequest, type Forwarding, securityText, spoken, type Upstream } from "./upstream.ts";
import { type Content, parseSocket } from "./wire.ts";
import { count, headingText } from "./wording.ts";

interface Target extends Choice {
  readonly endpoint?: LbEndpoint;
}

function tunnelMetadata(endpoint: LbEndpoint | undefined, key: "local" | "waypoint"): Socket | undefined {
  const metadata = endpoint?.metadata?.filterMetadata[ORIGINAL_DST];
  return isRecord(metadata) && typeof metadata[key] === "string" ? parseSocket(metadata[key]) : undefined;
}

function toEndpoint(passage: Passage, upstream: Upstream, { socket, endpoint }: Target, trail: Trail): Trail[] {
  const { station, exits, incoming } = passage;
  const { config, resource, cluster } = upstream;
  const inner = spoken(upstream);
  const transport = socketFor(config, endpoint);
  const hello = helloOf(transport, station.identity);
  const handshake = hello && forRequest(hello, upstream, inner);
  const content: Content = handshake ? { type: "tls", handshake, inner } : inner;
  const address = endpoint?.endpoint?.address;
  const target = targetNamed(cluster);
  const internal = address?.envoyInternalAddress?.serverListenerName;
  // The capture rules know a sidecar's connections to its own application by the address that they are bound to.
  const local = config.upstreamBindConfig ?? address?.pipe ?? ["127.0.0.1", "::1"].includes(socket.address);
  if (local && station.kind === "sidecar")
    return exits.deliver(station, { ...incoming, destination: socket, content }, trail);
  if (upstream.manager) trail.awaiting = handshake ?? (internal ? "answer" : "connection");
  const rule =
    (target && tlsBehind(station, resource, target)) ?? (handshake ? undefined : plaintextBehind(station, socket));
  const fault = secretFault(station, secretsOf(transport), trail);
  if (fault) return trail.stop(UNREACHABLE, "tls", `every handshake fails: ${fault}`, rule);
  if (handshake || !internal) {
    trail.note("tls", securityText(handshake, upstream), rule);
  }
  if (!internal)
    return exits.send(
      station,
      { source: station.address, destination: socket, content, announced: announces(transport) },
      trail,
    );
  const listener = station.find("listeners", internal);
  if (!listener) return trail.stop(UNREACHABLE, "cluster", `it has no listener ${internal}`);
  const destination = tunnelMetadata(endpoint, "local") ?? incoming.destination;
  return exits.enter(
    station,
    listener,
    { ...incoming, destination, content, waypoint: tunnelMetadata(endpoint, "waypoint") },
    trail,
  );
}

/** A cluster that resolves whatever name the request or the handshake asks for. */
function askedFor({ connection }: Passage, { content, config }: Upstream): Socket {
  if (config.clusterType!.name !== "envoy.clusters.dynamic_forward_proxy") {
    throw new Undecidable(`the cluster type ${config.clusterType!.name} is not evaluated`);
  }
  if (content.type !== "http") return { address: connection.serverName ?? "", port: connection.destination.port };
  const authority = headerOf(content.message.headers, ":authority")!.toLowerCase();
  const port = config.transportSocket ? 443 : 80;
  return authority === withoutPort(authority) ? { address: authority, port } : parseSocket(authority);
}

function targetsOf(passage: Passage, upstream: Upstream): Target[] {
  const { station, incoming } = passage;
  const { config } = upstream;
  if (config.clusterType) return [{ socket: askedFor(passage, upstream), weight: 1 }];
  if (config.type === Discovery.ORIGINAL_DST) {
    const { metadataKey, upstreamPortOverride } = config.originalDstLbConfig ?? {};
    const { address, port } = (metadataKey && incoming.waypoint) ?? incoming.destination;
    return [{ socket: { address, port: upstreamPortOverride ?? port }, weight: 1 }];
  }
  const discovered =
    config.edsClusterConfig && station.find("endpoints", config.edsClusterConfig.serviceName || config.name);
  const assignment = discovered ? assignmentIn(discovered) : config.loadAssignment;
  return (assignment ? sharesOf(config, assignment) : []).map(({ endpoint, weight }) => {
    const listed = endpoint.endpoint?.address?.socketAddress;
    const tunnelled = tunnelMetadata(endpoint, "waypoint") ?? tunnelMetadata(endpoint, "local");
    const socket = listed
      ? { address: listed.address, port: listed.portValue ?? 0 }
      : (tunnelled ?? incoming.destination);
    return { endpoint, weight, socket, variant: socketFor(config, endpoint) };
  });
}

function whyUnknown(station: Station, { host, port }: { host: string; port: number }): string {
  const { mesh } = station;
  const services = mesh.services.by(atHost).get(host);
  if (services.length === 0) return `no Service or ServiceEntry has the host ${host}`;
  if (!services.some(({ ports }) => ports.some(({ number }) => number === port))) return `${host} has no port ${port}`;
  return mesh.read(() => destinationIn(mesh, station.view().scope, host)).upstreams.some((it) => it.port === port)
    ? `it cannot use the TLS that a DestinationRule asks for ${host}:${port}`
    : `${host}:${port} is not exported to it, or its Sidecar does not import that`;
}

function missing({ station }: Passage, { cluster, origin, missingStatus: status }: Forwarding, trail: Trail): Trail[] {
  const target = targetNamed(cluster);
  const whole =
    target?.subset &&
    station.find("clusters", cluster.replace(/(?<=\|\d+\|(?:http|tcp))\/[^|]*|(?<=^outbound\|\d+\|)[^|]*/, ""));
  const reason = !target
    ? "the route's backend is invalid"
    : whole
      ? `no DestinationRule gives ${target.host} the subset ${target.subset}`
      : whyUnknown(station, target);
  return trail.stop({ verdict: "unreachable", status }, "cluster", reason, origin);
}

function noteCluster({ station }: Passage, upstream: Upstream, targets: readonly Target[], trail: Trail) {
  const { cluster, resource } = upstream;
  const target = targetNamed(cluster);
  if (cluster === PASSTHROUGH_CLUSTER || cluster === ANY_HOST_CLUSTER) {
    trail.passedThrough = true;
    noteUnknown(station, upstream.content, "passes", trail);
  } else if (target) {
    const listed = targets.every(({ endpoint }) => endpoint);
    const where = !listed
      ? "at the address asked for"
      : targets.length > 0
        ? `with ${count(targets.length, "endpoint")}`
        : "which has no ready endpoint";
    const [first] = resource.origins;
    const maker = first?.kind === "EnvoyFilter" ? station.patchOf(resource) : first;
    const origin = subsetBehind(station, resource, target.subset)?.origin ?? maker;
    trail.note("cluster", `sends it to ${headingText(target)}, ${where}`, origin);
    if (!targets.some(({ endpoint }) => tunnelMetadata(endpoint, "waypoint")))
      noteSkippedWaypoint(station, target.host, trail);
  }
}

/** Of the fields that a patch may add, only `lb_subset_config` chooses among endpoints. */
const CHOOSES_ENDPOINTS = 22;

export function toCluster(passage: Passage, forwarding: Forwarding, trail: Trail): Trail[] {
  const { station, exits } = passage;
  const { cluster, origin, retries } = forwarding;
  const target = targetNamed(cluster);
  if (target) trail.heading = target;
  if (cluster === BLACK_HOLE_CLUSTER) {
    const blocks = !origin && station.kind === "sidecar" && station.view().unknownTraffic === "block";
    if (blocks) noteUnknown(station, forwarding.content, "blocks", trail);
    else trail.note("cluster", "closes the connection, which has nowhere to go", origin);
    return trail.finish({ verdict: "no-route" });
  }
  const resource = station.find("clusters", cluster);
  if (!resource) return missing(passage, forwarding, trail);
  return trail.attempt(() => {
    const config = clusterIn(resource);
    understood(
      config,
      config.$unknown?.map(({ no }) => no).filter((no) => no !== CHOOSES_ENDPOINTS),
    );
    const foreign = config.filters.find(({ name }) => name !== "istio.metadata_exchange");
    if (foreign) throw new Undecidable(`the filter ${foreign.name} of the cluster ${cluster} is not evaluated`);
    const upstream = { ...forwarding, resource, config };
    const targets = targetsOf(passage, upstream);
    noteCluster(passage, upstream, targets, trail);
    if (targets.length === 0)
      return target ? trail.finish(UNREACHABLE) : trail.stop(UNREACHABLE, "cluster", `${cluster} has no endpoint`);
    const ends = exits.among(targets, trail, (each, own) => toEndpoint(passage, upstream, each, own));
    return retries ? retried({ ...retries, endpoints: targets.length }, trail, ends) : ends;
  }, station.patchOf(resource));
}
