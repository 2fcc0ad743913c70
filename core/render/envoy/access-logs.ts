import {
  type AccessLogFilterSchema,
  type AccessLogSchema,
  ComparisonFilter_Op as Op,
} from "../../gen/envoy/config/accesslog/v3/accesslog_pb.ts";
import { ApiVersion } from "../../gen/envoy/config/core/v3/core_pb.ts";
import { FileAccessLogSchema } from "../../gen/envoy/extensions/access_loggers/file/v3/file_pb.ts";
import { ExpressionFilterSchema } from "../../gen/envoy/extensions/access_loggers/filters/cel/v3/cel_pb.ts";
import {
  HttpGrpcAccessLogConfigSchema,
  TcpGrpcAccessLogConfigSchema,
} from "../../gen/envoy/extensions/access_loggers/grpc/v3/als_pb.ts";
import { OpenTelemetryAccessLogConfigSchema } from "../../gen/envoy/extensions/access_loggers/open_telemetry/v3/logs_service_pb.ts";
import { derive } from "../../graph/graph.ts";
import type { GrpcLog, LogFormat, Logger, OtelLog, ServiceAddress } from "../../model/providers.ts";
import { type Mesh, meshConfig } from "../../resolve/mesh.ts";
import type { Log } from "../../resolve/telemetry/logs.ts";
import { usableProvider } from "../../resolve/telemetry/providers.ts";
import { type Extension, extension, type Init } from "../encoding.ts";
import { DEFAULT_TEXT, formatFields, formattersFor } from "./telemetry/log-formats.ts";
import { grpcServiceAt } from "./telemetry/tracers.ts";

/** What writes the log. */
type Writer = "http" | "tcp" | "listener" | "originate" | "terminate";

/** What metadata exchange learns of the peer, and where proxies before Istio 1.24 keep it. */
const PEERS = ["upstream_peer", "downstream_peer"];
const OLD_AND_NEW_PEERS = [...PEERS, ...PEERS.flatMap((peer) => [`wasm.${peer}`, `wasm.${peer}_id`])];

/** With no collector, it is the one in the proxy's bootstrap. */
const streamTo = (collector: ServiceAddress | undefined, logName: string, filterState: readonly string[]) => ({
  logName,
  grpcService: collector ? grpcServiceAt(collector) : { envoyGrpc: { clusterName: "envoy_accesslog_service" } },
  transportApiVersion: ApiVersion.V3,
  filterStateObjectsToLog: [...filterState],
});

const fileLog = (path: string, format: LogFormat, omitEmptyValues?: boolean) =>
  extension("envoy.access_loggers.file", FileAccessLogSchema, {
    path,
    logFormat: { ...formatFields(format), omitEmptyValues },
  });

function grpcLog(log: Partial<GrpcLog>): Extension {
  const http = log.type === "http-als";
  const { logName = `${http ? "http" : "tcp"}_envoy_accesslog`, filterState = PEERS } = log;
  const commonConfig = streamTo(log.collector, logName, filterState);
  if (!http) return extension("envoy.tcp_grpc_access_log", TcpGrpcAccessLogConfigSchema, { commonConfig });
  return extension("envoy.access_loggers.http_grpc", HttpGrpcAccessLogConfigSchema, {
    commonConfig,
    additionalRequestHeadersToLog: log.requestHeaders?.slice(),
    additionalResponseHeadersToLog: log.responseHeaders?.slice(),
    additionalResponseTrailersToLog: log.responseTrailers?.slice(),
  });
}

function otelLog({ collector, logName = "otel_envoy_accesslog", body = DEFAULT_TEXT, attributes }: OtelLog) {
  const values = attributes.map(([key, stringValue]) => ({ key, value: { stringValue } }));
  return extension("envoy.access_loggers.open_telemetry", OpenTelemetryAccessLogConfigSchema, {
    commonConfig: streamTo(collector, logName, OLD_AND_NEW_PEERS),
    disableBuiltinLabels: true,
    body: { stringValue: body },
    attributes: values.length > 0 ? { values } : undefined,
    formatters: formattersFor([body, values]),
  });
}

function providerLog(mesh: Mesh, logger: Logger): Extension {
  if (logger.type === "file")
    return fileLog(logger.path, logger.format ?? meshConfig(mesh).accessLog, logger.omitEmpty);
  return logger.type === "otel-als" ? otelLog(logger) : grpcLog(logger);
}

function meshLogs(mesh: Mesh, writer: Writer): Extension[] {
  const { accessLog: log } = meshConfig(mesh);
  const type = writer === "http" ? "http-als" : "tcp-als";
  const streamed = log.toService && writer !== "originate" && writer !== "terminate";
  return [
    ...(log.path ? [fileLog(log.path, log)] : []),
    ...(streamed ? [grpcLog({ type, logName: `${writer}_envoy_accesslog`, filterState: OLD_AND_NEW_PEERS })] : []),
  ];
}

/** A listener, and either end of a tunnel, logs only what failed before any filter chain could log it. */
const FAILURES: Partial<Record<Writer, Init<typeof AccessLogFilterSchema>>> = {
  listener: { responseFlagFilter: { flags: ["NR"] } },
  originate: { responseFlagFilter: { flags: ["UF"] } },
  terminate: {
    statusCodeFilter: { comparison: { op: Op.GE, value: { defaultValue: 400, runtimeKey: "istio.io/unset" } } },
  },
};

function filterOf(writer: Writer, expression?: string): Init<typeof AccessLogFilterSchema> | undefined {
  const cel = (text: string) =>
    extension("envoy.access_loggers.extension_filters.cel", ExpressionFilterSchema, { expression: text });
  const filters = [
    ...(FAILURES[writer] ? [FAILURES[writer]] : []),
    ...(expression === undefined ? [] : [{ extensionFilter: cel(expression) }]),
  ];
  return filters.length > 1 ? { andFilter: { filters } } : filters[0];
}

export const accessLogs = derive(
  (mesh: Mesh, writer: Writer, logs: readonly Log[] | undefined): Init<typeof AccessLogSchema>[] => {
    if (writer === "listener" && !meshConfig(mesh).listenerLogs) return [];
    if (!logs) return meshLogs(mesh, writer).map((log) => ({ ...log, filter: filterOf(writer) }));
    return logs.flatMap(({ provider, filter }) => {
      const logger = usableProvider(mesh, "logs", provider);
      return logger ? { ...providerLog(mesh, logger), filter: filterOf(writer, filter) } : [];
    });
  },
);
