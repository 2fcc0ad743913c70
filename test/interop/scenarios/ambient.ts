// Pods in ambient mode, and the ztunnels of their nodes.
import type { PodSpec, ZtunnelKind } from "../harness/index.ts";

/** The pod of node `n`'s ztunnel, at 10.244.9.N. */
export const nodeZtunnel = (n: number): PodSpec => ({
  name: `ztunnel-${n}`,
  namespace: "istio-system",
  address: `10.244.9.${n}`,
  labels: { app: "ztunnel" },
  serviceAccount: "ztunnel",
  node: `node-${n}`,
  uid: `uid-of-ztunnel-${n}`,
});

/** The same pod, with a ztunnel in place of its sidecar. */
export const ambient = (pod: PodSpec, ztunnel: ZtunnelKind, servedBy?: PodSpec): PodSpec => ({
  ...pod,
  sidecar: undefined,
  agent: undefined,
  ztunnel,
  servedBy,
});

/** The pod of the Gateway in waypoint.yaml. */
export const WAYPOINT: PodSpec = {
  name: "waypoint",
  namespace: "app",
  address: "10.244.2.1",
  labels: {
    "gateway.networking.k8s.io/gateway-name": "waypoint",
    "gateway.istio.io/managed": "istio.io-mesh-controller",
  },
  serviceAccount: "waypoint",
  sidecar: "delta",
  agent: "luff",
  waypoint: true,
};
