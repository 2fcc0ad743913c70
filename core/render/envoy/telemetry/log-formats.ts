import { ReqWithoutQuerySchema } from "../../../gen/envoy/extensions/formatter/req_without_query/v3/req_without_query_pb.ts";
import type { LogFormat } from "../../../model/providers.ts";
import { type Extension, extension } from "../../encoding.ts";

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

export const DEFAULT_TEXT = `${FIELDS.map(([, command, before = "", after = ""]) => `${before}%${command}%${after}`).join(" ")}\n`;

/** The one variable that Envoy knows only when told to. */
export const formattersFor = (formats: unknown): Extension[] =>
  JSON.stringify(formats).includes("%REQ_WITHOUT_QUERY")
    ? [extension("envoy.formatter.req_without_query", ReqWithoutQuerySchema, {})]
    : [];

export function formatFields(log: LogFormat) {
  const formatters = formattersFor(log.format ?? "");
  if (log.encoding === "json") {
    const jsonFormat = log.format ?? Object.fromEntries(FIELDS.map(([key, command]) => [key, `%${command}%`]));
    return { jsonFormat, jsonFormatOptions: {}, formatters };
  }
  const text = log.format ?? DEFAULT_TEXT;
  return { textFormatSource: { inlineString: text.endsWith("\n") ? text : `${text}\n` }, formatters };
}
