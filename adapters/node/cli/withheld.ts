import { type ClusterObject, credentialsNamedBy, type Document } from "../../../core/index.ts";

/**
 * A stand-in for each Secret or ConfigMap of `kinds` that the documents name. A credential that could not be looked
 * for must not count as missing.
 */
export function assumedCredentials(documents: readonly Document[], kinds: readonly string[]): Document[] {
  const named = documents.flatMap(({ value }) => {
    const object = value as ClusterObject;
    return credentialsNamedBy(object).map((key) => key.replace("/*/", `/${object.metadata.namespace ?? "default"}/`));
  });
  return [...new Set(named)].flatMap((key) => {
    const [kind = "", namespace, name] = key.split("/");
    const value = { apiVersion: "v1", kind, metadata: { name, namespace } };
    return kinds.includes(kind) ? { value, withheld: true } : [];
  });
}
