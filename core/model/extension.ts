import type { Labels } from "../base/labels.ts";
import type { Entity } from "./origin.ts";
import type { PolicyTarget } from "./target.ts";
import type { Sided } from "./telemetry.ts";

/** Each runs before the proxy's own filters of that name, and `last` after them. */
export type Phase = "authn" | "authz" | "stats" | "last";

export interface WasmModule {
  readonly type: "wasm";
  /** A path on the proxy's machine, or what pilot-agent downloads. */
  readonly source: { readonly file: string } | { readonly url: string; readonly sha256: string };
  readonly pullPolicy?: "IfNotPresent" | "Always";
  /** A Secret in the extension's own namespace. */
  readonly pullSecret?: string;
  /** Changes with the spec. pilot-agent pulls a moving tag again when it does. */
  readonly version: string;
  readonly rootId: string;
  /** JSON text. */
  readonly configuration?: string;
  readonly onFailure: "close" | "open" | "reload";
  readonly environment: Readonly<Record<string, string>>;
  readonly hostEnvironment: readonly string[];
}

/** The variables through which pilot-agent is told how to fetch a module. */
export const AGENT_VARIABLES = {
  pullSecret: "ISTIO_META_WASM_IMAGE_PULL_SECRET",
  pullPolicy: "ISTIO_META_WASM_IMAGE_PULL_POLICY",
  version: "ISTIO_META_WASM_PLUGIN_RESOURCE_VERSION",
} as const;

/** A refusal stands in for an invalid extension that guards its traffic. */
export type Code = WasmModule | { readonly type: "lua"; readonly script: string } | { readonly type: "refusal" };

/** With no ports, it is for all. */
export interface TrafficMatch extends Sided {
  readonly ports: readonly number[];
}

/** A WasmPlugin or a TrafficExtension. */
export interface TrafficExtension extends Entity {
  readonly selector?: Labels;
  readonly targets: readonly PolicyTarget[];
  readonly phase: Phase;
  /** The highest runs first within its phase. */
  readonly priority: number;
  /** With none, it is for all traffic. */
  readonly matches: readonly TrafficMatch[];
  readonly layer: "http" | "network";
  readonly code: Code;
}
