import type { JsonObject } from "@bufbuild/protobuf";
import { compact, isRecord } from "../../../base/records.ts";
import type { AccessLog, TelemetryConfig } from "../../../model/mesh/telemetry.ts";
import type { LogFormat } from "../../../model/providers.ts";
import { errorAt } from "../../problem.ts";
import { anything, flag, oneOf, orUnset, text } from "../../schema/scalars.ts";
import { type Fields, fields, listOf } from "../../schema/structure.ts";
import { readProviders } from "../../security/extension-providers.ts";
import { jsonFormatFault, logFormatFault } from "../../telemetry/formats.ts";
import { readProxyDefaults } from "../../telemetry/proxy-config.ts";
import type { Report } from "./section.ts";

export const telemetrySettings = {
  accessLogFile: orUnset(text),
  accessLogEncoding: oneOf("TEXT", "JSON"),
  accessLogFormat: orUnset(text),
  disableEnvoyListenerLog: flag,
  enableEnvoyAccessLogService: flag,
  enableTracing: flag,
  extensionProviders: listOf(anything),
  defaultProviders: fields({ accessLogging: listOf(text), tracing: listOf(text), metrics: listOf(text) }),
  defaultConfig: anything,
  // For the injector alone.
  enablePrometheusMerge: flag,
};

type Settings = Fields<typeof telemetrySettings>;

function parseJsonFormat(format: string): JsonObject | undefined {
  try {
    const value: unknown = JSON.parse(format);
    return isRecord(value) ? (value as JsonObject) : undefined;
  } catch {
    return undefined;
  }
}

/** A format with a fault gives way to Istio's own. */
function toLogFormat({ accessLogEncoding, accessLogFormat: written }: Settings, report: Report): LogFormat {
  const encoding = accessLogEncoding === "JSON" ? "json" : "text";
  if (written === undefined) return { encoding };
  const format = encoding === "json" ? parseJsonFormat(written) : undefined;
  const jsonFault = format ? jsonFormatFault(format) : "must be a JSON object when accessLogEncoding is JSON";
  const fault = encoding === "json" ? jsonFault : logFormatFault(written);
  if (!fault) return encoding === "json" ? { encoding, format } : { encoding, format: written };
  report.problems.push(errorAt([...report.root, "accessLogFormat"], fault));
  return { encoding };
}

const lowerCase = (names: readonly string[] = []) => names.map((name) => name.toLowerCase());

export function toTelemetryConfig(settings: Settings, report: Report): Partial<TelemetryConfig> {
  const { root, problems } = report;
  const { accessLogging, tracing, metrics } = settings.defaultProviders ?? {};
  return {
    ...readProviders(settings.extensionProviders ?? [], [...root, "extensionProviders"], problems),
    defaultProviders: { logs: lowerCase(accessLogging), tracing: lowerCase(tracing), metrics: lowerCase(metrics) },
    accessLog: compact<AccessLog>({
      ...toLogFormat(settings, report),
      path: settings.accessLogFile,
      toService: settings.enableEnvoyAccessLogService,
    }),
    listenerLogs: !settings.disableEnvoyListenerLog,
    bootstrapTracing: settings.enableTracing,
    proxyDefaults: readProxyDefaults(settings.defaultConfig, [...root, "defaultConfig"], problems),
  };
}
