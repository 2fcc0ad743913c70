import { compact } from "./base/records.ts";
import type { Injector } from "./cluster/injection/index.ts";
import type { InjectorConfig, InjectorOptions } from "./model/injection.ts";
import { type Entity, refKey } from "./model/origin.ts";
import { type Mesh, meshConfig, meshConfigSource } from "./resolve/mesh.ts";
import { proxyConfigsFor } from "./resolve/proxy-configs.ts";

const keyOf = (kind: string, name: string) => refKey({ kind, namespace: "", name });
const byCluster = ({ origin }: Entity) => [origin.cluster ?? ""];

export const injectorOf = (mesh: Mesh, config: InjectorConfig, options: InjectorOptions): Injector => ({
  config,
  options,
  settings: mesh.settings,
  mesh: meshConfig(mesh),
  defaults: meshConfigSource(mesh)?.injection ?? {},
  proxyConfigs: (namespace, labels) => proxyConfigsFor(mesh, namespace, labels),
  proxyIds(namespace) {
    const { user, group } = mesh.namespaceIds.get(keyOf("Namespace", namespace)) ?? {};
    return compact({ user, group });
  },
  runsNativeSidecars(name = "") {
    const node = keyOf("Node", name);
    return mesh.nodes.get(node) ? !mesh.oldNodes.get(node) : !mesh.oldNodes.by(byCluster).has("");
  },
});
