/** The same mesh as a repository holds it: Deployments for Pods, no cluster IPs, and nothing that istiod deploys for a waypoint. */
export const asTemplates = (manifests: readonly object[]): object[] =>
  manifests.flatMap((manifest) => {
    const { kind, metadata, spec } = manifest;
    const { name, namespace } = metadata;
    if (kind !== "Pod" && kind !== "Service") return manifest;
    if (name === "waypoint") return [];
    if (kind === "Service")
      return { ...manifest, spec: { ...spec, clusterIP: spec.clusterIP === "None" ? "None" : undefined } };
    if (manifest.status.conditions[0].status !== "True") return [];
    const labels = {
      ...metadata.labels,
      "security.istio.io/tlsMode": undefined,
      "networking.istio.io/tunnel": undefined,
    };
    const template = { metadata: { labels }, spec: { ...spec, nodeName: undefined } };
    return { apiVersion: "apps/v1", kind: "Deployment", metadata: { name, namespace }, spec: { template } };
  });
