import type { AccessLog, TelemetryConfig } from "../../../model/mesh/telemetry.ts";
import { type Fields, listOf } from "../../schema/structure.ts";
import { ignored, incidental, type Report } from "./section.ts";
import { isRecord } from "../../../base/records.ts";
import { errorAt } from "../../problem.ts";
import { anything, flag, oneOf, text } from "../../schema/scalars.ts";
import { readAuthorizers } from "../../security/extension-providers.ts";
import { formatFault } from "../envoy-text.ts";

export const telemetrySettings = {
  accessLogFile: text,
  accessLogEncoding: oneOf("TEXT", "JSON"),
  accessLogFormat: text,
  disableEnvoyListenerLog: flag,
  extensionProviders: listOf(anything),
  defaultConfig: incidental,
  defaultProviders: incidental,
  enablePrometheusMerge: incidental,
  enableTracing: incidental,
  enableEnvoyAccessLogService: ignored,
};

type Settings = Fields<typeof telemetrySettings>;
type Refuse = (field: string, message: string) => void;

function jsonFormat(format: string): Record<string, string> | undefined {
  try {
    const value: unknown = JSON.parse(format);
    const flat = isRecord(value) && Object.values(value).every((item) => typeof item === "string");
    return flat ? (value as Record<string, string>) : undefined;
  } catch {
    return undefined;
  }
}

/** `REQ_WITHOUT_QUERY` needs an extension of Envoy, and for the path a built-in variable says the same. */
const withBuiltInPath = (format = ""): string =>
  format
    .replace(/%REQ_WITHOUT_QUERY\(:PATH\)/gi, "%PATH(NQ:PATH)")
    .replace(/%REQ_WITHOUT_QUERY\(X-ENVOY-ORIGINAL-PATH\?:PATH\)/gi, "%PATH(NQ:ORIG_OR_PATH)");

function toAccessLog(settings: Settings, refuse: Refuse): AccessLog | undefined {
  const { accessLogFile: path, accessLogEncoding } = settings;
  const written = withBuiltInPath(settings.accessLogFormat);
  if (!path) return undefined;
  const log = { path, listeners: !settings.disableEnvoyListenerLog };
  const json = accessLogEncoding === "JSON";
  if (!written) return { ...log, encoding: json ? "json" : "text" };
  const format = json ? jsonFormat(written) : undefined;
  if (json && !format) refuse("accessLogFormat", "must be a JSON object of strings when accessLogEncoding is JSON");
  for (const fault of (json ? Object.values(format ?? {}) : [written]).map(formatFault)) {
    if (fault) refuse("accessLogFormat", fault);
  }
  return json ? { ...log, encoding: "json", format } : { ...log, encoding: "text", format: written };
}

export const toTelemetryConfig = (settings: Settings, { root, problems }: Report): Partial<TelemetryConfig> => ({
  accessLog: toAccessLog(settings, (field, message) => problems.push(errorAt([...root, field], message))),
  authorizers: readAuthorizers(settings.extensionProviders ?? [], [...root, "extensionProviders"], problems),
});
