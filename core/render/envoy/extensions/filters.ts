import { LuaSchema } from "../../../gen/envoy/extensions/filters/http/lua/v3/lua_pb.ts";
import { RBACSchema as HttpRbacSchema } from "../../../gen/envoy/extensions/filters/http/rbac/v3/rbac_pb.ts";
import { WasmSchema as HttpWasmSchema } from "../../../gen/envoy/extensions/filters/http/wasm/v3/wasm_pb.ts";
import { RBACSchema as NetworkRbacSchema } from "../../../gen/envoy/extensions/filters/network/rbac/v3/rbac_pb.ts";
import { WasmSchema as NetworkWasmSchema } from "../../../gen/envoy/extensions/filters/network/wasm/v3/wasm_pb.ts";
import type { Phase, TrafficExtension } from "../../../model/extension.ts";
import type { Origin } from "../../../model/origin.ts";
import type { Side } from "../../../model/telemetry.ts";
import { canLoad, type Loads, takes } from "../../../resolve/extensions.ts";
import type { Mesh } from "../../../resolve/mesh.ts";
import { type Extension, extension, typeUrlOf } from "../../encoding.ts";
import { FROM_ADS } from "../names.ts";

/** The extensions of one side of a proxy. */
export interface Plugins {
  readonly ids: readonly string[];
  readonly loads: Loads;
}

export const pluginName = ({ kind, namespace, name }: Origin): string =>
  `${namespace}.${name}${kind === "WasmPlugin" ? "~istio-translated-wasmplugin" : ""}`;

export const extensionName = (origin: Origin): string => `extensions.istio.io/trafficextension/${pluginName(origin)}`;

export const WASM_SCHEMAS = { http: HttpWasmSchema, network: NetworkWasmSchema };

/** pilot-agent answers with an RBAC filter for a module that it cannot download. */
const discovered = (name: string, layer: TrafficExtension["layer"]) => ({
  name,
  configDiscovery: {
    configSource: FROM_ADS,
    typeUrls: [WASM_SCHEMAS[layer], layer === "http" ? HttpRbacSchema : NetworkRbacSchema].map(typeUrlOf),
  },
});

/** A filter of either layer, given whole or by name. */
export type Filter = Extension | ReturnType<typeof discovered>;

const DENIED = "wasm-default-deny";

const refusal = (name: string, layer: TrafficExtension["layer"]) =>
  layer === "http"
    ? extension(name, HttpRbacSchema, { rules: {}, rulesStatPrefix: DENIED })
    : extension(name, NetworkRbacSchema, { rules: {}, statPrefix: DENIED });

/** A module that the proxy cannot load fails as its strategy says. */
function filtersOf({ origin, layer, code }: TrafficExtension, loads: Loads): Filter[] {
  const name = extensionName(origin);
  if (code.type === "lua") return [extension(name, LuaSchema, { defaultSourceCode: { inlineString: code.script } })];
  if (code.type === "wasm" && canLoad(loads, code)) return [discovered(name, layer)];
  return code.type === "wasm" && code.onFailure === "open" ? [] : [refusal(name, layer)];
}

/** Gives the filters of some phases, for one layer of one chain. */
export function pluginFilters(
  mesh: Mesh,
  plugins: Plugins | undefined,
  chain: { readonly side: Side; readonly port: number | undefined; readonly layer: TrafficExtension["layer"] },
): (...phases: Phase[]) => Filter[] {
  if (!plugins) return () => [];
  const rows = plugins.ids
    .flatMap((id) => mesh.trafficExtensions.get(id) ?? [])
    .filter((row) => row.layer === chain.layer && takes(row, chain.side, chain.port));
  return (...phases) =>
    phases.flatMap((phase) =>
      rows.filter((row) => row.phase === phase).flatMap((row) => filtersOf(row, plugins.loads)),
    );
}
