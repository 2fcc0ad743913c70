/** Opens tunnels: a cluster hands each connection to this listener, which sends it on as an HTTP/2 CONNECT stream. */
import { ListenerSchema } from "../../../gen/envoy/config/listener/v3/listener_pb.ts";
import { TcpProxySchema } from "../../../gen/envoy/extensions/filters/network/tcp_proxy/v3/tcp_proxy_pb.ts";
import { UpstreamTlsContextSchema } from "../../../gen/envoy/extensions/transport_sockets/tls/v3/tls_pb.ts";
import { HttpProtocolOptionsSchema } from "../../../gen/envoy/extensions/upstreams/http/v3/http_pb.ts";
import { derive } from "../../../graph/graph.ts";
import type { Resource } from "../../../model/resource.ts";
import type { MountedFiles } from "../../../resolve/dialect.ts";
import { type Mesh, meshConfig } from "../../../resolve/mesh.ts";
import type { Log } from "../../../resolve/telemetry/logs.ts";
import type { View } from "../../../resolve/view.ts";
import { duration, extension, pack, piece, resource } from "../../encoding.ts";
import { accessLogs } from "../access-logs.ts";
import { ORIGINAL_DESTINATION } from "../cluster-discovery.ts";
import { circuitBreakers } from "../cluster-policy.ts";
import { cluster } from "../clusters.ts";
import { originalDestination } from "../listener-parts.ts";
import { internalListener } from "./internal.ts";
import { CONNECT_ORIGINATE, HBONE_PORT, ORIGINAL_DST } from "./names.ts";
import { tunnelContext } from "./tls.ts";

const listenerWith = derive((mesh: Mesh, logs: readonly Log[] | undefined): Resource => {
  mesh.encoded.listeners++;
  const proxy = extension("envoy.filters.network.tcp_proxy", TcpProxySchema, {
    statPrefix: CONNECT_ORIGINATE,
    cluster: CONNECT_ORIGINATE,
    tunnelingConfig: { hostname: "%DOWNSTREAM_LOCAL_ADDRESS%" },
    accessLog: accessLogs(mesh, "originate", logs),
  });
  const listener = piece(ListenerSchema, {
    ...internalListener(CONNECT_ORIGINATE),
    useOriginalDst: false,
    listenerFilters: [originalDestination()],
    filterChains: [{ filters: [proxy] }],
    accessLog: accessLogs(mesh, "listener", logs),
  });
  return resource(CONNECT_ORIGINATE, [listener]);
});

export const originateListener = (mesh: Mesh, { role, telemetry }: View): Resource =>
  listenerWith(mesh, telemetry[role === "waypoint" ? "server" : "client"].conduct.logs);

const clusterWith = derive((mesh: Mesh, files: MountedFiles | undefined): Resource => {
  const { connectTimeout, tunnelIdleTimeout } = meshConfig(mesh);
  const http = pack(HttpProtocolOptionsSchema, {
    commonHttpProtocolOptions: { idleTimeout: duration(tunnelIdleTimeout) },
    explicitHttpConfig: { http2ProtocolOptions: { allowConnect: true } },
  });
  return cluster(mesh, CONNECT_ORIGINATE, {
    ...ORIGINAL_DESTINATION,
    originalDstLbConfig: {
      upstreamPortOverride: HBONE_PORT,
      metadataKey: { key: ORIGINAL_DST, path: [{ key: "waypoint" }] },
    },
    connectTimeout: duration(connectTimeout),
    cleanupInterval: duration(60_000),
    circuitBreakers: circuitBreakers(),
    typedExtensionProtocolOptions: { [HttpProtocolOptionsSchema.typeName]: http },
    transportSocket: extension("tls", UpstreamTlsContextSchema, { commonTlsContext: tunnelContext(mesh, files) }),
  });
});

export const originateCluster = (mesh: Mesh, { dialect }: View): Resource => clusterWith(mesh, dialect.serverFiles);
