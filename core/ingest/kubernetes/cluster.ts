import type { Labels } from "../../base/labels.ts";
import { compact, nonEmpty } from "../../base/records.ts";
import { annotatedPreference, CANARY_WEIGHT, trimLocality } from "../conventions.ts";
import { proxyIdsIn, runsNativeSidecars } from "../injection/cluster.ts";
import { kubernetesResource, metadata, reader } from "../resource.ts";
import { anything, text } from "../schema/scalars.ts";
import { listOf, someFields } from "../schema/structure.ts";

const metadataOnly = kubernetesResource({ metadata, spec: anything, status: anything });

/** The API server adds the name label to every namespace, and selectors rely on it. */
export const readNamespace = reader(metadataOnly, (namespace, { entity, ref, problems }) => {
  const labels = { ...namespace.metadata.labels, "kubernetes.io/metadata.name": ref.name };
  const { annotations } = namespace.metadata;
  const preference = annotatedPreference(annotations, problems);
  const ids = proxyIdsIn(annotations);
  return {
    namespaces: [compact({ ...entity, labels, preference, canaryWeight: annotations?.[CANARY_WEIGHT] })],
    ...(ids && { namespaceIds: [{ ...entity, ...ids }] }),
  };
});

function nodeLocality(labels: Labels): string {
  const level = (name: string): string =>
    labels[`topology.kubernetes.io/${name}`] || labels[`failure-domain.beta.kubernetes.io/${name}`] || "";
  return trimLocality(`${level("region")}/${level("zone")}/${labels["topology.istio.io/subzone"] ?? ""}`);
}

const nodeStatus = someFields({
  addresses: listOf(someFields({ type: text, address: text })),
  nodeInfo: someFields({ kubeletVersion: text }),
});

export const readNode = reader(
  kubernetesResource({ metadata, spec: anything, status: nodeStatus }),
  (node, { entity }) => {
    const external = node.status?.addresses?.flatMap(({ type, address }) => (type === "ExternalIP" && address) || []);
    const locality = nodeLocality(node.metadata.labels ?? {});
    return {
      nodes: [compact({ ...entity, locality, externalAddresses: nonEmpty(external) })],
      ...(!runsNativeSidecars(node.status?.nodeInfo?.kubeletVersion) && { oldNodes: [entity] }),
    };
  },
);
