/** What a control plane acts on of Istio's ProxyConfig. The rest is for pilot-agent and the injector. */
import { parseDuration } from "../base/duration.ts";
import { compareText } from "../base/order.ts";
import { compact, isRecord, valueAt } from "../base/records.ts";
import type { Millis } from "./route.ts";
import type { SpanTag } from "./telemetry.ts";

export const CERTIFICATE_FORWARDING = [
  "SANITIZE",
  "FORWARD_ONLY",
  "APPEND_FORWARD",
  "SANITIZE_SET",
  "ALWAYS_FORWARD_ONLY",
] as const;
export type CertificateForwarding = (typeof CERTIFICATE_FORWARDING)[number];

export const UNDERSCORE_ACTIONS = {
  HEADERS_WITH_UNDERSCORES_ALLOW: "ALLOW",
  HEADERS_WITH_UNDERSCORES_REJECT_REQUEST: "REJECT_REQUEST",
  HEADERS_WITH_UNDERSCORES_DROP_HEADER: "DROP_HEADER",
} as const;

export const ESCAPED_SLASH_ACTIONS = [
  "KEEP_UNCHANGED",
  "REJECT_REQUEST",
  "UNESCAPE_AND_REDIRECT",
  "UNESCAPE_AND_FORWARD",
] as const;

/** Which headers a proxy adds. Whatever is absent is as Istio has it by default. */
export interface ProxyHeaders {
  /** False passes on the upstream's. */
  readonly server?: string | false;
  readonly requestId?: false;
  readonly attemptCount?: false;
  readonly debug?: false;
  readonly exchangeInMeshOnly?: true;
  readonly preserveCase?: true;
  readonly forwardedHost?: true;
  readonly forwardedPort?: true;
  readonly forwardCertificate?: CertificateForwarding;
  readonly certificateDetails?: Readonly<Partial<Record<"subject" | "cert" | "chain" | "dns" | "uri", boolean>>>;
}

/** What stands in front of a gateway. */
export interface Topology {
  readonly trustedProxies?: number;
  readonly forwardCertificate?: CertificateForwarding;
  readonly proxyProtocol?: true;
}

export interface Connections {
  /** Asks for a gateway's strict defaults. */
  readonly edge?: true;
  readonly bufferLimit?: number;
  readonly idleTimeout?: Millis;
  readonly maxConnectionDuration?: Millis;
  readonly drainTimeout?: Millis;
  readonly requestTimeout?: Millis;
  readonly requestHeadersTimeout?: Millis;
  readonly streamIdleTimeout?: Millis;
  readonly maxStreamDuration?: Millis;
  readonly maxConcurrentStreams?: number;
  readonly streamWindow?: number;
  readonly connectionWindow?: number;
  readonly underscores?: (typeof UNDERSCORE_ACTIONS)[keyof typeof UNDERSCORE_ACTIONS];
  readonly mergeSlashes?: boolean;
  readonly escapedSlashes?: (typeof ESCAPED_SLASH_ACTIONS)[number];
}

export interface ProxyTracing {
  /** pilot-agent writes a tracer into the bootstrap. */
  readonly ownTracer?: true;
  readonly sampling?: number;
  readonly maxPathLength?: number;
  readonly istioTags?: boolean;
  readonly tags?: readonly SpanTag[];
}

export interface ProxySettings {
  readonly headers: ProxyHeaders;
  readonly topology: Topology;
  readonly connections?: Connections;
  readonly tracing: ProxyTracing;
  /** `ISTIO_META_ENABLE_HBONE`, which the ambient profile sets for the whole mesh. */
  readonly hbone?: true;
  /** `ISTIO_META_DNS_CAPTURE`. A proxy that connects says so in its node. */
  readonly capturesDns?: boolean;
  /** `ISTIO_DUAL_STACK`. Only with it does Istio capture both families of a pod's traffic. */
  readonly dualStack?: boolean;
}

const text = (value: unknown) => (typeof value === "string" && value !== "" ? value : undefined);
const flag = (value: unknown) => (typeof value === "boolean" ? value : undefined);
const on = (value: unknown) => value === true || undefined;
const off = (disabled: unknown) => (disabled === true ? false : undefined);
const among = <T>(names: readonly T[], value: unknown) => names.find((name) => name === value);

const whole = (value: unknown, min: number) =>
  typeof value === "number" && Number.isInteger(value) && value >= min && value < 2 ** 31 ? value : undefined;

function millis(value: unknown): Millis | undefined {
  const parsed = parseDuration(text(value) ?? "");
  return parsed !== undefined && parsed >= 0 ? parsed : undefined;
}

