import { type Labels, matches } from "../base/labels.ts";
import { nonEmpty } from "../base/records.ts";
import type { ProxyConfig } from "../model/injection.ts";
import { inNamespace } from "./indexes.ts";
import { type Mesh, meshConfig } from "./mesh.ts";

/** The oldest ProxyConfig of the root namespace, of the pod's, and of those that select the pod. */
export function proxyConfigsFor(
  mesh: Mesh,
  namespace: string,
  labels: Labels,
  cluster?: string,
): { wide: ProxyConfig[]; own: ProxyConfig[] } {
  const rulesIn = (name: string) =>
    mesh.proxyConfigs
      .by(inNamespace)
      .get(name)
      .filter(({ origin }) => origin.cluster === undefined || origin.cluster === cluster);
  const wide = [meshConfig(mesh).rootNamespace, namespace].flatMap(
    (name) => rulesIn(name).find(({ selector }) => !selector) ?? [],
  );
  const own = rulesIn(namespace).find(({ selector = {} }) => nonEmpty(selector) && matches(selector, labels));
  return { wide: wide.map(({ config }) => config), own: own ? [own.config] : [] };
}
