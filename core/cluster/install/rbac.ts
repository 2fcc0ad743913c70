import { clusterWide, names, namespaced } from "./names.ts";
import { type Privilege, privileges } from "./privileges.ts";
import { ifSet, value, when } from "./template.ts";

const GROUP = "rbac.authorization.k8s.io";

/** A role and, if there is a `subject`, its binding. */
export function grant(metadata: { name: unknown; namespace?: unknown }, held: readonly Privilege[], subject?: object) {
  const [apiVersion, kind] = [`${GROUP}/v1`, metadata.namespace ? "Role" : "ClusterRole"];
  const rules = held.map(({ rule, only }) => (only ? when(only.test, rule) : rule));
  const roleRef = { apiGroup: GROUP, kind, name: metadata.name };
  const subjects = [{ kind: "ServiceAccount", ...subject }];
  const binding = { apiVersion, kind: `${kind}Binding`, metadata, roleRef, subjects };
  return [{ apiVersion, kind, metadata, rules }, ...(subject ? [binding] : [])];
}

export function rbac(): unknown[] {
  const { own, ownClusterWide, namespace } = names();
  const { everywhere, atHome } = privileges();
  const subject = { name: own, namespace };
  const annotations = ifSet(value("serviceAccountAnnotations"));
  return [
    { apiVersion: "v1", kind: "ServiceAccount", metadata: { ...namespaced(own), annotations } },
    ...grant(clusterWide(ownClusterWide), everywhere, subject),
    ...grant(namespaced(own), atHome, subject),
  ];
}
