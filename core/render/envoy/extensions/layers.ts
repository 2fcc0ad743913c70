import { StringValueSchema } from "@bufbuild/protobuf/wkt";
import { sortedSet } from "../../../base/order.ts";
import { compact } from "../../../base/records.ts";
import { TypedExtensionConfigSchema } from "../../../gen/envoy/config/core/v3/core_pb.ts";
import { FailurePolicy } from "../../../gen/envoy/extensions/wasm/v3/wasm_pb.ts";
import { derive } from "../../../graph/graph.ts";
import { AGENT_VARIABLES, type WasmModule } from "../../../model/extension.ts";
import type { Origin } from "../../../model/origin.ts";
import type { Layers, Resource } from "../../../model/resource.ts";
import { canLoad, type Extensions } from "../../../resolve/extensions.ts";
import type { Mesh } from "../../../resolve/mesh.ts";
import { registryLogins } from "../../../resolve/secrets.ts";
import type { View } from "../../../resolve/view.ts";
import { extensionsAt } from "../../../resolve/waypoints/fronts.ts";
import { duration, extension, pack, piece, resource } from "../../encoding.ts";
import { layerOf } from "../../layers.ts";
import { NO_LAYERS } from "../../renderer.ts";
import { extensionName, pluginName, WASM_SCHEMAS } from "./filters.ts";

const POLICIES = { close: FailurePolicy.FAIL_CLOSED, open: FailurePolicy.FAIL_OPEN, reload: FailurePolicy.FAIL_RELOAD };

/** pilot-agent puts a file in place of a remote module, so the cluster is never looked up. */
const codeOf = ({ source }: WasmModule) =>
  "file" in source
    ? { local: { filename: source.file } }
    : { remote: { httpUri: { uri: source.url, cluster: "_", timeout: duration(30_000) }, sha256: source.sha256 } };

/** pilot-agent takes the logins out only of a module that it downloads. Any other module could read them. */
function pullLogins(mesh: Mesh, origin: Origin, { pullSecret, source }: WasmModule, trusted: boolean) {
  if (pullSecret === undefined) return undefined;
  return (trusted && "url" in source && registryLogins(mesh, pullSecret, origin)) || "";
}

const moduleResource = derive((mesh: Mesh, id: string, trusted: boolean): Resource | undefined => {
  const row = mesh.trafficExtensions.get(id);
  if (row?.code.type !== "wasm") return undefined;
  mesh.encoded.extensions++;
  const { origin, layer, code } = row;
  const forAgent = compact({
    [AGENT_VARIABLES.pullSecret]: pullLogins(mesh, origin, code, trusted),
    [AGENT_VARIABLES.pullPolicy]: code.pullPolicy,
    [AGENT_VARIABLES.version]: code.version,
  }) as Record<string, string>;
  const config = {
    name: pluginName(origin),
    rootId: code.rootId,
    configuration: code.configuration === undefined ? {} : pack(StringValueSchema, { value: code.configuration }),
    failurePolicy: POLICIES[code.onFailure],
    vmConfig: {
      runtime: "envoy.wasm.runtime.v8",
      code: codeOf(code),
      environmentVariables: { keyValues: { ...code.environment, ...forAgent }, hostEnvKeys: [...code.hostEnvironment] },
    },
  };
  const name = extensionName(origin);
  const message = piece(TypedExtensionConfigSchema, extension(name, WASM_SCHEMAS[layer], { config }));
  return resource(name, [message], { origins: [origin] });
});

const modulesOf = derive((mesh: Mesh, { running, loads, trusted }: Extensions): Layers => {
  const loadable = sortedSet([...running.client, ...running.server]).filter((id) => {
    const code = mesh.trafficExtensions.get(id)?.code;
    return code?.type === "wasm" && canLoad(loads, code);
  });
  return [layerOf(loadable.flatMap((id) => moduleResource(mesh, id, trusted) ?? []))];
});

/** A proxy can ask only for the modules that its own listeners name. */
export function extensionLayers(mesh: Mesh, { extensions, waypoint }: View): Layers {
  if (waypoint) return modulesOf(mesh, extensionsAt(mesh, waypoint));
  return extensions ? modulesOf(mesh, extensions) : NO_LAYERS;
}