function readHeaders(headers: unknown): ProxyHeaders {
  const details = valueAt(headers, "setCurrentClientCertDetails");
  const parts = ["subject", "cert", "chain", "dns", "uri"].map((part) => [part, flag(valueAt(details, part))] as const);
  return compact<ProxyHeaders>({
    server: off(valueAt(headers, "server", "disabled")) ?? text(valueAt(headers, "server", "value")),
    requestId: off(valueAt(headers, "requestId", "disabled")),
    attemptCount: off(valueAt(headers, "attemptCount", "disabled")),
    debug: off(valueAt(headers, "envoyDebugHeaders", "disabled")),
    exchangeInMeshOnly: on(valueAt(headers, "metadataExchangeHeaders", "mode") === "IN_MESH"),
    preserveCase: on(valueAt(headers, "preserveHttp1HeaderCase")),
    forwardedHost: on(valueAt(headers, "xForwardedHost", "enabled")),
    forwardedPort: on(valueAt(headers, "xForwardedPort", "enabled")),
    forwardCertificate: among(CERTIFICATE_FORWARDING, valueAt(headers, "forwardedClientCert")),
    certificateDetails: isRecord(details) ? compact(Object.fromEntries(parts)) : undefined,
  });
}

const readConnections = (settings: Readonly<Record<string, unknown>>) =>
  compact<Connections>({
    edge: on(settings.profile === "EDGE"),
    bufferLimit: whole(settings.listenerPerConnectionBufferLimitBytes, 0),
    idleTimeout: millis(settings.httpIdleTimeout),
    maxConnectionDuration: millis(settings.httpMaxConnectionDuration),
    drainTimeout: millis(settings.httpDrainTimeout),
    requestTimeout: millis(settings.httpRequestTimeout),
    requestHeadersTimeout: millis(settings.httpRequestHeadersTimeout),
    streamIdleTimeout: millis(settings.httpStreamIdleTimeout),
    maxStreamDuration: millis(settings.httpMaxStreamDuration),
    maxConcurrentStreams: whole(settings.httpMaxConcurrentStreams, 1),
    streamWindow: whole(settings.http2InitialStreamWindowSize, 65_535),
    connectionWindow: whole(settings.http2InitialConnectionWindowSize, 65_535),
    underscores: Object.entries(UNDERSCORE_ACTIONS).find(
      ([name]) => name === settings.httpHeadersWithUnderscoresAction,
    )?.[1],
    mergeSlashes: flag(settings.httpMergeSlashes),
    escapedSlashes: among(ESCAPED_SLASH_ACTIONS, settings.httpPathWithEscapedSlashesAction),
  });

/** Reads `customTags`, which ProxyConfig and Telemetry write alike. */
export function readSpanTags(tags: unknown): SpanTag[] {
  return Object.entries(isRecord(tags) ? tags : {})
    .toSorted(([a], [b]) => compareText(a, b))
    .flatMap(([name, tag]) =>
      (["literal", "environment", "header", "formatter"] as const).flatMap((type) => {
        const source = text(valueAt(tag, type, "value")) ?? text(valueAt(tag, type, "name"));
        return name && source
          ? compact({ name, type, source, otherwise: text(valueAt(tag, type, "defaultValue")) })
          : [];
      }),
    );
}

const TRACERS = ["zipkin", "lightstep", "datadog", "stackdriver", "openCensusAgent"];

function readTracing(config: unknown): ProxyTracing {
  const tracing = valueAt(config, "tracing");
  const sampling = valueAt(tracing, "sampling");
  const tags = readSpanTags(valueAt(tracing, "customTags"));
  // A bootstrap from the user's own file may have any tracer.
  const custom = ["customConfigFile", "proxyBootstrapTemplatePath", "zipkinAddress"].some((key) =>
    valueAt(config, key),
  );
  return compact<ProxyTracing>({
    ownTracer: on(custom || TRACERS.some((tracer) => valueAt(tracing, tracer))),
    sampling: typeof sampling === "number" && sampling > 0 && sampling <= 100 ? sampling : undefined,
    maxPathLength: whole(valueAt(tracing, "maxPathTagLength"), 1),
    istioTags: flag(valueAt(tracing, "enableIstioTags")),
    tags: tags.length > 0 ? tags : undefined,
  });
}

/** A proxy's own word is not validated, so a value of the wrong type or range counts as unset. */
export function readProxySettings(config: unknown): ProxySettings {
  const topology = valueAt(config, "gatewayTopology");
  const connections = valueAt(config, "connectionSettings");
  const switched = (name: string) => {
    const value = valueAt(config, "proxyMetadata", name);
    return value === undefined ? undefined : value === "true";
  };
  return compact<ProxySettings>({
    headers: readHeaders(valueAt(config, "proxyHeaders")),
    topology: compact<Topology>({
      trustedProxies: whole(valueAt(topology, "numTrustedProxies"), 1),
      forwardCertificate: among(CERTIFICATE_FORWARDING, valueAt(topology, "forwardClientCertDetails")),
      proxyProtocol: on(isRecord(valueAt(topology, "proxyProtocol"))),
    }),
    connections: isRecord(connections) ? readConnections(connections) : undefined,
    tracing: readTracing(config),
    hbone: on(switched("ISTIO_META_ENABLE_HBONE")),
    capturesDns: switched("ISTIO_META_DNS_CAPTURE"),
    dualStack: switched("ISTIO_DUAL_STACK"),
  });
}
