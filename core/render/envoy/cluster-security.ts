import { ProxyProtocolConfig_Version as ProxyVersion } from "../../gen/envoy/config/core/v3/core_pb.ts";
import { ProxyProtocolUpstreamTransportSchema } from "../../gen/envoy/extensions/transport_sockets/proxy_protocol/v3/upstream_proxy_protocol_pb.ts";
import { RawBufferSchema } from "../../gen/envoy/extensions/transport_sockets/raw_buffer/v3/raw_buffer_pb.ts";
import type { PortPolicy } from "../../model/traffic-policy.ts";
import type { Dialect } from "../../resolve/dialect.ts";
import type { Mesh } from "../../resolve/mesh.ts";
import type { UpstreamSecurity } from "../../resolve/upstream-security.ts";
import { type Extension, extension, once } from "../encoding.ts";
import type { ClusterFields, HostChecks } from "./cluster-policy.ts";
import { MESH_TLS_MATCH } from "./names.ts";
import { meshClientSocket, originatingSocket } from "./tls.ts";

const plaintextSocket = once(() => extension("envoy.transport_sockets.raw_buffer", RawBufferSchema, {}));

export interface Transport {
  readonly security: UpstreamSecurity;
  readonly http2: boolean;
  /** The server name for the mesh's TLS, where a rule gives none. Without it, each request's host is used. */
  readonly meshName?: string;
  readonly proxyProtocol?: PortPolicy["proxyProtocol"];
}

function tlsSocket(mesh: Mesh, { security, http2, meshName }: Transport, dialect: Dialect): Extension | undefined {
  if (security.type === "originated") {
    return originatingSocket(mesh, security.tls, security.serverNames, http2, dialect.certificates);
  }
  if (security.type !== "mesh") return undefined;
  return meshClientSocket(security.sni ?? meshName, security.serverNames, http2, dialect.build);
}

export function socketFields(mesh: Mesh, transport: Transport, dialect: Dialect): ClusterFields {
  const { security, proxyProtocol } = transport;
  const announced = (transportSocket: Extension) =>
    proxyProtocol
      ? extension("envoy.transport_sockets.upstream_proxy_protocol", ProxyProtocolUpstreamTransportSchema, {
          config: { version: proxyProtocol === "v2" ? ProxyVersion.V2 : ProxyVersion.V1 },
          transportSocket,
        })
      : transportSocket;
  const socket = tlsSocket(mesh, transport, dialect);
  if (!socket) return proxyProtocol ? { transportSocket: announced({ ...plaintextSocket(), name: "raw_buffer" }) } : {};
  if (security.type !== "mesh" || !security.perEndpoint) return { transportSocket: announced(socket) };
  return {
    transportSocketMatches: [
      { name: "tlsMode-istio", match: MESH_TLS_MATCH, transportSocket: announced(socket) },
      { name: "tlsMode-disabled", match: {}, transportSocket: announced(plaintextSocket()) },
    ],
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
