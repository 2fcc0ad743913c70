import type { Authorizer } from "../authorization.ts";
import { BUILT_IN_PROVIDERS, type LogFormat, type Provider, type Signal } from "../providers.ts";
import type { ProxySettings } from "../proxy-settings.ts";

/** What a proxy logs where no provider is chosen. */
export type AccessLog = LogFormat & {
  readonly path?: string;
  /** Also to the service that the proxy's bootstrap names. */
  readonly toService?: boolean;
};

export interface TelemetryConfig {
  readonly authorizers: readonly Authorizer[];
  readonly providers: readonly Provider[];
  /** Names are in lower case. */
  readonly defaultProviders: Readonly<Record<Signal, readonly string[]>>;
  readonly accessLog: AccessLog;
  /** Whether to log the connections that no filter chain takes. */
  readonly listenerLogs: boolean;
  /** Whether the bootstrap's tracer is used where no provider is chosen. */
  readonly bootstrapTracing: boolean;
  /** For a proxy that sends no ProxyConfig. */
  readonly proxyDefaults: ProxySettings;
}

export const TELEMETRY_DEFAULTS: TelemetryConfig = {
  authorizers: [],
  providers: BUILT_IN_PROVIDERS,
  defaultProviders: { logs: [], tracing: [], metrics: [] },
  accessLog: { encoding: "text" },
  listenerLogs: true,
  bootstrapTracing: true,
  proxyDefaults: { headers: {}, topology: {}, tracing: {} },
};
