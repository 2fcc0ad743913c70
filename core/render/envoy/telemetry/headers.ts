/** The fields of an HTTP connection manager that follow a proxy's ProxyConfig. */
import { compact, nonEmpty } from "../../../base/records.ts";
import { HttpProtocolOptions_HeadersWithUnderscoresAction as Underscores } from "../../../gen/envoy/config/core/v3/core_pb.ts";
import {
  HttpConnectionManager_ForwardClientCertDetails as Forwarding,
  HttpConnectionManager_PathWithEscapedSlashesAction as EscapedSlashes,
  HttpConnectionManager_ServerHeaderTransformation as ServerHeader,
  type HttpConnectionManagerSchema,
} from "../../../gen/envoy/extensions/filters/network/http_connection_manager/v3/http_connection_manager_pb.ts";
import { PreserveCaseFormatterConfigSchema } from "../../../gen/envoy/extensions/http/header_formatters/preserve_case/v3/preserve_case_pb.ts";
import type { MeshConfig } from "../../../model/mesh-config.ts";
import type { Connections, ProxyHeaders, Topology } from "../../../model/proxy-settings.ts";
import { duration, extension, type Init, once } from "../../encoding.ts";

export type HttpFields = Omit<Init<typeof HttpConnectionManagerSchema>, "$typeName">;

/** For `Http1ProtocolOptions`. */
export const preservingCase = once(() => ({
  headerKeyFormat: { statefulFormatter: extension("preserve_case", PreserveCaseFormatterConfigSchema, {}) },
}));

/** An empty `name` is Envoy's own. */
export const headerFields = ({ server, requestId, forwardedPort }: ProxyHeaders, name: string): HttpFields => ({
  serverName: server === false ? "" : (server ?? name),
  serverHeaderTransformation: server === false ? ServerHeader.PASS_THROUGH : ServerHeader.OVERWRITE,
  generateRequestId: requestId,
  appendXForwardedPort: forwardedPort,
});

export const serverFields = ({ forwardCertificate = "APPEND_FORWARD", certificateDetails }: ProxyHeaders) => ({
  forwardClientCertDetails: Forwarding[forwardCertificate],
  setCurrentClientCertDetails: { subject: true, dns: true, uri: true, ...certificateDetails },
});

export function gatewayFields({ trustedProxies, forwardCertificate = "SANITIZE_SET" }: Topology): HttpFields {
  const sets = forwardCertificate === "SANITIZE_SET" || forwardCertificate === "APPEND_FORWARD";
  return {
    useRemoteAddress: true,
    xffNumTrustedHops: trustedProxies,
    forwardClientCertDetails: Forwarding[forwardCertificate],
    setCurrentClientCertDetails: sets ? { subject: true, cert: true, dns: true, uri: true } : undefined,
  };
}

/** A proxy's own settings win over the mesh's. */
export function connectionFields(paths: MeshConfig["pathNormalization"], own: Connections) {
  const decodes = paths === "decode-and-merge-slashes";
  return {
    normalizePath: paths !== "none",
    mergeSlashes: own.mergeSlashes ?? (decodes || paths === "merge-slashes"),
    pathWithEscapedSlashesAction:
      EscapedSlashes[own.escapedSlashes ?? (decodes ? "UNESCAPE_AND_FORWARD" : "KEEP_UNCHANGED")],
    streamIdleTimeout: duration(own.streamIdleTimeout ?? 0),
    requestTimeout: duration(own.requestTimeout),
    requestHeadersTimeout: duration(own.requestHeadersTimeout),
    drainTimeout: duration(own.drainTimeout),
    commonHttpProtocolOptions: nonEmpty(
      compact({
        idleTimeout: duration(own.idleTimeout),
        maxConnectionDuration: duration(own.maxConnectionDuration),
        maxStreamDuration: duration(own.maxStreamDuration),
        headersWithUnderscoresAction: own.underscores && Underscores[own.underscores],
      }),
    ),
    http2ProtocolOptions: nonEmpty(
      compact({
        maxConcurrentStreams: own.maxConcurrentStreams,
        initialStreamWindowSize: own.streamWindow,
        initialConnectionWindowSize: own.connectionWindow,
      }),
    ),
  } satisfies HttpFields;
}
