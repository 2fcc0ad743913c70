import { compact, isRecord } from "../base/records.ts";
import { credentialData, holdsCredentials } from "../ingest/kubernetes/secret.ts";
import { credentialOf, ROOTS_SUFFIX, sdsName } from "../model/secret.ts";
import { type ClusterObject, fieldOf } from "./objects.ts";

/** A Secret or ConfigMap, less all that no proxy could use. Undefined if that leaves nothing. */
export function credentialEssentials(kind: "Secret" | "ConfigMap", object: ClusterObject) {
  if (!holdsCredentials(kind, object)) return undefined;
  const { name, namespace } = object.metadata;
  const data = credentialData(kind, fieldOf(object, "data"));
  return compact({ apiVersion: "v1", kind, metadata: { name, namespace }, type: fieldOf(object, "type"), data });
}

const BY_NAME = new Set(["credentialName", "credentialNames", "caCertCredentialName", "secretName", "imagePullSecret"]);
const BY_REFERENCE = new Set(["certificateRefs", "caCertificateRefs", "clientCertificateRef"]);

function named(field: string, value: unknown, home: string): string[] {
  if (typeof value === "string" && BY_NAME.has(field)) {
    const { scheme, namespace = "*", name } = credentialOf(sdsName(value)) ?? {};
    if (scheme === "configmap") return [`ConfigMap/${namespace}/${name}`];
    return name ? [name, name + ROOTS_SUFFIX].map((each) => `Secret/${namespace}/${each}`) : [];
  }
  if (Array.isArray(value)) return value.flatMap((item) => named(field, item, home));
  if (!isRecord(value)) return [];
  if (BY_REFERENCE.has(field))
    return [[value.kind ?? "Secret", value.namespace ?? home, value.name].map(String).join("/")];
  return Object.entries(value).flatMap(([key, item]) => named(key, item, home));
}

/** What a resource refers to, as `KIND/NAMESPACE/NAME`. The namespace is `*` where it is that of whichever proxy asks. */
export const credentialsNamedBy = ({ metadata, spec }: ClusterObject): string[] =>
  named("spec", spec, metadata.namespace ?? "");
