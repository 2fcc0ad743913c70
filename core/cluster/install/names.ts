/** What proxies, istioctl and Istio's own charts look for has istiod's name. The rest is named for Luff. */
import type { ClusterObject } from "../objects.ts";
import { at, call, choose, type Hole, named, text, value } from "./template.ts";

export const SYSTEM_NAMESPACE = "istio-system";

/** It tells Luff's objects from istiod's of the same name. */
const NAME_LABEL = "app.kubernetes.io/name";

export function names() {
  const release = at("Release.Namespace");
  // Helm says "default" when it is given no namespace. A mesh's root, and its mesh-wide policies, never belong there.
  const namespace = named("namespace", choose(call("eq", release, "default"), SYSTEM_NAMESPACE, release));
  const revision = named("revision", call("or", value("revision"), "default"));
  const suffix = named("suffix", choose(call("eq", revision, "default"), "", text`-${revision}`));
  const place = named("place", choose(call("eq", namespace, SYSTEM_NAMESPACE), "", text`-${namespace}`));
  return {
    namespace,
    revision,
    tags: named("tags", call("or", value("revisionTags"), [])),
    own: text`luff${suffix}`,
    ownClusterWide: text`luff${suffix}${place}`,
    service: text`istiod${suffix}`,
    meshConfig: text`istio${suffix}`,
    injectorConfig: text`istio-sidecar-injector${suffix}`,
    injector: text`istio-sidecar-injector${suffix}${place}`,
    validator: text`istio-validator${suffix}-${namespace}`,
    tagInjector: (tag: Hole | string) => text`istio-revision-tag-${tag}${place}`,
    tagService: (tag: Hole) => text`istiod-revision-tag-${tag}`,
    /** Picks this revision's pods, and none of istiod's. */
    selector: { [NAME_LABEL]: "luff", "istio.io/rev": revision },
  };
}

export const clusterWide = (name: Hole, labels: object = {}) => ({ name, labels: { ...labels, ...names().selector } });

export function namespaced(name: Hole, labels: object = {}) {
  return { name, namespace: names().namespace, labels: clusterWide(name, labels).labels };
}

export const isLuffs = ({ metadata }: Pick<ClusterObject, "metadata">): boolean =>
  metadata.labels?.[NAME_LABEL] === "luff";
