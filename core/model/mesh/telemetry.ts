import type { Authorizer } from "../authorization.ts";

export type AccessLog = { readonly path: string; readonly listeners: boolean } & (
  | { readonly encoding: "text"; readonly format?: string }
  | { readonly encoding: "json"; readonly format?: Readonly<Record<string, string>> }
);

export interface TelemetryConfig {
  readonly authorizers: readonly Authorizer[];
  /** Absent when `accessLogFile` is empty. A JSON format is a map of field names to format strings. */
  readonly accessLog?: AccessLog;
}

export const TELEMETRY_DEFAULTS: TelemetryConfig = { authorizers: [] };
