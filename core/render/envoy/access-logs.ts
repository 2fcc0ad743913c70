import type { AccessLogSchema } from "../../gen/envoy/config/accesslog/v3/accesslog_pb.ts";
import { FileAccessLogSchema } from "../../gen/envoy/extensions/access_loggers/file/v3/file_pb.ts";
import type { MeshConfig } from "../../model/mesh-config.ts";
import type { AccessLog } from "../../model/mesh/telemetry.ts";
import { extension, type Init } from "../encoding.ts";

/** Istio's default fields, in the order of its text format: JSON key, command, and what the text puts around it. */
const FIELDS: readonly (readonly [key: string, command: string, before?: string, after?: string])[] = [
  ["start_time", "START_TIME", "[", "]"],
  ["method", "REQ(:METHOD)", '"'],
  ["path", "REQ(X-ENVOY-ORIGINAL-PATH?:PATH)"],
  ["protocol", "PROTOCOL", "", '"'],
  ["response_code", "RESPONSE_CODE"],
  ["response_flags", "RESPONSE_FLAGS"],
  ["response_code_details", "RESPONSE_CODE_DETAILS"],
  ["connection_termination_details", "CONNECTION_TERMINATION_DETAILS"],
  ["upstream_transport_failure_reason", "UPSTREAM_TRANSPORT_FAILURE_REASON", '"', '"'],
  ["bytes_received", "BYTES_RECEIVED"],
  ["bytes_sent", "BYTES_SENT"],
  ["duration", "DURATION"],
  ["upstream_service_time", "RESP(X-ENVOY-UPSTREAM-SERVICE-TIME)"],
  ["x_forwarded_for", "REQ(X-FORWARDED-FOR)", '"', '"'],
  ["user_agent", "REQ(USER-AGENT)", '"', '"'],
  ["request_id", "REQ(X-REQUEST-ID)", '"', '"'],
  ["authority", "REQ(:AUTHORITY)", '"', '"'],
  ["upstream_host", "UPSTREAM_HOST", '"', '"'],
  ["upstream_cluster", "UPSTREAM_CLUSTER_RAW"],
  ["upstream_local_address", "UPSTREAM_LOCAL_ADDRESS"],
  ["downstream_local_address", "DOWNSTREAM_LOCAL_ADDRESS"],
  ["downstream_remote_address", "DOWNSTREAM_REMOTE_ADDRESS"],
  ["requested_server_name", "REQUESTED_SERVER_NAME"],
  ["route_name", "ROUTE_NAME"],
];

function logFormat(log: AccessLog) {
  if (log.encoding === "json") {
    return { jsonFormat: log.format ?? Object.fromEntries(FIELDS.map(([key, command]) => [key, `%${command}%`])) };
  }
  const text =
    log.format ?? FIELDS.map(([, command, before = "", after = ""]) => `${before}%${command}%${after}`).join(" ");
  return { textFormatSource: { inlineString: text.endsWith("\n") ? text : `${text}\n` } };
}

export function accessLogs({ accessLog: log }: MeshConfig) {
  if (!log) return [];
  return [extension("envoy.access_loggers.file", FileAccessLogSchema, { path: log.path, logFormat: logFormat(log) })];
}

/** A listener logs only the connections that no filter chain took, since the chains log the rest. */
export function listenerLogs(config: MeshConfig): Init<typeof AccessLogSchema>[] {
  if (!config.accessLog?.listeners) return [];
  return accessLogs(config).map((log) => ({ ...log, filter: { responseFlagFilter: { flags: ["NR"] } } }));
}
