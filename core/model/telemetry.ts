import type { Labels } from "../base/labels.ts";
import type { Entity } from "./origin.ts";
import type { Millis } from "./route.ts";
import type { PolicyTarget } from "./target.ts";

/** The part that a proxy plays in a call. A gateway is a client. */
export type Side = "client" | "server";

/** A rule with no side is for both. */
export interface Sided {
  readonly side?: Side;
}

export const isFor =
  (side: Side) =>
  (rule: Sided): boolean =>
    (rule.side ?? side) === side;

/** Names are in lower case. With none, a rule is for the providers of the rule before it. */
interface Provided {
  readonly providers: readonly string[];
}

export interface LogRule extends Sided, Provided {
  readonly disabled: boolean;
  /** A CEL expression. */
  readonly filter?: string;
}

export interface SpanTag {
  readonly name: string;
  readonly type: "literal" | "environment" | "header" | "formatter";
  /** The text, the name of the variable or header, or the format. */
  readonly source: string;
  readonly otherwise?: string;
}

/** Whatever is absent is inherited. */
export interface TraceSettings {
  readonly disabled?: boolean;
  readonly sampling?: number;
  readonly tags?: readonly SpanTag[];
  readonly istioTags?: boolean;
  readonly sampleByRequestId?: boolean;
  readonly withholdContext?: boolean;
}

export interface TraceRule extends Sided, Provided {
  readonly settings: TraceSettings;
}

/** Istio's standard metrics: the name in the API, and the name of the statistic. */
export const STANDARD_METRICS = {
  GRPC_REQUEST_MESSAGES: "request_messages_total",
  GRPC_RESPONSE_MESSAGES: "response_messages_total",
  REQUEST_COUNT: "requests_total",
  REQUEST_DURATION: "request_duration_milliseconds",
  REQUEST_SIZE: "request_bytes",
  RESPONSE_SIZE: "response_bytes",
  TCP_CLOSED_CONNECTIONS: "tcp_connections_closed_total",
  TCP_OPENED_CONNECTIONS: "tcp_connections_opened_total",
  TCP_RECEIVED_BYTES: "tcp_received_bytes_total",
  TCP_SENT_BYTES: "tcp_sent_bytes_total",
} as const;

export interface MetricOverride extends Sided {
  /** A standard metric's name in the API, or a custom one. Absent for every standard metric. */
  readonly metric?: string;
  readonly disabled?: boolean;
  /** Each label's CEL expression, or null to remove it. */
  readonly labels: readonly (readonly [name: string, expression: string | null])[];
}

export interface MetricRule extends Provided {
  readonly interval?: Millis;
  readonly overrides: readonly MetricOverride[];
}

export interface Telemetry extends Entity {
  readonly selector?: Labels;
  readonly targets: readonly PolicyTarget[];
  readonly logs: readonly LogRule[];
  readonly tracing: readonly TraceRule[];
  readonly metrics: readonly MetricRule[];
}
