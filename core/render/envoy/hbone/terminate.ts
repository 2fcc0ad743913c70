/** Ends tunnels, and hands the connection inside each to `main_internal`. */
import { ListenerSchema } from "../../../gen/envoy/config/listener/v3/listener_pb.ts";
import { FilterStateValue_SharedWithUpstream as Shared } from "../../../gen/envoy/extensions/filters/common/set_filter_state/v3/value_pb.ts";
import { RouterSchema } from "../../../gen/envoy/extensions/filters/http/router/v3/router_pb.ts";
import { ConfigSchema as SetFilterStateSchema } from "../../../gen/envoy/extensions/filters/http/set_filter_state/v3/set_filter_state_pb.ts";
import { HttpConnectionManagerSchema } from "../../../gen/envoy/extensions/filters/network/http_connection_manager/v3/http_connection_manager_pb.ts";
import { DownstreamTlsContextSchema } from "../../../gen/envoy/extensions/transport_sockets/tls/v3/tls_pb.ts";
import { derive } from "../../../graph/graph.ts";
import type { Resource } from "../../../model/resource.ts";
import type { Dialect } from "../../../resolve/dialect.ts";
import { wildcards } from "../../../resolve/listeners.ts";
import type { Mesh } from "../../../resolve/mesh.ts";
import type { Conduct } from "../../../resolve/telemetry.ts";
import type { View } from "../../../resolve/view.ts";
import { duration, type Extension, extension, piece, resource } from "../../encoding.ts";
import { accessLogs } from "../access-logs.ts";
import { tunnelPeerMetadata } from "../istio-filters.ts";
import { balanced, listeningAt } from "../listener-parts.ts";
import { headerFields, serverFields } from "../telemetry/headers.ts";
import * as names from "./names.ts";
import { tunnelContext } from "./tls.ts";

type Habits = Pick<Conduct, "headers" | "logs">;

/** Envoy pools connections by the state that it can hash. With plain text, one caller could be taken for another. */
const textFactory = ({ build, unhashedState }: Dialect) =>
  build === "upstream" ? "envoy.hashable_string" : unhashedState ? "envoy.string" : "istio.hashable_string";

function tunnelState(dialect: Dialect): Extension {
  const state = (objectKey: string, inlineString: string, factoryKey?: string) => ({
    objectKey,
    factoryKey,
    formatString: { textFormatSource: { inlineString } },
    sharedWithUpstream: Shared.ONCE,
  });
  const text = textFactory(dialect);
  return extension("connect_authority", SetFilterStateSchema, {
    onRequestHeaders: [
      state(`${names.ORIGINAL_DST}.local_ip`, "%REQ(:AUTHORITY)%"),
      state(names.CONNECT_AUTHORITY, "%REQ(:AUTHORITY)%", text),
      // The indirect address is whatever the caller writes in X-Forwarded-For.
      state(names.PEER_ADDRESS, "%DOWNSTREAM_DIRECT_REMOTE_ADDRESS%"),
      state(names.PEER_PRINCIPAL, "%DOWNSTREAM_PEER_URI_SAN%", text),
      state(names.LOCAL_PRINCIPAL, "%DOWNSTREAM_LOCAL_URI_SAN%", text),
    ],
  });
}

const INWARDS = {
  match: { connectMatcher: {} },
  route: { cluster: names.MAIN_INTERNAL, upgradeConfigs: [{ upgradeType: "CONNECT", connectConfig: {} }] },
};

function manager(mesh: Mesh, dialect: Dialect, { headers = {}, logs }: Habits): Extension {
  const { server, requestId, forwardCertificate, debug } = headers;
  return extension("envoy.filters.network.http_connection_manager", HttpConnectionManagerSchema, {
    statPrefix: names.CONNECT_TERMINATE,
    routeConfig: { name: "default", virtualHosts: [{ name: "default", domains: ["*"], routes: [INWARDS] }] },
    ...headerFields({ server, requestId }, "istio-envoy"),
    ...serverFields({ forwardCertificate }),
    useRemoteAddress: false,
    streamIdleTimeout: duration(0),
    upgradeConfigs: [{ upgradeType: "CONNECT" }],
    http2ProtocolOptions: {
      allowConnect: true,
      // One worker serves all the streams of a connection.
      maxConcurrentStreams: 100,
      connectionKeepalive: { interval: duration(10_000), timeout: duration(20_000) },
    },
    accessLog: accessLogs(mesh, "terminate", logs),
    httpFilters: [
      ...tunnelPeerMetadata(dialect.build),
      tunnelState(dialect),
      extension("envoy.filters.http.router", RouterSchema, { suppressEnvoyHeaders: debug === false }),
    ],
  });
}

const listenerWith = derive((mesh: Mesh, dialect: Dialect, habits: Habits): Resource => {
  mesh.encoded.listeners++;
  const transportSocket = extension("tls", DownstreamTlsContextSchema, {
    requireClientCertificate: true,
    commonTlsContext: tunnelContext(mesh, dialect.serverFiles),
  });
  const listener = piece(ListenerSchema, {
    name: names.CONNECT_TERMINATE,
    ...listeningAt(wildcards(dialect), names.HBONE_PORT),
    // Tunnels are few and busy, so chance would spread them badly.
    ...balanced(true),
    filterChains: [{ name: "default", transportSocket, filters: [manager(mesh, dialect, habits)] }],
    accessLog: accessLogs(mesh, "listener", habits.logs),
  });
  return resource(names.CONNECT_TERMINATE, [listener]);
});

export function connectTerminate(mesh: Mesh, { dialect, telemetry }: View): Resource {
  const { headers, logs } = telemetry.server.conduct;
  return listenerWith(mesh, dialect, { headers, logs });
}
