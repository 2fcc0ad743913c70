import type { Kind } from "../ingest/kind.ts";
import { KINDS, pluralOf } from "../ingest/kinds.ts";
import type { Schema } from "../ingest/schema/structure.ts";

/** It marks a CRD as Luff's. Unlike a label, it does not outlive a replacement by Istio's own. */
export const CRD_MARK = "An Istio resource, as Luff reads it.";

const AGE = { name: "Age", type: "date", jsonPath: ".metadata.creationTimestamp" };

/** What kubectl shows beside the name and age. */
const COLUMNS: Readonly<Record<string, Readonly<Record<string, string>>>> = {
  AuthorizationPolicy: { Action: ".spec.action" },
  DestinationRule: { Host: ".spec.host" },
  PeerAuthentication: { Mode: ".spec.mtls.mode" },
  ServiceEntry: { Hosts: ".spec.hosts", Location: ".spec.location", Resolution: ".spec.resolution" },
  VirtualService: { Gateways: ".spec.gateways", Hosts: ".spec.hosts" },
  WorkloadEntry: { Address: ".spec.address" },
};

const OPEN = { "x-kubernetes-preserve-unknown-fields": true };
const OPEN_OBJECT = { type: "object", ...OPEN };

/** Only the shape. Luff checks the rest and reports it in the status, so a newer Luff needs no newer CRD. */
function openApiOf({ layout, type }: Schema): object {
  if (layout?.type === "fields") {
    const properties = Object.fromEntries([...layout.entries].map(([key, field]) => [key, openApiOf(field)]));
    return { ...OPEN_OBJECT, properties };
  }
  if (layout?.type === "list") return { type: "array", items: openApiOf(layout.item) };
  if (layout?.type === "map") return { type: "object", additionalProperties: openApiOf(layout.item) };
  if (type === "string" || type === "picklist") return { type: "string" };
  return type === "boolean" ? { type } : OPEN;
}

function definitionOf(group: string, kind: string, { versions, read, shortName }: Kind) {
  const singular = kind.toLowerCase();
  const plural = pluralOf(kind);
  const layout = read?.schema?.layout;
  const spec = layout?.type === "fields" ? layout.entries.get("spec") : undefined;
  const properties = { spec: spec ? openApiOf(spec) : OPEN_OBJECT, status: OPEN_OBJECT };
  const columns = Object.entries(COLUMNS[kind] ?? {}).map(([name, jsonPath]) => ({ name, type: "string", jsonPath }));
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope: "Namespaced",
      names: {
        kind,
        listKind: `${kind}List`,
        plural,
        singular,
        ...(shortName && { shortNames: [shortName] }),
        categories: ["istio-io", group.replaceAll(".", "-")],
      },
      versions: versions.map((name, index) => ({
        name,
        served: true,
        storage: index === 0,
        subresources: { status: {} },
        additionalPrinterColumns: [...columns, AGE],
        schema: { openAPIV3Schema: { description: CRD_MARK, ...OPEN_OBJECT, properties } },
      })),
    },
  };
}

export type CustomResourceDefinition = ReturnType<typeof definitionOf>;

export const isIstioGroup = (group: string): boolean => group.endsWith(".istio.io");

/** One for every kind of Istio's, acted on or not, so that any manifest for Istio can be applied. */
export const customResourceDefinitions = (): CustomResourceDefinition[] =>
  [...KINDS]
    .filter(([group]) => isIstioGroup(group))
    .flatMap(([group, kinds]) => [...kinds].map(([name, kind]) => definitionOf(group, name, kind)));
