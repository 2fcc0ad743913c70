import * as fc from "fast-check";
import { Namespace, Pod, Service } from "./arbitraries-kubernetes.ts";
import * as any from "./arbitraries-names.ts";
import { manifest, maybe, pick, seldom } from "./arbitraries-names.ts";

const USE = "istio.io/use-waypoint";
const waypointName = pick("gate", "gate", "gate", "side");

/** Its address is that of an ordinary Service, so that the sidecars' pods stand in for its own. */
export const Waypoint = manifest(
  "gateway.networking.k8s.io/v1",
  "Gateway",
  {
    name: waypointName,
    namespace: any.namespace,
    labels: maybe(fc.record({ "istio.io/waypoint-for": pick("all", "all", "workload") })),
    annotations: fc.record({ "gateway.istio.io/name-override": any.serviceName }),
  },
  {
    spec: pick("Same", "All").map((from) => ({
      gatewayClassName: "istio-waypoint",
      listeners: [{ name: "mesh", port: 15008, protocol: "HBONE", allowedRoutes: { namespaces: { from } } }],
    })),
    status: maybe(any.serviceHost.map((value) => ({ addresses: [{ type: "Hostname", value }] }))),
  },
);

const labels = fc.record({
  [USE]: fc.oneof(waypointName, waypointName, pick("gate", "none")),
  [`${USE}-namespace`]: seldom(any.namespace),
  [`${USE}-canary`]: seldom(pick("side", "side", "gate")),
  "istio.io/ingress-use-waypoint": seldom(pick("true", "false")),
});
const annotations = fc.record({ [`${USE}-canary-weight`]: maybe(pick("0", "30", "100", "many")) });

const bound = (kind) =>
  fc.tuple(kind, labels, annotations).map(([value, own, notes]) => {
    const { metadata, ...rest } = Object(value);
    const tagged = { labels: { ...metadata.labels, ...own }, annotations: { ...metadata.annotations, ...notes } };
    return JSON.parse(JSON.stringify({ ...rest, metadata: { ...metadata, ...tagged } }));
  });

export const BoundNamespace = bound(Namespace);
export const BoundService = bound(Service);
export const BoundPod = bound(Pod);
