import { ProxyProtocolConfig_Version as ProxyVersion } from "../../gen/envoy/config/core/v3/core_pb.ts";
import { ProxyProtocolUpstreamTransportSchema } from "../../gen/envoy/extensions/transport_sockets/proxy_protocol/v3/upstream_proxy_protocol_pb.ts";
import type { PortPolicy } from "../../model/traffic-policy.ts";
import type { Dialect } from "../../resolve/dialect.ts";
import type { Mesh } from "../../resolve/mesh.ts";
import type { UpstreamSecurity } from "../../resolve/upstream-security.ts";
import { type Extension, extension } from "../encoding.ts";
import type { ClusterFields, HostChecks } from "./cluster-policy.ts";
import { TUNNEL_MATCH } from "./hbone/names.ts";
import { rawBuffer, tunnelSocket, waypointSocket } from "./hbone/sockets.ts";
import { MESH_TLS_MATCH } from "./names.ts";
import { meshClientSocket, originatingSocket } from "./tls.ts";

const plaintextSocket = (): Extension => ({ ...rawBuffer(), name: "envoy.transport_sockets.raw_buffer" });

export interface Transport {
  readonly security: UpstreamSecurity;
  readonly http2: boolean;
  /** The server name for the mesh's TLS, where a rule gives none. Without it, each request's host is used. */
  readonly meshName?: string;
  readonly proxyProtocol?: PortPolicy["proxyProtocol"];
  /** Whether endpoints may be behind `connect_originate`. A waypoint's own cluster has one socket for both kinds. */
  readonly tunnels?: "per-endpoint" | "waypoint";
}

function tlsSocket(mesh: Mesh, { security, http2, meshName }: Transport, dialect: Dialect): Extension | undefined {
  if (security.type === "originated") {
    return originatingSocket(mesh, security.tls, security.serverNames, http2, dialect.certificates);
  }
  if (security.type !== "mesh") return undefined;
  return meshClientSocket(security.sni ?? meshName, security.serverNames, http2, dialect.build);
}

type Match = readonly [name: string, match: Record<string, string> | undefined, socket: Extension];

/** A tunnel takes the place of the mesh's mutual TLS, and carries any other TLS inside it. */
function matchesOf({ security, tunnels }: Transport, socket: Extension | undefined): Match[] {
  const tunnel: Match[] = tunnels
    ? [["hbone", TUNNEL_MATCH, tunnelSocket(security.type === "originated" ? socket : plaintextSocket())]]
    : [];
  const plaintext: Match = ["tlsMode-disabled", {}, plaintextSocket()];
  if (security.type === "mesh" && security.perEndpoint)
    return [...tunnel, ["tlsMode-istio", MESH_TLS_MATCH, socket!], plaintext];
  if (!tunnels) return [];
  return [...tunnel, socket ? [security.type === "mesh" ? "tlsMode-istio" : "user", undefined, socket] : plaintext];
}

export function socketFields(mesh: Mesh, transport: Transport, dialect: Dialect): ClusterFields {
  const { proxyProtocol, tunnels } = transport;
  const announced = (transportSocket: Extension) =>
    proxyProtocol
      ? extension("envoy.transport_sockets.upstream_proxy_protocol", ProxyProtocolUpstreamTransportSchema, {
          config: { version: proxyProtocol === "v2" ? ProxyVersion.V2 : ProxyVersion.V1 },
          transportSocket,
        })
      : transportSocket;
  const socket = tlsSocket(mesh, transport, dialect);
  if (tunnels === "waypoint") return { transportSocket: waypointSocket(announced(socket ?? rawBuffer())) };
  const matches = matchesOf(transport, socket);
  if (matches.length === 0) return socket || proxyProtocol ? { transportSocket: announced(socket ?? rawBuffer()) } : {};
  return {
    transportSocketMatches: matches.map(([name, match, own]) => ({ name, match, transportSocket: announced(own) })),
  };
}

/**
 * A rule that names no server takes the name from each request, and checks the certificate against it. Where requests
 * choose the server, the certificate is always checked against them.
 */
export function hostChecks(security: UpstreamSecurity, dynamic: boolean): HostChecks | undefined {
  if (security.type === "mesh" && dynamic) return { autoSni: !security.sni, autoSanValidation: true };
  if (security.type !== "originated") return undefined;
  const { sni, insecureSkipVerify } = security.tls;
  const unnamed = !sni && security.serverNames.length === 0;
  const autoSanValidation = !insecureSkipVerify && (dynamic || unnamed);
  return !sni || autoSanValidation ? { autoSni: !sni, autoSanValidation } : undefined;
}
