/** The entries of MeshConfig's `extensionProviders` that take telemetry. */
import type { JsonObject } from "@bufbuild/protobuf";
import type { Millis } from "./route.ts";

/** A port of a service in the mesh. The namespace is needed only where several have the host. */
export interface ServiceAddress {
  readonly host: string;
  readonly namespace?: string;
  readonly port: number;
}

/** How to call a collector. */
export interface Call {
  readonly path: string;
  readonly timeout?: Millis;
  readonly headers: readonly (readonly [name: string, value: string])[];
}

/** With no `format`, it is Istio's own. */
export type LogFormat =
  | { readonly encoding: "text"; readonly format?: string }
  | { readonly encoding: "json"; readonly format?: JsonObject };

export interface FileLog {
  readonly type: "file";
  readonly path: string;
  /** Absent for MeshConfig's `accessLogFormat`. */
  readonly format?: LogFormat;
  readonly omitEmpty?: boolean;
}

export interface GrpcLog {
  readonly type: "http-als" | "tcp-als";
  readonly collector: ServiceAddress;
  readonly logName?: string;
  readonly filterState?: readonly string[];
  readonly requestHeaders?: readonly string[];
  readonly responseHeaders?: readonly string[];
  readonly responseTrailers?: readonly string[];
}

export interface OtelLog {
  readonly type: "otel-als";
  readonly collector: ServiceAddress;
  readonly logName?: string;
  readonly body?: string;
  readonly attributes: readonly (readonly [name: string, format: string])[];
}

interface Tracing {
  readonly collector: ServiceAddress;
  readonly maxPathLength?: number;
}

export interface Zipkin extends Tracing {
  readonly type: "zipkin";
  readonly call: Call;
  readonly shortIds: boolean;
  readonly alsoW3c: boolean;
}

export interface DynatraceSampler {
  readonly tenant: string;
  readonly clusterId: number;
  readonly rootSpansPerMinute: number;
  readonly api: ServiceAddress;
  readonly call: Call;
}

export interface OpenTelemetry extends Tracing {
  readonly type: "opentelemetry";
  readonly transport: "http" | "grpc";
  readonly call: Call;
  readonly detectors: readonly ("environment" | "dynatrace")[];
  /** Names the service by OpenTelemetry's conventions for Kubernetes. */
  readonly conventions: boolean;
  readonly sampler?: DynatraceSampler;
}

export type Logger = FileLog | GrpcLog | OtelLog;
export type Tracer = Zipkin | OpenTelemetry | (Tracing & { readonly type: "datadog" | "skywalking" });

export type Provider = { readonly name: string } & (
  | ({ readonly signal: "logs" } & Logger)
  | ({ readonly signal: "tracing" } & Tracer)
  | { readonly signal: "metrics"; readonly type: "prometheus" }
);
export type Signal = Provider["signal"];

export const BUILT_IN_PROVIDERS: readonly Provider[] = [
  { name: "prometheus", signal: "metrics", type: "prometheus" },
  { name: "envoy", signal: "logs", type: "file", path: "/dev/stdout" },
];

/** The services that a proxy must have clusters for. */
export function addressesOf(provider: Provider | Tracer): ServiceAddress[] {
  if (!("collector" in provider)) return [];
  return [provider.collector, ...(provider.type === "opentelemetry" && provider.sampler ? [provider.sampler.api] : [])];
}
