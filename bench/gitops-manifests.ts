// The generated mesh as a repository holds it, in the shape of Istio's Bookinfo: nothing that a cluster would add.
import { appManifests, clusterManifests, type Layout } from "./manifests.ts";
import type { App } from "./mesh.ts";

const OF_A_CLUSTER = new Set(["Node", "Service", "EndpointSlice", "Pod"]);

const kindOf = (manifest: object): string => (manifest as { kind: string }).kind;

function deploymentOf({ name, namespace, ports, pods }: App, version: string): object {
  const labels = { app: name, version };
  const container = { name: "app", image: "app", ports: ports.map((port) => ({ containerPort: port.targetPort })) };
  return {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name: `${name}-${version}`, namespace, labels },
    spec: {
      replicas: pods.filter((pod) => pod.labels["version"] === version).length,
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { serviceAccountName: name, containers: [container] } },
    },
  };
}

function ofApp(app: App): object[] {
  const { name, namespace, ports, pods } = app;
  const versions = new Set(pods.map(({ labels }) => labels["version"]!));
  return [
    { apiVersion: "v1", kind: "Service", metadata: { name, namespace }, spec: { selector: { app: name }, ports } },
    { apiVersion: "v1", kind: "ServiceAccount", metadata: { name, namespace } },
    ...Array.from(versions, (version) => deploymentOf(app, version)),
    ...appManifests(app).filter((it) => !OF_A_CLUSTER.has(kindOf(it))),
  ];
}

/** The gateway keeps its one Pod and its Service. */
export const GITOPS: Layout = {
  ofMesh: (mesh) => clusterManifests(mesh).filter((it) => kindOf(it) !== "Node"),
  ofApp,
};
