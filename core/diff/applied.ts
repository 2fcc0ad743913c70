/** What a mesh would hold once some manifests were applied over it. */
import { matches } from "../base/labels.ts";
import { compact, isRecord } from "../base/records.ts";
import { type Document, resourceOf } from "../ingest/index.ts";
import { placeholderServiceIp } from "../ingest/kubernetes/placeholder.ts";
import { refKey, type ResourceRef } from "../model/origin.ts";
import { formatOrigin, listed } from "./wording.ts";

type Fields = Readonly<Record<string, unknown>>;

const at = (value: unknown, ...path: string[]): Fields =>
  path.reduce<Fields>((fields, key) => (isRecord(fields[key]) ? fields[key] : {}), isRecord(value) ? value : {});

const picked = (fields: Fields, names: readonly string[]): Fields =>
  compact(Object.fromEntries(names.map((name) => [name, fields[name]])));

const NAME_LABEL = "kubernetes.io/metadata.name";

/** An API server keeps these of the object that it has, and fills them in for a new one. */
function asStored(ref: ResourceRef, value: unknown, stored: unknown, now: string): Fields {
  const written = at(value);
  const metadata = {
    ...at(value, "metadata"),
    ...(stored ? picked(at(stored, "metadata"), ["creationTimestamp", "uid"]) : { creationTimestamp: now }),
    ...(NAME_LABEL in at(stored, "metadata", "labels") && {
      labels: { ...at(value, "metadata", "labels"), [NAME_LABEL]: ref.name },
    }),
  };
  const spec = at(value, "spec");
  const addresses = stored
    ? picked(at(stored, "spec"), ["clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy"])
    : { clusterIP: placeholderServiceIp(ref) };
  const isAddressed = ref.kind === "Service" && spec.type !== "ExternalName" && (stored || !spec.clusterIPs);
  const given = Object.fromEntries(Object.entries(spec).filter(([, it]) => it !== "" && it !== null));
  return {
    ...written,
    ...picked(at(stored), ["status"]),
    metadata,
    ...(isAddressed && { spec: { ...addresses, ...given } }),
  };
}

const accountOf = (pod: unknown) => at(pod, "spec").serviceAccountName ?? at(pod, "spec").serviceAccount ?? "default";

function hasPods({ value }: Document, { namespace }: ResourceRef, pods: readonly Document[]): boolean {
  const template = at(value, "spec", "template");
  const labelsOf = (pod: unknown) => at(pod, "metadata", "labels") as Readonly<Record<string, string>>;
  return pods.some(
    ({ value: pod }) =>
      at(pod, "metadata").namespace === namespace &&
      accountOf(pod) === accountOf(template) &&
      matches(labelsOf(template), labelsOf(pod)),
  );
}

const TEMPLATES = new Set(["Deployment", "StatefulSet", "DaemonSet"]);

/** `now` is given for a mesh that runs, where a new resource is the youngest and no template stands for pods. */
export function appliedOver(held: readonly Document[], applied: readonly Document[], now?: string) {
  const named = (documents: readonly Document[]) =>
    documents.flatMap((document) => {
      const ref = resourceOf(document, now === undefined);
      return ref ? { document, ref, key: refKey(ref) } : [];
    });
  const [old, next] = [named(held), named(applied)];
  const stored = new Map(old.map(({ key, document }) => [key, document]));
  // A credential whose data was not read cannot be compared.
  const replacing = next.filter(({ key }) => !stored.get(key)?.withheld);
  const replaced = new Set(replacing.map(({ key }) => key));
  const documents = [
    ...old.filter(({ key }) => !replaced.has(key)).map(({ document }) => document),
    ...replacing.map(({ document, ref, key }) =>
      now ? { ...document, value: asStored(ref, document.value, stored.get(key)?.value, now) } : document,
    ),
  ];
  const pods = old.filter(({ ref }) => ref.kind === "Pod").map(({ document }) => document);
  const waiting = now
    ? next.filter(({ document, ref }) => TEMPLATES.has(ref.kind) && !hasPods(document, ref, pods))
    : [];
  const names = listed(waiting.map(({ ref }) => formatOrigin(ref)));
  const note = `No pod has yet the labels and service account of ${names}. Only the pods that run are compared.`;
  return { documents, notes: waiting.length > 0 ? [note] : [] };
}
