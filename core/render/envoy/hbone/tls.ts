import {
  SubjectAltNameMatcher_SanType as SanType,
  TlsParameters_TlsProtocol as TlsProtocol,
} from "../../../gen/envoy/extensions/transport_sockets/tls/v3/tls_pb.ts";
import type { MountedFiles } from "../../../resolve/dialect.ts";
import type { Mesh } from "../../../resolve/mesh.ts";
import type { TlsContext } from "../certificates.ts";
import { anyoneInMesh, meshIdentity } from "../tls.ts";

/** For either end of a tunnel. Its peer may be anyone of this trust domain or its aliases. */
export const tunnelContext = (mesh: Mesh, files: MountedFiles | undefined): TlsContext => ({
  ...meshIdentity(
    { matchTypedSubjectAltNames: anyoneInMesh(mesh).map((matcher) => ({ sanType: SanType.URI, matcher })) },
    files,
  ),
  tlsParams: { tlsMinimumProtocolVersion: TlsProtocol.TLSv1_3, tlsMaximumProtocolVersion: TlsProtocol.TLSv1_3 },
  alpnProtocols: ["h2"],
});
