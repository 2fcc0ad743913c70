import { RawBufferSchema } from "../../gen/envoy/extensions/transport_sockets/raw_buffer/v3/raw_buffer_pb.ts";
import type { Mesh } from "../../resolve/mesh.ts";
import type { UpstreamSecurity } from "../../resolve/upstream-security.ts";
import type { Target } from "../../resolve/upstreams.ts";
import type { Dialect } from "../../resolve/dialect.ts";
import { extension, once } from "../encoding.ts";
import type { ClusterFields, HostChecks } from "./cluster-policy.ts";
import { meshServerName, MESH_TLS_MATCH } from "./names.ts";
import { meshClientSocket, originatingSocket } from "./tls.ts";

const plaintextMatch = once(() => ({
  name: "tlsMode-disabled",
  match: {},
  transportSocket: extension("envoy.transport_sockets.raw_buffer", RawBufferSchema, {}),
}));

export function socketFields(
  mesh: Mesh,
  target: Target,
  security: UpstreamSecurity,
  http2: boolean,
  { build, certificates }: Dialect,
): ClusterFields {
  if (security.type === "originated") {
    return { transportSocket: originatingSocket(mesh, security.tls, security.serverNames, http2, certificates) };
  }
  if (security.type !== "mesh") return {};
  const transportSocket = meshClientSocket(
    mesh,
    security.sni ?? meshServerName(target),
    security.serverNames,
    http2,
    build,
  );
  if (!security.perEndpoint) return { transportSocket };
  return {
    transportSocketMatches: [{ name: "tlsMode-istio", match: MESH_TLS_MATCH, transportSocket }, plaintextMatch()],
  };
}

/** A rule that names no server takes the name from each request, and checks the certificate against it. */
export function hostChecks(security: UpstreamSecurity): HostChecks | undefined {
  if (security.type !== "originated" || security.tls.sni) return undefined;
  return { autoSni: true, autoSanValidation: !security.tls.insecureSkipVerify && security.serverNames.length === 0 };
}
